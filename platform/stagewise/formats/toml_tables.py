"""Reads the TOML files that people write, and checks their tables."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stagewise.core import limits
from stagewise.core.errors import InputError, unknown_name
from stagewise.formats.decoding import read_lines
from stagewise.formats.sizes import Tally

_KIND_NAMES = {str: "text in quotes", int: "a whole number", dict: "a table", list: "a list"}


def read_toml(path: Path) -> dict[str, Any]:
    """Reads TOML however it was saved."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    lines, tally = [], Tally(str(path))
    for line in read_lines(path):
        tally.add(len(line) + 1, "characters", limits.TOML_CHARACTERS)
        lines.append(line)
    try:
        return tomllib.loads("\n".join(lines))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


def check_table(table: object, kinds: Mapping[str, type]) -> None:
    """Refuses unknown keys, and values of the wrong type."""
    if not isinstance(table, Mapping):
        raise InputError(f"expected a table, not {table!r}")
    for key, value in table.items():
        if key not in kinds:
            raise unknown_name("key", key, kinds)
        if not isinstance(value, kinds[key]):
            raise InputError(f"{key} must be {_KIND_NAMES[kinds[key]]}, not {value!r}")


def flat_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """TOML reads `pos.epochs = 3` as a nested table."""
    flat: dict[str, Any] = {}
    for key, value in options.items():
        nested = value if isinstance(value, Mapping) else None
        flat |= {f"{key}.{k}": v for k, v in nested.items()} if nested else {key: value}
    return flat
