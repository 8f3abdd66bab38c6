"""Errors and warnings that are written for the user to read."""

import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from stagewise.support.terminal import printable

_collections: ContextVar[tuple[list[str], ...]] = ContextVar("warnings", default=())
_is_withheld = ContextVar("withheld", default=False)
_NOT_USERS = ("stagewise", "stagewise_adapters", "contextlib", "functools")


class StagewiseError(Exception):
    """A failure that the message explains in full. Commands exit with status 1."""

    def __str__(self) -> str:
        return printable(super().__str__())


class InputError(StagewiseError):
    """Bad input or usage. Commands exit with status 2."""


class AdapterError(StagewiseError):
    """A system crashed, hung or gave malformed output."""


class StagewiseWarning(UserWarning):
    """Something odd that did not stop the work."""


def warn(message: str) -> None:
    """Warns the user. A warning from `train`, `load` or `predict` is stored with the run."""
    message = printable(message)
    for collection in _collections.get():
        if message not in collection:
            collection.append(message)
    if not _is_withheld.get():
        warnings.warn(message, StagewiseWarning, stacklevel=_users_level())


def _users_level() -> int:
    """The stack level of the code that called Stagewise, which a warning then points to."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _NOT_USERS:
        level, frame = level + 1, frame.f_back
    return level


@contextmanager
def withheld_warnings() -> Iterator[None]:
    """Hides the warnings given inside. Unlike a filter, this leaves other threads alone."""
    token = _is_withheld.set(True)
    try:
        yield
    finally:
        _is_withheld.reset(token)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Yields a list that collects each distinct warning given inside, shown or not."""
    collection: list[str] = []
    token = _collections.set((*_collections.get(), collection))
    try:
        yield collection
    finally:
        _collections.reset(token)


def first_few(names: Sequence[str], shown: int = 8) -> str:
    """A list for a message, such as "a, b and 3 more"."""
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a wrong name, which lists the right ones."""
    import difflib  # here, so that no worker waits for it

    # The repr of a Stage is no name to type.
    name, names = str(name), list(map(str, known))
    if not names:
        return InputError(f"unknown {kind} {name!r}: there are none")
    by_lower_case = {known_name.lower(): known_name for known_name in names}
    close = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    hint = f" Did you mean {by_lower_case[close[0]]!r}?" if close else ""
    return InputError(f"unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}")


def unknown_column(name: str, known: Iterable[str]) -> InputError:
    """The error for a wrong column. There are too many to list, so it gives the nearest."""
    import difflib

    columns = {column.lower(): column for column in known}
    nearest = difflib.get_close_matches(name.lower(), columns, n=5, cutoff=0)
    listed = ", ".join(columns[column] for column in nearest)
    return InputError(f"unknown column {name!r}. The nearest of {len(columns)} are: {listed}")
