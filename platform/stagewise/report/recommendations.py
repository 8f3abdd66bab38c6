"""Which stored recommendations belong beside the reported runs."""

import json
from collections.abc import Mapping
from typing import Any

from stagewise.analysis.runs.stored_data import StoredData, choosing_split
from stagewise.formats.gold_hashes import is_part_of
from stagewise.recommendation.result import pipeline_words
from stagewise.report.leaderboards import Json
from stagewise.storage.access.stored_recommendations import outdated_notes, run_ids, with_note
from stagewise.storage.database import Database
from stagewise.storage.history.eligibility import current_golds, why_seen
from stagewise.storage.history.run_records import StoredRecommendation, StoredRun


def stored_recommendations(database: Database, data: StoredData) -> tuple[list[Json], list[str]]:
    """The best for each objective, the latest objective first; and notes on those left out."""
    names = {data.name, *(run.info.dataset for run in data.runs)}
    stored = [found for found in database.recommendations() if found.dataset in names]
    best: dict[str, StoredRecommendation] = {}
    notes, runs = [], database.runs()
    for found in reversed(stored):
        aim = json.dumps([found.content.get(k) for k in ("settings", "starts_at")], sort_keys=True)
        if not _is_current(database, found, data):
            notes.append("A recommendation that was made on other gold data is left out.")
        elif aim in best and (not _scored_better(found, best[aim]) or outdated_notes(found, runs)):
            continue
        elif _rests_on_seen(found, runs):
            notes.append("A recommendation that rests on sentences seen in training is left out.")
        elif aim in best:
            later = pipeline_words(best[aim].content["pipeline"])
            best[aim] = with_note(found, f"A later recommendation, {later}, did not score as well.")
        else:
            best[aim] = found
    shown = [
        {**_rounded(_with_notes(found, runs).content), "date": f"{found.created_at:%Y-%m-%d}"}
        for found in best.values()
    ]
    return shown, list(dict.fromkeys(notes))


def _rounded(content: Mapping[str, Any]) -> Json:
    """With its scores rounded as the terminal rounds them. JavaScript would round halves up."""
    scores = ("score", "unseen_score", "gain")
    # A confirmation's interval is not printed, and its sign says whether the gain is significant.
    printed: dict[str, tuple[str, ...]]
    printed = dict.fromkeys(("stages", "unranked", "chains", "costs", "confirmation"), scores)
    printed["trainings"] = (*scores, "ci_low", "ci_high")
    return dict(content) | {
        table: [
            row | {name: round(row[name], 2) for name in names if row.get(name) is not None}
            for row in content[table]
        ]
        for table, names in printed.items()
        if content.get(table)
    }


def _scored_better(earlier: StoredRecommendation, later: StoredRecommendation) -> bool:
    """Whether its winner led by more than the tolerance. Test scores never choose."""
    ours, theirs = (
        next((row for row in one.content.get("chains", ()) if row["winner"]), None)
        for one in (earlier, later)
    )
    if ours is None or earlier.content.get("folds") != later.content.get("folds"):
        return False
    if theirs is None:  # its chain was never run
        return True
    tolerance = earlier.content.get("settings", {}).get("tolerance") or 0
    return bool(ours["score"] > theirs["score"] + tolerance + 1e-9)


def _rests_on_seen(found: StoredRecommendation, runs: list[StoredRun]) -> bool:
    """Whether it ranked or confirmed a run that has seen too much, as earlier releases could."""
    rows = (row for table in ("stages", "confirmation") for row in found.content.get(table, ()))
    ids = {row.get("run_id") for row in rows}
    return any(why_seen(run.info.stages[-1].seen_share) for run in runs if run.run_id in ids)


def _with_notes(found: StoredRecommendation, runs: list[StoredRun]) -> StoredRecommendation:
    """The recommendation with notes on its runs' warnings and on runs that were replaced."""
    ids = run_ids(found)
    said = " ".join(found.content.get("notes", ()))
    warnings = (w for run in runs if run.run_id in ids for w in run.info.warnings if w not in said)
    for warning in dict.fromkeys(warnings):
        found = with_note(found, f"Warning: {warning}")
    for note in outdated_notes(found, runs):
        found = with_note(found, note)
    return found


def _is_current(database: Database, found: StoredRecommendation, data: StoredData) -> bool:
    """Whether the recommendation was chosen, or confirmed, on the reported gold."""
    chosen_on = choosing_split(found)
    if data.split == chosen_on:
        return is_part_of(found.gold_hash, data.gold_hash)
    tested = {row["run_id"] for row in found.content.get("confirmation", ()) if row["run_id"]}
    if data.split == "test" and tested:
        return tested <= {run.run_id for run in database.runs(gold_hash=data.gold_hash)}
    runs = database.runs(dataset=found.dataset, split=chosen_on)
    return all(is_part_of(found.gold_hash, gold) for gold in current_golds(runs).values())
