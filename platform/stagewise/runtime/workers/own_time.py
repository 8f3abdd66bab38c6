"""The time that work takes, less the time that it spends waiting for a core.

Linux tells for each thread how long it ran and how long it stood in a run queue. Sleeping, and
waiting for a disk or a server, are neither, and so stay in.
"""

import contextlib
import os
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from stagewise.runtime.hardware import available_cores
from stagewise.runtime.workers.background import in_background

_FIRST_LOOK_SECONDS = 0.01
_LONGEST_LOOK_SECONDS = 0.25


class Load(NamedTuple):
    """The seconds that threads ran, and waited for a core."""

    ran: float = 0
    queued: float = 0


class TimeSpent(NamedTuple):
    """What a piece of work took."""

    wall: float
    # Of the threads that could be measured. None where the platform does not tell.
    load: Load | None
    # The CPU seconds of the threads and child processes that ended meanwhile.
    ended: float
    # The load of the ended threads and processes that were sampled while they ran.
    ended_load: Load = Load()
    # The ids of the worker's threads that `load` covers.
    threads: frozenset[str] = frozenset()

    @property
    def own(self) -> float | None:
        """The seconds that it would take on an idle machine. None if that cannot be known."""
        if self.load is None:
            return self.wall if os.getloadavg()[0] < available_cores() else None
        # What ended unseen is taken to have queued as much as what was seen.
        ended, like = max(self.ended, self.ended_load.ran), self.ended_load
        like = like if like.ran else self.load
        ran = self.load.ran + ended
        queued = self.load.queued + (ended * like.queued / like.ran if like.ran else 0)
        # Threads that run side by side also queue side by side.
        lost = queued * min(1, self.wall / (ran + queued)) if queued else 0
        # With more threads than cores, they would queue for one another on any machine.
        return min(self.wall, max(self.wall - lost, ran / available_cores()))


class Timer:
    """Measures this process's threads from now on."""

    def __init__(self) -> None:
        self._cpu, self._threads = _cpu_seconds(), _threads(os.getpid())
        self._start = time.perf_counter()

    def spent(self) -> TimeSpent:
        wall = time.perf_counter() - self._start
        cpu, threads = _cpu_seconds() - self._cpu, _threads(os.getpid())
        load = _since(self._threads, threads, threads)
        return TimeSpent(
            wall, load if threads else None, max(0, cpu - load.ran), threads=frozenset(threads)
        )


class OutsideTimer:
    """Measures from outside what a worker's `Timer` misses: child programs and brief threads.

    A thread inside the worker would take the interpreter from the work that is being timed.
    """

    def __init__(self, pid: int, *, from_birth: bool = False) -> None:
        self._pid = pid
        self._before = {} if from_birth else self._tree()
        self._seen = dict(self._before)

    def watching(self, slowness: float = 1) -> contextlib.AbstractContextManager[None]:
        """Samples the threads inside the block. For long work, `slowness` spaces samples out."""

        def watch(done: threading.Event) -> None:
            pause = _FIRST_LOOK_SECONDS
            while not done.wait(pause * slowness):
                self._seen |= self._tree()
                pause = min(pause * 1.2, _LONGEST_LOOK_SECONDS)

        return in_background(watch)

    def completed(self, spent: TimeSpent) -> TimeSpent:
        """The worker's own measurement, with what was seen of the rest."""
        if spent.load is None:
            return spent
        alive = self._tree()
        programs = _since(self._before, alive, alive.keys() - spent.threads)
        # A thread may have ended only after the worker measured it.
        ended = self._seen.keys() - alive.keys() - spent.threads
        return spent._replace(
            load=Load(spent.load.ran + programs.ran, spent.load.queued + programs.queued),
            ended_load=_since(self._before, self._seen, ended),
        )

    def own_since(self, start: float) -> float:
        """The seconds since that `perf_counter()`, less the time that the process was queued."""
        wall = time.perf_counter() - start
        return self.completed(TimeSpent(wall, Load(), 0)).own or wall

    def _tree(self) -> dict[str, Load]:
        import psutil

        found = _threads(self._pid)
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(self._pid).children(recursive=True):
                found |= _threads(child.pid)
        return found


def _threads(pid: int) -> dict[str, Load]:
    """The load of each thread of the process, by thread id."""
    found = {}
    with contextlib.suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(OSError, ValueError):
                ran, queued, _ = map(int, (thread / "schedstat").read_bytes().split())
                found[thread.name] = Load(ran / 1e9, queued / 1e9)
    return found


def _since(before: dict[str, Load], after: dict[str, Load], threads: Iterable[str]) -> Load:
    pairs = [(before.get(thread, Load()), after[thread]) for thread in threads]
    return Load(sum(b.ran - a.ran for a, b in pairs), sum(b.queued - a.queued for a, b in pairs))


def _cpu_seconds() -> float:
    """The CPU seconds of this process, and of the children that it has waited for."""
    return time.process_time() + sum(os.times()[2:4])
