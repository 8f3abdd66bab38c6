"""Runs of an earlier scoring version are scored again from their predictions, and lose nothing."""

import pytest

import stagewise
from stagewise import Document, StagewiseError, StagewiseWarning, read_document, to_conllu
from stagewise.analysis.runs.stored_data import find_stored_data
from stagewise.core.score_rows import Cell
from stagewise.experiments import outdated_scores as outdated
from stagewise.experiments.plugin_scoring import cell_scores
from stagewise.experiments.steps import recording
from stagewise.report.content import report_content
from stagewise.scoring.alignment.sides import Side
from stagewise.scoring.evaluation import SCORING_VERSION
from stagewise.scoring.metrics.scorers import BUILT_IN
from stagewise.storage.database import Database
from stagewise.storage.history.stage_results import Result

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::stagewise.StagewiseWarning")]


@pytest.fixture
def old(sample, tmp_path, database_url, monkeypatch):
    """Two runs that a scorer stored which took every blank for an answer. Returns their import."""
    full = read_document(sample / "sample-ud-test.conllu")
    gold = Document([*full[:10], *(s.replace(xpos=None) for s in full[10:])])
    lazy = gold.map(lambda s: s.replace(xpos=s.xpos and ("X", *s.xpos[1:])))
    for name, document in {"gold": gold, "perfect": full, "lazy": lazy}.items():
        (tmp_path / f"{name}.conllu").write_text(to_conllu(document))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STAGEWISE_DATABASE_URL", str(database_url))

    def store(file, name=None):
        stagewise.import_predictions(
            "gold.conllu", f"{file}.conllu", name=name or file, start="pos"
        )

    with monkeypatch.context() as earlier:
        earlier.setattr(Side, "unscored", lambda side, layer: None)
        earlier.setattr(recording, "SCORING_VERSION", "1")
        earlier.setattr(outdated, "SCORING_VERSION", "1")
        store("perfect")
        store("lazy")
    return store


def xpos(view, metric="XPOS"):
    cell = "factor = 'all' AND base = 'token' AND system IN ('perfect', 'lazy')"
    rows = stagewise.sql(f"SELECT system, f1 FROM {view} WHERE metric = '{metric}' AND {cell}")
    return dict(rows.to_numpy())


@pytest.mark.parametrize(
    "command",
    [
        lambda store: stagewise.rescore("gold.conllu"),
        lambda store: stagewise.write_report("gold.conllu"),
        lambda store: store("lazy"),
        lambda store: store("lazy", "another"),
    ],
    ids=["rescore", "report", "reuse", "store"],
)
def test_a_command_that_meets_old_runs_scores_them_again(old, command):
    before = xpos("leaderboard")
    assert before["lazy"] > before["perfect"]
    for _ in range(2):
        command(old)
        after = xpos("leaderboard")
        assert after["perfect"] == 100 > after["lazy"]
        assert xpos("results", "XPOS@scoring1") == before
    assert xpos("leaderboard", "XPOS@scoring1") == {}
    runs = stagewise.sql("SELECT * FROM runs WHERE system <> 'another'")
    assert (set(runs["run_id"]), set(runs["scoring_version"])) == ({1, 2}, {SCORING_VERSION})
    run = Database.open().runs()[0]
    noted = [i.stage for i in run.info.stages if "left out of XPOS" in str(Result(run, i).warnings)]
    assert noted == ["pos"]


def test_tables_have_the_present_scores_where_they_cannot_be_stored(old, monkeypatch):
    def refuse(database, runs):
        raise StagewiseError("the database is read-only")

    monkeypatch.setattr(Database, "store_rescored", refuse)
    with pytest.warns(StagewiseWarning, match="remain those of an earlier scoring version"):
        compared = stagewise.compare("gold.conllu", metric="XPOS", show="systems", resamples=10)
    assert list(compared["system"]) == ["perfect", "lazy"] and compared["f1"][0] == 100
    database = Database.open()
    found = find_stored_data(database, "gold", "test")
    content = report_content(database, found, BUILT_IN)
    stored = cell_scores(database, found.runs[0], Cell("XPOS"), BUILT_IN)
    assert [row.f1 for row in stored] == [100]
    entries = content["boards"][0]["entries"]
    shown = {e["key"]: e["curves"]["XPOS"]["main"]["all"]["bases"]["token"]["f1"] for e in entries}
    assert shown["perfect"] == [100] > shown["lazy"]
