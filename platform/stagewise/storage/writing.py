"""Inserts a run, once, however many processes try."""

import io
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Table, select
from sqlalchemy.dialects import postgresql, sqlite

from stagewise.storage import tables
from stagewise.storage.packed_run import PackedRun

_COPY_ESCAPES = str.maketrans({"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"})


def insert_run(connection: Connection, packed: PackedRun) -> int:
    """Returns the run's id, which is an earlier one if the run was already there."""
    stored = select(tables.runs.c.run_id).where(tables.runs.c.fingerprint == packed.fingerprint)
    if (earlier := connection.scalar(stored)) is not None:
        return int(earlier)

    gold = {"gold_hash": packed.run["gold_hash"], "document": packed.gold}
    connection.execute(_insert_if_new(connection, tables.gold), gold)
    run = packed.run | {"fingerprint": packed.fingerprint, "created_at": datetime.now(UTC)}
    inserted = connection.execute(_insert_if_new(connection, tables.runs), run).rowcount
    run_id = int(connection.execute(stored).scalar_one())
    if not inserted:  # Another process committed it since we looked.
        return run_id

    connection.execute(
        tables.predictions.insert(),
        {"run_id": run_id, "document": packed.predictions, "frequencies": packed.frequencies},
    )
    for position, stage in enumerate(packed.stages):
        connection.execute(tables.stages.insert(), stage | {"run_id": run_id, "position": position})
    _insert_scores(connection, [(run_id, i, *score) for i, score in enumerate(packed.scores)])
    return run_id


def _insert_if_new(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    insert = (
        sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
    )
    return insert.on_conflict_do_nothing().execution_options(preserve_rowcount=True)


def _insert_scores(connection: Connection, rows: list[tuple[Any, ...]]) -> None:
    """Goes straight to the driver, for a run has tens of thousands of scores."""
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
