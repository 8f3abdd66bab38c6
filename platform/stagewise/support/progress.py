"""Progress on standard error: a bar on a terminal, and an occasional line elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from stagewise.support.terminal import printable, printable_line

Report = Callable[[float, float | None, str], None]
# Given the seconds that are left of one task, returns words on the time left for the command.
Outlook = Callable[[float], str]

_SECONDS_BETWEEN_LINES = 30
_SECONDS_TO_MEASURE = 5
_bars_allowed = True


def forbid_bars() -> None:
    """For processes that share a terminal, whose bars would overwrite one another."""
    global _bars_allowed
    _bars_allowed = False


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def progress_bar(title: str, outlook: Outlook | None = None) -> Iterator[Report]:
    if not (_bars_allowed and sys.stderr.isatty()):
        yield _line_reporter(title, outlook)
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[left]}", markup=False),
        TextColumn("{task.fields[message]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(printable_line(title), total=None, left="", message="")
        pace = Pace()

        def report(done: float, total: float | None, message: str) -> None:
            # Set directly: `update` can neither clear a total nor restart a finished task's clock.
            bar.tasks[0].total, bar.tasks[0].finished_time = total, None
            left = _time_left(pace.seconds_left(time.monotonic(), done, total), outlook)
            bar.update(task, completed=done, left=left, message=printable_line(message))

        yield report


def _line_reporter(title: str, outlook: Outlook | None) -> Report:
    last_time = time.monotonic()
    last_message = ""
    pace = Pace()

    def report(done: float, total: float | None, message: str) -> None:
        nonlocal last_time, last_message
        left = _time_left(pace.seconds_left(time.monotonic(), done, total), outlook)
        # A new message, such as an epoch's dev score, is worth a line sooner than a new count.
        wait = 3 if message != last_message else _SECONDS_BETWEEN_LINES
        is_end = done == total and message != last_message
        if is_end or time.monotonic() - last_time >= wait:
            last_time, last_message = time.monotonic(), message
            share = f"{done / total:.0%}" if total else f"{done:g}"
            if message and not total and not done:  # the phase is not counted
                share = ""
            say(" ".join(filter(None, [f"{title}:", share, message, left and f"({left})"])))

    return report


class Pace:
    """The speed of the current phase. A new total, or a count that falls, starts another."""

    def __init__(self) -> None:
        self._total: float | None = None
        # When the count changed, and to what: the phase's first two reports, and its latest.
        self._marks: list[tuple[float, float]] = []

    @property
    def began(self) -> float:
        return self._marks[0][0]

    def seconds_left(self, now: float, done: float, total: float | None) -> float | None:
        """Takes a report. Returns None while the speed is unknown."""
        if not self._marks or total != self._total or done < self._marks[-1][1]:
            self._total, self._marks = total, [(now, done)]
        elif done > self._marks[-1][1]:
            self._marks[2:] = [(now, done)]
        # The first step is left out once there is another: it warms up, or resumes part-way.
        (start, first), (latest, _) = self._marks[-2:][0], self._marks[-1]
        if not total or done >= total or latest - start < _SECONDS_TO_MEASURE:
            return None
        return (total - done) * (latest - start) / (done - first) - (now - latest)


def _time_left(seconds: float | None, outlook: Outlook | None) -> str:
    """Text such as "about 3 min left"."""
    if seconds is None or seconds < 1:
        return ""
    in_all = outlook and outlook(seconds)
    return ", ".join(filter(None, [f"about {duration(seconds)} left", in_all]))


def duration(seconds: float) -> str:
    """Text such as "45 s" or "1 h 5 min"."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
