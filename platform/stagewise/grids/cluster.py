"""Hands a grid's tasks to Dask: local workers, or an existing cluster."""

from __future__ import annotations

import functools
import logging
import uuid
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from distributed import (
    Client,
    KilledWorker,
    Nanny,
    Scheduler,
    SpecCluster,
    as_completed,
    get_worker,
)

from stagewise.core.contract import Dataset
from stagewise.core.errors import StagewiseError, StagewiseWarning
from stagewise.core.progress import forbid_bars, say
from stagewise.core.user_code import describe_failure
from stagewise.datasets.loading import load_dataset
from stagewise.experiments.recording import Recorder
from stagewise.experiments.runner import Runner
from stagewise.grids.tasks import Task
from stagewise.hosting.gpus import local_gpus
from stagewise.hosting.hardware import available_cores
from stagewise.hosting.process import Resources
from stagewise.storage.database import Database
from stagewise.storage.location import Location

# A wildcard address makes Dask probe the outside network, and lets anyone submit code.
_LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Outcome:
    run_id: int | None = None
    error: str | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Context:
    """What every task of one grid shares."""

    database: Location
    encoding: str | None
    timeout: float | None
    # None: the workers of a host share out its cores.
    threads: int | None
    slots_by_host: Mapping[str, int] | None = None
    # Tells grids apart, so that a long-lived worker does not serve data that has since changed.
    token: str = ""


def run_tasks(
    tasks: Mapping[str, Task], context: Context, workers: int | None, scheduler: str | None
) -> Iterator[tuple[str, Outcome]]:
    """Yields each task's key and outcome as it ends."""
    with _client(workers or min(available_cores(), len(tasks)), scheduler) as client:
        found = client.scheduler_info(n_workers=-1)["workers"].values()
        slots = Counter(worker["host"] for worker in found for _ in range(worker["nthreads"]))
        has_gpu = any(worker["resources"].get("GPU") for worker in found)
        context = replace(context, slots_by_host=dict(slots), token=uuid.uuid4().hex)
        futures: dict[str, Any] = {}
        for key, task in tasks.items():
            on_gpu = (
                task.can_use_gpu and task.device != "cpu" and (has_gpu or task.device != "auto")
            )
            # Dask would wait for ever for a resource that no worker has.
            refusal = "it asks for a GPU, and no worker has the resource GPU"
            earlier = [Outcome(error=refusal)] if on_gpu and not has_gpu else []
            earlier += [futures[need] for need in task.needs if need in futures]
            futures[key] = client.submit(
                _perform,
                replace(task, device=task.device if on_gpu else "cpu"),
                context,
                *earlier,
                key=f"{key}-{context.token}",
                resources={"GPU": 1} if on_gpu and has_gpu else None,
                # Training is the long part, so it goes first.
                priority=int(task.kind != "run"),
            )
        keys = {future.key: key for key, future in futures.items()}
        for future in as_completed(list(futures.values()), loop=client.loop):
            try:
                yield keys[future.key], future.result()
            except KilledWorker:
                yield keys[future.key], Outcome(error="every worker that tried it died")
            except Exception as error:  # noqa: BLE001 - such as a lost scheduler
                yield keys[future.key], Outcome(error=describe_failure(error))


@contextmanager
def _client(workers: int, scheduler: str | None) -> Iterator[Any]:
    with ExitStack() as stack:
        address = scheduler or stack.enter_context(_local_cluster(workers))
        try:
            client = stack.enter_context(Client(address, set_as_default=False))
        except (OSError, ValueError) as error:
            raise StagewiseError(f"cannot reach the Dask scheduler {scheduler}: {error}") from None
        if scheduler and not client.nthreads():
            say(f"Waiting for a worker to join {scheduler}")
        client.wait_for_workers(1 if scheduler else workers)
        yield client


def _local_cluster(workers: int) -> Any:
    gpus = local_gpus()
    scheduler = {"host": _LOOPBACK, "port": 0, "dashboard_address": f"{_LOOPBACK}:0"}
    specs = {}
    for number in range(workers):
        options: dict[str, Any] = {
            "host": _LOOPBACK,
            "dashboard_address": f"{_LOOPBACK}:0",
            "nthreads": 1,
            # Systems run in processes of their own, so Dask's view of memory means little.
            "memory_limit": 0,
            "silence_logs": logging.ERROR,
        }
        if number < len(gpus):
            options |= {"resources": {"GPU": 1}, "env": {"CUDA_VISIBLE_DEVICES": gpus[number]}}
        specs[number] = {"cls": Nanny, "options": options}
    return SpecCluster(
        workers=specs,
        scheduler={"cls": Scheduler, "options": scheduler | {"dashboard": False}},
        silence_logs=logging.ERROR,
    )


def _perform(task: Task, context: Context, *earlier: Outcome) -> Outcome:
    """Runs on a worker. It never raises: Dask would log its arguments, and cancel what follows."""
    for outcome in earlier:
        if outcome.error is not None:
            return Outcome(error=outcome.error)
    forbid_bars()
    slots = (context.slots_by_host or {}).get(get_worker().ip, 1)
    threads = context.threads or max(1, available_cores() // slots)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", StagewiseWarning)
        try:
            dataset = _dataset(task.data, context.encoding, context.token)
            runner = Runner(dataset, Resources(task.device, threads, context.timeout))
            run_id = task.perform(Recorder(runner, Database(context.database)))
        except StagewiseError as error:
            return Outcome(error=str(error))
        except Exception as error:  # noqa: BLE001 - the other jobs go on
            return Outcome(error=describe_failure(error))
    ours = (str(warning.message) for warning in caught if warning.category is StagewiseWarning)
    return Outcome(run_id, warnings=tuple(ours))


@functools.lru_cache(maxsize=2)
def _dataset(data: str, encoding: str | None, token: str) -> Dataset:
    return load_dataset(data, encoding=encoding)
