"""`merge` from Python."""

import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from stagewise.core.score_rows import Reliability
from stagewise.formats.serialization import content_hash, unpack
from stagewise.storage.access.leaderboard import refresh
from stagewise.storage.access.model_use import needed_models
from stagewise.storage.access.packed_run import CHAIN_FACTS, TRAINING_COLUMNS, PackedRun
from stagewise.storage.access.plugin_scores import (
    ScorerVersion,
    add_scores,
    as_named_here,
    scorer_versions,
    stored_versions,
)
from stagewise.storage.access.read_runs import read_packed, read_runs
from stagewise.storage.access.stored_recommendations import read_recommendations, with_run_ids
from stagewise.storage.access.write_runs import fill_in, insert_run, is_other_system, other_attempt
from stagewise.storage.database import Database
from stagewise.storage.engine import schema as tables
from stagewise.storage.engine.connections import Connections
from stagewise.storage.engine.location import Location
from stagewise.storage.engine.values import storable_name
from stagewise.storage.history.run_records import StoredRecommendation
from stagewise.storage.listing import run_frame
from stagewise.storage.migration import revision
from stagewise.storage.name_clashes import StoredIds, output_hash, rename_clashes
from stagewise.support.errors import InputError, warn
from stagewise.support.home import home_folder
from stagewise.support.progress import progress_bar
from stagewise_migrations.recovery_0002 import ADDED_COLUMNS, completed_stages, recencies
from stagewise_migrations.recovery_0005 import completed

if TYPE_CHECKING:
    import pandas as pd

# The columns that each revision of the schema added.
_ADDED = {
    "0002": ADDED_COLUMNS,
    "0003": Reliability._fields,
    "0004": ("counts",),
    "0005": ("base_name", "choices", "provenance", *TRAINING_COLUMNS, *CHAIN_FACTS),
}

# A run or a recommendation, with its id in the other database.
_Item = tuple[int, PackedRun | StoredRecommendation]


def merge(
    other: str | os.PathLike[str], *, db: str | os.PathLike[str] | None = None
) -> "pd.DataFrame":
    """Copies the runs and recommendations of another database into this one, all or nothing.

    `other` is a URL or an SQLite file of any release, and is only read. Models are not copied.
    A name that means something else here stays ours, and theirs becomes `NAME@OTHER`.
    Returns a row for each of its runs, with `run_id` here, `other_run_id` there, and `new`.

    Runs get new ids and keep their times. One that is here already is skipped, even if it was
    renamed, but gains the plug-in scores that it has there. One that you deleted comes back.
    Nothing that the other database names is run.
    """
    source = _source(other, Location.of(db))
    ids: dict[int, int] = {}
    renamed: list[ScorerVersion] = []
    database = Database.open(db)
    # No lock is held there while one is awaited here, so opposite merges cannot deadlock.
    with _spooled(_contents(source)) as contents, database.connections.writing() as connection:
        before = StoredIds.of(connection)
        holders = {v for own in stored_versions(connection).values() for v in own if v.is_current}
        for other_id, item in contents:
            if isinstance(item, PackedRun):
                packed, lost = as_named_here(item, holders)
                ids[other_id] = _merge_run(connection, packed)
                renamed += lost
            else:
                _merge_recommendation(connection, with_run_ids(item, ids))
        moves = rename_clashes(connection, before, set(ids.values()), _short_name(source.location))
        displaced = refresh(connection)
        database.model_user.note(needed_models(connection))
        runs = {run.run_id: run for run in read_runs(connection)}
    for message in [*moves, *displaced, *_other_versions(renamed)]:
        warn(message)
    frame = run_frame(runs[run_id] for run_id in ids.values())
    return frame.assign(other_run_id=list(ids), new=[i not in before.runs for i in ids.values()])


def _other_versions(renamed: Iterable[ScorerVersion]) -> Iterator[str]:
    for kind, name in dict.fromkeys((scorer.kind, scorer.name) for scorer in renamed):
        yield (
            f"the {kind} {name} is another version there than here, so its scores are brought in "
            f"as {name}@VERSION. `stagewise rescore` adds this version's"
        )


def _short_name(location: Location) -> str:
    return storable_name(location.path.stem if location.path else location.url.database or "other")


@contextmanager
def _spooled(contents: Iterable[_Item]) -> Iterator[Iterator[_Item]]:
    """Reads them all into a temporary file, since a database need not fit in memory."""
    with tempfile.TemporaryFile() as file:
        count = 0
        for item in contents:
            pickle.dump(item, file)
            count += 1
        file.seek(0)
        yield (pickle.load(file) for _ in range(count))


def _source(other: str | os.PathLike[str], target: Location) -> Connections:
    if not os.fspath(other).strip():
        raise InputError("name the database to bring in: a URL or an SQLite file")
    location = Location.of(other)
    path = location.path
    if path and not path.exists():
        raise InputError(f"there is no database at {location.label}")
    is_link = path and target.path and target.path.exists() and path.samefile(target.path)
    if is_link or location.identity == target.identity:
        raise InputError(f"{location.label} is the database to merge into. Name that one with --db")
    # Not opened read-only: SQLite could then not undo a write that was killed there.
    source = Connections(location)
    with source.reading("open") as connection:
        if revision(connection, location.label) is None:
            raise InputError(f"{location.label} is not a Stagewise database")
    return source


def _contents(source: Connections) -> Iterator[_Item]:
    """Yields a snapshot's runs in this release's form, and then its recommendations."""
    path = source.location.path
    with source.reading() as connection, progress_bar("Merging") as report:
        snapshot = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
        connection.exec_driver_sql("BEGIN" if path else snapshot)
        schema = revision(connection, source.location.label) or ""
        lacking = [
            name for added_in, names in _ADDED.items() if schema < added_in for name in names
        ]
        order = recencies(connection)
        for done, (run_id, recency) in enumerate(order.items(), 1):
            packed = read_packed(connection, run_id, lacking)
            packed.run["created_at"] = packed.run["created_at"].astimezone(UTC)
            if schema < "0002":
                packed.run["recency"] = recency
                homes = [home_folder(), path.parent] if path else [home_folder()]
                packed = replace(packed, stages=completed_stages(packed.stages, homes))
            if schema < "0005":
                run, stages = completed(packed.run, packed.stages)
                packed = replace(packed, run=run, stages=stages)
            yield run_id, packed
            report(done, len(order), "")
        for found in read_recommendations(connection):
            yield found.recommendation_id, found


def _merge_run(connection: Connection, packed: PackedRun) -> int:
    runs = tables.runs.c
    # A run that came over before is known by its key and time, whatever it is called by now.
    twins = read_runs(connection, *(runs[n] == packed.run[n] for n in ("key", "created_at")))
    if twins and not is_other_system(twins[0], packed.stages):
        fill_in(connection, twins[0], packed.run, packed.stages)
        run_id = twins[0].run_id
    else:
        for same in read_runs(connection, runs.fingerprint == packed.fingerprint):
            if (output := content_hash(unpack(packed.predictions))) != output_hash(
                connection, same.run_id
            ):
                packed.run["attempt"] = other_attempt(packed.run["attempt"], output)
        run_id = insert_run(connection, packed)
    if scorers := scorer_versions(packed.run["versions"], packed.run["gold_hash"]):
        # A run that was here already may have been rescored there.
        add_scores(connection, run_id, packed.scores, scorers)
    return run_id


def _merge_recommendation(connection: Connection, found: StoredRecommendation) -> None:
    table = tables.recommendations
    same = (table.c.created_at == found.created_at, table.c.gold_hash == found.gold_hash)
    if not read_recommendations(connection, *same):
        names = ("created_at", "dataset", "gold_hash", "content")
        connection.execute(table.insert(), {name: getattr(found, name) for name in names})
