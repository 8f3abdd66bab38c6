"""Every table and figure sets apart what may not be ranked, and lets unseen sentences decide."""

import json

import pytest

import stagewise
from stagewise import Document, StagewiseWarning, to_conllu
from stagewise.analysis.runs.stored_data import find_stored_data
from stagewise.report.content import report_content
from stagewise.report.recommendations import stored_recommendations
from stagewise.scoring.metrics.scorers import BUILT_IN
from stagewise.storage.database import Database
from testkit.treebanks import sentences, write_treebank

pytestmark = pytest.mark.filterwarnings("ignore::stagewise.StagewiseWarning")

ADAPTERS = '''
import json
from stagewise import NLPSystem, Stage

class Recall(NLPSystem):
    """Right in a training sentence. In any other, its first tag is wrong."""
    stages = {Stage.POS}
    def train(self, stage, train, dev, folder):
        (folder / "m.json").write_text(json.dumps([s.forms[0] for s in train]))
    def load(self, stage, model):
        self.known = json.loads((model / "m.json").read_text())
    def predict(self, stage, document):
        first = lambda s: "NOUN" if s.forms[0] in self.known else "X"
        return document.map(lambda s: s.replace(upos=[first(s), "VERB", "PROPN", "PUNCT"]))

class Rules(NLPSystem):
    """Its first tag is right only in sentences 10 and 11."""
    stages = {Stage.POS}
    def predict(self, stage, document):
        first = lambda s: "NOUN" if s.forms[0] in ("bank10", "bank11") else "X"
        return document.map(lambda s: s.replace(upos=[first(s), "VERB", "PROPN", "PUNCT"]))
'''


def store(folder, leaked):
    """100 test sentences, of which the first `leaked` are also in the training split."""
    bank = write_treebank(folder, "bank", 100)
    train = Document(sentences("bank", [*range(leaked), *range(1000, 1020)]))
    (bank / "train.conllu").write_text(to_conllu(train))
    (folder / "mine.py").write_text(ADAPTERS)
    db = str(folder / "runs.db")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STAGEWISE_HOME", str(folder))
        for system in ("Recall", "Rules"):
            stagewise.run(bank, f"{folder}/mine.py:{system}", "pos", db=db, threads=1)
    return db


@pytest.fixture(scope="module")
def small_leak(tmp_path_factory):
    return store(tmp_path_factory.mktemp("small"), 4)


@pytest.fixture(scope="module")
def large_leak(tmp_path_factory):
    return store(tmp_path_factory.mktemp("large"), 30)


def board(db):
    database = Database.open(db)
    found = find_stored_data(database, "bank", "test")
    content = report_content(database, found, BUILT_IN)
    return content["boards"][0]


@pytest.mark.slow
def test_scores_are_official_and_the_unseen_sentences_give_the_order(cli, small_leak):
    columns, unseen = ["system", "f1", "unseen_f1"], pytest.approx(75 + 100 * 2 / 384)
    expected = [["Rules", 75.5, unseen], ["Recall", 76, 75]]
    compared = stagewise.compare("bank", show="systems", db=small_leak)
    assert compared[columns].to_numpy().tolist() == expected
    assert "|seen:4|" in compared.attrs["signatures"][0]
    assert stagewise.rank("bank", db=small_leak)[columns].to_numpy().tolist() == expected * 2
    drawn = stagewise.plot("ranking", ["bank"], db=small_leak, resamples=10).rows
    assert [row["system"] for row in drawn[-2:]] == ["Rules", "Recall"]
    entries = board(small_leak)["entries"]
    assert [(entry["key"], entry["rank"]) for entry in entries] == [("Rules", 1), ("Recall", 2)]
    assert (
        "from the 96 that no model here has seen"
        in cli("compare", "bank", "--db", small_leak).stdout
    )


def test_differences_and_gaps_leave_out_the_seen_sentences(small_leak):
    lead = pytest.approx(100 * 2 / 384)
    pair = stagewise.compare("bank", "Rules", "Recall", db=small_leak).iloc[0]
    assert (pair["delta"], pair["f1_a"], pair["f1_b"]) == (lead, 75.5, 76)
    gaps = stagewise.compare("bank", "Rules", "Recall", show="gaps", db=small_leak)
    assert gaps["contribution"].sum() == lead
    pair = stagewise.rank("bank", show="pairs", db=small_leak).iloc[0]
    assert (pair["system_a"], pair["delta"], pair["wins"]) == ("Rules", lead, 1)


def test_only_the_compared_models_take_sentences_away(small_leak):
    alone = stagewise.compare("bank", "Rules", show="systems", db=small_leak)
    assert alone[["unseen_f1", "seen_sentences"]].to_numpy().tolist() == [[75.5, 0]]


@pytest.mark.parametrize("command", ["compare", "rank"])
def test_a_leaked_run_is_printed_apart_with_its_reason(cli, large_leak, command):
    printed = cli(command, "bank", "--db", large_leak).stdout
    ranked, apart = printed.split("Not ranked: ")
    assert not any(line.startswith("Recall ") for line in ranked.splitlines())
    (line,) = (line for line in apart.splitlines() if line.startswith("Recall "))
    assert "82.50" in line and "30% of the words" in line and "is better" not in printed


def test_a_leaked_run_has_no_rank_pair_or_place_in_a_figure(cli, large_leak):
    rows = json.loads(cli("rank", "bank", "--db", large_leak, "--format", "json").stdout)
    assert [(row["system"], row["dataset"], row["rank"]) for row in rows if row["unranked"]] == [
        ("Recall", "bank", None)
    ]
    with pytest.warns(StagewiseWarning, match="Recall is not ranked: 30%"):
        assert stagewise.compare("bank", "Recall", "Rules", db=large_leak).empty
    for kind in ("factor", "ranking"):
        with pytest.warns(StagewiseWarning, match="Recall is not ranked: 30%"):
            drawn = stagewise.plot(kind, ["bank"], db=large_leak, resamples=10).rows
        assert {row["system"] for row in drawn} == {"Rules"}
    assert list(stagewise.find("bank", db=large_leak).attrs["runs"]) == ["Rules"]
    assert len(stagewise.find("bank", right="Recall", wrong="Rules", db=large_leak)) == 28
    shown = board(large_leak)
    assert [(entry["key"], entry["rank"]) for entry in shown["entries"]] == [
        ("Rules", 1),
        ("Recall", None),
    ]
    assert "30%" in shown["entries"][1]["unranked"] and not shown["pairs"]


@pytest.mark.slow
def test_an_edit_between_treebanks_or_points_is_not_averaged_or_joined(tmp_path):
    north, south = (write_treebank(tmp_path, name) for name in ("north", "south"))
    (adapter := tmp_path / "mine.py").write_text(ADAPTERS)
    stagewise.run(north, f"{adapter}:Recall", "pos")
    stagewise.run(south, f"{adapter}:Recall", "pos", train_size=5)
    adapter.write_text(ADAPTERS.replace('"X"', '"NOUN"'))
    stagewise.run(south, f"{adapter}:Recall", "pos")
    frame = stagewise.rank(north, south, systems="Recall")
    assert frame[["dataset", "f1"]].to_numpy().tolist() == [["south", 100], ["north", 75]]
    assert "another version" in frame["unranked"][1]
    with pytest.warns(StagewiseWarning, match=r"train_size=5\] is not ranked: another version"):
        assert [row["f1"] for row in stagewise.plot("curve", [south], resamples=10).rows] == [100]


@pytest.mark.slow
def test_cells_with_different_numbers_of_seeds_are_marked(cli, tmp_path):
    from matplotlib.text import Text

    bank = write_treebank(tmp_path, "bank")
    (adapter := tmp_path / "mine.py").write_text(ADAPTERS)
    for system, seed in (("Recall", 1), ("Recall", 2), ("Rules", 1)):
        stagewise.run(bank, f"{adapter}:{system}", "pos", seed=seed)
    printed = cli("rank", bank, "--format", "latex").stdout
    assert r"Recall & 2 & \textbf{75.00 $\pm$ 0.00}" in printed and "Rules & 1 & " in printed
    assert "| Recall | Rules | 2, 1 |" in cli("compare", bank, "--format", "markdown").stdout
    figure = stagewise.plot("factor", bank, by="upos", resamples=10)
    assert {"Recall (2 seeds)", "Rules (1 seed)"} <= {t.get_text() for t in figure.findobj(Text)}
    figure = stagewise.plot("frontier", bank, display={"Rules": "Ours", "bank": "B"}, resamples=10)
    texts = {text.get_text() for text in figure.findobj(Text)}
    assert {"Ours (1 seed)", "Words per second (log scale)", "B (test), from gold words"} <= texts


def test_the_report_leaves_out_an_earlier_recommendation_that_a_leak_confirmed(tmp_path):
    database = Database.open(store(tmp_path, 30))
    found = find_stored_data(database, "bank", "test")
    for run in found.runs:
        content = {"name": run.info.system, "settings": {"of": run.run_id}}
        content["confirmation"] = [{"role": "winner", "run_id": run.run_id}]
        database.store_recommendation("bank", found.gold_hash, content)
    shown, (note,) = stored_recommendations(database, found)
    assert [one["name"] for one in shown] == ["Rules"] and "seen in training" in note
