"""A pipeline as `annotate` and `export` need it: with every model at hand, and no training."""

from dataclasses import replace
from pathlib import Path

from stagewise.core.errors import InputError
from stagewise.core.stages import Stage
from stagewise.experiments.planning import Request, own_stages
from stagewise.hosting import models
from stagewise.registry.adapters import load_system, members_of
from stagewise.registry.pipeline_file import PipelineFile, read_pipeline
from stagewise.registry.spec import SystemSpec


def deployed_pipeline(pipeline: str | Path) -> PipelineFile:
    """A pipeline file, or one system that brings its model, as `udpipe[model=FILE]` does."""
    path = Path(pipeline).expanduser()
    if path.is_dir() and (isinstance(pipeline, Path) or (path / "pipeline.toml").exists()):
        found = read_pipeline(path / "pipeline.toml")
    elif path.is_file() and path.suffix.lower() != ".toml":
        found = read_pipeline(path)
    else:
        subject, own = own_stages(Request(path if path.is_file() else pipeline))
        specs = {stage: spec for stage, spec in own.items() if isinstance(spec, SystemSpec)}
        found = PipelineFile(subject if isinstance(subject, str) else subject.name, specs)
    if not found.stages:
        raise InputError(f"{pipeline} is not a pipeline file or a system")
    stages = {}
    for stage, spec in found.stages.items():
        try:
            stages[stage] = _with_model(spec, stage)
        except InputError as error:
            raise InputError(f"{pipeline}, {stage} stage: {error}") from None
    return replace(found, stages=stages)


def _with_model(spec: SystemSpec, stage: Stage) -> SystemSpec:
    system = load_system(spec)
    if stage not in system.stages:
        raise InputError(f"{spec.name} has no such stage. It has: {', '.join(system.stages)}")
    if members := members_of(spec, stage):
        return replace(spec, members=tuple(_with_model(member, stage) for member in members))
    if spec.model is not None:
        return models.pinned(spec, stage)
    if system.trains(stage):
        raise InputError(
            f"{spec.name} has no model. `stagewise train DATA {spec.system} {stage}` prints the "
            'folder of one; name it in the pipeline file, as model = "FOLDER"'
        )
    return spec
