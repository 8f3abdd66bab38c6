"""`delete`, `rename` and `merge`, on both engines."""

import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

import stagewise
from stagewise import Document, InputError, Sentence, StagewiseError
from stagewise.storage.database import Database
from testkit.postgres import execute
from testkit.stored_runs import made_by, new_run, stage_info

pytestmark = pytest.mark.filterwarnings("ignore::stagewise.StagewiseWarning")

TABLES = ("gold", "runs", "stages", "predictions", "scores", "recommendations")


@pytest.fixture
def database(database_url, monkeypatch):
    monkeypatch.setenv("STAGEWISE_DATABASE_URL", database_url)
    return Database.open()


@pytest.fixture
def other(tmp_path):
    return Database.open(tmp_path / "a colleague's 100% #1?.db")


def board(db=None):
    query = "SELECT DISTINCT run_id, dataset, system FROM leaderboard ORDER BY 1"
    return list(stagewise.sql(query, db=db).itertuples(index=False, name=None))


def sizes(url):
    return [execute(url, f"SELECT count(*) FROM stagewise_{table}")[0][0] for table in TABLES]


def recommend(database, run):
    content = {
        "dataset": run.info.dataset,
        "name": run.info.system,
        "stages": [{"system": "rival"}],
        "confirmation": [{"name": run.info.system, "run_id": run.run_id}, {"run_id": None}],
    }
    database.store_recommendation(run.info.dataset, run.info.gold_hash, content)


def test_delete_says_what_will_go_and_asks(database, database_url, cli, monkeypatch):
    database.store(made_by("v1"))
    recommend(database, database.store(made_by("v2")))
    before = sizes(database_url)
    for answer, status in (("", 2), ("\n", 1), ("no\n", 1)):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        done = cli("delete", "--run", 2)
        assert (done.returncode, sizes(database_url)) == (status, before)
    for said in ("run 2: parser on toy", "the recommendation for toy", "will show run 1 again"):
        assert said in done.stderr
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    done = cli("delete", "--run", 2, "--format", "json")
    assert [row["run_id"] for row in json.loads(done.stdout)] == [2]
    assert board() == [(1, "toy", "parser")] and database.recommendations() == []


def test_delete_leaves_nothing_behind_and_no_id_is_used_again(database, database_url):
    database.store(made_by("v1"))
    database.store(made_by("v1", system="other"))
    database.store_recommendation("toy", "hash", {})
    assert list(stagewise.delete(dataset="toy", yes=True)["run_id"]) == [1, 2]
    assert sizes(database_url) == [0] * len(TABLES)
    assert database.store(made_by("v1")).run_id == 3
    with pytest.raises(InputError, match="run 2 has been deleted"):
        stagewise.delete(run=[3, 2], yes=True)


def test_delete_takes_only_what_fits_every_filter(database):
    for system, dataset in (("a", "x"), ("a", "y"), ("a[size=2]", "x")):
        database.store(made_by("v1", system=system, dataset=dataset))
    refusals = {
        "say which runs": {},
        "unknown system ''": {"system": ""},
        "Did you mean 'a'": {"system": "A"},
        "there is no run": {"run": 2**70},
        "the data set of run 2 is y": {"run": 2, "dataset": "x"},
    }
    for said, filters in refusals.items():
        with pytest.raises(InputError, match=said):
            stagewise.delete(**filters, yes=True)
    stagewise.delete(system="a", dataset="x", yes=True)
    assert board() == [(2, "y", "a"), (3, "x", "a[size=2]")]


def test_a_delete_that_fails_at_the_end_deletes_nothing(database, database_url, monkeypatch):
    recommend(database, database.store(made_by("v1")))
    before = sizes(database_url)
    broken = "SELECT * FROM nowhere"
    monkeypatch.setattr("stagewise.storage.deleting.refresh", lambda c: c.exec_driver_sql(broken))
    with pytest.raises(StagewiseError, match="nowhere"):
        stagewise.delete(run=1, yes=True)
    assert sizes(database_url) == before


def test_a_recommendation_says_so_or_goes_when_its_dev_runs_do(database):
    for code in ("v1", "v2"):
        database.store(made_by(code, system="rival", split="dev"))
    recommend(database, database.store(made_by("v1")))
    stagewise.delete(run=1, yes=True)
    (found,) = database.recommendations()
    assert found.content["notes"] == ["It may have used run 1 of rival, since deleted."]
    stagewise.delete(run=2, yes=True)
    assert database.recommendations() == []


def test_a_renamed_run_is_found_under_its_new_names(database):
    run = database.store(made_by("v1"))
    recommend(database, run)
    stagewise.rename("it's; --", system="parser")
    stagewise.rename("bank", dataset="toy")
    assert board() == [(1, "bank", "it's; --")]
    assert database.store(made_by("v1", system="it's; --", dataset="bank")).run_id == 1
    assert database.store(made_by("v1")).run_id == 2
    (found,) = database.recommendations()
    assert found.dataset == "bank"
    assert found.content["confirmation"][0] == {"name": "it's; --", "run_id": 1}
    assert (found.content["dataset"], found.content["name"]) == ("bank", "it's; --")


def test_rename_takes_a_displaced_system_out_of_a_clash(database, cli):
    for code, seed in (("v1", 1), ("v1", 2), ("v2", 1)):
        database.store(made_by(code, seed=seed))
    assert cli("rename", "--run", 1, "--run", 2, "before").returncode == 0
    assert board() == [(1, "toy", "before"), (2, "toy", "before"), (3, "toy", "parser")]


def test_rename_joins_seeds_and_repeats_of_one_system(database):
    for system, seed in (("a", 1), ("b", 1), ("b", 2)):
        database.store(made_by("v1", system=system, seed=seed))
    stagewise.rename("a", system="b")
    assert board() == [(2, "toy", "a"), (3, "toy", "a")]


@pytest.mark.parametrize(
    ("there", "arguments", "said"),
    [
        (made_by("v2", system="new", seed=2), {"system": "parser"}, "differ in code"),
        (made_by("v2", system="new", split="dev"), {"system": "parser"}, "differ in code"),
        (made_by("v2", system="b"), {"run": [1, 2]}, "differ in code"),
        (made_by("v2", dataset="new", train_hash="x"), {"dataset": "toy"}, "training data"),
        (
            new_run(system="new", stages=[stage_info(recipe=None, gold_inputs=())]),
            {"system": "parser"},
            "differ in adapters",
        ),
        (
            new_run(dataset="new", system="b", gold=Document([Sentence(("other",))])),
            {"dataset": "toy"},
            "another test split",
        ),
    ],
)
def test_rename_refuses_to_merge_different_things(there, arguments, said):
    database = Database.open()
    database.store(made_by("v1"))
    database.store(there)
    before = database.runs()
    with pytest.raises(InputError, match=said):
        stagewise.rename("new", **arguments)
    assert database.runs() == before


def test_rename_refuses_to_hide_one_imported_file_behind_another():
    database = Database.open()
    for name in "ab":
        database.store(new_run(key=name, system=name, seed=None, stages=[stage_info(recipe=None)]))
    with pytest.raises(InputError, match="differ in predictions"):
        stagewise.rename("a", system="b")


@pytest.mark.slow
def test_merge_copies_whole_runs_once_and_leaves_the_source_alone(database, database_url, other):
    database.store(made_by("v1", system="mine"))
    database.store(made_by("v1", system="shared"))
    other.store(made_by("v1", system="shared"))
    theirs = other.store(made_by("v2", system="theirs", warnings=("odd",)))
    recommend(other, theirs)
    content = Path(other.label).read_bytes()
    frame = stagewise.merge(other.label)
    assert frame[["other_run_id", "run_id", "new"]].to_numpy().tolist() == [[1, 2, 0], [2, 3, 1]]
    copy = database.runs()[-1]
    assert (copy.info, copy.created_at) == (theirs.info, theirs.created_at)
    for part in ("scores", "predictions", "frequencies"):
        assert getattr(database, part)(3) == getattr(other, part)(2)
    assert database.recommendations()[0].content["confirmation"][0]["run_id"] == 3

    stagewise.rename("ours now", system="theirs")
    before = sizes(database_url), board()
    assert not stagewise.merge(other.label)["new"].any()
    assert (sizes(database_url), board()) == before
    assert Path(other.label).read_bytes() == content


@pytest.mark.slow
def test_a_killed_merge_leaves_nothing(database, database_url, other):
    for seed in (1, 2):
        other.store(made_by("v1", seed=seed))
    program = (
        "import os, sys, stagewise.storage.merging as m;"
        "m.refresh = lambda *a, **k: os.kill(os.getpid(), 9); m.merge(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", program, other.label]).returncode == -9
    assert sizes(database_url) == [0] * len(TABLES)
    assert stagewise.merge(other.label)["new"].all()


def test_merge_refuses_what_is_no_other_stagewise_database(tmp_path, other, cli):
    (tmp_path / "empty.db").touch()
    (tmp_path / "notes.txt").write_text("words " * 200)
    newer = Database.open(tmp_path / "newer.db")
    execute(f"sqlite:///{newer.label}", "UPDATE stagewise_version SET version_num = '9999'")
    refusals = {
        "missing.db": "there is no database",
        "empty.db": "not a Stagewise database",
        "notes.txt": "not an SQLite database",
        "newer.db": "newer release",
        other.label: "the database to merge into",
    }
    for name, said in refusals.items():
        done = cli("merge", tmp_path / name, "--db", other.label)
        assert done.returncode == 2 and said in done.stderr
    assert not (tmp_path / "missing.db").exists()
    assert cli("merge", other.label).returncode == 0


def test_the_training_data_takes_a_data_sets_new_name(database):
    database.store(made_by("v1"))
    database.store(made_by("v2", system="hybrid", trained_on="gum + toy", train_hash="both"))
    database.store(made_by("v1", dataset="elsewhere"))
    database.store(made_by("v3", train_hash="swapped"))
    stagewise.rename("old", dataset="toy", run=[1, 2])
    assert list(stagewise.runs()["trained_on"]) == ["old", "gum + old", "old", "toy"]
    stagewise.rename("new", dataset="toy")
    assert list(stagewise.runs()["trained_on"]) == ["old", "gum + old", "old", "new"]
