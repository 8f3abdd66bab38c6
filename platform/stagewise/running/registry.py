"""Finds systems and data sets by name: entry points, `module:Class` or `file.py:Class`."""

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
from copy import copy
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from stagewise.contract import CombiningSystem, Dataset, NLPSystem
from stagewise.errors import InputError, StagewiseError, unknown_name, warn
from stagewise.running.spec import SystemLike, SystemSpec
from stagewise.stages import Stage

T = TypeVar("T")

DataLike = str | Path | Dataset | type[Dataset]


def registered_systems() -> dict[str, EntryPoint]:
    return _registered("stagewise.systems", tuple(sys.path))


def load_system(
    spec: SystemSpec | SystemLike, *, device: str = "auto", threads: int = 1
) -> NLPSystem:
    """A configured adapter, with no model loaded."""
    if not isinstance(spec, SystemSpec):
        spec = SystemSpec.parse(spec)
    if isinstance(spec.system, NLPSystem):
        system = copy(spec.system)
    else:
        system = _build(system_class(spec), spec.name)
    with blaming(spec.name):
        system.configure(
            preset=spec.preset, options=spec.options, seed=spec.seed, device=device, threads=threads
        )
        if spec.model is not None:
            system.choose_model(Path(spec.model).expanduser())
    stages = getattr(system, "stages", None)
    if not stages or isinstance(stages, str):
        raise InputError(f"{spec.name} must list its stages, as in `stages = {{Stage.POS}}`")
    system.stages = sorted(map(Stage.named, stages), key=lambda stage: stage.position)
    return system


def system_class(spec: SystemSpec) -> type[NLPSystem]:
    if isinstance(spec.system, NLPSystem):
        return type(spec.system)
    found: object = spec.system
    if isinstance(spec.system, str):
        registered = registered_systems()
        if spec.system in registered:
            found = _import_class(registered[spec.system].value)
        elif ":" in spec.system:
            found = _import_class(spec.system)
        elif spec.system.endswith(".py"):
            raise InputError(f"name the class too, as in {spec.system}:MySystem")
        else:
            raise unknown_name("system", spec.system, sorted(registered))
    if not (isinstance(found, type) and issubclass(found, NLPSystem)):
        raise InputError(f"{spec.system} is not a subclass of stagewise.NLPSystem")
    return found


def stages_of(spec: SystemSpec) -> list[Stage]:
    """A combining system has only the stages that one of its members has."""
    system = load_system(spec)
    if spec.members or not isinstance(system, CombiningSystem):
        return list(system.stages)
    return [stage for stage in system.stages if _members_with(stage, system, spec)]


def members_of(spec: SystemSpec, stage: Stage) -> list[SystemSpec]:
    """A combining system's members that have the stage; none for any other system."""
    system = load_system(spec)
    if spec.members or not isinstance(system, CombiningSystem):
        return list(spec.members)
    members = _members_with(stage, system, spec)
    if not members:
        raise InputError(f"no member of {spec.name} has a {stage} stage")
    return members


def _members_with(stage: Stage, system: CombiningSystem, spec: SystemSpec) -> list[SystemSpec]:
    named = [SystemSpec.parse(n, preset=spec.preset, seed=spec.seed) for n in system.members(stage)]
    return [member for member in named if stage in stages_of(member)]


def missing_extras(system: NLPSystem | type[NLPSystem]) -> dict[str, str]:
    """The modules that the system needs and that are not installed, each with its extra."""
    return {module: extra for module, extra in system.needs.items() if not _is_installed(module)}


def check_installed(system: NLPSystem, name: str) -> None:
    for module, extra in missing_extras(system).items():
        raise InputError(
            f"{name} needs {module}, which is not installed. Install the {extra!r} extra: "
            f'in a clone of Stagewise, pip install ".[{extra}]"'
        )


def load_dataset(data: DataLike, *, encoding: str | None = None) -> Dataset:
    from stagewise.formats.datasets import ConlluDataset

    if isinstance(data, Dataset):
        return _with_splits(data)
    found: object = data
    if isinstance(data, str | Path):
        name = str(data)
        registered = _registered("stagewise.datasets", tuple(sys.path))
        if Path(name).exists() or not (name in registered or _names_a_class(name)):
            return ConlluDataset(Path(name), encoding=encoding)
        found = _import_class(registered[name].value if name in registered else name)
    if not (isinstance(found, type) and issubclass(found, Dataset)):
        raise InputError(f"{data} is not a subclass of stagewise.Dataset")
    return _with_splits(_build(found, found.__name__))


def _with_splits(dataset: Dataset) -> Dataset:
    with blaming(type(dataset).__name__):
        name, splits = dataset.name, dataset.splits
        if not isinstance(name, str) or isinstance(splits, str) or callable(splits):
            raise InputError('`name` and `splits` must be values, as in `splits = ["test"]`')
        if "dev" not in splits and (other := {"val", "valid", "validation"} & set(splits)):
            warn(f"training will not use the split {min(other)!r} of {name}; call it 'dev'")
    return dataset


def adapter_file(spec: SystemSpec) -> Path | None:
    """The file of a system that is named as `file.py:Class`."""
    place = spec.system.rpartition(":")[0] if isinstance(spec.system, str) else ""
    return Path(place) if place.endswith(".py") else None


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
    text = f"{type(error).__name__}: {error}"
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(("<frozen", str(Path(__file__).parent.parent) + "/"))
    ]
    if not frames or isinstance(error, SyntaxError):
        return text
    return f"{text} ({frames[-1].filename}:{frames[-1].lineno})"


@functools.cache
def _registered(group: str, search_path: tuple[str, ...]) -> dict[str, EntryPoint]:
    """Scanning every installed package is slow, so it is done once for each `sys.path`."""
    return {entry.name: entry for entry in entry_points(group=group)}


def _is_installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except (ImportError, ValueError):
        return False


def _names_a_class(name: str) -> bool:
    place, _, class_name = name.rpartition(":")
    return bool(place) and class_name.isidentifier()


def _import_class(name: str) -> object:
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
    if not _is_installed(name.partition(".")[0]) and str(Path.cwd()) not in sys.path:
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


def _build(kind: type[T], name: str) -> T:
    if inspect.isabstract(kind):
        lacking = ", ".join(sorted(getattr(kind, "__abstractmethods__", ())))
        raise InputError(f"{name} must define {lacking}")
    try:
        return kind()
    except StagewiseError:
        raise
    except Exception as error:
        raise InputError(f"cannot build {name}(): {describe_failure(error)}") from error
