"""Runs a grid's jobs, and accounts for every step."""

import importlib.util
from collections.abc import Sequence
from typing import NamedTuple

from stagewise.core.errors import InputError, StagewiseError, warn
from stagewise.core.progress import say
from stagewise.grids.file import Job
from stagewise.grids.tasks import Task, TaskGraph
from stagewise.storage.location import Location


class Step(NamedTuple):
    step: str
    dataset: str
    system: str
    stage: str | None
    seed: int | None
    detail: str
    # "stored" (before this call), "to do", "done" or "failed".
    status: str
    run_id: int | None = None
    error: str | None = None


def survey(graph: TaskGraph, jobs: Sequence[Job]) -> dict[str, Step]:
    """Every step, with what is stored already. A job that cannot be planned is a failed step."""
    steps = {}
    for number, job in enumerate(jobs):
        try:
            graph.add(job)
        except StagewiseError as error:
            request = job.request
            names = (job.data, str(request.system), request.stage, request.seed, job.split)
            steps[f"job-{number}"] = Step("run", *names, "failed", error=str(error))
    for key, task in graph.tasks.items():
        step = _step(graph, task)
        try:
            if stored := graph.stored(task):
                step = step._replace(status="stored", run_id=stored if task.kind == "run" else None)
        except StagewiseError as error:
            step = step._replace(status="failed", error=str(error))
        steps[key] = step
    return steps


def execute(
    graph: TaskGraph,
    steps: dict[str, Step],
    location: Location,
    *,
    workers: int | None,
    scheduler: str | None,
    threads: int | None,
    timeout: float | None,
) -> None:
    """Does the steps that are still to do, and updates them."""
    pending = {key: task for key, task in graph.tasks.items() if steps[key].status == "to do"}
    if not pending:
        return
    if importlib.util.find_spec("distributed") is None:
        raise InputError(
            "grids run on Dask, which is not installed. Install the 'grid' extra: "
            'in a clone of Stagewise, pip install ".[grid]"'
        )
    from stagewise.grids.cluster import Context, run_tasks

    context = Context(location, graph.encoding, timeout, threads)
    for count, (key, outcome) in enumerate(run_tasks(pending, context, workers, scheduler), 1):
        status = "done" if outcome.error is None else "failed"
        step = steps[key] = steps[key]._replace(
            status=status, run_id=outcome.run_id, error=outcome.error
        )
        say(f"[{count}/{len(pending)}] {status}: {step.system} {step.stage}, {step.detail}")
        for message in outcome.warnings:
            warn(message)


def _step(graph: TaskGraph, task: Task) -> Step:
    dataset = graph.recorder(task.data).dataset_name
    stage = task.chain.last.value
    return Step(task.kind, dataset, task.label, stage, task.chain.seed, task.describe(), "to do")
