"""Imports a user's classes, and reports their faults in plain words."""

import functools
import hashlib
import importlib
import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from stagewise.core.errors import InputError, StagewiseError, unknown_name

T = TypeVar("T")


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Reports a fault of a user's class that is called outside a worker process."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except StagewiseError:
        raise
    except Exception as error:
        if os.environ.get("STAGEWISE_TRACEBACK"):
            traceback.print_exc()
        raise InputError(f"{name}: {describe_failure(error)}") from error


def describe_failure(error: BaseException) -> str:
    """An exception in a user's code: what it was, and the line that raised it."""
    text = "out of memory" if isinstance(error, MemoryError) else f"{type(error).__name__}: {error}"
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(("<frozen", str(Path(__file__).parent.parent) + "/"))
    ]
    if not frames or isinstance(error, SyntaxError):
        return text
    return f"{text} ({frames[-1].filename}:{frames[-1].lineno})"


@functools.cache
def entry_points_of(group: str, search_path: tuple[str, ...]) -> dict[str, EntryPoint]:
    """Scanning every installed package is slow, so it is done once for each `sys.path`."""
    return {entry.name: entry for entry in entry_points(group=group)}


def is_installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except (ImportError, ValueError):
        return False


def names_a_class(name: str) -> bool:
    place, _, class_name = name.rpartition(":")
    return bool(place) and class_name.isidentifier()


def import_class(name: str) -> object:
    place, _, class_name = name.rpartition(":")
    try:
        module = _import_file(Path(place)) if place.endswith(".py") else _import_module(place)
    except StagewiseError:
        raise
    except Exception as error:
        raise InputError(f"cannot import {place}: {describe_failure(error)}") from error
    if not hasattr(module, class_name):
        classes = [
            key
            for key, value in vars(module).items()
            if isinstance(value, type) and value.__module__ == module.__name__
        ]
        raise unknown_name(f"class in {place}", class_name, classes)
    return getattr(module, class_name)


def _import_module(name: str) -> ModuleType:
    # A console script, unlike `python`, does not look in the current folder.
    if not is_installed(name.partition(".")[0]) and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    path = path.absolute()
    source = path.read_bytes()
    # Named by content, so that a file which was edited is not served from `sys.modules`.
    name = "stagewise_user_" + hashlib.sha256(bytes(path) + source).hexdigest()[:16]
    if name not in sys.modules:
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(source, str(path), "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def build(kind: type[T], name: str) -> T:
    if inspect.isabstract(kind):
        lacking = ", ".join(sorted(getattr(kind, "__abstractmethods__", ())))
        raise InputError(f"{name} must define {lacking}")
    try:
        return kind()
    except StagewiseError:
        raise
    except Exception as error:
        raise InputError(f"cannot build {name}(): {describe_failure(error)}") from error
