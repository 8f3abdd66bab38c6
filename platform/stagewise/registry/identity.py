"""What makes two systems the same: hashes for keys, and labels for people."""

import dataclasses
import hashlib
import inspect
import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import cloudpickle

from stagewise.core.contract import NLPSystem
from stagewise.core.settings import option_text
from stagewise.core.stages import Stage
from stagewise.registry.adapters import adapter_file, load_system, registered_systems
from stagewise.registry.spec import SystemSpec

_file_hashes: dict[tuple[Path, int, int, int], str] = {}


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def path_hash(path: Path, *, leaving_out: Collection[str] = ()) -> str:
    """The hash of a file, or of a folder's files and their names."""
    if path.is_dir():
        files = {file.relative_to(path).as_posix(): file for file in path.rglob("*")}
        return digest(
            {
                name: path_hash(file)
                for name, file in files.items()
                if file.is_file() and name not in leaving_out and "__pycache__" not in name
            }
        )
    status = path.stat()
    key = (path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    if key not in _file_hashes:
        with path.open("rb") as file:
            _file_hashes[key] = hashlib.file_digest(file, "sha256").hexdigest()
    return _file_hashes[key]


def code_identity(spec: SystemSpec, system: NLPSystem) -> list[str]:
    """Changes when the adapter does, so that a stored result is never passed off as new code's."""
    if isinstance(spec.system, str) and (entry := registered_systems().get(spec.system)):
        package = entry.dist
        # Shipped adapters raise `version` themselves, which lets models outlive a release.
        is_shipped = package is None or package.name == "stagewise"
        release = [] if package is None or is_shipped else [package.name, package.version]
        return [spec.system, system.version, *release]
    if file := adapter_file(spec):
        return [spec.name, system.version, path_hash(file), *_own_modules(file)]
    try:
        kind = type(system)
        code = inspect.getsource(kind if kind.__module__ == "__main__" else _module_of(kind))
        state = cloudpickle.dumps(vars(spec.system)) if isinstance(spec.system, NLPSystem) else b""
    except (OSError, TypeError):  # defined at a prompt or in a notebook
        code, state = "", cloudpickle.dumps(spec.system)
    return [spec.name, system.version, hashlib.sha256(code.encode() + state).hexdigest()]


def _module_of(kind: type) -> Any:
    return inspect.getmodule(kind) or kind


def effective_settings(system: NLPSystem, stage: Stage) -> dict[str, Any]:
    settings = system.settings(stage)
    values = dataclasses.asdict(settings) if settings else {}
    plain: dict[str, Any] = json.loads(json.dumps(values, default=str))
    return plain


def settings_identity(system: NLPSystem, stage: Stage, *, training: bool) -> dict[str, Any]:
    """The settings, with files as their hashes; with `training`, only those that shape a model."""
    values = effective_settings(system, stage)
    identity = {}
    for field in dataclasses.fields(system.settings(stage)) if values else ():
        value = values[field.name]
        if training and not field.metadata.get("trains", True):
            continue
        if field.metadata.get("path") and value and Path(value).expanduser().exists():
            value = path_hash(Path(value).expanduser())
        identity[field.name] = value
    return identity


def path_options(spec: SystemSpec, system: NLPSystem | type[NLPSystem]) -> list[str]:
    """The keys of the spec's options that may name a file."""
    names = {
        field.name
        for settings_class in system.settings_classes.values()
        for field in dataclasses.fields(settings_class)
        if field.metadata.get("path")
    }
    return [key for key in spec.options if key.rpartition(".")[2] in names]


def system_label(spec: SystemSpec, extra: Mapping[str, str] | None = None) -> str:
    """The system with what differs from its defaults, sorted: `srl[blocks=2,preset=quick]`."""
    system = load_system(spec)
    differences = dict(extra or {})
    for key in spec.options:
        prefix, _, name = key.rpartition(".")
        stages = [Stage(prefix)] if prefix else list(system.settings_classes)
        for stage in stages:
            chosen = system.settings(stage)
            if hasattr(chosen, name) and _differs(spec, system, stage, key):
                differences[key] = option_text(getattr(chosen, name))
    if spec.preset != "default":
        differences["preset"] = spec.preset
    if spec.model is not None:
        differences["model"] = spec.model
    return bracketed(spec.name, differences)


def _differs(spec: SystemSpec, system: NLPSystem, stage: Stage, key: str) -> bool:
    name = key.rpartition(".")[2]
    if name in spec.options and f"{stage}.{name}" in spec.options:
        return True  # one of the two overrides the other
    field = next(f for f in dataclasses.fields(system.settings(stage)) if f.name == name)
    default = system.presets.get(spec.preset, {}).get(stage, {}).get(name, field.default)
    return option_text(getattr(system.settings(stage), name)) != option_text(default)


def bracketed(name: str, differences: Mapping[str, str]) -> str:
    listed = ",".join(f"{key}={value}" for key, value in sorted(differences.items()))
    return f"{name}[{listed}]" if listed else name


def spec_key(spec: SystemSpec, stage: Stage) -> str:
    """Equal for systems, with their models, that must give equal output."""
    system = load_system(spec)
    return digest(
        code_identity(spec, system),
        settings_identity(system, stage, training=False),
        spec.seed,
        spec.model_hash or spec.model,
        system.model_identity(stage, None if spec.model is None else Path(spec.model)),
        [spec_key(member, stage) for member in spec.members],
    )


def _own_modules(file: Path) -> list[str]:
    """The hashes of the modules that an adapter's file imports from its own folder."""
    from stagewise.registry.companions import companions  # which imports this module

    found = (path.rglob("*.py") if path.is_dir() else [path] for path in companions(file)[0])
    return sorted(path_hash(module) for modules in found for module in modules)


def training_identity(spec: SystemSpec, stage: Stage) -> list[object]:
    """Equal for systems that train the same model from the same data."""
    system = load_system(spec)
    return [code_identity(spec, system), settings_identity(system, stage, training=True), spec.seed]
