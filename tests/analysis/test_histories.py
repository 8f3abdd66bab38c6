"""Random histories of real runs, edits and tidying, held against a plain model of the truth."""

import itertools
import tempfile
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import stagewise
from stagewise import Document, InputError, Sentence, to_conllu

WORDS = 40
# Its score spells out the code, the training data and the seed that made it.
ADAPTER = """from stagewise import NLPSystem, Stage


class Toy(NLPSystem):
    stages = {Stage.POS}

    def train(self, stage, train, dev, folder):
        (folder / "learnt").write_text(str(3 * len(train) + self.seed))

    def load(self, stage, model):
        self.right = 10 * CODE + int((model / "learnt").read_text())

    def predict(self, stage, document):
        return document.map(
            lambda s: s.replace(upos=["NOUN" if i < self.right else "X" for i in range(len(s))])
        )
"""
# The tags of one-word sentences. The first two give the very same model.
TRAINING = (("NOUN",), ("VERB",), ("NOUN", "NOUN"))

NAMES = st.sampled_from(["a", "b"])
DATASETS = ("bank", "other")


@dataclass(frozen=True)
class Run:
    dataset: str
    name: str
    code: int
    tags: tuple[str, ...]
    seed: int
    # When it was first stored, and when a command last printed it.
    born: int = 0
    printed: int = 0

    @property
    def system(self):
        return self.code, self.tags

    @property
    def right(self):
        return 10 * self.code + 3 * len(self.tags) + self.seed

    @property
    def timeless(self):
        return replace(self, born=0, printed=0)


def standing(runs):
    """For each data set and name, the ids of the last system's last run of each seed."""
    ordered = sorted(runs, key=lambda run_id: runs[run_id].printed)
    holders = {(runs[i].dataset, runs[i].name): runs[i].system for i in ordered}
    seeds = {place: {} for place in holders}
    for run_id in ordered:
        run = runs[run_id]
        if holders[run.dataset, run.name] == run.system:
            seeds[run.dataset, run.name][run.seed] = run_id
    return {place: list(found.values()) for place, found in seeds.items()}


class History(RuleBasedStateMachine):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.clock = folder, itertools.count(1)
        databases = Path(tempfile.mkdtemp(dir=folder))
        self.mine, self.theirs = str(databases / "mine.db"), str(databases / "theirs.db")
        self.runs = {self.mine: {}, self.theirs: {}}
        self.used_ids = {self.mine: set(), self.theirs: set()}
        self.codes, self.seed, self.name = [0], 1, "a"
        self.write_adapter()
        self.write_training(TRAINING[0])

    def write_adapter(self):
        (self.folder / "toy.py").write_text(ADAPTER.replace("CODE", str(self.codes[-1])))

    def write_training(self, tags):
        self.tags = tags
        train = Document(Sentence(("word",), upos=(tag,)) for tag in tags)
        (self.folder / "bank" / "bank-train.conllu").write_text(to_conllu(train))

    def add(self, db, run_id, run):
        assert run_id not in self.used_ids[db]
        self.used_ids[db].add(run_id)
        self.runs[db][run_id] = run

    def evaluate(self, db=None):
        db, name = db or self.mine, self.name
        runs, run = self.runs[db], Run("bank", name, self.codes[-1], self.tags, self.seed)
        held = [i for i in standing(runs).get(("bank", name), ()) if runs[i].system != run.system]
        with warnings.catch_warnings(record=True, action="always") as caught:
            frame = stagewise.run(
                self.folder / "bank",
                f"{self.folder / 'toy.py'}:Toy",
                "pos",
                seed=self.seed,
                name=name,
                dataset="bank",
                threads=1,
                db=db,
            )
        assert any("takes the place of" in str(w.message) for w in caught) == bool(held)
        printed = frame.query("metric == 'UPOS' and factor == 'all' and base == 'token'")
        assert printed["gold_correct"].item() == run.right
        run_id, now = int(printed["run_id"].item()), next(self.clock)
        if run in [stored.timeless for stored in runs.values()]:
            assert runs[run_id].timeless == run
            runs[run_id] = replace(runs[run_id], printed=now)
        else:
            self.add(db, run_id, replace(run, born=now, printed=now))

    @initialize()
    def begin(self):
        self.evaluate()

    @rule(name=NAMES, by_colleague=st.booleans())
    def run(self, name, by_colleague):
        self.name = name
        self.evaluate(self.theirs if by_colleague else self.mine)

    @rule()
    def edit(self):
        self.codes.append((self.codes[-1] + 1) % 3)
        self.write_adapter()
        self.evaluate()

    @precondition(lambda self: len(self.codes) > 1)
    @rule()
    def revert(self):
        self.codes.pop()
        self.write_adapter()
        self.evaluate()

    @rule(tags=st.sampled_from(TRAINING))
    def change_the_data(self, tags):
        self.write_training(tags)
        self.evaluate()

    @rule()
    def add_a_seed(self):
        self.seed = self.seed % 3 + 1
        self.evaluate()

    def pick(self, data):
        """The arguments that point a command at some runs, and those runs."""
        runs = self.runs[self.mine]
        run_id = data.draw(st.sampled_from(sorted(runs)))
        by = data.draw(st.sampled_from(["run", "system", "run", "system", "dataset"]))
        if by == "run":
            return {"run": run_id}, {run_id: runs[run_id]}
        field = "name" if by == "system" else "dataset"
        value = getattr(runs[run_id], field)
        return {by: value}, {i: run for i, run in runs.items() if getattr(run, field) == value}

    @precondition(lambda self: self.runs[self.mine])
    @rule(data=st.data())
    def rename(self, data):
        runs, (filters, chosen) = self.runs[self.mine], self.pick(data)
        field, names = ("dataset", DATASETS) if "dataset" in filters else ("name", "abc")
        old = getattr(next(iter(chosen.values())), field)
        new = data.draw(st.sampled_from([name for name in names if name != old]))
        moved = {i: replace(run, **{field: new}) for i, run in chosen.items()}
        ours, theirs = standing(moved), standing({i: runs[i] for i in runs.keys() - moved.keys()})
        if any(runs[ours[p][0]].system != runs[theirs[p][0]].system for p in ours if p in theirs):
            with pytest.raises(InputError, match="Nothing was renamed"):
                stagewise.rename(new, **filters, db=self.mine)
        else:
            assert list(stagewise.rename(new, **filters, db=self.mine)["run_id"]) == sorted(moved)
            runs.update(moved)

    @precondition(lambda self: len(self.runs[self.mine]) > 1)
    @rule(data=st.data())
    def delete(self, data):
        filters, chosen = self.pick(data)
        assert list(stagewise.delete(**filters, yes=True, db=self.mine)["run_id"]) == sorted(chosen)
        for run_id in chosen:
            del self.runs[self.mine][run_id]

    @precondition(lambda self: self.runs[self.theirs])
    @rule()
    def merge(self):
        runs, theirs = self.runs[self.mine], self.runs[self.theirs]
        merged = stagewise.merge(self.theirs, db=self.mine)
        assert list(merged["other_run_id"]) == sorted(theirs)
        for row in merged.itertuples():
            run = theirs[row.other_run_id]
            if row.new:
                assert all(run.born != here.born for here in runs.values())
                self.add(self.mine, row.run_id, run)
            else:
                here = runs[row.run_id]
                assert here.born == run.born or here.timeless == run.timeless
                runs[row.run_id] = replace(here, printed=max(here.printed, run.printed))
        assert not stagewise.merge(self.theirs, db=self.mine)["new"].any()

    @invariant()
    def the_leaderboard_is_true(self):
        runs = self.runs[self.mine]
        shown = stagewise.sql("SELECT * FROM leaderboard WHERE metric = 'UPOS'", db=self.mine)
        columns = ["run_id", "dataset", "system", "seed", "gold_correct", "train_words"]
        assert sorted(shown[columns].itertuples(index=False, name=None)) == sorted(
            (i, runs[i].dataset, runs[i].name, runs[i].seed, runs[i].right, len(runs[i].tags))
            for ids in standing(runs).values()
            for i in ids
        )
        pairs = {(runs[row.run_id].system, row.system_hash) for row in shown.itertuples()}
        assert len(pairs) == len(dict(pairs)) == shown["system_hash"].nunique()

    @invariant()
    def compare_is_true(self):
        runs = self.runs[self.mine]
        for dataset in {run.dataset for run in runs.values()}:
            seeds = {
                name: [runs[i] for i in ids]
                for (home, name), ids in standing(runs).items()
                if home == dataset
            }
            with warnings.catch_warnings(record=True, action="always") as caught:
                table = stagewise.compare(dataset, show="systems", resamples=99, db=self.mine)
            assert {row.system: (row.seeds, row.f1) for row in table.itertuples()} == {
                name: (len(own), pytest.approx(100 * fmean(run.right for run in own) / WORDS))
                for name, own in seeds.items()
            }
            said = " ".join(str(warning.message) for warning in caught)
            is_mixed = len({own[0].tags for own in seeds.values()}) > 1
            assert ("trained on different data" in said) == is_mixed
            for name in seeds:
                systems = {
                    r.system for r in runs.values() if (r.dataset, r.name) == (dataset, name)
                }
                assert (f" of {name}, and " in said) == (len(systems) > 1)


@pytest.mark.filterwarnings("ignore::stagewise.StagewiseWarning")
def test_tables_are_true_after_any_history(tmp_path):
    (tmp_path / "bank").mkdir()
    test = Sentence(tuple(f"w{i}" for i in range(WORDS)), upos=("NOUN",) * WORDS)
    (tmp_path / "bank" / "bank-test.conllu").write_text(to_conllu(Document([test])))
    run_state_machine_as_test(
        seed(1)(lambda: History(tmp_path)),
        settings=settings(
            max_examples=12,
            stateful_step_count=20,
            deadline=None,
            database=None,
            # Every step starts processes, so shrinking would take far too long.
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
