"""Reads the TOML files that people write."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stagewise.core import limits
from stagewise.core.errors import InputError
from stagewise.formats.decoding import read_lines
from stagewise.formats.sizes import Tally


def read_toml(path: Path) -> dict[str, Any]:
    """Reads TOML however it was saved."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    lines, tally = [], Tally(str(path))
    for line in read_lines(path):
        tally.add(len(line) + 1, "characters", limits.TOML_CHARACTERS)
        lines.append(line)
    try:
        return tomllib.loads("\n".join(lines) + "\n")
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


def flat_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """TOML reads `pos.epochs = 3` as a nested table."""
    flat: dict[str, Any] = {}
    for key, value in options.items():
        nested = value if isinstance(value, Mapping) else None
        flat |= {f"{key}.{k}": v for k, v in nested.items()} if nested else {key: value}
    return flat
