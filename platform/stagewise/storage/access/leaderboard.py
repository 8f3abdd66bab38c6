"""Marks the stages that the `leaderboard` view shows. The caller holds the write lock."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, func, select

from stagewise.storage.access.read_runs import read_runs
from stagewise.storage.access.write_runs import update_run, update_stage
from stagewise.storage.engine import schema as tables
from stagewise.storage.history.eligibility import why_unranked, with_outdated_flags
from stagewise.storage.history.latest import (
    difference,
    how_to_keep,
    lateness,
    latest_results,
    name_runs,
    standings,
)
from stagewise.storage.history.run_records import StoredRun
from stagewise.storage.history.stage_results import Result


def make_latest(connection: Connection, run_id: int) -> list[str]:
    """Makes the run the latest. Returns a warning for each system that it displaces."""
    last = connection.scalar(select(func.max(tables.runs.c.recency)))
    # Microseconds, so that merged databases interleave; but never behind, whatever the clock says.
    update_run(connection, run_id, {"recency": max(time.time_ns() // 1000, (last or 0) + 1)})
    return refresh(connection)


def refresh(connection: Connection) -> list[str]:
    """Updates the flags of all runs. Returns a warning for each system that is displaced."""
    before = read_runs(connection)
    after = with_outdated_flags(before)
    for old, new in zip(before, after, strict=True):
        flags = {name: getattr(new, name) for name in ("outdated_gold", "outdated_scoring")}
        if any(getattr(old, name) != value for name, value in flags.items()):
            update_run(connection, new.run_id, flags)

    stages = tables.stages.c
    marks = select(stages.run_id, stages.stage, stages.latest, stages.replaced, stages.unranked)
    stored = {(run_id, stage): tuple(rest) for run_id, stage, *rest in connection.execute(marks)}
    seeds = {result.key for result in latest_results(after)}
    lost = []
    for result in (Result(run, info) for run in after for info in run.info.stages):
        key = run_id, stage = result.key
        is_replaced = stage in result.run.replaced
        is_latest = key in seeds and not is_replaced
        values = {"latest": is_latest, "replaced": is_replaced, "unranked": why_unranked(result)}
        if stored[key] != tuple(values.values()):
            update_stage(connection, run_id, stage, values)
            if is_replaced and stored[key][0]:
                lost.append(result)
    return _warnings(after, lost)


def _warnings(runs: Sequence[StoredRun], lost: Iterable[Result]) -> list[str]:
    losers: dict[tuple[str, str, int, str], set[int]] = defaultdict(set)
    for result in lost:
        info = result.run.info
        family = [run for run in runs if run.info.family == info.family]
        rivals = [(s, old) for s in standings(family).values() for old in s.displaced]
        if found := next(((s, old) for s, old in rivals if result in old), None):
            standing, results = found
            winner, what = standing.latest.run, difference(standing.seeds, results)
        else:
            winner, what, results = max(family, key=lateness), "code or settings", [result]
        losers[info.dataset, info.system, winner.run_id, what] |= {r.run.run_id for r in results}
    return [
        f"run {winner} takes the place of {name_runs(ids)} as {system} on {dataset}: they differ "
        f"in {what}. Tables now leave out {name_runs(ids)}. To keep both, {how_to_keep(ids)}"
        for (dataset, system, winner, what), ids in losers.items()
    ]
