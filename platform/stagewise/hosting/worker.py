"""The process in which a system runs, so that its crash, hang or memory is its own.

It reads pickled requests from its parent on standard input and answers on standard output.
"""

import ctypes
import os
import pickle
import signal
import statistics
import sys
import time
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cloudpickle

from stagewise.core.contract import CombiningSystem, NLPSystem
from stagewise.core.document import Document
from stagewise.core.errors import AdapterError, InputError, StagewiseError, StagewiseWarning
from stagewise.core.stages import Stage
from stagewise.core.user_code import describe_failure
from stagewise.hosting.hardware import peak_memory_mb
from stagewise.registry.adapters import load_system
from stagewise.registry.spec import SystemSpec

# A slow system is timed on a sample that takes about this long.
_SECONDS_PER_REPEAT = 3.0
_PR_SET_PDEATHSIG = 1


class Worker:
    """Each public method is a request."""

    system: NLPSystem

    def __init__(self, send: Callable[..., None]) -> None:
        self._send = send
        self._last_progress = (0.0, "")
        self._last_seconds = 0.0

    def start(self, spec: SystemSpec, stage: Stage, device: str, threads: int) -> None:
        self.stage = stage
        self.system = load_system(spec, device=device, threads=threads)
        self.system.on_progress = self._progress

    def train(self, train: Document, dev: Document | None, folder: Path) -> float:
        """Returns the CPU seconds used, with those of child processes."""
        self.system.train(self.stage, train, dev, folder)
        return sum(os.times()[:4])

    def load(self, model: Path | None) -> float:
        start = time.perf_counter()
        self.system.load(self.stage, model)
        return time.perf_counter() - start

    def predict(self, document: Document, outputs: list[Document] | None = None) -> object:
        start = time.perf_counter()
        if isinstance(self.system, CombiningSystem) and outputs is not None:
            output = self.system.combine(self.stage, document, outputs)
        else:
            output = self.system.predict(self.stage, document)
        self._last_seconds = time.perf_counter() - start
        return output

    def time(self, document: Document, outputs: list[Document] | None) -> float:
        """The median seconds of warm runs on the document that was just predicted."""
        share = min(1.0, _SECONDS_PER_REPEAT / max(self._last_seconds, 1e-9))
        stride = int(1 / share)
        scale = 1.0
        if stride > 1 and document.text:
            sample = Document(text=document.text[: len(document.text) // stride + 1])
            scale = len(document.text) / len(sample.text or " ")
        elif stride > 1:
            sample, outputs = document[::stride], outputs and [o[::stride] for o in outputs]
            scale = document.word_count / sample.word_count
        else:
            sample = document
        seconds = []
        for repeat in range(3):
            self._send("progress", repeat, 3, "timing")
            self.predict(sample, outputs)
            seconds.append(self._last_seconds)
        return statistics.median(seconds) * scale

    def usage(self) -> tuple[float | None, str, int]:
        device = "cpu" if self.system.device == "auto" else str(self.system.device)
        return peak_memory_mb(), device, self.system.threads

    def _progress(self, done: float, total: float | None, message: str) -> None:
        then, last_message = self._last_progress
        if message != last_message or done == total or time.monotonic() - then > 0.1:
            self._last_progress = (time.monotonic(), message)
            self._send("progress", done, total, message)


def main() -> None:
    if sys.platform == "linux":
        # A kill of the parent must stop training even in code that holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What the adapter prints is not a reply, nor a result.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def send(*message: Any) -> None:
        replies.write(cloudpickle.dumps(message))
        replies.flush()

    show_warning = warnings.showwarning

    def forward_warning(message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
        if issubclass(category, StagewiseWarning):
            send("warning", str(message))
        else:
            show_warning(message, category, *place, **more)

    warnings.showwarning = forward_warning
    sys.path[:] = pickle.load(requests)
    worker = Worker(send)
    while requests.peek(1):
        try:
            method, arguments = pickle.load(requests)
            send("result", getattr(worker, method)(*arguments))
        except StagewiseError as error:
            kind = next(
                k for k in (InputError, AdapterError, StagewiseError) if isinstance(error, k)
            )
            send("refused", kind, str(error))
        except SystemExit as stop:
            send("failed", f"it exited with status {stop.code}")
        except Exception as error:  # noqa: BLE001 - any fault of the adapter goes to the parent
            if os.environ.get("STAGEWISE_TRACEBACK"):
                traceback.print_exc()
            send("failed", describe_failure(error))
        sys.stdout.flush()


if __name__ == "__main__":
    main()
