"""`rename` from Python."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, select

from stagewise.core.system_names import SystemName
from stagewise.formats.gold_hashes import for_stages
from stagewise.storage.access.leaderboard import refresh
from stagewise.storage.access.packed_run import fingerprint
from stagewise.storage.access.read_runs import read_rows, read_runs
from stagewise.storage.access.stored_recommendations import (
    after_moving,
    after_renaming,
    change_recommendations,
)
from stagewise.storage.access.write_runs import other_attempt, update_run, update_stage
from stagewise.storage.database import Database
from stagewise.storage.engine import schema as tables
from stagewise.storage.engine.values import storable_name
from stagewise.storage.history.eligibility import other_versions
from stagewise.storage.history.latest import Place, Standing, difference, standings
from stagewise.storage.history.run_records import StoredRun
from stagewise.storage.history.stage_results import differences
from stagewise.storage.listing import run_frame
from stagewise.storage.run_filter import RunIds, select_runs
from stagewise.support.errors import InputError, warn

if TYPE_CHECKING:
    import pandas as pd


def rename(
    new: str,
    *,
    system: str | None = None,
    dataset: str | None = None,
    run: RunIds = None,
    db: str | os.PathLike[str] | None = None,
) -> "pd.DataFrame":
    """Gives the runs that fit all that is given a new name, and returns a row for each.

    It is the data set's name if `dataset` is given without `system`, and otherwise the system's.
    A name that a different system has is refused.
    So is a name that another version has, one that hides a mapping, and that of a data set with
    other gold. Seeds of one system may be joined. Recommendations and `trained_on` follow the new
    name. To add to renamed runs, give `run` that `name` or `dataset`.

    >>> rename("baseline", system="udpipe[preset=quick]")
    """
    if not new.strip():
        raise InputError("the new name is empty")
    column = "dataset" if dataset is not None and system is None else "system"
    name = storable_name(new)
    with Database.open(db).connections.writing() as connection:
        runs = read_runs(connection)
        chosen = select_runs(connection, runs, run, system, dataset)
        renamed = [_renamed(found, column, name) for found in chosen]
        moved = {a.run_id: b for a, b in zip(chosen, renamed, strict=True) if a != b}
        staying = [found for found in runs if found.run_id not in moved]
        leaving = [found for found in chosen if found.run_id in moved]
        if column == "dataset":
            _check_gold(list(moved.values()), staying, name)
            _check_systems(leaving, staying, column, name)
            move_datasets(connection, runs, leaving, name)
        else:
            _check_mappings(list(moved.values()), name)
            _check_systems(leaving, staying, column, name)
            _check_versions(runs, [*staying, *moved.values()], list(moved.values()))
            move_systems(connection, runs, list(moved.values()))
        displaced = refresh(connection)
    for message in displaced:
        warn(message)
    return run_frame(renamed)


def with_system(run: StoredRun, name: SystemName) -> StoredRun:
    return replace(run, info=replace(run.info, system=name))


def move_systems(
    connection: Connection,
    runs: Sequence[StoredRun],
    renamed: Sequence[StoredRun],
    spared: Collection[int] = (),
) -> None:
    """Stores the names that `renamed` have. `runs` are as they were.

    Recommendations follow, except those whose ids are `spared`.
    """
    for run in renamed:
        parts = {"base_name": run.info.base_name, "choices": run.info.choices}
        _rename(connection, run.run_id, {"system": str(run.info.system), **parts})
    for name in dict.fromkeys(run.info.system for run in renamed):
        moved = {run.run_id for run in renamed if run.info.system == name}
        follow = partial(after_renaming, runs=runs, moved=moved, new=name)
        change_recommendations(connection, follow, spared)


def move_datasets(
    connection: Connection,
    runs: Sequence[StoredRun],
    leaving: Sequence[StoredRun],
    name: str,
    spared: Collection[int] = (),
) -> None:
    """Renames the data set of `leaving`, also in the `trained_on` of `runs`."""
    moved = {run.run_id for run in leaving}
    for run_id in moved:
        _rename(connection, run_id, {"dataset": name})
    for old in {run.info.dataset for run in leaving}:
        _rename_training_data(connection, runs, moved, old, name)
    change_recommendations(connection, lambda one: after_moving(one, runs, moved, name), spared)


def _renamed(run: StoredRun, column: str, name: str) -> StoredRun:
    if column == "dataset":
        return replace(run, info=replace(run.info, dataset=name))
    # A new name that ends in the old one's brackets keeps their choices.
    base = name.removesuffix(SystemName("", run.info.choices))
    return with_system(run, SystemName(base, run.info.choices if base != name else {}))


def _check_gold(moved: Sequence[StoredRun], staying: Sequence[StoredRun], name: str) -> None:
    """Refuses the name of a data set with other gold, since one gold's runs would be hidden."""
    there = [run for run in staying if run.info.dataset == name]
    for split in sorted({run.info.split for run in moved}):
        ours, theirs = (
            {for_stages(r.info.gold_hash, ()) for r in rs if r.info.split == split}
            for rs in (moved, there)
        )
        if theirs and not ours & theirs:
            raise InputError(
                f"{name} is the name of a data set with another {split} split, so nothing was "
                "renamed. Choose another name"
            )


def _check_mappings(moved: Sequence[StoredRun], name: str) -> None:
    """Refuses a name that hides a run's mapping, since tables show only the name."""
    for run in moved:
        label = run.info.mapping
        if label and not any(f"mapping={label}{end}" in name for end in ",]"):
            raise InputError(
                f"run {run.run_id} was scored with a mapping, which its name must show, so nothing "
                f"was renamed. Choose a name such as NAME[mapping={label}]"
            )


def _check_systems(
    moved: Sequence[StoredRun], staying: Sequence[StoredRun], column: str, name: str
) -> None:
    change: dict[str, Any] = {column: name}
    arriving = list(standings(moved).items())
    there = list(standings(r for r in staying if getattr(r.info, column) == name).items())
    for number, (place, standing) in enumerate(arriving):
        for other_place, other in there + arriving[:number]:
            ours, theirs = (p._replace(**change) for p in (place, other_place))
            was_apart = getattr(place, column) != getattr(other_place, column)
            if was_apart and (what := _clash(ours, standing, theirs, other)):
                raise InputError(
                    f"run {standing.latest.run.run_id} and run {other.latest.run.run_id} would "
                    f"both be {ours.system} on {ours.dataset}, but they differ in {what}. "
                    "Nothing was renamed. Choose another name, or delete one of them"
                )


def _clash(place: Place, ours: Standing, other_place: Place, theirs: Standing) -> str | None:
    """What shows that two systems which would share their names are different ones."""
    a, b = ours.latest, theirs.latest
    if (place.dataset, place.system) != (other_place.dataset, other_place.system):
        return None
    if a.info.stage is not b.info.stage:
        return None
    is_same_chain = (a.info.gold_inputs, place.oracle) == (b.info.gold_inputs, other_place.oracle)
    if place == other_place or (is_same_chain and a.info.system_hash and b.info.system_hash):
        differ = any(differences(x, y) for x, y in product(ours.seeds, theirs.seeds))
        return difference(ours.seeds, theirs.seeds) if differ else None
    return "adapters" if a.adapter != b.adapter else None


def _check_versions(
    before: Sequence[StoredRun], after: Sequence[StoredRun], moved: Sequence[StoredRun]
) -> None:
    """Refuses a name that another version of the system has, on any stage or data set."""
    families = {run.info.family for run in moved}
    replaced = {result.key for result in other_versions(before)}
    for result in other_versions([run for run in after if run.info.family in families]):
        if result.key not in replaced:
            raise InputError(
                f"{result.run.info.family} would stand for two versions, and run "
                f"{result.run.run_id} would leave the tables. Nothing was renamed. Choose another "
                "name, or delete one of them"
            )


def _rename(connection: Connection, run_id: int, names: Mapping[str, Any]) -> None:
    runs = tables.runs.c
    (row,) = read_rows(connection, tables.runs, run_id)
    row |= names
    # The same run may be stored under the new name too. It is then a repeat.
    while connection.scalar(select(runs.run_id).where(runs.fingerprint == fingerprint(row))):
        row["attempt"] = other_attempt(row["attempt"], run_id)
    changes = {**names, "attempt": row["attempt"], "fingerprint": fingerprint(row)}
    update_run(connection, run_id, changes)


def _rename_training_data(
    connection: Connection, runs: Sequence[StoredRun], moved: set[int], old: str, new: str
) -> None:
    """Renames the data set in `trained_on` too, since another may take the old name."""
    results = [(run, info) for run in runs for info in run.info.stages]
    hashes = {info.train_hash for run, info in results if run.run_id in moved}
    for run, info in results:
        names = (info.trained_on or "").split(" + ")
        is_used_elsewhere = run.info.dataset != old and info.train_hash in hashes
        if old in names and (run.run_id in moved or is_used_elsewhere):
            renamed = " + ".join(new if name == old else name for name in names)
            update_stage(connection, run.run_id, info.stage, {"trained_on": renamed})
