"""What goes in comes out, alike from both engines."""

import math
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from stagewise import Document, InputError, Sentence, Stage, StagewiseError
from stagewise.core.score_rows import ScoreRow
from stagewise.storage.database import Database
from testkit.postgres import execute
from testkit.stored_runs import GOLD, PREDICTIONS, SCORES, new_run, stage_info

RUN = (
    "run_id created_at dataset split gold_hash system stage mode starts_at gold_inputs oracle seed"
)
CELL = "metric base factor labels bucket bucket_order"
COUNTS = "gold_total system_total gold_correct system_correct"
SPEEDS = "words_per_second sentences_per_second"
ORIGIN = "trained_on train_words system_hash"
COLUMNS = {
    "runs": f"{RUN} options model_hash scoring_version device processor threads {SPEEDS} "
    f"load_seconds peak_memory_mb {ORIGIN} warnings chain_words_per_second "
    "calibration_error accuracy_at_50 accuracy_at_80 accuracy_at_90 "
    "answers malformed_answers prompt_tokens completion_tokens counts "
    "unranked seen_share published base_name train_size train_on folds sample_size mapping",
    "results": f"{RUN} {CELL} precision recall f1 {COUNTS} {ORIGIN}",
    "results_long": f"{RUN} {CELL} relevance value {COUNTS} {ORIGIN}",
    "leaderboard": f"{RUN} {CELL} precision recall f1 {COUNTS} {SPEEDS} {ORIGIN} "
    "chain_words_per_second",
}


@pytest.fixture
def database(database_url):
    return Database.open(database_url)


def test_a_run_comes_back_whole(database):
    tokenizer = stage_info(stage=Stage.TOKENIZATION, gold_inputs=(), recipe=None, speed=None)
    run = new_run(stages=(tokenizer, stage_info()), seed=2**40)
    stored = database.store(run)
    assert stored.info == run.info
    assert list(stored.info.stages[1].recipe["options"]) == ["z", "a"]
    assert abs(stored.created_at - datetime.now(UTC)) < timedelta(minutes=5)
    assert database.runs() == [stored]
    assert database.gold(run.info.gold_hash) == GOLD
    assert database.predictions(stored.run_id) == PREDICTIONS
    assert database.frequencies(stored.run_id) == run.frequencies
    assert database.scores(stored.run_id) == [(s, row) for s in run.scores for row in SCORES]
    cell = {"metric": "LAS", "base": "token", "factor": "all", "labels": "full"}
    assert database.scores(stored.run_id, stage=Stage.DEPENDENCY, **cell) == [
        (Stage.DEPENDENCY, SCORES[1])
    ]
    with pytest.raises(InputError, match="no run with run_id 99"):
        database.predictions(99)


def test_a_run_is_stored_once_for_its_key_names_and_attempt(database, database_url):
    first = database.store(new_run())
    assert database.store(new_run(scores=SCORES[:1])) == first
    assert len(database.scores(first.run_id)) == len(SCORES)
    others = [database.store(new_run(**{name: "x"})) for name in ("key", "dataset", "system")]
    again = database.store(replace(new_run(attempt="2"), frequencies=None))
    dev = database.store(new_run(key="dev", split="dev"))
    assert database.runs() == [first, *others, again, dev]
    assert database.find_run("key", "toy", "parser") == again
    assert database.find_run("key", "toy", "tagger") is None
    assert database.runs(dataset="toy", split="dev") == [dev]
    assert database.runs(gold_hash="other") == []
    assert database.frequencies(again.run_id) is None
    assert execute(database_url, "SELECT count(*) FROM stagewise_gold") == [(1,)]


@pytest.mark.slow
def test_the_views_have_their_columns_and_the_same_values_on_both(tmp_path, postgres_url):
    execute(
        postgres_url,
        "ALTER ROLE stagewise IN DATABASE "
        + postgres_url.rpartition("/")[2]
        + " SET timezone = 'Asia/Tokyo'",
    )
    databases = Database.open(tmp_path / "runs.db"), Database.open(postgres_url)
    imported = stage_info(oracle=True, speed=None, gold_inputs=(Stage.LEMMA, Stage.POS))
    for database in databases:
        stored = database.store(new_run())
        database.store(new_run(system="Zed", seed=None, stages=[imported]))
        database.store(new_run(system="élan", stages=[stage_info(gold_inputs=())]))
        time = database.query("SELECT created_at FROM results_long WHERE run_id = 1").iloc[0, 0]
        assert str(time) == str(stored.created_at)
    for view, names in COLUMNS.items():
        order = ", ".join(n for n in names.split() if n in f"system {CELL} relevance".split())
        frames = [
            database.query(f"SELECT * FROM {view} ORDER BY {order}") for database in databases
        ]
        assert list(frames[0].columns) == names.split()
        assert frames[0].dtypes.equals(frames[1].dtypes)
        assert frames[0]["oracle"].dtype == bool
        on_sqlite, on_postgres = (frame.drop(columns="created_at") for frame in frames)
        pd.testing.assert_frame_equal(on_sqlite, on_postgres, check_exact=True)
        assert on_sqlite.to_csv() == on_postgres.to_csv()
    assert databases[1].answer("SELECT gold_inputs, seed FROM runs ORDER BY run_id").rows == [
        ("tokenization,pos,lemma", 1),
        ("pos,lemma", None),
        ("", 1),
    ]
    assert databases[0].query("SELECT seed FROM runs")["seed"].dtype == "Int64"


def test_results_are_the_rows_of_the_view_and_results_long_unfolds_them(database):
    database.store(new_run(system="other"))
    run_id = database.store(new_run()).run_id
    frame = database.results([np.int64(run_id)])
    assert list(frame.columns) == list(database.results([]).columns) == COLUMNS["results"].split()
    assert frame["f1"].tolist() == [row.f1 for row in SCORES]
    assert math.isnan(frame["recall"][3])
    long = "SELECT relevance, value FROM results_long WHERE run_id = 1 AND bucket = 'obj'"
    assert dict(database.answer(long).rows) == {"precision": 0, "recall": None, "f1": 0}
    rounded = "SELECT round(precision, 2) FROM leaderboard WHERE run_id = 1 AND metric = 'LAS'"
    assert database.answer(rounded).rows == [(33.33,)]


def test_the_leaderboard_keeps_the_latest_of_each_kind(database):
    kinds = [
        {},
        {"seed": None},
        {"seed": 2},
        {"dataset": "other"},
        {"system": "other"},
        {"split": "dev", "gold": Document([Sentence(("other",))])},
        {"stages": [stage_info(gold_inputs=())]},
        {"stages": [stage_info(stage=Stage.SRL)]},
    ]
    for key in ("old", "new"):
        latest = [database.store(new_run(key=f"{key}{i}", **kind)) for i, kind in enumerate(kinds)]
    database.store(new_run(key="an oracle displaces nothing", stages=[stage_info(oracle=True)]))
    assert database.answer("SELECT run_id, metric, f1 FROM leaderboard ORDER BY 1, 2").rows == [
        (run.run_id, *score) for run in latest for score in (("LAS", 40), ("UAS", 100))
    ]


def test_odd_text_and_numbers_are_stored(database):
    name = "a\0b\udcff'); DROP VIEW runs; --%s :x" + str(list(range(3000)))
    buckets = ["\\N", "\\.", "tab\tline\n\r", "", "nul\0", '"', "𠀀"]
    numbers = (np.int64(2**40), math.nan, np.float64(0.5), math.inf, np.int32(1), 1, 1, 1)
    scores = [ScoreRow("LAS", "token", "xpos", "main", bucket, *numbers) for bucket in buckets]
    options = {"a\0": "\0", "rate": math.nan, "size": np.int64(3)}
    stages = [stage_info(options=options)]
    stored = database.store(new_run(system=name, dataset=name, scores=scores, stages=stages))
    assert stored.info.system.startswith("a␀b\\udcff'); DROP VIEW runs; --%s :x")
    assert stored.info.stages[0].options == {"a␀": "␀", "rate": None, "size": 3}
    assert database.find_run("key", name, name) == stored
    rows = [row for _, row in database.scores(stored.run_id)]
    assert [row.bucket for row in rows] == [bucket.replace("\0", "␀") for bucket in buckets]
    assert {row[5:9] for row in rows} == {(2**40, None, 0.5, None)}
    with pytest.raises(InputError, match="too large"):
        database.store(new_run(seed=2**63))


def test_a_failure_at_the_last_score_leaves_no_run(database, database_url):
    run = new_run()
    with pytest.raises(StagewiseError, match=r"(?i)foreign key"):
        database.store(replace(run, scores=run.scores | {Stage.SRL: SCORES[:1]}))
    for table in ("gold", "runs", "stages", "predictions", "scores"):
        assert execute(database_url, f"SELECT count(*) FROM stagewise_{table}") == [(0,)]


def test_recommendations_are_listed_oldest_first(database):
    content = {"stages": {"tokenization": "udpipe", "pos": "biaffine"}, "f1": 80.5}
    database.store_recommendation("toy", "hash", content)
    database.store_recommendation("other", "hash", {})
    assert [found.dataset for found in database.recommendations()] == ["toy", "other"]
    found = database.recommendations()[0]
    assert (found.gold_hash, found.content) == ("hash", content)
    assert list(found.content["stages"]) == ["tokenization", "pos"]
