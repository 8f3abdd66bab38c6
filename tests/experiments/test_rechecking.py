"""A stored run or model is reused only while it is what the system would make now."""

import pytest

import stagewise
from stagewise import Document
from stagewise.analysis.runs.speeds import chain_speed
from stagewise.experiments.steps import evaluating
from stagewise.storage.database import Database
from stagewise.storage.history.stage_results import Result
from stagewise.support.user_code.source_hash import first_hash, keep_first_hashes

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::stagewise.StagewiseWarning")]

START = """
import pathlib, pickle, random, stagewise
LIST = pathlib.Path(__file__).with_name("tag.txt")
class Tag(str): pass
class Mine(stagewise.NLPSystem):
    stages = ["pos"]
    def predict(self, stage, document):
        tag = self.tag()
        return document.map(lambda s: s.replace(upos=[tag] * len(s), lemmas=s.forms))
"""
READS = "    def tag(self): return LIST.read_text()\n"
LEARNS_NOTHING = "    def train(self, stage, train, dev, folder): (folder / 'm').touch()\n"
LEARNS = """
    def train(self, stage, train, dev, folder):
        (folder / "tag").write_bytes(pickle.dumps(Tag(LIST.read_text())))
    def load(self, stage, model): self.tag = pickle.loads((model / "tag").read_bytes()).upper
"""


@pytest.fixture
def run(sample, tmp_path):
    def run(body, tag, stage="pos", **choices):
        (tmp_path / "mine.py").write_text(START + body)
        (tmp_path / "tag.txt").write_text(tag)
        start = {"start": "pos"} if stage else {}
        frame = stagewise.run(sample, f"{tmp_path}/mine.py:Mine", stage, **start, **choices)
        return frame["run_id"][0]

    return run


def ranked():
    return stagewise.sql("SELECT DISTINCT run_id FROM leaderboard ORDER BY 1")["run_id"].tolist()


def test_an_edited_data_file_makes_a_new_version_that_other_seeds_join(run):
    assert [run(READS, "NOUN", seed=seed) for seed in (1, 2, 1)] == [1, 2, 1]
    assert (run(READS, "VERB"), ranked()) == (3, [3])
    assert (run(READS, "VERB", seed=2), run(READS, "VERB"), ranked()) == (4, 3, [3, 4])


def test_a_change_in_a_later_stage_leaves_all_of_the_commands_runs_ranked(run):
    body = """
    stages = ["pos", "lemma"]
    def predict(self, stage, document):
        lemma = LIST.read_text()
        return document.map(lambda s: s.replace(upos=["X"] * len(s), lemmas=[lemma] * len(s)))
"""
    run(body, "a", None)
    run(body, "b", None)
    # The tagger's run was found unchanged before the lemmatizer's was found changed.
    assert ranked() == [4, 5, 6]


def test_speeds_of_an_earlier_release_are_measured_again_for_a_choice(sample, monkeypatch):
    def chosen_runs():
        stagewise.recommend(sample, systems=["testkit.toy_systems:Memoriser"], metric="UPOS")
        database = Database.open()
        return [run for run in database.runs() if run.info.split == "dev"]

    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(evaluating, "OWN_TIMING", {})
        old = chosen_runs()[-1]
    assert chain_speed([Result(old, old.info.stages[-1])], Document()) is None
    new = chosen_runs()[-1]
    assert chain_speed([Result(new, new.info.stages[-1])], Document())["words_per_second"] > 0


def test_a_random_system_is_scored_anew_and_stays_one_version(run):
    body = "    def tag(self): return str(random.random())\n"
    assert [run(body, "", seed=seed) for seed in (1, 2, 1)] == [1, 2, 3]
    assert ranked() == [2, 3]


def test_a_system_that_pays_is_asked_again_only_after_an_edit(run, tmp_path):
    body = """
    times_itself = True
    def tag(self):
        with LIST.with_name("bill").open("a") as bill: bill.write("$")
        return LIST.read_text()
"""
    assert [run(body, tag) for tag in ("NOUN", "NOUN", "VERB", "VERB")] == [1, 1, 2, 2]
    assert (tmp_path / "bill").read_text() == "$$"


def test_a_model_is_trained_anew_for_a_file_that_training_read_but_not_for_a_comment(run, home):
    def models():
        return len(list(home.glob("models/Mine/pos-*")))

    assert (run(LEARNS, "NOUN"), run(LEARNS + "\n# why\n", "NOUN"), models()) == (1, 1, 1)
    assert (run(LEARNS, "VERB"), models(), ranked()) == (2, 2, [2])
    assert (run(LEARNS, "NOUN"), models(), ranked()) == (1, 2, [1])


@pytest.mark.parametrize(
    ("edited", "is_same"),
    [
        ('# é\nif x:  # y\n\n    s = """é\n\n# b"""  # z', True),
        ('if x:\r\n    s = """é\n\n# b"""\r\n', True),
        ('if x:\n    s = """é\n\n# c"""\n', False),
        ('if x:\n    s = """é\n# b"""\n', False),
        ('if x:\n    s = """é\n\n# b"""\nt = 1\n', False),
        ('if x:\n    s = """é', False),
    ],
)
def test_only_comments_and_blank_lines_leave_code_its_first_hash(edited, is_same):
    assert first_hash("a.py", 'if x:\n    s = """é\n\n# b"""\n'.encode(), "old") == "old"
    keep_first_hashes()
    assert first_hash("a.py", edited.encode(), "new") == ("old" if is_same else "new")


def test_a_new_seed_after_an_edit_is_no_seed_of_the_old_version(run):
    assert (run(READS, "NOUN"), run(READS, "VERB", seed=2), ranked()) == (1, 2, [2])
    assert (run(READS, "VERB"), ranked()) == (3, [2, 3])


def test_a_file_that_the_adapters_own_program_writes_is_no_edit(run):
    body = """
    def tag(self):
        import os
        os.system(f"echo {self.seed} > {LIST}.out")
        return pathlib.Path(f"{LIST}.out").read_text().strip()
"""
    assert (run(body, ""), run(body, "", seed=2), ranked()) == (1, 2, [1, 2])


def test_jackknifed_tags_are_predicted_again_after_an_edit(sample, tmp_path, home):
    (tmp_path / "mine.py").write_text(START + LEARNS_NOTHING + READS)

    def parsers(tag):
        (tmp_path / "tag.txt").write_text(tag)
        tagger = {"pos": f"{tmp_path}/mine.py:Mine"}
        parser = "testkit.toy_systems:Memoriser"
        stagewise.run(sample, parser, "dependency", sources=tagger, jackknife=2)
        return len(list(home.glob("models/Memoriser/dependency-*")))

    assert [parsers(tag) for tag in ("NOUN", "NOUN", "VERB")] == [1, 1, 2]


def test_answers_kept_on_disk_do_not_inflate_a_speed(run, tmp_path):
    body = """
    def predict(self, stage, document):
        import time
        path = LIST.with_name("cache")
        known = pickle.loads(path.read_bytes()) if path.exists() else set()
        for forms in {s.forms for s in document} - known:
            time.sleep(0.002 * len(forms))
            known.add(forms)
        path.write_bytes(pickle.dumps(known))
        return document.map(lambda s: s.replace(upos=["X"] * len(s)))
"""
    run(body, "", name="cold")
    run(body, "", name="warm")
    speeds = stagewise.sql("SELECT words_per_second FROM runs")["words_per_second"]
    assert len(speeds) == 2 and speeds.max() < 1000
