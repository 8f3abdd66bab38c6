"""A pipeline and everything that it reads, copied into a folder for another machine."""

import re
import shutil
import uuid
from dataclasses import replace
from pathlib import Path

from stagewise import __version__
from stagewise.annotation.pipeline_loading import DeployedPipeline
from stagewise.exports.secrets import is_private, refuse_keys
from stagewise.formats.toml_tables import read_toml
from stagewise.models.manifest import files_hash, open_model, read_manifest
from stagewise.models.parts import Part
from stagewise.models.teachers import MODEL_LABELLED
from stagewise.registry.adapters import adapter_class, entry_point, path_options
from stagewise.registry.hashing import source_file
from stagewise.registry.pipeline_file import EXPORTED_FILE, PipelineFile, pipeline_text
from stagewise.registry.sidecar_files import sidecar_files
from stagewise.registry.spec import SystemSpec
from stagewise.support.errors import InputError, StagewiseError

_NEEDS = "Besides this folder, the pipeline needs:"


def check_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already. Name a new or an empty folder")


def write_bundle(pipeline: DeployedPipeline, folder: Path) -> list[str]:
    """Writes the export, or nothing if it fails. Returns what else the other machine needs."""
    check_free(folder)
    target = folder.resolve()
    # An empty folder is filled, not replaced: it may be a mount point or the working folder.
    is_new = not target.exists()
    unfinished = (target.parent if is_new else target) / f".{target.name}.{uuid.uuid4().hex}"
    try:
        unfinished.mkdir(parents=True)
        bundle = _Bundle(unfinished)
        stages = {stage: bundle.add(part) for stage, part in pipeline.parts.items()}
        needs = bundle.needs()
        comments = [_NEEDS, *(f"- {need}" for need in needs)]
        file = PipelineFile(pipeline.name, stages, pipeline.chosen)
        text = pipeline_text(file, comments, folder=unfinished)
        (unfinished / EXPORTED_FILE).write_text(text, encoding="utf-8")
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
        self._left_out: list[Path] = []

    def add(self, part: Part) -> SystemSpec:
        """Copies the part's files, and returns its spec with the paths of the copies."""
        spec = part.spec
        self._extras.update(part.system.needs.values())
        path = part.model.path if part.model else None
        if release := part.system.ask("model_release", part.stage, path):
            self._needs.append(f"{release}, for the same analyses as here")
        model = spec.model and self._copied(spec.model, "models", spec, "model")
        if model and spec.model and spec.model_hash:
            source = Path(spec.model).expanduser().absolute()
            if any(path.is_relative_to(source) for path in self._left_out):
                spec = replace(spec, model_hash=files_hash(Path(model)))
        if model is not None:
            open_model(replace(part.system, spec=spec), part.stage, model)  # checks the copy's hash
        return replace(
            spec,
            system=self._adapter(spec),
            model=model,
            options=self._options(part),
            members=tuple(map(self.add, part.members)),
        )

    def needs(self) -> list[str]:
        extras = ",".join(sorted(self._extras))
        install = f', with extras: in a clone, pip install ".[{extras}]"' if extras else ""
        return [f"Stagewise {__version__} or later{install}", *dict.fromkeys(self._needs)]

    def _adapter(self, spec: SystemSpec) -> str:
        assert isinstance(spec.system, str)
        if entry := entry_point(spec):
            if entry.dist is not None and entry.dist.name != "stagewise":
                package = f"{entry.dist.name} {entry.dist.version}"
                self._needs.append(f"the package {package}, which provides {spec.name}")
            return spec.system
        module = spec.system.rpartition(":")[0]
        file = source_file(spec)
        if file is None:
            self._needs.append(f"the Python module {module}, which provides {spec.name}")
            return spec.system
        self._needs.append(f"any library or data file that {file.name} itself opens")
        return f"{self._copied(str(file), 'adapters', spec, 'adapter')}:{spec.name}"

    def _options(self, part: Part) -> dict[str, str]:
        """The part's options, with the copies of the files that they name."""
        spec, inside_model = part.spec, _settings_inside_model(part)
        options = {
            key: value
            for key, value in {**_training_files(part), **spec.options}.items()
            if key.rpartition(".")[2] not in inside_model
        }
        refuse_keys(options, f"the settings of {spec.name}")
        copied = dict(options)
        for key in path_options(replace(spec, options=options)):
            if options[key].lower() in ("", "none"):
                continue
            name = key.rpartition(".")[2]
            copied[key] = self._copied(options[key], "files", spec, name)
            if (spec.system, name) == ("command", "config"):
                self._needs.append(f"the programs that {Path(options[key]).name} runs")
        return copied

    def _copied(self, name: str, kind: str, spec: SystemSpec, role: str) -> str:
        """Copies a file or folder, and returns the copy's path. Any other name becomes a need."""
        path = Path(name).expanduser().absolute()
        if not path.exists():
            self._needs.append(f"{name} ({spec.name}'s {role}), installed or downloadable")
            return name
        if path not in self._copies:
            named, outside, doubtful = sidecar_files(path)
            beside = [file for file in named if not is_private(file)]
            self._needs += [
                f"{file}, which {path.name} names"
                for file in (*outside, *filter(is_private, named))
            ]
            self._needs += [
                f"the folder {one.name}, if {path.name} means it. To export it, write {one.name}/"
                for one in doubtful
            ]
            if path.suffix.lower() == ".toml" and path.is_file():
                refuse_keys(read_toml(path), str(path))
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
            # A model that Stagewise trained is known by the hash of all its files.
            is_whole = read_manifest(source) is not None
            ignore = shutil.ignore_patterns("__pycache__") if is_whole else self._not_to_copy
            shutil.copytree(source, target, ignore=ignore, dirs_exist_ok=True)
        else:
            shutil.copy2(source, target)

    def _not_to_copy(self, folder: str, names: list[str]) -> list[str]:
        private = [Path(folder, name) for name in names if is_private(Path(name))]
        self._left_out += private
        visible = (path for path in private if not path.name.startswith("."))
        self._needs += [f"{path}, if it is read. It is named as a file of keys" for path in visible]
        return ["__pycache__", *(path.name for path in private)]


def _settings_inside_model(part: Part) -> frozenset[str]:
    """The settings whose files training has stored inside the model."""
    if part.model is None:
        return frozenset()
    if not adapter_class(part.system.spec).self_contained:
        return part.declared.path_settings & {MODEL_LABELLED}
    return part.declared.path_settings & part.declared.training_settings


def _training_files(part: Part) -> dict[str, str]:
    """The files that the model was trained with and still reads, by their setting."""
    trained_with = part.model.stages.get(part.stage, {}) if part.model else {}
    return {
        name: trained_with[name]
        for name in sorted(part.declared.path_settings)
        if trained_with.get(name) and not part.declared.settings[name]
    }
