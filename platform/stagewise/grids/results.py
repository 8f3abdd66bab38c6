"""A grid's scores, looked up in the database."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from stagewise.core.errors import InputError, StagewiseError, warn
from stagewise.core.rows import Cell
from stagewise.experiments.chain import Chain
from stagewise.experiments.recording import Recorder
from stagewise.grids.file import Job, Shown
from stagewise.grids.tasks import TaskGraph, chain_identity
from stagewise.hosting.process import WorkNeeded
from stagewise.scoring.evaluation import SCORING_VERSION
from stagewise.scoring.metrics import metric_named
from stagewise.storage.records import StoredRun

COLUMNS = (
    *("table", "data", "dataset", "split", "system", "stage", "mode", "gold_inputs", "oracle"),
    *("seed", "run_id", *Cell._fields, "relevance", "value"),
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
    planned, recorder = graph.plan(job), graph.recorder(job.data)
    place = (job.table, job.data, recorder.dataset_name, job.split, planned.label)
    for chain in planned.chains:
        run = _stored_run(recorder, chain, job.split, planned.label)
        for shown in job.show or [Shown(Cell(stage.headline)) for stage in chain.evaluated]:
            stage = metric_named(shown.cell.metric).stage
            if stage not in chain.evaluated:
                continue
            row = (
                *(*place, stage.value, chain.mode(stage), ",".join(chain.gold_inputs(stage))),
                *(chain.is_oracle(stage), chain.seed, run and run.run_id),
                *(*shown.cell, shown.relevance, run and _value(graph, run, shown)),
            )
            yield (place, chain_identity(chain.up_to(stage)), shown), row


def _stored_run(recorder: Recorder, chain: Chain, split: str, label: str) -> StoredRun | None:
    try:
        return recorder.find(recorder.runner.resolve(chain), split, label)
    except WorkNeeded:
        gold_hash = recorder.runner.gold_hash(split)
    runs = recorder.database.runs(dataset=recorder.dataset_name, split=split, gold_hash=gold_hash)
    run = next((run for run in reversed(runs) if _is_run_of(run, chain, label)), None)
    if run is not None:
        warn(
            f"the model for {label} is not here, so run {run.run_id} is matched by name alone. "
            "It is out of date if the system or the training data has changed since"
        )
    return run


def _is_run_of(run: StoredRun, chain: Chain, label: str) -> bool:
    """By name and inputs, so that tables can be printed where the models are not."""
    info = run.info
    stored = [(stage.stage, stage.gold_inputs) for stage in info.stages]
    wanted = [(stage, chain.gold_inputs(stage)) for stage in chain.evaluated]
    is_current = info.scoring_version == SCORING_VERSION
    return is_current and (info.system, info.seed, stored) == (label, chain.seed, wanted)


def _value(graph: TaskGraph, run: StoredRun, shown: Shown) -> float | None:
    metric, base, factor, labels, bucket = shown.cell
    rows = graph.database.scores(run.run_id, metric=metric, base=base, factor=factor, labels=labels)
    return next((getattr(row, shown.relevance) for _, row in rows if row.bucket == bucket), None)
