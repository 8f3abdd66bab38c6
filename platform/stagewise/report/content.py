"""Everything that the page shows, gathered from the database."""

from datetime import UTC, datetime
from itertools import groupby

from stagewise import __version__
from stagewise.comparison.gaps import SMALL_BUCKET
from stagewise.comparison.origins import (
    Origin,
    cautions,
    training_differs,
    training_labels,
    training_notes,
)
from stagewise.comparison.statistics import RESAMPLES, SIGNIFICANCE
from stagewise.comparison.stored_data import StoredData
from stagewise.comparison.stored_runs import StoredEvaluations, displaced_notes
from stagewise.core.columns import Mask
from stagewise.core.progress import progress_bar
from stagewise.report.added import described_scorers
from stagewise.report.boards import Board, Entry, Json, board_entries, namesake_notes, speed
from stagewise.report.curves import stored_curves
from stagewise.report.mistakes import confusions, wrong_units
from stagewise.report.recommendations import stored_recommendations
from stagewise.report.sentences import choose_sentences, gold_words, system_words
from stagewise.report.significance import Tested, tested_boards
from stagewise.scoring.evaluation import SCORING_VERSION
from stagewise.scoring.metrics import all_metrics
from stagewise.storage.database import Database
from stagewise.storage.results import Condition


def report_content(database: Database, data: StoredData, split: str) -> Json:
    """`data` must have runs."""
    entries = board_entries(data.runs)
    evaluations = StoredEvaluations(database)
    drawn = {e.latest.run.run_id: e.latest.run for board in entries.values() for e in board}
    gold = evaluations.of(next(iter(drawn.values()))).gold
    kept = choose_sentences(gold, len(drawn))
    boards: list[Json] = []
    with progress_bar("Building the report") as report:
        for _, conditions in groupby(entries, key=lambda condition: condition.stage):
            stage = {c: _stored_board(database, evaluations, c, entries[c]) for c in conditions}
            for condition, tested in tested_boards(stage, evaluations).items():
                boards.append(_board(evaluations, condition, stage[condition], tested, kept))
                boards[-1]["cautions"] += namesake_notes(entries, condition)
                report(len(boards), len(entries), "")
    recommendations, stale = stored_recommendations(database, data, split)
    return {
        "dataset": data.name,
        "split": split,
        "gold_hash": data.gold_hash,
        "sentence_count": len(gold),
        "word_count": gold.word_count,
        "version": __version__,
        "date": f"{datetime.now(UTC):%Y-%m-%d}",
        "resamples": RESAMPLES,
        "significance": SIGNIFICANCE,
        "small_bucket": SMALL_BUCKET,
        "notes": _notes(data, entries, stale),
        **described_scorers(data.runs),
        "recommendations": recommendations,
        "boards": [board for board in boards if board["entries"]],
        "gold": gold_words(gold, kept),
        "outputs": {i: system_words(evaluations.of(run), kept) for i, run in drawn.items()},
    }


def _stored_board(
    database: Database, evaluations: StoredEvaluations, condition: Condition, entries: list[Entry]
) -> Board:
    stage = condition.stage
    scored = [
        (entry, curves)
        for entry in entries
        if (curves := stored_curves(database, entry, evaluations))
    ]
    names = dict.fromkeys([*all_metrics(), *(name for _, curves in scored for name in curves)])
    metrics = [name for name in names if any(name in curves for _, curves in scored)]
    # Data without UPOS is ranked by XPOS, and trees without labels by UAS.
    headline = stage.headline if stage.headline in metrics or not metrics else metrics[0]
    return Board(scored, metrics, headline)


def _board(
    evaluations: StoredEvaluations, condition: Condition, board: Board, tested: Tested, kept: Mask
) -> Json:
    stage, (scored, metrics, headline) = condition.stage, board
    origins = {_shown_name(entry): Origin.of(entry.results) for entry, _ in scored}
    trained = training_labels(origins)
    rows = []
    for entry, curves in scored:
        evaluation = evaluations.of(entry.latest.run)
        rows.append(
            {
                "system": entry.system,
                "oracle": entry.oracle,
                "runs": [result.run.run_id for result in entry.results],
                "drawn_run": entry.latest.run.run_id,
                "drawn_seed": entry.latest.run.info.seed,
                "trained_on": trained[_shown_name(entry)],
                "warned": bool(origins[_shown_name(entry)].warnings),
                "interval": tested.intervals.get((entry.system, entry.oracle)),
                "speed": speed(entry, evaluation.system),
                "curves": curves,
                "confusions": confusions(evaluation, stage),
                "wrong": wrong_units(evaluation, stage, kept),
            }
        )
    return {
        "stage": stage,
        "inputs": condition.inputs,
        "isolated": condition.gold_inputs == stage.upstream,
        "metrics": metrics,
        "headline": headline,
        "entries": rows,
        "pairs": tested.pairs,
        "cautions": cautions(origins),
        "training_differs": training_differs(origins),
        "training": training_notes(origins),
    }


def _shown_name(entry: Entry) -> str:
    return entry.system + " (oracle)" * entry.oracle


def _notes(data: StoredData, boards: dict[Condition, list[Entry]], stale: bool) -> list[str]:
    notes = []
    if others := sorted({run.info.system for run in data.on_other_gold}):
        notes.append(f"Runs on other gold data under this name are left out: {', '.join(others)}.")
    if stale:
        notes.append("A recommendation that was made on other gold data is left out.")
    shown = [result for board in boards.values() for entry in board for result in entry.results]
    notes += [f"{note[0].upper()}{note[1:]}." for note in displaced_notes(data.runs, shown)]
    runs = [result.run.info for result in shown]
    if older := sorted({run.system for run in runs if run.scoring_version != SCORING_VERSION}):
        notes.append(
            f"Another version of the scorer stored the scores of {', '.join(older)}. "
            "Their intervals, confusions and marked errors come from the present one."
        )
    return notes
