"""Predictions for training data, each made by a model that did not see the sentence."""

import zlib
from dataclasses import dataclass, replace

from stagewise.core.document import Document
from stagewise.core.errors import InputError, warn
from stagewise.core.files import write_atomically
from stagewise.core.home import home_folder
from stagewise.core.progress import progress_bar
from stagewise.core.sentence import Sentence
from stagewise.core.stages import Stage
from stagewise.formats.packing import content_hash, pack, unpack
from stagewise.hosting import models
from stagewise.hosting.allow_list import stage_input, training_document
from stagewise.hosting.predictor import Predictor
from stagewise.hosting.process import Resources
from stagewise.registry import identity
from stagewise.registry.adapters import load_system, members_of
from stagewise.registry.spec import SystemSpec


def fold_numbers(sentence_count: int, folds: int) -> list[int]:
    """Runs of sentences are dealt out in turn.

    A run keeps most of a text in one fold, and dealing gives every fold every genre.
    """
    run = max(1, min(100, sentence_count // (4 * folds)))
    return [index // run % folds for index in range(sentence_count)]


@dataclass(frozen=True)
class Jackknife:
    spec: SystemSpec
    stage: Stage
    train: Document
    dev: Document | None
    folds: int
    resources: Resources

    def predictions(self) -> Document:
        predicted: dict[int, Sentence] = {}
        for fold in range(self.folds):
            predicted |= self.fold(fold)
        return Document(predicted[index] for index in range(len(self.train)))

    def fold(self, fold: int) -> dict[int, Sentence]:
        """One fold's predictions, by their sentences' places in the training split."""
        if self.folds > len(self.train):
            raise InputError(f"cannot split {len(self.train)} sentences into {self.folds} folds")
        numbers = fold_numbers(len(self.train), self.folds)
        places = [index for index, number in enumerate(numbers) if number == fold]
        rest = Document(s for s, number in zip(self.train, numbers, strict=True) if number != fold)
        model = self._trained(self.spec, rest, f", fold {fold + 1} of {self.folds}")
        held_out = Document(self.train[index] for index in places)
        output = cached_prediction(model, self.stage, held_out, self.resources)
        return dict(zip(places, output, strict=True))

    def _trained(self, spec: SystemSpec, train: Document, note: str) -> SystemSpec:
        if members := members_of(spec, self.stage):
            return replace(spec, members=tuple(self._trained(m, train, note) for m in members))
        system = load_system(spec)
        if spec.model is not None and not models.is_stored(spec):
            warn(
                f"{spec.model} cannot be trained again for each fold. If it has seen the training "
                f"split, later stages learn from better {self.stage} input than they will be given"
            )
            return models.pinned(spec, self.stage)
        if not system.trains(self.stage):
            return spec
        reads = system.reads(self.stage)
        return models.trained(
            replace(spec, model=None, model_hash=None),
            self.stage,
            training_document(train, self.stage, reads),
            self.dev and training_document(self.dev, self.stage, reads),
            self.resources,
            note,
        )


def cached_prediction(
    spec: SystemSpec, stage: Stage, document: Document, resources: Resources
) -> Document:
    given = stage_input(document, stage)
    key = identity.digest(stage, identity.spec_key(spec, stage), content_hash(given))
    path = home_folder() / "cache" / "predictions" / key
    try:
        return unpack(path.read_bytes())
    except (FileNotFoundError, zlib.error):
        pass
    with (
        progress_bar(f"Running {spec.name} {stage}") as report,
        Predictor(spec, stage, resources) as predictor,
    ):
        output = predictor.predict(given, report)
    write_atomically(path, pack(output))
    return output
