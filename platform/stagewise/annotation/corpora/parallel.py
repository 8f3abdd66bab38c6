"""Shares files or records out among Dask's workers, each of which loads the pipeline once."""

import threading
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import dask
from distributed import as_completed

from stagewise.annotation.corpora.file_plan import FileJob
from stagewise.annotation.corpora.resuming import Outcome, annotate_file, settings_hash
from stagewise.annotation.outputs import Conversion
from stagewise.annotation.pipeline import Pipeline
from stagewise.runtime.dask_cluster import dask_client, describe_loss, share_of_cores, slots_by_host
from stagewise.runtime.resources import Resources
from stagewise.support.errors import StagewiseError, collected_warnings, warn, withheld_warnings

Group = TypeVar("Group")
Output = TypeVar("Output")

# Dask slows down with the tasks that it holds, so a corpus is handed over a part at a time.
_TASKS_AHEAD = 1000
_GROUPS_AHEAD = 3
# Dask would set these in the caller's own process too, and so for every model that it loads later.
_UNSET = ("MALLOC_TRIM_THRESHOLD_", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


@dataclass(frozen=True)
class RunSettings:
    """What every file of one run shares."""

    pipeline: str | Path
    resources: Resources
    conversion: Conversion
    run_hash: str
    overwrite: bool = False

    def __post_init__(self) -> None:
        if Path(self.pipeline).exists():  # a cluster's workers have working folders of their own
            object.__setattr__(self, "pipeline", Path(self.pipeline).absolute())


# Each worker thread's pipeline, with the token of the run that loaded it.
_loaded: dict[int, tuple[str, Pipeline]] = {}


def annotate_in_parallel(
    jobs: Sequence[FileJob], settings: RunSettings, workers: int, scheduler: str | None
) -> Generator[tuple[FileJob, Outcome], None, None]:
    """Starts the jobs in order, and yields each outcome as it comes."""
    waiting, running = enumerate(jobs), dict[Any, FileJob]()
    with _cluster(workers, scheduler, running) as (client, token):
        slots = slots_by_host(client)
        finished = as_completed(loop=client.loop)

        def submit(count: int) -> None:
            for number, job in islice(waiting, count):
                # A cluster's workers have working folders of their own.
                sent = FileJob(*(path.absolute() for path in job)) if scheduler else job
                task = partial(_convert, partial(_annotate, settings), sent, settings, slots, token)
                future = client.submit(task, key=f"annotate-{token}-{number}", priority=-number)
                running[future] = job
                finished.add(future)

        submit(_TASKS_AHEAD)
        for future in finished:
            yield running.pop(future), _outcome(future)
            submit(1)


def convert_in_parallel(
    convert: Callable[[Pipeline, Group], Output],
    groups: Iterator[Group],
    settings: RunSettings,
    workers: int,
    scheduler: str | None,
) -> Generator[Output, None, None]:
    """Yields each group's output in order. Only a few groups for each worker are read ahead."""
    running: deque[Any] = deque()
    with _cluster(workers, scheduler, running) as (client, token):
        slots = slots_by_host(client)
        for number, group in enumerate(groups):
            task = partial(_convert, convert, group, settings, slots, token)
            running.append(client.submit(task, key=f"annotate-{token}-{number}", priority=-number))
            if len(running) > _GROUPS_AHEAD * sum(slots.values()):
                yield _output(running.popleft())
        while running:
            yield _output(running.popleft())


@contextmanager
def _cluster(
    workers: int, scheduler: str | None, running: Iterable[Any]
) -> Iterator[tuple[Any, str]]:
    """Yields a client and a token for this run. `running` holds its futures at any time."""
    token = uuid.uuid4().hex
    unset = dask.config.set({"distributed.nanny.pre-spawn-environ": dict.fromkeys(_UNSET)})
    with unset, dask_client(workers, scheduler) as client:
        try:
            yield client, token
        finally:
            if scheduler:  # its workers would go on with the tasks, and keep the models loaded
                with suppress(OSError, RuntimeError):
                    client.cancel(list(running))
                    client.run(_unload, token, on_error="ignore")


def _output(future: Any) -> Any:
    try:
        answer: tuple[object, list[str]] | StagewiseError = future.result()
    except Exception as error:  # noqa: BLE001 - such as a lost scheduler
        raise StagewiseError(
            f"a part of the input could not be annotated: {describe_loss(error)}"
        ) from None
    if isinstance(answer, StagewiseError):
        raise answer
    for message in answer[1]:
        warn(message)
    return answer[0]


def _convert(
    convert: Callable[[Pipeline, Group], Output],
    group: Group,
    settings: RunSettings,
    slots: Mapping[str, int],
    token: str,
) -> tuple[Output, list[str]] | StagewiseError:
    """A group's output with its warnings, or else its error, which Dask would log if raised."""
    try:
        pipeline = _pipeline(settings, slots, token)
        with withheld_warnings(), collected_warnings() as warned:
            return convert(pipeline, group), warned
    except StagewiseError as error:
        return error


def _outcome(future: Any) -> Outcome:
    try:
        answer: tuple[Outcome, list[str]] | StagewiseError = future.result()
    except Exception as error:  # noqa: BLE001 - such as a lost scheduler
        return Outcome("failed", error=describe_loss(error))
    if isinstance(answer, StagewiseError):  # the pipeline's, since a file's is in its outcome
        raise answer
    return answer[0]


def _annotate(settings: RunSettings, pipeline: Pipeline, job: FileJob) -> Outcome:
    return annotate_file(job, pipeline, settings.conversion, settings.run_hash, settings.overwrite)


def _pipeline(settings: RunSettings, slots: Mapping[str, int], token: str) -> Pipeline:
    if last := _loaded.get(threading.get_ident()):
        if last[0] == token:
            return last[1]
        _unload(last[0])
    resources = settings.resources
    pipeline = Pipeline(
        settings.pipeline,
        device=resources.device,
        threads=resources.threads or share_of_cores(slots),
        timeout=resources.timeout,
    )
    if settings_hash(pipeline, settings.conversion) != settings.run_hash:
        raise StagewiseError(
            f"a worker finds something else in {settings.pipeline}: the pipeline has changed since "
            "the run began, or the worker has other models or another release of Stagewise"
        )
    with withheld_warnings():  # they are raised again for each file
        pipeline.load()
    _loaded[threading.get_ident()] = token, pipeline
    return pipeline


def _unload(token: str) -> None:
    for thread, (owner, pipeline) in list(_loaded.items()):
        if owner == token and _loaded.pop(thread, None) is not None:
            pipeline.close()
