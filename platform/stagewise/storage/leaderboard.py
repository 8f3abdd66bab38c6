"""Marks the stages that the `leaderboard` view shows. The caller holds the write lock."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable

from sqlalchemy import ColumnElement, Connection, func, select

from stagewise.storage import tables
from stagewise.storage.latest import difference, how_to_keep, name_runs, standings
from stagewise.storage.reading import read_run, read_runs


def make_latest(connection: Connection, run_id: int) -> list[str]:
    """Returns a warning for each other system of its name that the run displaces."""
    runs, info = tables.runs.c, read_run(connection, run_id).info
    # Microseconds, so that merged databases interleave; but never behind, whatever the clock says.
    recency = max(time.time_ns() // 1000, 1 + connection.scalar(select(func.max(runs.recency))))
    connection.execute(tables.runs.update().where(runs.run_id == run_id).values(recency=recency))
    return refresh(connection, runs.dataset == info.dataset, runs.system == info.system)


def refresh(
    connection: Connection, *conditions: ColumnElement[bool], arrived: Collection[int] = ()
) -> list[str]:
    """Returns a warning for each system that loses its place to another of the same name.

    `conditions` must take or leave all the runs of a system's name on a data set. Runs that
    have `arrived` from another database count as having had their place.
    """
    stages = tables.stages.c
    marked = select(stages.run_id, stages.stage).where(
        stages.latest, stages.run_id.in_(select(tables.runs.c.run_id).where(*conditions))
    )
    before = {(run_id, stage) for run_id, stage in connection.execute(marked)}
    after: set[tuple[int, str]] = set()
    losers: dict[tuple[str, str, int, str], set[int]] = defaultdict(set)
    for place, standing in standings(read_runs(connection, *conditions)).items():
        stage = str(place.condition.stage)
        after |= {(result.run.run_id, stage) for result in standing.seeds}
        for system in standing.displaced:
            lost = {result.run.run_id for result in system}
            winner = standing.latest.run.run_id
            is_beaten_here = winner not in arrived and not lost.isdisjoint(arrived)
            if is_beaten_here or any((run_id, stage) in before for run_id in lost):
                what = difference(standing.seeds, system)
                losers[place.dataset, place.system, winner, what] |= lost
    for run_id, stage in before ^ after:
        update = tables.stages.update().where(stages.run_id == run_id, stages.stage == stage)
        connection.execute(update.values(latest=(run_id, stage) in after))
    return [_displaced(*clash, lost) for clash, lost in losers.items()]


def _displaced(dataset: str, system: str, winner: int, what: str, lost: Iterable[int]) -> str:
    ids = sorted(lost)
    return (
        f"run {winner} takes the place of {name_runs(ids)} as {system} on {dataset}: they differ "
        f"in {what}. Tables now leave out {name_runs(ids)}. To keep both, {how_to_keep(ids)}"
    )
