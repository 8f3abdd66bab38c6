"""Dask: local workers, or an existing cluster. Importing it needs the `grid` extra."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from distributed import Client, KilledWorker, Nanny, Scheduler, SpecCluster, get_worker

from stagewise.core.errors import StagewiseError
from stagewise.core.progress import say
from stagewise.core.user_code import describe_failure
from stagewise.hosting.hardware import available_cores, local_gpus

# A wildcard address makes Dask probe the outside network, and lets anyone submit code.
_LOOPBACK = "127.0.0.1"


def slots_by_host(client: Any) -> dict[str, int]:
    """How many tasks each host runs at once."""
    found = client.scheduler_info(n_workers=-1)["workers"].values()
    return dict(Counter(worker["host"] for worker in found for _ in range(worker["nthreads"])))


def share_of_cores(slots: Mapping[str, int]) -> int:
    """For a task that is running on a worker."""
    return max(1, available_cores() // slots.get(get_worker().ip, 1))


def describe_loss(error: Exception) -> str:
    """Why a task gave no result."""
    is_fatal = isinstance(error, KilledWorker)
    return "every worker that tried it died" if is_fatal else describe_failure(error)


@contextmanager
def dask_client(workers: int, scheduler: str | None) -> Iterator[Any]:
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
