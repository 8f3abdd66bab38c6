"""The files that a file needs beside it, and that must travel with it."""

import ast
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from stagewise.formats.toml_tables import read_toml


def companions(path: Path) -> tuple[list[Path], list[Path]]:
    """Those inside the file's own folder, and those that it names elsewhere."""
    if path.is_dir():
        return [], []
    if path.suffix == ".py":
        return _imported(path), []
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
            inside += [named, *(_imported(named) if named.suffix == ".py" else ())]
    return inside, outside


def imported_files(path: Path) -> list[Path]:
    """The Python files in the file's folder that it may run."""
    found = (sorted(one.rglob("*.py")) if one.is_dir() else [one] for one in _imported(path))
    return [file for files in found for file in files]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        # An argument may be written --model=FILE.
        yield from filter(None, (value, value.partition("=")[2]))
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _strings(item)


def _imported(path: Path) -> list[Path]:
    """The modules and packages in the file's folder that it imports, directly or not."""
    found = [path]
    for module in found:
        for file in module.rglob("*.py") if module.is_dir() else [module]:
            for name in _top_level_imports(file):
                for candidate in (path.with_name(f"{name}.py"), path.with_name(name)):
                    is_code = candidate.is_file() or any(candidate.glob("*.py"))
                    if is_code and candidate not in found:
                        found.append(candidate)
    return found[1:]


def _top_level_imports(file: Path) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
