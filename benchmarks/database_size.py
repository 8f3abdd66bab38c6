"""Times `leaderboard` and one run's breakdown with 10 million score rows in Postgres.

    python benchmarks/database_size.py [--rows N]

It starts a throwaway server with Postgres's default memory settings, and needs 2 GB of disk.
The scores are made up, in the shape of a parser's cube.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from common import machine
from stagewise.core.rows import ScoreRow
from stagewise.storage import tables
from stagewise.storage.database import Database

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.postgres import Postgres, execute, find_binaries
from support.stored_runs import new_run

METRICS = ("LA", "UAS", "LAS", "CLAS", "MLAS", "BLEX", "Branch")
BASES = ("token", "sentence", "upos", "xpos", "deprel")
BUCKETS = {"all": 1, "distance": 40, "deprel": 40, "xpos": 30, "upos": 17, "sentence_words": 15}
REPEATS = 5

QUERIES = {
    "leaderboard, all of it": "SELECT * FROM leaderboard",
    "leaderboard, one data set": (
        "SELECT system, f1 FROM leaderboard WHERE dataset = 'treebank3' AND metric = 'LAS' "
        "ORDER BY f1 DESC"
    ),
    "one run, LAS by distance": (
        "SELECT bucket, f1 FROM results WHERE system = 'system7' AND metric = 'LAS' "
        "AND base = 'token' AND labels = 'main' AND factor = 'distance' ORDER BY bucket_order"
    ),
    "one run, every score": "SELECT * FROM results WHERE run_id = 7",
}


def cube() -> Iterator[ScoreRow]:
    for metric, labels, base, factor in product(METRICS, ("main", "full"), BASES, BUCKETS):
        for order in range(BUCKETS[factor]):
            bucket, ratio = "all" if factor == "all" else str(order), 10_000 / (101 + order)
            cell = (metric, base, factor, labels, bucket, order)
            yield ScoreRow(*cell, ratio, ratio, ratio, 101 + order, 101 + order, 100, 100)


def copy_first_run(url: str, runs: int) -> None:
    """Inside the server, and without checking foreign keys, which would take most of the time."""
    changes = {
        "run_id": "n",
        "fingerprint": "n::text",
        "system": "'system' || n",
        "dataset": "'treebank' || n % 10",
    }
    for table in (tables.runs, tables.stages, tables.scores):
        names = [column.name for column in table.c]
        execute(
            url,
            f"""
            SET session_replication_role = replica;
            INSERT INTO {table.name} ({", ".join(names)})
            SELECT {", ".join(changes.get(name, name) for name in names)}
            FROM generate_series(2, {runs}) n,
                LATERAL (SELECT * FROM {table.name} WHERE run_id = 1 AND n > 0 OFFSET 0) original
            """,
        )
    execute(url, f"SELECT setval('stagewise_runs_run_id_seq', {runs}); ANALYZE")


def measure(database: Database) -> None:
    print(f"{'query':28}{'rows':>7}{'first':>9}{'median':>9}")
    for name, query in QUERIES.items():
        seconds = []
        for _ in range(REPEATS):
            start = time.perf_counter()
            rows = len(database.query(query))
            seconds.append(time.perf_counter() - start)
        print(f"{name:28}{rows:7}{seconds[0]:8.3f}s{statistics.median(seconds):8.3f}s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    wanted = parser.parse_args().rows
    binaries = find_binaries() or sys.exit("Postgres is not installed")
    scores = list(cube())
    runs = -(-wanted // len(scores))
    with Postgres(binaries) as server:
        url = server.create_database()
        database = Database.open(url)
        database.store(new_run(scores=scores))
        print(f"loading {runs} runs of {len(scores)} scores", file=sys.stderr)
        copy_first_run(url, runs)
        count, size, version = database.query(
            "SELECT count(*), pg_database_size(current_database()) / 1e9, "
            "current_setting('server_version') FROM stagewise_scores"
        ).iloc[0]
        print(f"{machine()}, Postgres {version}")
        print(f"{count:,} score rows in {runs:,} runs, {size:.1f} GB", flush=True)
        measure(database)
        start = time.perf_counter()
        database.store(new_run(key="another", scores=scores))
        print(f"storing one more run: {time.perf_counter() - start:.3f}s")


if __name__ == "__main__":
    main()
