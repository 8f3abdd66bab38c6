"""Trained models under `STAGEWISE_HOME`: one folder each, named by what it was trained from."""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import filelock

from stagewise.core.contract import NLPSystem
from stagewise.core.document import Document
from stagewise.core.errors import InputError, StagewiseError, warn
from stagewise.core.home import home_folder
from stagewise.core.progress import progress_bar, say
from stagewise.core.stages import Stage
from stagewise.formats.packing import content_hash
from stagewise.hosting.process import Resources, SystemProcess, WorkNeeded
from stagewise.registry import identity
from stagewise.registry.adapters import load_system
from stagewise.registry.spec import SystemSpec

MANIFEST = "stagewise-model.json"
FORMAT_VERSION = 1


def models_folder() -> Path:
    return home_folder() / "models"


def is_stored(spec: SystemSpec) -> bool:
    """Whether the spec's model is one that the runner trained and keeps."""
    return spec.model is not None and Path(spec.model).parent.parent == models_folder()


def model_folder(spec: SystemSpec, stage: Stage, train: Document, dev: Document | None) -> Path:
    """Where the model for these settings, seed and data is or will be."""
    key = identity.digest(
        *identity.training_identity(spec, stage), content_hash(train), dev and content_hash(dev)
    )
    return models_folder() / re.sub(r"[^\w.-]", "_", spec.name) / f"{stage}-{key[:16]}"


def trained(
    spec: SystemSpec,
    stage: Stage,
    train: Document,
    dev: Document | None,
    resources: Resources,
    note: str = "",
) -> SystemSpec:
    """The spec with its model, which is trained unless it exists."""
    folder = model_folder(spec, stage, train, dev)
    title = f"{spec.name} {stage}{note}"
    if not folder.exists():
        if resources.dry_run:
            raise WorkNeeded
        with _locked(folder, title):
            if not folder.exists():
                _train(spec, stage, train, dev, resources, folder, title)
                return pinned(replace(spec, model=str(folder)), stage)
    if not resources.dry_run:
        say(f"Reusing the trained model for {title}: {folder}")
    return pinned(replace(spec, model=str(folder)), stage)


def pinned(spec: SystemSpec, stage: Stage) -> SystemSpec:
    """The spec with its model checked and hashed."""
    assert spec.model is not None
    path = Path(spec.model).expanduser()
    if not path.exists():
        if load_system(spec).named_models and spec.model_hash is None:
            return spec
        raise InputError(f"{path}: no such model, for {spec.name} ({stage})")
    model_hash = identity.path_hash(path, leaving_out={MANIFEST})
    manifest = read_manifest(path)
    if manifest is not None:
        if manifest["stage"] != stage or manifest["system"] != spec.name:
            raise InputError(
                f"{path} is a model for {manifest['system']} ({manifest['stage']}), "
                f"not for {spec.name} ({stage})"
            )
        if manifest["model_hash"] != model_hash:
            raise _corrupt(path, "its files have changed since it was trained")
    if spec.model_hash not in (None, model_hash):
        raise InputError(f"{path} is not the model that the pipeline names: the hashes differ")
    return replace(spec, model=str(path.absolute()), model_hash=model_hash)


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """None for a model that was trained elsewhere."""
    path = folder / MANIFEST
    if not path.is_file():
        if folder.parent.parent == models_folder():
            raise _corrupt(folder, f"{MANIFEST} is missing")
        return None
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder} was trained by a newer Stagewise; upgrade to use it")
        if not {"system", "stage", "model_hash"} <= manifest.keys():
            raise ValueError
    except (ValueError, KeyError, TypeError):
        raise _corrupt(folder, f"{MANIFEST} cannot be read") from None
    return manifest


def _corrupt(folder: Path, cause: str) -> InputError:
    return InputError(
        f"the model in {folder} is corrupt: {cause}. Restore it, or delete it to train anew."
    )


@contextmanager
def _locked(folder: Path, title: str) -> Iterator[None]:
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder.with_name(f".{folder.name}.lock"))
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        say(f"Waiting for another process that is training {title}")
        lock.acquire(poll_interval=0.2)
    try:
        yield
    finally:
        lock.release()


def _train(
    spec: SystemSpec,
    stage: Stage,
    train: Document,
    dev: Document | None,
    resources: Resources,
    folder: Path,
    title: str,
) -> None:
    # The work survives a kill under another name, and becomes a model in one rename.
    unfinished = folder.with_name(f".{folder.name}.unfinished")
    resumed = unfinished.exists() and any(unfinished.iterdir())
    unfinished.mkdir(exist_ok=True)
    say(f"Training {title} on {train.word_count:,} words" + ", after an interruption" * resumed)
    start = time.monotonic()
    with SystemProcess(spec, stage, resources) as process, progress_bar(title) as report:
        cpu_seconds = process.call(
            "train", train, dev, unfinished, timeout=resources.timeout, report=report
        )
    seconds = time.monotonic() - start
    if not any(unfinished.iterdir()):
        warn(
            f"{title} wrote nothing to its model's folder. Prediction runs in another process, "
            "so `train` must save what it learnt, and `load` must read it"
        )
    training = {
        "words": train.word_count,
        "cpu_seconds": round(cpu_seconds, 1),
        "wall_seconds": round(seconds, 1),
        "threads": resources.threads,
        # If so, the seconds cover only the last attempt.
        "resumed": resumed,
    }
    try:
        _finish(spec, load_system(spec), stage, unfinished, training)
        unfinished.rename(folder)
    except OSError as error:
        raise StagewiseError(f"cannot save the model in {folder}: {error.strerror}") from error
    say(f"Trained {title} in {seconds:.0f} s: {folder}")


def _finish(
    spec: SystemSpec, system: NLPSystem, stage: Stage, folder: Path, training: dict[str, Any]
) -> None:
    manifest = {
        "format_version": FORMAT_VERSION,
        "system": spec.name,
        "system_version": system.version,
        "stage": stage,
        "preset": spec.preset,
        "seed": spec.seed,
        "settings": identity.effective_settings(system, stage),
        "model_hash": identity.path_hash(folder, leaving_out={MANIFEST}),
        "training": training,
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
