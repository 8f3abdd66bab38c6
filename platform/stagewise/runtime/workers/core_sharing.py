"""Keeps a training's OpenMP threads off the cores that other work takes after it has started.

The threads spin while they wait for one another, so one that loses its core stalls them all.
Fewer threads would round differently and give another model. So their number stays, and while
cores are short they stop spinning and take turns on the cores that are left.
"""

import contextlib
import ctypes
import math
import os
import re
import sys
import threading
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from stagewise.runtime.workers.background import in_background

_LOOK_SECONDS = 0.5
# Other work of less than this share of a core takes none.
_SLIGHT_LOAD = 0.25


def sharing_cores(threads: int) -> contextlib.AbstractContextManager[None]:
    """Follows the machine's load inside the block. It acts on Linux, once GNU OpenMP is loaded."""
    if threads > 1 and sys.platform == "linux":
        return in_background(partial(_follow_load, threads))
    return contextlib.nullcontext()


def cores_to_use(others: Mapping[int, float], threads: int) -> set[int]:
    """All the cores if enough are free for the threads, or else the free ones; at least one.

    `others` has the share of each core, from 0 to 1, that other work takes.
    """
    free = len(others) - math.ceil(sum(others.values()) - _SLIGHT_LOAD)
    if free >= threads:
        return set(others)
    return set(sorted(others, key=others.__getitem__)[: max(free, 1)])


def _follow_load(threads: int, done: threading.Event) -> None:
    import psutil

    allowed = used = os.sched_getaffinity(0)
    openmp = None
    with contextlib.ExitStack() as while_short:
        while (others := _other_load(done, allowed, used)) is not None:
            if not (openmp := openmp or _loaded_openmp()):
                continue
            # A child process would inherit the cores, and its work would count as another's.
            wanted = allowed if psutil.Process().children() else cores_to_use(others, threads)
            if wanted == allowed:
                while_short.close()
            elif wanted != used:
                if used == allowed:
                    calming = partial(_stop_spinning, openmp, len(allowed))
                    while_short.enter_context(in_background(calming))
                    while_short.callback(_move_to, allowed)
                _move_to(wanted)
            used = wanted


def _other_load(
    done: threading.Event, allowed: set[int], used: set[int]
) -> dict[int, float] | None:
    """The share of each core that other processes take over a moment. None once `done` is set."""
    import psutil

    psutil.cpu_percent(percpu=True)  # which starts its measurement
    cpu, start = time.process_time(), time.monotonic()
    if done.wait(_LOOK_SECONDS):
        return None
    own = (time.process_time() - cpu) / (time.monotonic() - start) / len(used)
    loads = dict(enumerate(psutil.cpu_percent(percpu=True)))
    return {core: loads.get(core, 0) / 100 - (own if core in used else 0) for core in allowed}


def _loaded_openmp() -> ctypes.CDLL | None:
    """The copy of GNU OpenMP that this process has loaded, torch's if there are several."""
    maps = os.fsdecode(Path("/proc/self/maps").read_bytes())
    paths = re.findall(r"/.*/libgomp[^/\s]*$", maps, re.MULTILINE)
    return ctypes.CDLL(max(paths, key=lambda path: "/torch" in path)) if paths else None


def _stop_spinning(openmp: ctypes.CDLL, cores: int, done: threading.Event) -> None:
    """Keeps OpenMP's threads from spinning until `done` is set."""
    # GNU OpenMP reads GOMP_SPINCOUNT only once, but its manual promises a mere 100 spins while it
    # has more threads than cores. The team of this empty region sleeps until its caller ends.
    openmp.GOMP_parallel(ctypes.CDLL(None).getpid, None, cores + 1, 0)
    done.wait()


def _move_to(cores: set[int]) -> None:
    """Confines every thread of this process, and of any that it has started, to the cores."""
    import psutil

    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        for thread in Path(f"/proc/{process.pid}/task").glob("*"):
            with contextlib.suppress(OSError):  # it has ended
                os.sched_setaffinity(int(thread.name), cores)
