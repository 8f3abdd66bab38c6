"""Where a model lives: the interface, and the host that is this very process."""

from collections.abc import Callable
from typing import Any, Protocol

from stagewise.core.errors import AdapterError, StagewiseError
from stagewise.core.progress import Report
from stagewise.core.user_code import describe_failure, own_modules
from stagewise.hosting.hosted import HostedAdapter
from stagewise.hosting.resources import Resources
from stagewise.registry.resolved import ResolvedSystem


class SystemFailed(AdapterError):
    """The system raised an exception, died or stopped answering. Its host is of no more use."""


class Host(Protocol):
    def call(
        self,
        name: str,
        method: str,
        *arguments: Any,
        timeout: float | None = None,
        report: Report | None = None,
    ) -> Any:
        """Calls a method of `HostedAdapter`. Errors blame `name`; progress restarts the timeout."""

    def memory_mb(self) -> float | None:
        """What closing it would free. None if it has died."""

    def close(self) -> None: ...


# Its last argument is the name that errors blame.
HostKind = Callable[[ResolvedSystem, Resources, str], Host]


class LocalHost:
    """Costs no process and no pickling, but cannot survive a crash or stop a hang."""

    def __init__(self, system: ResolvedSystem, resources: Resources, name: str) -> None:
        self._spec = system.spec
        self._report: Report | None = None
        with own_modules(self._spec.system):
            device, threads = resources.device, resources.thread_count
            self._hosted = HostedAdapter(self._spec, device, threads, self._progress)

    def call(
        self,
        name: str,
        method: str,
        *arguments: Any,
        timeout: float | None = None,
        report: Report | None = None,
    ) -> Any:
        self._report = report
        try:
            with own_modules(self._spec.system):
                return getattr(self._hosted, method)(*arguments)
        except StagewiseError as error:
            raise type(error)(f"{name}: {error}") from None
        except Exception as error:
            raise SystemFailed(f"{name} failed: {describe_failure(error)}") from error

    def memory_mb(self) -> float | None:
        return 0

    def close(self) -> None:
        pass

    def _progress(self, done: float, total: float | None, message: str) -> None:
        if self._report is not None:
            self._report(done, total, message)
