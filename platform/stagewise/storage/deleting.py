"""`delete` from Python."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sqlalchemy import Connection, select

from stagewise.storage.access.leaderboard import refresh
from stagewise.storage.access.model_use import needed_models
from stagewise.storage.access.read_runs import read_runs
from stagewise.storage.access.stored_recommendations import (
    after_deleting,
    change_recommendations,
    read_recommendations,
)
from stagewise.storage.database import Database
from stagewise.storage.engine import schema as tables
from stagewise.storage.history.eligibility import why_unranked, with_outdated_flags
from stagewise.storage.history.latest import latest_results, name_runs
from stagewise.storage.history.run_records import StoredRun
from stagewise.storage.listing import run_frame
from stagewise.storage.run_filter import RunIds, select_runs
from stagewise.support.progress import say
from stagewise.support.prompts import ask_to_go_on

if TYPE_CHECKING:
    import pandas as pd


def delete(
    *,
    run: RunIds = None,
    system: str | None = None,
    dataset: str | None = None,
    yes: bool = False,
    db: str | os.PathLike[str] | None = None,
) -> "pd.DataFrame":
    """Deletes the runs that fit all that is given, and the recommendations that used them.

    It says what will go, and asks unless `yes`. Models stay. Returns a row for each deleted run.

    `system` may be short, as tables print it: `udpipe` for `udpipe[preset=quick]`. With `yes`, a
    short name that fits several stored systems is refused. Where it is unknown whether a
    recommendation used a deleted run, it stays, with a note. An id is never given to another run.
    An SQLite file does not shrink, but later runs use the space.
    """
    database = Database.open(db)
    with database.connections.reading() as connection:
        runs = read_runs(connection)
        chosen = select_runs(connection, runs, run, system, dataset, unasked=yes)
        ids = {found.run_id for found in chosen}
        for line in _consequences(connection, runs, ids):
            say(line)
    # No lock is held while a person thinks. Only the runs that were listed can go.
    if not yes:
        ask_to_go_on("Delete?", "nothing was deleted")
    with database.connections.writing() as connection:
        models = needed_models(connection)
        _delete(connection, ids)
        models -= needed_models(connection)
    database.model_user.release(models)
    return run_frame(chosen)


def _consequences(connection: Connection, runs: Sequence[StoredRun], ids: set[int]) -> list[str]:
    going = defaultdict(list)
    for run in runs:
        if run.run_id in ids:
            going[f"{run.info.system} on {run.info.dataset}"].append(run.run_id)
    lines = ["To be deleted, with scores and predictions:"]
    lines += [f"  {name_runs(own)}: {name}" for name, own in going.items()]
    for found in read_recommendations(connection):
        if after_deleting(found, runs, ids) is None:
            made = f"{found.created_at:%Y-%m-%d %H:%M}"
            lines.append(f"  the recommendation for {found.dataset} of {made}, which used them")
    before, after = (
        {
            one.run.run_id
            for one in latest_results(with_outdated_flags(some))
            if not why_unranked(one)
        }
        for some in (runs, [run for run in runs if run.run_id not in ids])
    )
    if back := after - before:
        lines.append(f"The leaderboard will show {name_runs(back)} again.")
    return lines


def _delete(connection: Connection, ids: set[int]) -> None:
    runs = read_runs(connection)
    change_recommendations(connection, lambda found: after_deleting(found, runs, ids))
    for run_id in ids.intersection(run.run_id for run in runs):
        for table in (tables.scores, tables.stages, tables.predictions, tables.runs):
            connection.execute(table.delete().where(table.c.run_id == run_id))
        connection.execute(tables.deleted_runs.insert(), {"run_id": run_id})
    unused = tables.gold.c.gold_hash.not_in(select(tables.runs.c.gold_hash))
    connection.execute(tables.gold.delete().where(unused))
    refresh(connection)
