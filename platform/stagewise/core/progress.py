"""Progress on standard error: a bar on a terminal, and an occasional line elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from stagewise.core.terminal import printable

Report = Callable[[float, float | None, str], None]

_SECONDS_BETWEEN_LINES = 30
_bars_allowed = True


def forbid_bars() -> None:
    """For processes that share a terminal, whose bars would overwrite one another."""
    global _bars_allowed
    _bars_allowed = False


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def progress_bar(title: str) -> Iterator[Report]:
    if not (_bars_allowed and sys.stderr.isatty()):
        yield _line_reporter(title)
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[message]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(title, total=None, message="")
        yield lambda done, total, message: bar.update(
            task, completed=done, total=total, message=message
        )


def _line_reporter(title: str) -> Report:
    last_time = time.monotonic()
    last_message = ""

    def report(done: float, total: float | None, message: str) -> None:
        nonlocal last_time, last_message
        # A new message, such as an epoch's dev score, is worth a line sooner than a new count.
        wait = 3 if message != last_message else _SECONDS_BETWEEN_LINES
        is_end = done == total and message != last_message
        if is_end or time.monotonic() - last_time >= wait:
            last_time, last_message = time.monotonic(), message
            share = f"{done / total:.0%}" if total else f"{done:g}"
            say(f"{title}: {share} {message}".rstrip())

    return report
