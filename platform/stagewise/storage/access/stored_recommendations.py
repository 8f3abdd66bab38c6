"""Keeps stored recommendations true when the runs behind them change."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from datetime import UTC
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from stagewise.formats.gold_hashes import is_part_of
from stagewise.storage.engine import schema as tables
from stagewise.storage.history.eligibility import other_versions
from stagewise.storage.history.latest import name_runs
from stagewise.storage.history.run_records import StoredRecommendation, StoredRun

_ID_KEYS = ("run_id", "run_ids")
_NAME_KEYS = ("name", "system", "pipeline")


def read_recommendations(
    connection: Connection, *conditions: ColumnElement[bool]
) -> list[StoredRecommendation]:
    """The recommendations that meet the conditions, oldest first."""
    table = tables.recommendations
    query = select(table).where(*conditions).order_by("created_at", "recommendation_id")
    return [
        StoredRecommendation(**row._asdict() | {"created_at": row.created_at.astimezone(UTC)})
        for row in connection.execute(query)
    ]


def change_recommendations(
    connection: Connection,
    change: Callable[[StoredRecommendation], StoredRecommendation | None],
    spared: Collection[int] = (),
) -> None:
    """Stores what `change` makes of each one whose id is not in `spared`. None deletes it."""
    table, ids = tables.recommendations, tables.recommendations.c.recommendation_id
    for found in read_recommendations(connection, ids.not_in(spared)):
        row = ids == found.recommendation_id
        if (new := change(found)) is None:
            connection.execute(table.delete().where(row))
        elif new is not found:
            values = {"dataset": new.dataset, "content": new.content}
            connection.execute(table.update().where(row).values(values))


def run_ids(found: StoredRecommendation) -> set[int]:
    return _values(found.content, _ID_KEYS)


def with_run_ids(found: StoredRecommendation, ids: Mapping[int, int]) -> StoredRecommendation:
    return replace(found, content=_mapped(found.content, _ID_KEYS, ids.get))


def with_note(found: StoredRecommendation, note: str) -> StoredRecommendation:
    notes = [*found.content.get("notes", ()), note]
    return replace(found, content={**found.content, "notes": notes})


def outdated_notes(found: StoredRecommendation, runs: Sequence[StoredRun]) -> list[str]:
    """A note, if it rests on runs whose name another system has since taken."""
    if outdated := run_ids(found) & {result.run.run_id for result in other_versions(runs)}:
        return [
            f"It rests on {name_runs(outdated)}, whose name a different system has since taken."
        ]
    return []


def supporting_runs(found: StoredRecommendation, runs: Sequence[StoredRun]) -> list[StoredRun]:
    """The runs that it names by id, and earlier runs on its gold of the systems that it names."""
    ids, names = run_ids(found), _values(found.content, _NAME_KEYS)

    def is_named(run: StoredRun) -> bool:
        if not is_part_of(run.info.gold_hash, found.gold_hash) or run.created_at > found.created_at:
            return False
        return bool({run.info.system, f"{run.info.system} (seed {run.info.seed})"} & names)

    return [run for run in runs if run.run_id in ids or is_named(run)]


def after_deleting(
    found: StoredRecommendation, runs: Sequence[StoredRun], deleted: Collection[int]
) -> StoredRecommendation | None:
    """The recommendation, with a note if it may have rested on a deleted run. None if it did."""
    behind = supporting_runs(found, runs)
    gone = [run for run in behind if run.run_id in deleted]
    kept = {run.info.system for run in behind if run.run_id not in deleted}
    homes = {run.info.dataset for run in runs if run.run_id not in deleted}
    lost_home = found.dataset not in homes and any(r.info.dataset == found.dataset for r in runs)
    if lost_home or any(r.run_id in run_ids(found) or r.info.system not in kept for r in gone):
        return None
    if not gone:
        return found
    names = ", ".join(sorted({run.info.system for run in gone}))
    return with_note(
        found,
        f"It may have used {name_runs(r.run_id for r in gone)} of {names}, since deleted.",
    )


def after_renaming(
    found: StoredRecommendation, runs: Sequence[StoredRun], moved: Collection[int], new: str
) -> StoredRecommendation:
    """The recommendation once the runs in `moved` are named `new`. `runs` have the old names."""
    behind = supporting_runs(found, runs)
    for old in sorted({run.info.system for run in behind if run.run_id in moved}):
        ids = {run.run_id for run in behind if run.info.system == old}
        if ids <= set(moved):
            rename = {old: new}
            content = _mapped(found.content, _NAME_KEYS, lambda name, r=rename: r.get(name, name))
            found = with_note(replace(found, content=content), f"{old} is now named {new}.")
        else:
            note = f"{old} is now named {new} in {name_runs(ids & set(moved))}."
            found = with_note(found, note)
    return found


def after_moving(
    found: StoredRecommendation, runs: Sequence[StoredRun], moved: Collection[int], dataset: str
) -> StoredRecommendation:
    """The recommendation under the new `dataset`, if all the runs behind it are in `moved`."""
    at_home = [run for run in runs if run.info.dataset == found.dataset]
    behind = {run.run_id for run in supporting_runs(found, at_home) or at_home}
    if not behind or not behind.issubset(moved):
        return found
    return replace(found, dataset=dataset, content={**found.content, "dataset": dataset})


def _values(content: Any, keys: Collection[str]) -> set[Any]:
    """The plain values that lie under one of the keys, at any depth."""
    found: set[Any] = set()
    _mapped(content, keys, found.add)
    return found


def _mapped(
    content: Any, keys: Collection[str], change: Callable[..., Any], inside: bool = False
) -> Any:
    """The content, with `change` applied to each plain value that lies under one of the keys."""
    if isinstance(content, Mapping):
        return {k: _mapped(item, keys, change, inside or k in keys) for k, item in content.items()}
    if isinstance(content, list):
        return [_mapped(item, keys, change, inside) for item in content]
    return change(content) if inside and content is not None else content
