"""A trained model, and the manifest in which its folder says what it came from."""

import hashlib
import json
import re
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from stagewise.core.document import Document
from stagewise.core.sentence import Sentence
from stagewise.core.stages import Stage
from stagewise.models.teachers import MODEL_LABELLED, Teacher
from stagewise.registry.hashing import path_hash
from stagewise.registry.resolved import ResolvedSystem
from stagewise.support.errors import InputError
from stagewise.support.home import home_folder

MANIFEST = "stagewise-model.json"
# Version 1 had one `stage` and its `settings` where version 2 has `stages`.
FORMAT_VERSION = 2

MARK_BYTES = 5


@dataclass(frozen=True)
class TrainingData:
    """A training split. `words` counts those that the model was shown."""

    name: str
    hash: str
    words: int


@dataclass(frozen=True)
class Model:
    """A model's location and origin. Of one trained elsewhere, only the location is known."""

    # An absolute path, or a name that the adapter resolves, which has no hash.
    location: str
    hash: str | None = None
    system: str | None = None
    # The stages that it serves, each with the settings that it was trained under.
    stages: Mapping[Stage, Mapping[str, Any]] = field(default_factory=dict)
    seed: int | None = None
    words: int | None = None
    # The next four are unknown for a model of the first release, until a run finds it by its data.
    trained_on: TrainingData | None = None
    # Equal for models that differ in nothing but the seed.
    lineage: str | None = None
    # The `sentence_mark` of each training sentence, joined.
    marks: str = field(default="", repr=False)
    # The same for the dev sentences, on which training may have chosen its best pass.
    dev_marks: str = field(default="", repr=False)
    # The `store_name` of each model whose predictions it learnt from, directly or not.
    sources: tuple[str, ...] = ()
    # Who annotated the model-labelled text that it learnt from, if it learnt from any.
    teacher: Teacher | None = None
    # The hash of the model of which it is a faster form.
    converted_from: str | None = None
    # What its training warned of.
    warnings: tuple[str, ...] = ()
    training_seconds: float | None = field(default=None, compare=False)
    # What a whole training would take on an idle machine, and with how many threads.
    pace: tuple[float, int] | None = field(default=None, compare=False)

    @property
    def path(self) -> Path:
        return Path(self.location)

    @property
    def is_own(self) -> bool:
        """Whether Stagewise trained it, here or on another machine."""
        return self.system is not None

    @property
    def is_stored(self) -> bool:
        """Whether it lies in this home's model store."""
        return self.path.parent.parent == models_folder()

    @property
    def seen(self) -> set[str]:
        return split_marks(self.marks)

    @property
    def tuned_on(self) -> set[str]:
        return split_marks(self.dev_marks)


def split_marks(marks: str) -> set[str]:
    return set(re.findall(f".{{{2 * MARK_BYTES}}}", marks))


def models_folder() -> Path:
    return home_folder() / "models"


def store_name(folder: Path) -> str:
    """The end of a stored model's path, which is the same in every home."""
    return "/".join(folder.parts[-2:])


def sentence_mark(sentence: Sentence) -> str:
    """A short hash of the sentence's characters, which ignores its tokenization."""
    text = "".join(sentence.forms).encode(errors="surrogatepass")
    return hashlib.blake2b(text, digest_size=MARK_BYTES).hexdigest()


def sentence_marks(document: Document, inherited: Iterable[str] = ()) -> str:
    return "".join(sorted({*map(sentence_mark, document), *inherited}))


def open_model(system: ResolvedSystem, stage: Stage, location: str | Path) -> Model:
    """Checks that the model is whole, and is the one that the system and its spec ask for."""
    path, pinned = Path(location).expanduser(), system.spec.model_hash
    if not path.exists():
        if system.named_models and pinned is None:
            return Model(str(location))
        raise InputError(f"{path}: no such model, for {system.name} ({stage})")
    model = read_manifest(path) or Model(str(path.absolute()))
    found = files_hash(path)
    if model.is_own:
        if stage not in model.stages or model.system != system.name:
            raise InputError(
                f"{path} is a model for {model.system} ({', '.join(model.stages)}), "
                f"not for {system.name} ({stage})"
            )
        if model.hash != found:
            raise _corrupt(path, "its files have changed since it was trained")
    if pinned not in (None, found):
        raise InputError(f"{path} is not the model that the pipeline names: the hashes differ")
    return replace(model, hash=found)


def files_hash(path: Path) -> str:
    return path_hash(path, leaving_out={MANIFEST})


def read_manifest(folder: Path) -> Model | None:
    """The model as its manifest describes it, unchecked. None if it was trained elsewhere."""
    if not (folder / MANIFEST).is_file():
        if folder.parent.parent == models_folder():
            raise _corrupt(folder, f"{MANIFEST} is missing")
        return None
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder} was trained by a newer Stagewise; upgrade to use it")
        stages = manifest.get("stages") or {manifest["stage"]: manifest.get("settings", {})}
        data, teacher = manifest.get("trained_on"), manifest.get("teacher")
        return Model(
            location=str(folder.absolute()),
            hash=manifest["model_hash"],
            system=manifest["system"],
            stages={Stage(name): settings for name, settings in stages.items()},
            seed=manifest.get("seed"),
            words=manifest.get("training", {}).get("words"),
            training_seconds=manifest.get("training", {}).get("wall_seconds"),
            pace=_pace(manifest.get("training", {})),
            trained_on=data and TrainingData(**data),
            lineage=manifest.get("lineage"),
            sources=tuple(manifest.get("sources", ())),
            converted_from=manifest.get("converted_from", {}).get("model_hash"),
            marks=manifest.get("sentences", ""),
            dev_marks=manifest.get("dev_sentences", ""),
            teacher=teacher and Teacher.from_json(teacher),
            warnings=tuple(manifest.get("warnings", ())),
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        raise _corrupt(folder, f"{MANIFEST} cannot be read") from None


def _pace(training: Mapping[str, Any]) -> tuple[float, int] | None:
    seconds = training.get("own_seconds", training.get("wall_seconds"))
    if seconds is None or training.get("resumed") or "threads" not in training:
        return None
    return seconds, training["threads"]


def write_manifest(model: Model, system: ResolvedSystem, training: Mapping[str, Any]) -> None:
    """`training` says what the training took."""
    manifest = {
        "format_version": FORMAT_VERSION,
        "system": model.system,
        "system_version": system.version,
        "stages": model.stages,
        "preset": system.spec.preset,
        "seed": model.seed,
        "model_hash": model.hash,
        "training": {"words": model.words, **training},
        "warnings": model.warnings,
    }
    _save(model, manifest)


def recorded_settings(
    system: ResolvedSystem, stages: Iterable[Stage]
) -> dict[Stage, Mapping[str, Any]]:
    """The settings of each stage, as the manifest of its model holds them."""
    return {stage: _without_cache_path(system.stages[stage].settings) for stage in stages}


def _without_cache_path(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """A model is handed on, and the path of its model-labelled text shows the user's home."""
    text = settings.get(MODEL_LABELLED)
    return {**settings, MODEL_LABELLED: Path(text).name} if isinstance(text, str) else settings


def write_converted_manifest(source: Model, folder: Path, system: ResolvedSystem) -> None:
    """`folder` has `source` in a form that `system` runs. What it learnt from is the same."""
    if source.is_own:
        manifest = json.loads((source.path / MANIFEST).read_bytes()) | {
            "system": system.name,
            "system_version": system.version,
            "model_hash": files_hash(folder),
            "converted_from": {"system": source.system, "model_hash": source.hash},
        }
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")


def add_origin(model: Model) -> None:
    """Adds what the model was trained on to a manifest of an earlier release, which lacks it."""
    _save(model, json.loads((model.path / MANIFEST).read_bytes()))


def read_calibration(model: Model, key: str) -> tuple[float, ...] | None:
    """The weights for one chain that ends in this parser, as the folder has them now."""
    try:
        weights = json.loads((model.path / MANIFEST).read_bytes()).get("calibrations", {}).get(key)
        return weights and tuple(map(float, weights))
    except (ValueError, TypeError, AttributeError):
        raise _corrupt(model.path, f"{MANIFEST} cannot be read") from None


def add_calibration(model: Model, key: str, weights: Sequence[float]) -> None:
    manifest = json.loads((model.path / MANIFEST).read_bytes())
    manifest.setdefault("calibrations", {})[key] = weights
    _replace_manifest(model, manifest)


def _save(model: Model, manifest: Mapping[str, Any]) -> None:
    assert model.trained_on is not None
    origin = {"trained_on": asdict(model.trained_on), "lineage": model.lineage}
    if model.teacher:
        origin["teacher"] = asdict(replace(model.teacher, sentences="", dev_sentences=""))
    marks = {"sentences": model.marks, "dev_sentences": model.dev_marks}
    _replace_manifest(model, {**manifest, **origin, "sources": model.sources, **marks})


def _replace_manifest(model: Model, manifest: Mapping[str, Any]) -> None:
    text = json.dumps(manifest, indent=2)
    # Beside the folder: any other file inside it would change its hash for whoever looks.
    draft = model.path.with_name(f".{uuid.uuid4().hex}.json")
    try:
        draft.write_text(text + "\n")
        draft.replace(model.path / MANIFEST)
    finally:
        draft.unlink(missing_ok=True)


def _corrupt(folder: Path, cause: str) -> InputError:
    return InputError(
        f"the model in {folder} is corrupt: {cause}. Restore it, or delete it to train anew."
    )
