"""A pipeline as `annotate` and `export` need it: with every model at hand, and no training."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from stagewise.core.stages import Stage
from stagewise.models.parts import Part, served_stages
from stagewise.registry.hashing import digest
from stagewise.registry.pipeline_file import EXPORTED_FILE, is_pipeline_file, read_pipeline
from stagewise.registry.resolver import Resolver
from stagewise.registry.spec import SystemSpec
from stagewise.support.errors import InputError


@dataclass(frozen=True)
class DeployedPipeline:
    name: str
    parts: Mapping[Stage, Part]
    # The pipeline file's record of how it was chosen.
    chosen: Mapping[str, object] = field(default_factory=dict)
    # The name of its runs, where that is not `name`: one system's has its model and settings.
    system_label: str | None = None

    @property
    def label(self) -> str:
        return self.system_label or self.name

    @property
    def key(self) -> str:
        return digest({stage: part.key for stage, part in self.parts.items()})

    def walk(self) -> Iterator[Part]:
        """Every stage's part, with its members."""
        return (one for part in self.parts.values() for one in part.walk())


def deployed_pipeline(systems: Resolver, pipeline: str | Path) -> DeployedPipeline:
    """A pipeline file, or one system that brings its model, as `udpipe[model=FILE]` does."""
    path = Path(pipeline).expanduser()
    is_folder = path.is_dir() and (isinstance(pipeline, Path) or (path / EXPORTED_FILE).exists())
    is_file = (path.is_file() and path.suffix.lower() != ".toml") or is_pipeline_file(path)
    if is_folder or is_file:
        file = read_pipeline(path / EXPORTED_FILE if is_folder else path)
        name, specs, chosen = file.name, file.stages, file.chosen
        label = None
    else:
        system = systems.resolve(path if path.is_file() else pipeline)
        name, specs, chosen = system.name, dict.fromkeys(served_stages(system), system.spec), {}
        label = system.label()
    parts = {}
    for stage, spec in specs.items():
        try:
            parts[stage] = _trained_part(systems, spec, stage)
        except InputError as error:
            raise InputError(f"{pipeline}, {stage} stage: {error}") from None
    return DeployedPipeline(name, parts, chosen, label)


def _trained_part(systems: Resolver, spec: SystemSpec, stage: Stage) -> Part:
    part = Part.of(systems.resolve(spec), stage)
    for learner in part.learners:
        named = learner.system.spec
        raise InputError(
            f"{named.name} has no model. `stagewise train DATA {named.system} -o FILE` writes a "
            'pipeline file with one. In your own file, name its folder as model = "FOLDER"'
        )
    return part
