"""The runner's handle on one stage of one system in a worker process."""

from __future__ import annotations

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from dataclasses import dataclass, field
from typing import Any

import cloudpickle
import psutil

from stagewise.core.errors import AdapterError, InputError, warn
from stagewise.core.passwords import child_environment
from stagewise.core.progress import Report
from stagewise.core.stages import Stage
from stagewise.hosting.hardware import available_cores
from stagewise.registry.spec import SystemSpec

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


class SystemFailed(AdapterError):
    """The system raised an exception, died or stopped answering."""


class WorkNeeded(Exception):
    """In a dry run: the answer is not at hand without training or predicting."""


def default_threads() -> int:
    chosen = os.environ.get("OMP_NUM_THREADS", "")
    return int(chosen) if chosen.isdecimal() and int(chosen) else available_cores()


@dataclass(frozen=True)
class Resources:
    device: str = "auto"
    threads: int = field(default_factory=default_threads)
    # Seconds that a system may go without answering or reporting progress. None: see `patience`.
    timeout: float | None = None
    # Raise WorkNeeded rather than start a system.
    dry_run: bool = False

    def __post_init__(self) -> None:
        kind, _, number = self.device.partition(":")
        if self.device not in ("auto", "cpu", "cuda") and not (kind == "cuda" and number.isdigit()):
            raise InputError(f"unknown device {self.device!r}. Choose from: auto, cpu, cuda")
        if self.threads < 1 or (self.timeout is not None and self.timeout <= 0):
            raise InputError("threads and timeout must be above zero")

    def patience(self, words: int, at_least: float = 600) -> float:
        """How long to wait for a prediction. The default allows for 50 words a second."""
        return self.timeout or at_least + words / 50


class SystemProcess:
    def __init__(self, spec: SystemSpec, stage: Stage, resources: Resources) -> None:
        if resources.dry_run:
            raise WorkNeeded
        self.name = f"{spec.name} ({stage})"
        self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._listen, args=(resources.threads,), daemon=True).start()
        started = self._replies.get()
        if isinstance(started, OSError):
            raise started
        self._process: subprocess.Popen[bytes] = started
        try:
            self._send(sys.path)
            self.call("start", spec, stage, resources.device, resources.threads)
        except BaseException:
            self.close()
            raise

    def call(
        self,
        method: str,
        *arguments: Any,
        timeout: float | None = None,
        report: Report | None = None,
    ) -> Any:
        """Calls a method of `Worker`. Each report of progress restarts the timeout."""
        self._send((method, arguments))
        while True:
            try:
                kind, *content = self._replies.get(timeout=timeout)
            except queue.Empty:
                self.close()
                raise SystemFailed(
                    f"{self.name} gave no answer in {timeout:g} seconds (--timeout sets the limit)"
                ) from None
            if kind == "result":
                return content[0]
            if kind == "progress" and report is not None:
                report(*content)
            elif kind == "warning":
                warn(content[0])
            elif kind == "refused":
                raise content[0](f"{self.name}: {content[1]}")
            elif kind == "failed":
                raise SystemFailed(f"{self.name} failed: {content[0]}")
            elif kind == "ended":
                raise SystemFailed(f"{self.name} {self._ending()}")

    def close(self) -> None:
        """Ends the worker, and whatever it started."""
        if self._process.stdin is None or self._process.stdin.closed:
            return
        with contextlib.suppress(psutil.Error):
            is_running = self._process.returncode is None
            for child in psutil.Process(self._process.pid).children(True) if is_running else ():
                with contextlib.suppress(psutil.Error):
                    child.kill()
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        self._process.wait()

    def __enter__(self) -> SystemProcess:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _send(self, message: object) -> None:
        assert self._process.stdin is not None
        # If the worker has died, the listener says so, with the reason.
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(cloudpickle.dumps(message))
            self._process.stdin.flush()

    def _listen(self, threads: int) -> None:
        # This thread starts the worker, because Linux kills the worker when that thread ends.
        try:
            process = subprocess.Popen(
                # -P keeps a folder named like a module, such as `platform`, off the path.
                [sys.executable, "-P", "-m", "stagewise.hosting.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=child_environment() | dict.fromkeys(_THREAD_VARIABLES, str(threads)),
                process_group=None if sys.platform == "win32" else 0,
            )
        except OSError as error:
            self._replies.put(error)
            return
        self._replies.put(process)
        assert process.stdout is not None
        with process.stdout:
            try:
                while True:
                    self._replies.put(pickle.load(process.stdout))
            except (EOFError, pickle.UnpicklingError):
                self._replies.put(("ended",))
            except Exception as error:  # noqa: BLE001 - the caller would wait for ever
                self._replies.put(("failed", f"its answer cannot be read: {error}"))

    def _ending(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        self.close()
        status = self._process.returncode
        if status >= 0:
            return f"exited with status {status}"
        hint = " (out of memory?)" if -status == signal.SIGKILL else ""
        return f"crashed with {signal.Signals(-status).name}{hint}"
