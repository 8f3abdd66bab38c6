"""Which runs the leaderboard shows: the latest system of each name, with its own seeds."""

import warnings
from dataclasses import replace

import pytest

from stagewise import Stage, StagewiseWarning
from stagewise.analysis.runs.comparable_runs import comparable_runs
from stagewise.analysis.runs.stored_data import StoredData
from stagewise.storage.database import Database
from testkit.stored_runs import made_by, new_run, stage_info

pytestmark = pytest.mark.filterwarnings("ignore::stagewise.StagewiseWarning")


@pytest.fixture
def database(database_url):
    return Database.open(database_url)


@pytest.fixture
def quick(tmp_path):
    return Database.open(tmp_path / "runs.db")


def shown(database):
    """The view's runs, which must be those that `compare` takes."""
    in_view = database.answer("SELECT DISTINCT run_id FROM leaderboard ORDER BY 1").rows
    sets = comparable_runs(StoredData("toy", "", database.runs(), [], "test"), None)
    compared = {result.run.run_id for runs in sets for result in runs.where_ranked().results}
    assert [run_id for (run_id,) in in_view] == sorted(compared)
    return sorted(compared)


def old(seed, folder=None, **changes):
    """As the first release stored it. A model's folder is named by code, data and seed."""
    recipe = {"system": "parser", "model": f"models/parser/{folder or seed}"}
    return new_run(key=f"{folder} {seed}", seed=seed, stages=[stage_info(recipe=recipe, **changes)])


def test_an_edit_displaces_every_seed_and_a_revert_brings_them_back(database):
    first = database.store(made_by("v1", seed=1))
    database.store(made_by("v1", seed=2))
    advice = r"run 3 takes the place of runs 1, 2 .* differ in code.*rename --run 1 --run 2 NEW"
    with pytest.warns(StagewiseWarning, match=advice):
        database.store(made_by("v2", seed=2))
    assert shown(database) == [3]
    with pytest.warns(StagewiseWarning, match="run 1 takes the place of run 3"):
        assert database.reuse(first, first.info) == first
    assert shown(database) == [1, 2]
    assert database.store(made_by("v2", seed=2)).run_id == 3
    assert shown(database) == [3]


def test_seeds_and_repeats_displace_no_system(quick):
    with warnings.catch_warnings(action="error"):
        first = quick.store(made_by("v1"))
        quick.store(made_by("v1", seed=2))
        quick.store(replace(made_by("v1"), attempt="again"))
        assert shown(quick) == [2, 3]
        quick.reuse(first, first.info)
    assert shown(quick) == [1, 2]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"train_hash": "other"}, "training data"),
        ({"options": {**stage_info().options, "beam": 4}}, r"settings \(beam\)"),
        ({"recipe": {"system": "other"}}, "adapters"),
    ],
)
def test_the_warning_says_what_differs(quick, change, said):
    quick.store(made_by("v1"))
    with pytest.warns(StagewiseWarning, match=f"they differ in {said}\\."):
        quick.store(made_by("v2", seed=2, **change))


def test_a_clock_that_runs_backwards_changes_nothing(quick, monkeypatch):
    quick.store(made_by("v1"))
    monkeypatch.setattr("time.time_ns", lambda: 0)
    quick.store(made_by("v2"))
    assert shown(quick) == [2]


def test_splits_with_the_same_content_do_not_hide_each_other(quick):
    quick.store(new_run())
    quick.store(new_run(key="dev", split="dev"))
    assert quick.answer("SELECT count(DISTINCT run_id) FROM leaderboard").rows == [(2,)]


def test_another_system_that_gives_the_same_model_gets_a_run_of_its_own(database):
    first = database.store(made_by("v1"))
    other = replace(made_by("v2", trained_on="more").info, key=first.info.key)
    copy = database.reuse(first, other)
    assert (copy.run_id, copy.info.stages[0].trained_on) == (2, "more")
    assert database.scores(2) == database.scores(1)
    assert database.reuse(copy, first.info) == first
    assert database.reuse(first, other) == database.store(replace(new_run(), info=other)) == copy


def test_reuse_fills_in_what_an_old_run_lacks(database):
    stored = database.store(old(1))
    known = stage_info(trained_on="toy", train_words=7, system_hash="v1", speed=None)
    database.reuse(stored, replace(stored.info, stages=[known], warnings=["too\nhigh", "odd"]))
    query = "SELECT trained_on, train_words, system_hash, warnings, threads FROM runs"
    assert database.answer(query).rows == [("toy", 7, "v1", "too high\nodd", 1)]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, [1, 2]),
        ({"system_hash": "v1"}, [1, 2]),
        ({"system_hash": "v1", "options": {**stage_info().options, "added": 0}}, [1, 2]),
        ({"train_words": None}, [1, 2]),
        ({"train_words": 99}, [2]),
        ({"options": {"iterations": 9}}, [2]),
    ],
)
def test_old_runs_are_seeds_unless_they_are_known_to_differ(quick, change, expected):
    quick.store(old(1, train_words=100))
    quick.store(old(2, **{"train_words": 100} | change))
    assert shown(quick) == expected


def test_old_pipelines_differ_if_an_upstream_stage_does(quick):
    for seed in (1, 2):
        tagger = stage_info(stage=Stage.POS, options={"size": seed})
        quick.store(new_run(key=str(seed), seed=seed, stages=[tagger, stage_info()]))
    assert shown(quick) == [2]


def test_old_seeds_do_not_follow_their_name_to_edited_code(quick):
    quick.store(old(1))
    quick.store(old(2))
    quick.store(old(1, "edited", system_hash="v2"))
    assert shown(quick) == [3]
    quick.store(old(3, system_hash="v1"))
    assert shown(quick) == [1, 2, 4]
    quick.store(old(4, system_hash="v3"))
    assert shown(quick) == [5]
