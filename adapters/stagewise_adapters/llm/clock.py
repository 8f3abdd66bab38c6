"""Divides the time that passes among the requests that are under way."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class SharedClock:
    """The shares add up to the time spent, so answers from several sittings can be summed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._active, self._changed = 0, 0.0
        # What a request would have been charged, had it been under way from the start.
        self._share = 0.0

    def timed(self, work: Callable[[], T]) -> tuple[T, float]:
        start = self._change(+1)
        try:
            result = work()
        finally:
            end = self._change(-1)
        return result, end - start

    def _change(self, step: int) -> float:
        with self._lock:
            now = time.perf_counter()
            if self._active:
                self._share += (now - self._changed) / self._active
            self._active, self._changed = self._active + step, now
            return self._share
