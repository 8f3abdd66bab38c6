"""Inserts a run, once, however many processes try. The caller holds the write lock."""

import dataclasses
import hashlib
import io
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, func, select

from stagewise.storage.access.packed_run import (
    CHAIN_FACTS,
    ORIGIN,
    TRAINING_COLUMNS,
    PackedRun,
    fingerprint,
    run_columns,
    stage_columns,
)
from stagewise.storage.access.read_runs import read_packed, read_run, read_runs
from stagewise.storage.engine import schema as tables
from stagewise.storage.history.latest import lateness
from stagewise.storage.history.run_records import RunInfo, StoredRun
from stagewise.storage.history.stage_results import disagree

Columns = Mapping[str, Any]

_COPY_ESCAPES = str.maketrans({"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"})


def insert_run(connection: Connection, packed: PackedRun) -> int:
    """Inserts the run, unless it is there already, and returns its id."""
    run = dict(packed.run)
    while found := read_runs(connection, tables.runs.c.fingerprint == fingerprint(run)):
        if not is_other_system(found[0], packed.stages):
            fill_in(connection, found[0], run, packed.stages)
            return found[0].run_id
        run["attempt"] = other_attempt(run["attempt"], packed.stages[-1]["system_hash"])

    gold = tables.gold.c.gold_hash
    if connection.scalar(select(gold).where(gold == run["gold_hash"])) is None:
        row = {"gold_hash": run["gold_hash"], "document": packed.gold}
        connection.execute(tables.gold.insert(), row)
    run = {"created_at": datetime.now(UTC)} | run | {"fingerprint": fingerprint(run)}
    if connection.dialect.name == "sqlite":
        # Left to itself, SQLite would give out the id of a deleted run again.
        used = (select(func.max(table.c.run_id)) for table in (tables.runs, tables.deleted_runs))
        run["run_id"] = 1 + max(connection.scalar(highest) or 0 for highest in used)
    connection.execute(tables.runs.insert(), run)
    stored = select(tables.runs.c.run_id).where(tables.runs.c.fingerprint == run["fingerprint"])
    run_id = connection.execute(stored).scalar_one()

    connection.execute(
        tables.predictions.insert(),
        {"run_id": run_id, "document": packed.predictions, "frequencies": packed.frequencies},
    )
    for position, stage in enumerate(packed.stages):
        connection.execute(tables.stages.insert(), stage | {"run_id": run_id, "position": position})
    insert_scores(connection, [(run_id, i, *score) for i, score in enumerate(packed.scores)])
    return int(run_id)


def reuse_run(connection: Connection, run_id: int, info: RunInfo) -> int:
    """Returns the run's id, or that of a copy if `info` describes another system than it does."""
    found = read_run(connection, run_id)
    run, stages = run_columns(info), [stage_columns(stage) for stage in info.stages]
    same = (tables.runs.c[n] == getattr(found.info, n) for n in ("key", "dataset", "system"))
    equals = read_runs(connection, *same)
    for stored in [found, *sorted(equals, key=lateness, reverse=True)]:
        if not is_other_system(stored, stages):
            fill_in(connection, stored, run, stages)
            return stored.run_id
    packed = read_packed(connection, run_id)
    names = (*ORIGIN, *CHAIN_FACTS, "options", "recipe")
    own = {stage["stage"]: {name: stage[name] for name in names} for stage in stages}
    training = {name: run[name] for name in (*TRAINING_COLUMNS, "provenance")}
    copy = dataclasses.replace(
        packed,
        run=packed.run | training | {"warnings": run["warnings"], "created_at": datetime.now(UTC)},
        stages=[stage | own.get(stage["stage"], {}) for stage in packed.stages],
    )
    return insert_run(connection, copy)


def is_other_system(stored: StoredRun, stages: Sequence[Columns]) -> bool:
    given = {stage["stage"]: stage for stage in stages}
    for info in stored.info.stages:
        theirs = given.get(info.stage, {})
        hashes = {info.system_hash, theirs.get("system_hash")} - {None}
        if len(hashes) > 1 or disagree(info.sources, theirs.get("sources") or {}):
            return True
    return False


def other_attempt(attempt: str, distinction: object) -> str:
    """A new `attempt`, so that a run can be stored beside one with its key and names."""
    return hashlib.sha256(f"{attempt} {distinction}".encode()).hexdigest()[:32]


def fill_in(
    connection: Connection, stored: StoredRun, run: Columns, stages: Sequence[Columns]
) -> None:
    """Fills in the columns that a stored run lacks, as runs of earlier releases do."""
    names = ("warnings", "provenance", *TRAINING_COLUMNS)
    lacking = [name for name in names if not getattr(stored.info, name)]
    if values := {name: run[name] for name in lacking if run.get(name) is not None}:
        update_run(connection, stored.run_id, values)
    given = {stage["stage"]: stage for stage in stages}
    for info in stored.info.stages:
        known = given.get(info.stage, {})
        held = stage_columns(info)
        lacking = [name for name in (*ORIGIN, *CHAIN_FACTS) if held[name] is None]
        # The same model may since have turned out to have seen more.
        if known.get("seen") is not None and set(known["seen"]) >= set(info.seen or ()):
            lacking += ["seen", "seen_share"]
        if lacking := [name for name in lacking if known.get(name) not in (None, held[name])]:
            update_stage(connection, stored.run_id, info.stage, {n: known[n] for n in lacking})


def update_run(connection: Connection, run_id: int, values: Columns) -> None:
    connection.execute(tables.runs.update().where(tables.runs.c.run_id == run_id).values(values))


def update_stage(connection: Connection, run_id: int, stage: str, values: Columns) -> None:
    row = tables.stages.c.run_id == run_id, tables.stages.c.stage == str(stage)
    connection.execute(tables.stages.update().where(*row).values(values))


def insert_scores(connection: Connection, rows: list[tuple[Any, ...]]) -> None:
    """Inserts through the driver itself, since a run has tens of thousands of scores."""
    columns = tables.scores.c.keys()
    target = f"{tables.scores.name} ({', '.join(columns)})"
    cursor = connection.connection.cursor()
    if connection.dialect.name == "sqlite":
        cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join('?' * len(columns))})", rows)
    else:
        cursor.copy_expert(f"COPY {target} FROM STDIN", io.StringIO("".join(map(_copy_line, rows))))


def _copy_line(row: Iterable[Any]) -> str:
    fields = (r"\N" if value is None else str(value).translate(_COPY_ESCAPES) for value in row)
    return "\t".join(fields) + "\n"
