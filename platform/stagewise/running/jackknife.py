"""Predictions for training data, each made by a model that did not see the sentence."""

import zlib
from dataclasses import replace

from stagewise.contract import CombiningSystem
from stagewise.document import Document
from stagewise.errors import InputError
from stagewise.files import write_atomically
from stagewise.home import home_folder
from stagewise.packing import content_hash, pack, unpack
from stagewise.running import identity, models
from stagewise.running.layers import stage_input, training_document
from stagewise.running.predictor import Predictor
from stagewise.running.process import Resources
from stagewise.running.progress import progress_bar
from stagewise.running.registry import load_system
from stagewise.running.spec import SystemSpec
from stagewise.sentence import Sentence
from stagewise.stages import Stage


def fold_numbers(sentence_count: int, folds: int) -> list[int]:
    """Runs of sentences are dealt out in turn.

    A run keeps most of a text in one fold, and dealing gives every fold every genre.
    """
    run = max(1, min(100, sentence_count // (4 * folds)))
    return [index // run % folds for index in range(sentence_count)]


def jackknifed(
    spec: SystemSpec,
    stage: Stage,
    train: Document,
    dev: Document | None,
    folds: int,
    resources: Resources,
) -> Document:
    if folds > len(train):
        raise InputError(f"cannot split {len(train)} training sentences into {folds} folds")
    numbers = fold_numbers(len(train), folds)
    predicted: dict[int, Sentence] = {}
    for fold in range(folds):
        held_out = [index for index, number in enumerate(numbers) if number == fold]
        rest = Document(s for s, number in zip(train, numbers, strict=True) if number != fold)
        model = _fold_model(spec, stage, rest, dev, resources, f", fold {fold + 1} of {folds}")
        output = cached_prediction(model, stage, Document(train[i] for i in held_out), resources)
        predicted.update(zip(held_out, output, strict=True))
    return Document(predicted[index] for index in range(len(train)))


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


def _fold_model(
    spec: SystemSpec,
    stage: Stage,
    train: Document,
    dev: Document | None,
    resources: Resources,
    note: str,
) -> SystemSpec:
    system = load_system(spec)
    if isinstance(system, CombiningSystem):
        members = (_fold_model(m, stage, train, dev, resources, note) for m in spec.members)
        return replace(spec, members=tuple(members))
    # A model from elsewhere cannot be trained again, and is taken not to have seen this data.
    if not system.trains(stage) or not models.is_stored(spec):
        return spec
    reads = system.reads(stage)
    return models.trained(
        replace(spec, model=None, model_hash=None),
        stage,
        training_document(train, stage, reads),
        dev and training_document(dev, stage, reads),
        resources,
        note,
    )
