"""The models under `STAGEWISE_HOME`: one folder each, named by what it was trained from."""

import contextlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from stagewise.models import manifest as models
from stagewise.models.contents import write_list
from stagewise.models.files_read import FileRecord
from stagewise.models.locks import Claims, in_turn, training_lock
from stagewise.models.manifest import Model, TrainingData
from stagewise.models.parts import Part
from stagewise.models.training_sets import TrainingSet
from stagewise.registry.hashing import digest
from stagewise.support.user_code.source_hash import keep_first_hashes

UNFINISHED = ".unfinished"


@dataclass(frozen=True, eq=False)
class WantedModel:
    """A model to find or train: the part, its training set and the origin to record."""

    part: Part
    data: TrainingSet
    trained_on: TrainingData
    lineage: str
    # `models.sentence_marks` of the training split, and of dev.
    marks: str
    dev_marks: str
    sources: tuple[str, ...]
    # For messages, such as ", fold 1 of 5".
    note: str = ""

    @property
    def title(self) -> str:
        return f"{self.part.system.name} {', '.join(self.data.stages)}{self.note}"

    def with_origin(self, model: Model) -> Model:
        """The model with this origin, since it may have been trained under another data name."""
        origin = {n: getattr(self, n) for n in ("trained_on", "marks", "dev_marks", "sources")}
        return replace(model, lineage=self._lineages[-1], teacher=self.part.teacher, **origin)

    @property
    def files_read(self) -> FileRecord:
        """The record of the files that the adapter opened while training, with any seed."""
        return FileRecord(self._lineages[-1], self.part.system.spec)

    @cached_property
    def _lineages(self) -> list[str]:
        """`lineage`, and another for each time that a file which training reads has changed."""
        found = [self.lineage]
        while changes := FileRecord(found[-1], self.part.system.spec).changes():
            found.append(digest(found[-1], changes))
        return found

    @property
    def folder(self) -> Path:
        """Where the model is, or will be."""
        system, stages = self.part.system, self.data.stages
        key = digest(*system.training_identity(stages), *self.data.hashes, *self._lineages[1:])
        kind = "shared" if self.part.is_shared else stages[0]
        return store_folder(system.name, kind, key)


def store_folder(system: str, kind: str, key: str) -> Path:
    return models.models_folder() / re.sub(r"[^\w.-]", "_", system) / f"{kind}-{key[:16]}"


def unfinished_folder(folder: Path) -> Path:
    """Where a model is made. The work survives a kill there, and `finish` makes it a model."""
    return folder.with_name(f".{folder.name}{UNFINISHED}")


def finish(folder: Path) -> None:
    """Moves a model from its unfinished folder into place, in one rename."""
    unfinished = unfinished_folder(folder)
    for path in unfinished.rglob("*"):
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
    write_list(unfinished, folder)
    unfinished.rename(folder)


class ModelStore:
    """Finds stored models, and claims them so that none is pruned while it is in use."""

    def __init__(self, claims: Claims) -> None:
        self._claims = claims
        self._missing: dict[str, Path] = {}
        # Only the latest is kept, since each holds a copy of the training data.
        self._latest: dict[str, WantedModel] = {}

    def find(self, key: str, describe: Callable[[], WantedModel]) -> Model | None:
        """The model, if it is stored. `describe` is slow, so `key` spares needless calls."""
        if key in self._missing and not self._missing[key].exists():
            return None
        wanted = describe()
        if not wanted.folder.exists():
            self._missing[key], self._latest = wanted.folder, {key: wanted}
            return None
        return self._open(wanted)

    def obtain(
        self, key: str, describe: Callable[[], WantedModel], train: Callable[[WantedModel], None]
    ) -> Model:
        """The model, from `train` unless another process trains it, which this one waits for."""
        wanted = self._latest.pop(key, None) or describe()
        self.make(wanted.folder, f"training {wanted.title}", lambda: train(wanted))
        return self._open(wanted)

    def make(self, folder: Path, work: str, write: Callable[[], None]) -> None:
        """Claims the folder, and calls `write` unless it exists or another process is at it."""
        folder.parent.mkdir(parents=True, exist_ok=True)
        self._claims.add(folder)
        with in_turn(training_lock(folder), work):
            if not folder.exists():
                write()

    def _open(self, wanted: WantedModel) -> Model:
        folder = wanted.folder
        self._claims.add(folder)
        keep_first_hashes()
        stored = models.open_model(wanted.part.system, wanted.part.stage, folder)
        model = wanted.with_origin(stored)
        if stored.trained_on is None or (model.dev_marks and not stored.dev_marks):
            with contextlib.suppress(OSError):  # the home may be read-only
                models.add_origin(model)
        return replace(model, warnings=tuple(dict.fromkeys(wanted.data.warnings + model.warnings)))
