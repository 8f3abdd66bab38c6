"""A grid's scores, looked up in the database."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from stagewise.core.errors import InputError, StagewiseError, warn
from stagewise.core.rows import Cell
from stagewise.experiments.evaluating import Run
from stagewise.experiments.session import Session
from stagewise.grids.file import Job, Shown
from stagewise.grids.tasks import TaskGraph
from stagewise.scoring.evaluation import SCORING_VERSION
from stagewise.scoring.metrics import metric_named
from stagewise.storage.latest import lateness
from stagewise.storage.records import StoredRun

COLUMNS = (
    *("table", "data", "dataset", "split", "system", "stage", "mode", "gold_inputs", "oracle"),
    *("seed", "run_id", *Cell._fields, "relevance", "value", "trained_on"),
)


def grid_results(graph: TaskGraph, jobs: Sequence[Job]) -> pd.DataFrame:
    """A row for each job and shown cell. `run_id` and `value` are missing if it has not run."""
    rows: dict[object, tuple[Any, ...]] = {}
    for job in jobs:
        try:
            found = dict(_rows(graph, job))
            if not found:
                raise InputError("it evaluates none of the metrics under `show`")
        except StagewiseError as error:
            warn(f"{job.table} has no results for {job.request.system}: {error}")
        else:
            rows |= found
    frame = pd.DataFrame(list(rows.values()), columns=list(COLUMNS))
    return frame.astype({"value": float, "run_id": "Int64", "seed": "Int64"})


def _rows(graph: TaskGraph, job: Job) -> Iterator[tuple[object, tuple[Any, ...]]]:
    """Each with a key, since a pipeline's first stage is the run of that stage alone over again."""
    session = graph.session(job.data, job.device)
    for step in graph.runs(job):
        chain, run = step.chain, _stored_run(session, step)
        place = (job.table, job.data, session.data.name, job.split, step.name)
        origins = {info.stage: info.trained_on for info in run.info.stages} if run else {}
        for message in run.info.warnings if run else ():
            warn(f"{step.name} on {session.data.name}: {message}")
        for shown in job.show or [Shown(Cell(stage.headline)) for stage in chain.evaluated]:
            stage = metric_named(shown.cell.metric).stage
            if stage not in chain.evaluated:
                continue
            row = (
                *(*place, stage.value, chain.mode(stage), ",".join(chain.gold_inputs(stage))),
                *(chain.is_oracle(stage), chain.seed, run and run.run_id),
                *(*shown.cell, shown.relevance, run and _value(session, run, shown)),
                origins.get(stage),
            )
            yield (place, chain.up_to(stage).plan_key, shown), row


def _stored_run(session: Session, step: Run) -> StoredRun | None:
    if all(need.is_done(session) for need in step.needs):
        return step.stored(session)
    data = session.data
    runs = session.database.runs(
        dataset=data.name, split=step.split, gold_hash=data.hash(step.split)
    )
    run = max((run for run in runs if _is_run_of(run, step)), key=lateness, default=None)
    if run is not None:
        warn(
            f"the model for {step.name} is not here, so run {run.run_id} is matched by name alone. "
            "It is out of date if the system or the training data has changed since"
        )
    return run


def _is_run_of(run: StoredRun, step: Run) -> bool:
    """By name and inputs, so that tables can be printed where the models are not."""
    info, chain = run.info, step.chain
    stored = [(stage.stage, stage.gold_inputs) for stage in info.stages]
    wanted = [(stage, chain.gold_inputs(stage)) for stage in chain.evaluated]
    is_current = info.scoring_version == SCORING_VERSION
    return is_current and (info.system, info.seed, stored) == (step.name, chain.seed, wanted)


def _value(session: Session, run: StoredRun, shown: Shown) -> float | None:
    metric, base, factor, labels, bucket = shown.cell
    rows = session.database.scores(
        run.run_id, metric=metric, base=base, factor=factor, labels=labels
    )
    return next((getattr(row, shown.relevance) for _, row in rows if row.bucket == bucket), None)
