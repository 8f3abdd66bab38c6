"""A pipeline with a faster form of each model whose adapter can make one."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from stagewise.annotation.confidence_policy import carry_calibrations
from stagewise.annotation.pipeline_loading import DeployedPipeline
from stagewise.experiments.session import Session
from stagewise.models.labelled_marks import copy_marks
from stagewise.models.manifest import Model, write_converted_manifest
from stagewise.models.parts import Part
from stagewise.models.store import finish, store_folder, unfinished_folder
from stagewise.registry.adapters import adapter_class
from stagewise.registry.hashing import digest
from stagewise.registry.resolved import ResolvedSystem, check_installed
from stagewise.registry.spec import SystemSpec
from stagewise.support.errors import InputError, StagewiseError
from stagewise.support.progress import progress_bar

# What the name of a pipeline gains.
SUFFIX = "-optimized"


def optimizable_models(pipeline: DeployedPipeline) -> list[Model]:
    """The models that have a faster form. Raises `InputError` if there are none."""
    models = [part.model for part in pipeline.walk() if part.model and optimized_as(part)]
    if not models:
        names = ", ".join(dict.fromkeys(part.system.name for part in pipeline.walk()))
        raise InputError(
            f"--optimize has nothing to do in {pipeline.name}: none of its systems ({names}) "
            "can make a faster form of its model. Export it without --optimize"
        )
    return models


def optimized(session: Session, pipeline: DeployedPipeline, scratch: Path) -> DeployedPipeline:
    """The pipeline with its models converted into `scratch`, and with a name of its own."""
    folders: dict[str, Path] = {}

    def convert(part: Part, model: Model, system: ResolvedSystem) -> Path:
        if (source := model.location) not in folders:
            folders[source] = scratch / str(len(folders)) / model.path.resolve().name
            _convert(session, part, model, system, folders[source])
        return folders[source]

    parts = {stage: _faster(session, part, convert) for stage, part in pipeline.parts.items()}
    converted = DeployedPipeline(pipeline.name + SUFFIX, parts)
    carry_calibrations(pipeline, converted)
    return converted


def optimized_in_store(session: Session, whole: Part) -> Part:
    """The part with its models in their faster form, which the model store keeps from now on."""

    def convert(part: Part, model: Model, system: ResolvedSystem) -> Path:
        check_installed(system.name, system.needs)
        key = digest(model.hash, part.system.code, system.code)
        folder = store_folder(system.name, "optimized", key)

        def write() -> None:
            shutil.rmtree(unfinished := unfinished_folder(folder), ignore_errors=True)
            _convert(session, part, model, system, unfinished)
            finish(folder)

        session.store.make(folder, f"optimising {part.system.name}", write)
        return folder

    return _faster(session, whole, convert)


def _faster(
    session: Session, part: Part, convert: Callable[[Part, Model, ResolvedSystem], Path]
) -> Part:
    if part.model is None or not (system_name := optimized_as(part)):
        return replace(part, members=tuple(_faster(session, m, convert) for m in part.members))
    spec = SystemSpec.parse(system_name, seed=part.seed)
    folder = convert(part, part.model, session.systems.resolve(spec))
    return Part.of(session.systems.resolve(replace(spec, model=str(folder))), part.stage)


def optimized_as(part: Part) -> str | None:
    """The system that runs the faster form of the part's model, if it has one."""
    # A subclass does not inherit it, since its own code would no longer run.
    return vars(adapter_class(part.system.spec)).get("optimized_as")


def _convert(
    session: Session, part: Part, model: Model, system: ResolvedSystem, folder: Path
) -> None:
    folder.mkdir(parents=True)
    title = f"Optimising {part.system.name}"
    with session.pool.trainer(part, session.resources) as host, progress_bar(title) as report:
        host.call(part.system.name, "write_optimized", model.path, folder, report=report)
    if not any(folder.iterdir()):
        raise StagewiseError(f"{part.system.name} wrote no optimised model")
    copy_marks(model.path, folder)
    write_converted_manifest(model, folder, system)
