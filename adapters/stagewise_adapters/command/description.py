"""The TOML file that describes a program."""

from __future__ import annotations

import math
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stagewise import InputError, Stage, read_lines, unknown_name

_INPUTS = ("text", "words", "conllu")


def _strings(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(v, str) and "\0" not in v for v in value)


def _seconds(value: Any) -> bool:
    return type(value) in (int, float) and 0 < value < math.inf


def _variables(value: object) -> bool:
    return (
        isinstance(value, dict)
        and _strings([*value, *value.values()])
        and all(name and "=" not in name for name in value)
    )


# Each key's test, and what to say if it fails.
_KEYS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "run": (
        lambda value: _strings(value) and bool(value and value[0]),
        'a list of strings, like ["parser", "--input", "{input}"], because no shell splits it',
    ),
    "input": (_INPUTS.__contains__, f"one of: {', '.join(_INPUTS)}"),
    "output": (lambda value: _strings([value]), 'a file name, like "{input}.conllu"'),
    "timeout": (_seconds, "a positive number of seconds"),
    "env": (_variables, 'a table of strings, like { LANG = "C.UTF-8" }'),
    "files": (_strings, "a list of file or folder names"),
    "version": (lambda value: isinstance(value, str), "a string"),
}


@dataclass(frozen=True)
class Program:
    """How to run one stage. Relative paths start at the description's folder."""

    description: Path
    arguments: tuple[str, ...]
    input: str
    output: str | None
    timeout: float
    env: Mapping[str, str]
    files: tuple[str, ...]

    @property
    def folder(self) -> Path:
        return self.description.parent


def read_description(path: Path) -> dict[Stage, Program]:
    text = "\n".join(read_lines(path))
    try:
        return _programs(tomllib.loads(text), path.absolute())
    except (ValueError, InputError) as error:
        raise InputError(f"{path}: {error}") from None


def _programs(content: dict[str, Any], path: Path) -> dict[Stage, Program]:
    shared = content.pop("command", None)
    if not isinstance(shared, dict):
        raise InputError("there is no [command] table")
    if content:
        raise InputError(f"{next(iter(content))} stands outside the [command] table")
    names = shared.pop("stages", [])
    if not _strings(names):
        raise InputError('command.stages must be a list, like ["pos", "dependency"]')
    tables: dict[Stage, Any] = {Stage.named(name): {} for name in names}
    tables |= {stage: shared.pop(stage) for stage in Stage if stage in shared}
    _check_table("command", shared, ["stages", *_KEYS, *Stage])
    if not tables:
        raise InputError('say what the program does, as in stages = ["pos", "dependency"]')
    programs = {}
    for stage in filter(tables.__contains__, Stage):
        _check_table(f"command.{stage}", tables[stage], list(_KEYS))
        values = shared | tables[stage]
        if "run" not in values:
            raise InputError(f"the {stage} stage has no `run`: give the program and its arguments")
        kind = values.get("input", "conllu")
        if stage is Stage.TOKENIZATION:
            if tables[stage].get("input", "text") != "text":
                raise InputError("command.tokenization.input can only be text")
            kind = "text"
        programs[stage] = Program(
            description=path,
            arguments=tuple(values["run"]),
            input=kind,
            output=values.get("output"),
            timeout=values.get("timeout", 600),
            env=values.get("env", {}),
            files=tuple(values.get("files", ())),
        )
    return programs


def _check_table(name: str, table: object, known: list[str]) -> None:
    if not isinstance(table, dict):
        raise InputError(f"{name} must be a table: write [{name}]")
    for key, value in table.items():
        if key not in _KEYS:
            raise unknown_name(f"key of [{name}]", key, known)
        valid, expected = _KEYS[key]
        if not valid(value):
            raise InputError(f"{name}.{key} must be {expected}; it is {value!r}")
