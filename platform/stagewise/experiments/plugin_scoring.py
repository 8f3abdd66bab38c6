"""Gives a stored run the cells that it lacks, as those of a user's metric or factor."""

import warnings
from collections.abc import Container

from stagewise.core.document import Document
from stagewise.core.score_rows import Cell, ScoreRow
from stagewise.core.stages import Stage
from stagewise.scoring.evaluation import SCORING_VERSION, Evaluation
from stagewise.scoring.metrics.scorers import Scorers
from stagewise.storage.access.plugin_scores import ScorerVersion
from stagewise.storage.database import Database
from stagewise.storage.history.run_records import StoredRun
from stagewise.support.errors import InputError, StagewiseWarning, warn
from stagewise.support.progress import say


def add_cells(
    database: Database,
    run: StoredRun,
    gold: Document,
    scorers: Scorers,
    evaluation: Evaluation | None = None,
) -> None:
    """Stores the scores of the command's own metrics and factors, if it has any."""
    if not scorers.added:
        return
    database.prefer_gold(run.info.gold_hash, gold)
    try:
        count = add_missing_cells(database, run, gold, scorers, evaluation)
    except InputError as error:
        raise InputError(
            f"{error}\nRun {run.run_id} is stored with its other scores. Once this is mended, "
            "the same command adds these without running the system"
        ) from error
    if count:
        say(f"Added {count:,} scores to run {run.run_id}")


def add_missing_cells(
    database: Database,
    run: StoredRun,
    gold: Document,
    scorers: Scorers,
    evaluation: Evaluation | None = None,
) -> int:
    """Returns the number of scores. `gold` may have other comments than the stored one."""
    if run.info.scoring_version != SCORING_VERSION:
        warn(f"run {run.run_id} gets no new scores: another version of the scorer made its own")
        return 0
    evaluation = evaluation or stored_evaluation(database, run, gold, scorers)
    versions = [
        m
        for m in present_versions(run, gold, scorers)
        if m.kind == "factor" or m.name in evaluation.metrics
    ]
    present = database.scored_pairs(run.run_id, versions)
    scores = {stage: missing_rows(evaluation, stage, present) for stage in evaluation.stages}
    return database.add_scores(run, scores, versions, gold)


def missing_rows(
    evaluation: Evaluation, stage: Stage, present: Container[tuple[str, str]]
) -> list[ScoreRow]:
    """The stage's rows for each pair of a metric and a factor that is not in `present`."""
    rows, scorers = [], evaluation.scorers
    for metric in map(scorers.metric, evaluation.metrics):
        if metric.stage is stage:
            lacking = [f for f in scorers.factors_of(metric) if (metric.name, f) not in present]
            rows += evaluation.rows(metrics=[metric.name], bases=None, factors=lacking, labels=None)
    return rows


def cell_scores(database: Database, run: StoredRun, cell: Cell, scorers: Scorers) -> list[ScoreRow]:
    """The cell's row for each bucket, by the present scorer and plug-ins, stored or not."""
    metric, base, factor, labels, _ = cell
    is_stored = run.info.scoring_version == SCORING_VERSION
    if is_stored and scorers.added_in(cell):
        versions = present_versions(run, database.gold(run.info.gold_hash), scorers)
        is_stored = (metric, factor) in database.scored_pairs(run.run_id, versions)
    if not is_stored:
        evaluation = stored_evaluation(database, run, database.gold(run.info.gold_hash), scorers)
        return evaluation.rows(metrics=metric, bases=base, factors=factor, labels=labels)
    rows = database.scores(run.run_id, metric=metric, base=base, factor=factor, labels=labels)
    return [row for _, row in rows]


def present_versions(run: StoredRun, gold: Document, scorers: Scorers) -> list[ScorerVersion]:
    return [
        ScorerVersion(s.kind, s.name, v, s.source, run.info.gold_hash)
        for s, v in scorers.versions(gold)
    ]


def stored_evaluation(
    database: Database, run: StoredRun, gold: Document, scorers: Scorers
) -> Evaluation:
    # Whatever is odd about this run was said, and accepted, when it was stored.
    with warnings.catch_warnings(action="ignore", category=StagewiseWarning):
        return Evaluation(
            gold,
            database.predictions(run.run_id),
            stages=[info.stage for info in run.info.stages],
            frequencies=database.frequencies(run.run_id),
            allow_text_mismatch=True,
            scorers=scorers,
        )
