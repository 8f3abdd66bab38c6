"""Finds systems by name: entry points, `module:Class` or `file.py:Class`."""

import sys
from copy import copy
from importlib.metadata import EntryPoint
from pathlib import Path

from stagewise.core.contract import CombiningSystem, NLPSystem
from stagewise.core.errors import InputError, unknown_name
from stagewise.core.stages import Stage
from stagewise.core.user_code import blaming, build, entry_points_of, import_class, is_installed
from stagewise.registry.spec import SystemLike, SystemSpec


def registered_systems() -> dict[str, EntryPoint]:
    return entry_points_of("stagewise.systems", tuple(sys.path))


def load_system(
    spec: SystemSpec | SystemLike, *, device: str = "auto", threads: int = 1
) -> NLPSystem:
    """A configured adapter, with no model loaded."""
    if not isinstance(spec, SystemSpec):
        spec = SystemSpec.parse(spec)
    if isinstance(spec.system, NLPSystem):
        system = copy(spec.system)
    else:
        system = build(system_class(spec), spec.name)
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
            found = import_class(registered[spec.system].value)
        elif ":" in spec.system:
            found = import_class(spec.system)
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
    return {module: extra for module, extra in system.needs.items() if not is_installed(module)}


def check_installed(system: NLPSystem, name: str) -> None:
    for module, extra in missing_extras(system).items():
        raise InputError(
            f"{name} needs {module}, which is not installed. Install the {extra!r} extra: "
            f'in a clone of Stagewise, pip install ".[{extra}]"'
        )


def adapter_file(spec: SystemSpec) -> Path | None:
    """The file of a system that is named as `file.py:Class`."""
    place = spec.system.rpartition(":")[0] if isinstance(spec.system, str) else ""
    return Path(place) if place.endswith(".py") else None
