"""Finds the stored recommendation whose chains `plot frontier` draws."""

from collections.abc import Sequence
from dataclasses import replace

from stagewise.analysis.runs.comparable_runs import ComparableRuns, Treebanks, why_unranked_rescored
from stagewise.analysis.runs.run_selection import runs_on_treebanks
from stagewise.analysis.runs.stored_data import choosing_split, find_stored_data
from stagewise.core.score_rows import Cell
from stagewise.core.stages import Stage
from stagewise.datasets.data_argument import DataLike
from stagewise.formats.gold_hashes import is_part_of
from stagewise.scoring.metrics.scorers import Scorers
from stagewise.storage.database import Database
from stagewise.storage.history.eligibility import seen_by_any
from stagewise.storage.history.run_records import StoredRecommendation
from stagewise.storage.history.stage_results import Result
from stagewise.support.errors import InputError, warn


def find_recommendation(
    database: Database,
    data: DataLike,
    cell: Cell,
    relevance: str,
    split: str | None,
    start: str | None,
    scorers: Scorers,
) -> tuple[Treebanks, StoredRecommendation] | None:
    """The latest recommendation for this cell and start, and the runs on the split it chose on."""
    for found in reversed(database.recommendations()):
        content, aim = found.content, found.content.get("settings", {})
        if not content.get("chains") or aim["relevance"] != relevance:
            continue
        own, first = Cell(*(aim[field] for field in Cell._fields)), content["starts_at"]
        if own != cell._replace(metric=cell.metric or own.metric):
            continue
        chosen_on = choosing_split(found)
        runs = database.runs(gold_hash=found.gold_hash, split=chosen_on)
        if not runs or split not in (None, chosen_on):
            continue
        if start is not None and Stage.named(start) != first:
            continue
        try:
            treebank = find_stored_data(database, data, chosen_on)
        except InputError:  # it has no such split, so the recommendation is another treebank's
            continue
        if is_part_of(found.gold_hash, treebank.gold_hash):
            versions = scorers.cell_versions(own, database.gold(found.gold_hash))
            if content.get("scorers", []) != versions:
                warn("a recommendation by a plug-in that is changed or not given is left out")
                continue
            used = {row.get("run_id") for row in content["stages"]}
            candidates = [Result(run, run.info.stages[-1]) for run in runs if run.run_id in used]
            if reason := _why_outdated(candidates):
                warn(f"a recommendation is left out, since {reason}. Run `recommend` again")
                continue
            (treebanks,) = runs_on_treebanks(database, [treebank], own, first, scorers)
            for note in content["notes"]:
                warn(f"of the recommendation: {note}")
            return [_on_unseen(one, seen_by_any(candidates)) for one in treebanks], found
    return None


def _why_outdated(candidates: Sequence[Result]) -> str | None:
    """Why the chains that were made of these results may not be drawn. None if they may."""
    if not candidates or not all(one.run.info.has_own_speeds for one in candidates):
        return "an earlier release measured its speeds"
    for one in candidates:
        if reason := why_unranked_rescored(one):
            return f"{one.run.info.system} is not ranked: {reason}"
    return None


def _on_unseen(runs: ComparableRuns, seen: frozenset[int]) -> ComparableRuns:
    """Makes stored runs decide on the same sentences as the chains, which leave out `seen`."""
    entries = {}
    for name, entry in runs.entries.items():
        reason = None if entry.seen <= seen else "it has seen sentences that others are ranked on"
        entries[name] = replace(entry, seen=seen, unranked=entry.unranked or reason)
    return replace(runs, entries=entries)
