"""The files that a file needs beside it, and that must travel with it."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from stagewise.core.imports import imported_beside
from stagewise.formats.toml_tables import read_toml


def companions(path: Path) -> tuple[list[Path], list[Path]]:
    """Those inside the file's own folder, and those that it names elsewhere."""
    if path.is_dir():
        return [], []
    if path.suffix == ".py":
        return imported_beside(path), []
    if path.suffix.lower() != ".toml":
        # Notes that a library's own format has no room for.
        notes = path.with_name(f"{path.name}.stagewise.json")
        return [notes] * notes.exists(), []
    inside: list[Path] = []
    outside = []
    for name in _strings(read_toml(path)):
        named = Path(os.path.normpath(path.parent / name))
        # Unlike Path.exists, this does not raise on a string that is too long to be a name.
        if not os.path.exists(named) or path.is_relative_to(named):  # noqa: PTH110
            continue
        if Path(name).is_absolute() or not named.is_relative_to(path.parent):
            outside.append(named)
        else:
            inside += [named, *(imported_beside(named) if named.suffix == ".py" else ())]
    return inside, outside


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        # An argument may be written --model=FILE.
        yield from filter(None, (value, value.partition("=")[2]))
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _strings(item)
