"""Databases that earlier releases wrote must open whole. Never regenerate one; add another.

Each is named after its schema revision, and holds the run of

    stagewise run examples/sample udpipe dependency --preset quick --set iterations=1
"""

import gzip
import subprocess
from pathlib import Path

import pytest

from stagewise import Stage, content_hash
from stagewise.storage.database import Database
from stagewise.storage.migration import REVISIONS
from support.stored_runs import new_run

SAVED = Path(__file__).parents[1] / "fixtures" / "databases"


def saved(name):
    return gzip.decompress((SAVED / f"{name}.gz").read_bytes())


@pytest.mark.parametrize("revision", REVISIONS[:1])
def test_a_saved_database_opens_whole(revision, database_url, request):
    if database_url.startswith("sqlite"):
        Path(database_url.removeprefix("sqlite:///")).write_bytes(saved(f"{revision}.sqlite"))
    else:
        psql = request.getfixturevalue("postgres").binaries / "psql"
        restore = [psql, "--no-psqlrc", "--quiet", "--set", "ON_ERROR_STOP=1", database_url]
        subprocess.run(restore, input=saved(f"{revision}.postgres.sql"), check=True)

    database = Database.open(database_url)
    (run,) = database.runs()
    assert database.find_run(run.info.key, "sample-ud", "udpipe[iterations=1,preset=quick]") == run
    (stage,) = run.info.stages
    assert (stage.stage, stage.options["iterations"]) == (Stage.DEPENDENCY, 1)
    assert (stage.recipe["system"], stage.speed.threads) == ("udpipe", 1)
    assert len(database.scores(run.run_id)) == len(database.results([run.run_id])) == 6720
    assert database.frequencies(run.run_id)["the"] > 10

    gold, predictions = database.gold(run.info.gold_hash), database.predictions(run.run_id)
    assert content_hash(gold) == run.info.gold_hash
    right_heads = sum(
        a == b
        for expected, predicted in zip(gold, predictions, strict=True)
        for a, b in zip(expected.heads, predicted.heads, strict=True)
    )
    uas = database.answer("SELECT gold_correct, gold_total FROM leaderboard WHERE metric = 'UAS'")
    assert uas.rows == [(right_heads, gold.word_count)] == [(342, 376)]
    assert database.store(new_run()).run_id == 2
