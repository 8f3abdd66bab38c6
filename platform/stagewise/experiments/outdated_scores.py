"""Scores the runs of an earlier scoring version again, from their stored predictions."""

from dataclasses import replace

from stagewise.experiments.checks.findings import with_findings
from stagewise.experiments.plugin_scoring import stored_evaluation
from stagewise.scoring.evaluation import SCORING_VERSION, Evaluation
from stagewise.scoring.metrics.definitions import METRICS
from stagewise.scoring.metrics.scorers import BUILT_IN
from stagewise.scoring.metrics.unanswered import has_gaps
from stagewise.storage.access.plugin_scores import is_earlier
from stagewise.storage.access.rescored import Rescored
from stagewise.storage.database import Database
from stagewise.storage.history.latest import name_runs
from stagewise.storage.history.run_records import StoredRun
from stagewise.support.errors import InputError, StagewiseError, warn
from stagewise.support.progress import progress_bar, say


def update_scores(database: Database, gold_hash: str) -> None:
    """Rescores all outdated runs on one gold together, so that no table mixes two versions."""
    runs = [run for run in database.runs(gold_hash=gold_hash) if _is_outdated(run)]
    if not runs:
        return
    rescored = []
    with progress_bar(f"Bringing stored runs to scoring version {SCORING_VERSION}") as report:
        for done, run in enumerate(runs, 1):
            try:
                rescored.append(_rescored(database, run))
            except InputError as error:
                warn(f"run {run.run_id} cannot be scored again: {error}")
            report(done, len(runs), "")
    try:
        database.store_rescored(rescored)
    except StagewiseError as error:
        ids = name_runs(run.run_id for run in runs)
        warn(f"the stored scores of {ids} remain those of an earlier scoring version: {error}")
        return
    if changed := [one.run.run_id for one in rescored if one.replaced]:
        say(
            f"Scoring version {SCORING_VERSION} changes the scores of {name_runs(changed)}. "
            "The earlier ones are kept in `results`, as METRIC@scoringVERSION"
        )


def _is_outdated(run: StoredRun) -> bool:
    """Whether an earlier scoring version scored it. A later release's runs are left alone."""
    version = run.info.scoring_version
    return version.isdecimal() and int(version) < int(SCORING_VERSION)


def _rescored(database: Database, run: StoredRun) -> Rescored:
    evaluation = stored_evaluation(database, run, database.gold(run.info.gold_hash), BUILT_IN)
    info = replace(run.info, scoring_version=SCORING_VERSION)
    if not (replaced := _changed_metrics(database, run, evaluation)):
        return Rescored(run, info, (), {})
    scores = {
        stage: [row for row in evaluation.cube(stage) if row.metric in replaced]
        for stage in evaluation.stages
    }
    return Rescored(run, with_findings(info, evaluation), replaced, scores)


def _changed_metrics(database: Database, run: StoredRun, evaluation: Evaluation) -> set[str]:
    stored = [row for _, row in database.scores(run.run_id, base="token", factor="all")]
    if has_gaps(evaluation.units.gold):  # which may change any slice, and a plug-in's metric
        return {row.metric for row in stored if not is_earlier(row.metric)}
    # The last four fields are the counts.
    counts = {(r.metric, r.labels): r[-4:] for r in evaluation.rows(metrics=METRICS, labels=None)}
    built_in = (row for row in stored if row.metric in METRICS)
    return {row.metric for row in built_in if counts.get((row.metric, row.labels)) != row[-4:]}
