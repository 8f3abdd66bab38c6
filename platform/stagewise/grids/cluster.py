"""Hands a grid's tasks to Dask: local workers, or an existing cluster."""

from __future__ import annotations

import logging
import pickle
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from distributed import Client, KilledWorker, Nanny, Scheduler, SpecCluster, as_completed

from stagewise.core.errors import StagewiseError
from stagewise.core.progress import say
from stagewise.core.user_code import describe_failure
from stagewise.experiments.session import Session
from stagewise.grids.performing import Context, Ending, close_sessions, perform
from stagewise.grids.tasks import Task
from stagewise.hosting.hardware import available_cores, local_gpus

# A wildcard address makes Dask probe the outside network, and lets anyone submit code.
_LOOPBACK = "127.0.0.1"


def run_tasks(
    tasks: Mapping[str, Task], session: Session, workers: int | None, scheduler: str | None
) -> Iterator[tuple[str, Ending]]:
    """Yields each task's key and ending as it comes."""
    with _client(workers or min(available_cores(), len(tasks)), scheduler) as client:
        found = client.scheduler_info(n_workers=-1)["workers"].values()
        slots = Counter(worker["host"] for worker in found for _ in range(worker["nthreads"]))
        has_gpu = any(worker["resources"].get("GPU") for worker in found)
        location = session.database.connections.location
        context = Context(
            location, session.encoding, session.resources, dict(slots), uuid.uuid4().hex
        )
        futures: dict[str, Any] = {}
        for key, task in tasks.items():
            on_gpu = task.wants_gpu and (has_gpu or task.device != "auto")
            # Dask would wait for ever for a resource that no worker has.
            refusal = "it asks for a GPU, and no worker has the resource GPU"
            earlier = [Ending(error=refusal)] if on_gpu and not has_gpu else []
            earlier += [futures[need] for need in task.needs if need in futures]
            futures[key] = client.submit(
                perform,
                # As bytes: unpacking builds its systems, and Dask must not meet their faults.
                pickle.dumps(task.step),
                task.data,
                task.device if on_gpu else "cpu",
                context,
                *earlier,
                key=f"{key}-{context.token}",
                resources={"GPU": 1} if on_gpu and has_gpu else None,
                # Training is the long part, so it goes first.
                priority=int(task.step.kind != "run"),
            )
        keys = {future.key: key for key, future in futures.items()}
        try:
            for future in as_completed(list(futures.values()), loop=client.loop):
                yield keys.pop(future.key), _ending(future)
        finally:
            # Workers would keep their models loaded and claimed. Ctrl-C has ended local ones.
            if scheduler or not keys:
                with suppress(OSError, RuntimeError):
                    client.run(close_sessions, context.token, on_error="ignore")


def _ending(future: Any) -> Ending:
    try:
        ending: Ending = future.result()
    except KilledWorker:
        return Ending(error="every worker that tried it died")
    except Exception as error:  # noqa: BLE001 - such as a lost scheduler
        return Ending(error=describe_failure(error))
    return ending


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
