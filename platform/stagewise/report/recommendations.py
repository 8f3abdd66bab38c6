"""Which stored recommendations belong beside the reported runs."""

import json

from stagewise.comparison.stored_data import StoredData
from stagewise.report.boards import Json
from stagewise.storage.database import Database
from stagewise.storage.records import StoredRecommendation


def stored_recommendations(
    database: Database, data: StoredData, split: str
) -> tuple[list[Json], bool]:
    """The latest for each objective, newest first; and whether any was made on other gold."""
    names = {data.name, *(run.info.dataset for run in data.runs)}
    stored = [found for found in database.recommendations() if found.dataset in names]
    latest: dict[str, Json] = {}
    stale = False
    for found in reversed(stored):
        if not _is_current(database, found, data, split):
            stale = True
            continue
        aim = json.dumps([found.content.get(k) for k in ("settings", "starts_at")], sort_keys=True)
        latest.setdefault(aim, {**found.content, "date": f"{found.created_at:%Y-%m-%d}"})
    return list(latest.values()), stale


def _is_current(
    database: Database, found: StoredRecommendation, data: StoredData, split: str
) -> bool:
    """A recommendation carries the hash of dev, and the runs that confirmed it on test."""
    if split == "dev":
        return found.gold_hash == data.gold_hash
    tested = {row["run_id"] for row in found.content.get("confirmation", ()) if row["run_id"]}
    if split == "test" and tested:
        return tested <= {run.run_id for run in database.runs(gold_hash=data.gold_hash)}
    dev = database.runs(dataset=found.dataset, split="dev")
    return not dev or dev[-1].info.gold_hash == found.gold_hash
