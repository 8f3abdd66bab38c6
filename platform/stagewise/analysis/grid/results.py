"""A grid's scores, looked up in the database."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from stagewise.analysis.grid.file import Job, Shown
from stagewise.analysis.grid.tasks import TaskGraph
from stagewise.errors import StagewiseError, warn
from stagewise.rows import Cell
from stagewise.running.chain import Chain
from stagewise.scoring.evaluation import SCORING_VERSION
from stagewise.scoring.metrics import metric_named
from stagewise.storage.records import StoredRun

COLUMNS = (
    *("table", "dataset", "split", "system", "stage", "mode", "gold_inputs", "oracle", "seed"),
    *("run_id", *Cell._fields, "relevance", "value"),
)


def grid_results(graph: TaskGraph, jobs: Sequence[Job]) -> pd.DataFrame:
    """A row for each job and shown cell. `run_id` and `value` are missing if it has not run."""
    rows: list[tuple[Any, ...]] = []
    for job in jobs:
        try:
            rows += _rows(graph, job)
        except StagewiseError as error:
            warn(f"{job.table} has no results for {job.request.system}: {error}")
    frame = pd.DataFrame(list(dict.fromkeys(rows)), columns=list(COLUMNS))
    return frame.astype({"value": float, "run_id": "Int64", "seed": "Int64"})


def _rows(graph: TaskGraph, job: Job) -> Iterator[tuple[Any, ...]]:
    planned, recorder = graph.plan(job), graph.recorder(job.data)
    dataset, gold_hash = recorder.dataset_name, recorder.runner.gold_hash(job.split)
    runs = graph.database.runs(dataset=dataset, split=job.split, gold_hash=gold_hash)
    for chain in planned.chains:
        run = next((r for r in reversed(runs) if _is_run_of(r, chain, planned.label)), None)
        for shown in job.show or [Shown(Cell(stage.headline)) for stage in chain.evaluated]:
            stage = metric_named(shown.cell.metric).stage
            if stage not in chain.evaluated:
                continue
            gold_inputs = chain.gold_inputs(stage)
            yield (
                *(job.table, dataset, job.split, planned.label, stage.value, chain.mode(stage)),
                *(",".join(gold_inputs), chain.is_oracle(stage), chain.seed),
                *(run and run.run_id, *shown.cell, shown.relevance),
                run and _value(graph, run, shown),
            )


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
