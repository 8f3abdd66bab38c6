"""A pipeline and everything that it reads, copied into a folder for another machine."""

import dataclasses
import os
import re
import shutil
import sys
import sysconfig
import uuid
from dataclasses import replace
from pathlib import Path

from stagewise import __version__
from stagewise.core.errors import InputError, StagewiseError
from stagewise.core.stages import Stage
from stagewise.deploy.loading import deployed_pipeline
from stagewise.hosting import models
from stagewise.registry.adapters import adapter_file, load_system, registered_systems, system_class
from stagewise.registry.companions import companions
from stagewise.registry.identity import path_options
from stagewise.registry.pipeline_file import PipelineFile, pipeline_text
from stagewise.registry.spec import SystemSpec

_NEEDS = "Besides this folder, the pipeline needs:"


def export_pipeline(pipeline: PipelineFile, folder: Path) -> list[str]:
    """Returns what else the other machine needs. A failure leaves nothing behind."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already. Name a new or an empty folder")
    target = folder.resolve()
    # An empty folder is filled, not replaced: it may be a mount point or the working folder.
    is_new = not target.exists()
    unfinished = (target.parent if is_new else target) / f".{target.name}.{uuid.uuid4().hex}"
    try:
        unfinished.mkdir(parents=True)
        bundle = _Bundle(unfinished)
        stages = {stage: bundle.add(spec, stage) for stage, spec in pipeline.stages.items()}
        needs = bundle.needs()
        comments = [_NEEDS, *(f"- {need}" for need in needs)]
        text = pipeline_text(replace(pipeline, stages=stages), comments, folder=unfinished)
        (unfinished / "pipeline.toml").write_text(text, encoding="utf-8")
        if is_new:
            unfinished.rename(target)
        else:
            for part in sorted(unfinished.iterdir(), key=Path.is_file):  # pipeline.toml goes last
                part.rename(target / part.name)
    except OSError as error:
        raise StagewiseError(f"cannot export to {folder}: {error}") from error
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)
    return needs


class _Bundle:
    """Copies each file once, however many stages use it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._copies: dict[Path, Path] = {}
        self._extras: set[str] = set()
        self._needs: list[str] = []

    def add(self, spec: SystemSpec, stage: Stage) -> SystemSpec:
        """The spec, pointing at the copies."""
        self._extras.update(load_system(spec).needs.values())
        model = spec.model and self._carried(spec.model, "models", spec, "model")
        copy = replace(
            spec,
            system=self._adapter(spec),
            model=model,
            options={**spec.options, **self._file_settings(spec, stage)},
            members=tuple(self.add(member, stage) for member in spec.members),
        )
        if copy.model is not None:
            models.pinned(replace(spec, model=copy.model), stage)  # checks the copy's hash
        return copy

    def needs(self) -> list[str]:
        extras = ",".join(sorted(self._extras))
        install = f', with extras: in a clone, pip install ".[{extras}]"' if extras else ""
        return [f"Stagewise {__version__} or later{install}", *dict.fromkeys(self._needs)]

    def _adapter(self, spec: SystemSpec) -> str:
        assert isinstance(spec.system, str)
        if entry := registered_systems().get(spec.system):
            if entry.dist is not None and entry.dist.name != "stagewise":
                package = f"{entry.dist.name} {entry.dist.version}"
                self._needs.append(f"the package {package}, which provides {spec.name}")
            return spec.system
        module = spec.system.rpartition(":")[0]
        file = adapter_file(spec) or _loose_file(module)
        if file is None:
            self._needs.append(f"the Python module {module}, which provides {spec.name}")
            return spec.system
        self._needs.append(f"any library or data file that {file.name} itself opens")
        return f"{self._carried(str(file), 'adapters', spec, 'adapter')}:{spec.name}"

    def _file_settings(self, spec: SystemSpec, stage: Stage) -> dict[str, str]:
        options = {**_remembered_files(spec, stage), **spec.options}
        carried = {}
        for key in path_options(replace(spec, options=options), system_class(spec)):
            if options[key].lower() in ("", "none"):
                continue
            name = key.rpartition(".")[2]
            carried[key] = self._carried(options[key], "files", spec, name)
            if (spec.system, name) == ("command", "config"):
                self._needs.append(f"the programs that {Path(options[key]).name} runs")
        return carried

    def _carried(self, name: str, kind: str, spec: SystemSpec, role: str) -> str:
        """Where the copy of a file or folder is. Any other name is left to the other machine."""
        path = Path(name).expanduser().absolute()
        if not path.exists():
            self._needs.append(f"{name} ({spec.name}'s {role}), installed or downloadable")
            return name
        if path not in self._copies:
            beside, outside = companions(path)
            self._needs += [f"{file}, which {path.name} names" for file in outside]
            place = self._free_place(kind, spec, [path, *beside], path.parent)
            for source in (path, *beside):
                self._copy(source, place / source.relative_to(path.parent))
            self._copies[path] = place / path.name
        return str(self._copies[path])

    def _free_place(self, kind: str, spec: SystemSpec, sources: list[Path], root: Path) -> Path:
        """A folder in which the files can keep their names."""
        stem = re.sub(r"[^\w.-]", "_", spec.name)
        place, number = self._folder / kind / stem, 1
        while any((place / source.relative_to(root)).exists() for source in sources):
            number += 1
            place = place.with_name(f"{stem}-{number}")
        return place

    def _copy(self, source: Path, target: Path) -> None:
        if self._folder.is_relative_to(source.resolve()):
            raise InputError(f"cannot export into {source}, which is itself part of the pipeline")
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            ignore = shutil.ignore_patterns("__pycache__")
            shutil.copytree(source, target, ignore=ignore, dirs_exist_ok=True)
        else:
            shutil.copy2(source, target)


def _remembered_files(spec: SystemSpec, stage: Stage) -> dict[str, str]:
    """Files that the model was trained with, and would look for where they then lay."""
    manifest = models.read_manifest(Path(spec.model)) if spec.model else None
    settings = load_system(spec).settings(stage)
    if manifest is None or settings is None:
        return {}
    trained_with = manifest.get("settings", {})
    return {
        field.name: trained_with[field.name]
        for field in dataclasses.fields(settings)
        if field.metadata.get("path")
        and trained_with.get(field.name)
        and not getattr(settings, field.name)
    }


def _loose_file(module: str) -> Path | None:
    """The file of a module that was found in some folder, rather than installed."""
    file = getattr(sys.modules.get(module), "__file__", None)
    if "." in module or file is None or Path(file).name != f"{module}.py":
        return None
    return None if file.startswith(sysconfig.get_path("purelib") + os.sep) else Path(file)


def export(pipeline: str | Path, folder: str | Path) -> list[str]:
    """Copies a pipeline and its models into a new folder. Returns what else it needs to run."""
    return export_pipeline(deployed_pipeline(pipeline), Path(folder).expanduser())
