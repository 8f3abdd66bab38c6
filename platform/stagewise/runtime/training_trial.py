"""Estimates how long a training takes, by starting it and watching its progress."""

import os
import time
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from stagewise.models.parts import Part
from stagewise.models.training_sets import TrainingSet
from stagewise.runtime.hardware import available_cores
from stagewise.runtime.workers.own_time import OutsideTimer
from stagewise.runtime.workers.pool import WorkerPool
from stagewise.support.errors import AdapterError, withheld_warnings
from stagewise.support.progress import Pace

# How long a training may go without showing steady progress.
_PATIENCE_SECONDS = 30
# A training that shows no progress in time is tried on one sentence in this many, and so on.
_STRIDE = 10


def trial_seconds(pool: WorkerPool, part: Part, data: TrainingSet) -> float | None:
    """The seconds that training would take on an idle machine. None if the trial cannot tell.

    The real data comes first, since many trainers stop after a fixed number of updates.
    """
    # A student's time follows its model-labelled text, so less gold would tell nothing.
    for stride in (1,) if part.model_labelled else (1, _STRIDE, _STRIDE**2):
        train, dev = data.train[::stride], data.dev and data.dev[::stride]
        if seconds := _trial(pool, part, TrainingSet(data.stages, train, dev, ())):
            return seconds * data.train.word_count / train.word_count
    return None


class _EnoughSeen(Exception):
    """Ends a trial."""


@dataclass
class _Watch:
    timer: OutsideTimer
    start: float
    estimate: float | None = None
    _pace: Pace = field(default_factory=Pace)

    def report(self, done: float, total: float | None, message: str) -> None:
        now = self.timer.own_since(self.start)
        if (left := self._pace.seconds_left(now, done, total)) is not None:
            self.estimate = now + left
        if left is not None or now - self._pace.began >= _PATIENCE_SECONDS:
            raise _EnoughSeen


def _trial(pool: WorkerPool, part: Part, data: TrainingSet) -> float | None:
    start = time.perf_counter()
    # Silence is measured by the clock, which runs on while a busy machine makes the trial wait.
    timeout = _PATIENCE_SECONDS * max(1, os.getloadavg()[0] / available_cores())
    with (
        TemporaryDirectory() as folder,
        withheld_warnings(),
        pool.trainer(part, pool.resources.for_training()) as host,
        (timer := OutsideTimer(host.pid, from_birth=True)).watching(slowness=20),
    ):
        watch, arguments = _Watch(timer, start), (data.stages, data.train, data.dev, Path(folder))
        try:
            host.call(part.name, "train", *arguments, timeout=timeout, report=watch.report)
        except _EnoughSeen:
            return watch.estimate
        except AdapterError:
            if time.perf_counter() - start < timeout:  # it crashed, and was not silent
                raise
            return None
        return timer.own_since(start)
