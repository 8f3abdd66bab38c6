"""Everything that the page shows, gathered from the database."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby

from stagewise import __version__
from stagewise.analysis.compare.gaps import SMALL_BUCKET
from stagewise.analysis.runs.comparable_runs import ComparableRuns, comparable_runs
from stagewise.analysis.runs.display_names import Display, DisplayNames
from stagewise.analysis.runs.speeds import chain_speed
from stagewise.analysis.runs.stored_data import StoredData
from stagewise.analysis.runs.stored_runs import StoredEvaluations, replaced_run_notes
from stagewise.analysis.runs.table_notes import stage_warnings
from stagewise.analysis.runs.training_notes import (
    differing_training,
    training_differs,
    training_labels,
    training_notes,
)
from stagewise.analysis.statistics.significance import RESAMPLES, SIGNIFICANCE
from stagewise.core.columns import Mask
from stagewise.core.stages import SPAN_LAYERS, Stage
from stagewise.report.curves import stored_curves
from stagewise.report.leaderboards import Json, Leaderboard, namesake_notes
from stagewise.report.mistakes import confusions, wrong_units
from stagewise.report.paired_tests import PairedTests, paired_tests
from stagewise.report.plugin_curves import described_scorers
from stagewise.report.recommendations import stored_recommendations
from stagewise.report.sentences import choose_sentences, gold_words, system_words
from stagewise.report.shown_names import shown_names
from stagewise.scoring.metrics.scorers import Scorers
from stagewise.storage.database import Database
from stagewise.storage.history.stage_results import describe_inputs
from stagewise.support.progress import progress_bar


def report_content(
    database: Database, data: StoredData, scorers: Scorers, display: Display = None
) -> Json:
    """Everything that the page shows, as JSON. `data` must have runs."""
    evaluations, texts = StoredEvaluations(database, scorers), DisplayNames.of(display)
    sets = [runs.without_copies() for runs in comparable_runs(data, evaluations.of, scorers)]
    drawn = {e.latest.run.run_id: e.latest.run for runs in sets for e in runs.entries.values()}
    # The longest hash names the gold with the most span layers.
    gold = evaluations.of(max(drawn.values(), key=lambda run: len(run.info.gold_hash))).gold
    kept = choose_sentences(gold, len(drawn))
    recommendations, left_out = stored_recommendations(database, data)
    names, shared = shown_names(drawn.values(), recommendations, database.runs(), texts)
    boards: list[Json] = []
    with progress_bar("Building the report") as report:
        for _, group in groupby(sets, key=lambda runs: runs.stage):
            stage = [_stored_board(database, runs) for runs in group]
            for board, tested in zip(stage, paired_tests(stage), strict=True):
                boards.append(_board(evaluations, board, tested, kept))
                boards[-1]["cautions"] += namesake_notes(stage, board)
                report(len(boards), len(sets), "")
    return {
        "dataset": texts.shown(data.name),
        "split": data.split,
        "gold_hash": data.gold_hash,
        "sentence_count": len(gold),
        "word_count": gold.word_count,
        "version": __version__,
        "date": f"{datetime.now(UTC):%Y-%m-%d}",
        "resamples": RESAMPLES,
        "significance": SIGNIFICANCE,
        "small_bucket": SMALL_BUCKET,
        "stages": {stage: _described(stage) for stage in Stage},
        "notes": left_out + _notes(data, sets),
        "short_names": names,
        "shared_settings": shared,
        "warnings": _warnings(sets),
        **described_scorers(data.runs, scorers),
        "recommendations": recommendations,
        "boards": [board for board in boards if board["entries"]],
        "gold": gold_words(gold, kept),
        "outputs": {i: system_words(evaluations.of(run), kept) for i, run in drawn.items()},
    }


def _described(stage: Stage) -> Json:
    spec = stage.spec
    return {
        "task": spec.task,
        "input": describe_inputs(stage.upstream),
        "view": spec.view,
        "factors": spec.factors,
        "headline": spec.headline,
        "confusions": spec.confusions,
        "spans": next((layer for layer in stage.layers if layer in SPAN_LAYERS), None),
    }


def _stored_board(database: Database, runs: ComparableRuns) -> Leaderboard:
    found = {name: stored_curves(database, entry) for name, entry in runs.entries.items()}
    curves = {name: own for name, own in found.items() if own}
    names = dict.fromkeys(
        [*runs.scorers.metrics, *(name for own in curves.values() for name in own)]
    )
    metrics = [name for name in names if any(name in own for own in curves.values())]
    runs = replace(runs, entries={name: runs.entries[name] for name in curves})
    # Data without UPOS is ranked by XPOS, and trees without labels by UAS.
    if metrics and runs.cell.metric not in metrics:
        runs = runs.on(runs.cell, next(name for name in metrics if name in runs.scorers.metrics))
    return Leaderboard(runs, curves, metrics)


def _board(
    evaluations: StoredEvaluations, board: Leaderboard, tested: PairedTests, kept: Mask
) -> Json:
    runs, stage = board.runs, board.runs.stage
    trained, origins = training_labels(runs.origins), runs.where_ranked().origins
    rows = []
    for name in sorted({**tested.places, **runs.entries}, key=lambda name: name in runs.unranked):
        entry = runs.entries[name]
        latest, evaluation = entry.latest.run, evaluations.of(entry.latest.run)
        rows.append(
            {
                "key": name,
                "system": latest.info.system,
                "hybrid": latest.info.name.is_hybrid,
                "unranked": entry.unranked,
                **tested.places.get(name, {}),
                "runs": [seed.run.run_id for seed in entry.seeds],
                "drawn_run": latest.run_id,
                "drawn_seed": latest.info.seed,
                "trained_on": trained[name],
                "warned": bool(entry.origin.warnings),
                "speed": None if entry.unranked else chain_speed(entry.seeds, evaluation.system),
                "curves": board.curves[name],
                "confusions": confusions(evaluation, stage, kept),
                "wrong": wrong_units(evaluation, stage, kept),
            }
        )
    return {
        "stage": stage,
        "inputs": runs.inputs,
        "isolated": runs.gold_inputs == stage.upstream,
        "metrics": board.metrics,
        "headline": runs.cell.metric,
        "entries": rows,
        "pairs": tested.pairs,
        "unseen": tested.notes,
        "cautions": differing_training(origins),
        "training_differs": training_differs(origins),
        "training": training_notes(origins),
    }


def _warnings(sets: Sequence[ComparableRuns]) -> dict[str, list[str]]:
    """The runs' warnings by stage. One that concerns several is given only at the last."""
    found: dict[str, list[str]] = {}
    said: set[str] = set()
    for stage, group in groupby(reversed(sets), key=lambda runs: runs.stage):
        own = list(group)[::-1]
        found[stage] = stage_warnings(own, said)
        said.update(text for runs in own for one in runs.origins.values() for text in one.warnings)
    return found


def _notes(data: StoredData, sets: Sequence[ComparableRuns]) -> list[str]:
    notes = []
    if others := sorted({run.info.system for run in data.on_other_gold}):
        notes.append(f"Runs on other gold data under this name are left out: {', '.join(others)}.")
    shown = [result for runs in sets for result in runs.results]
    replaced = replaced_run_notes(data.runs, shown)
    return notes + [f"{note[0].upper()}{note[1:]}." for note in replaced]
