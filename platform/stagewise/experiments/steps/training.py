"""The steps that give a part its model: training, and predicting what later stages train on."""

from __future__ import annotations

import zlib
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from stagewise.core.document import Document
from stagewise.core.stages import Stage
from stagewise.datasets.folds import jackknife_folds
from stagewise.datasets.training_data import Training
from stagewise.experiments.plans.chain import Chain, Given
from stagewise.experiments.predicting import given_layers, without_wrong_arcs
from stagewise.experiments.session import Session
from stagewise.experiments.steps.step import Step
from stagewise.formats.serialization import content_hash, pack, unpack
from stagewise.models.files_read import FileRecord
from stagewise.models.manifest import Model, TrainingData, sentence_marks, split_marks, store_name
from stagewise.models.parts import Part
from stagewise.models.store import WantedModel
from stagewise.models.training_sets import TrainingSet
from stagewise.registry.hashing import digest
from stagewise.runtime.allow_list import copy_stage, keep_stages, stage_input, with_own_arguments
from stagewise.runtime.chain_pass import ChainPass
from stagewise.runtime.model_training import train_model
from stagewise.runtime.training_input import training_set
from stagewise.support.atomic_files import write_atomically
from stagewise.support.home import home_folder
from stagewise.support.progress import say


class HeldOut(NamedTuple):
    """One fold of the training split, counted from 0."""

    number: int
    folds: int

    def __str__(self) -> str:
        return f"fold {self.number + 1} of {self.folds}"

    def split(self, document: Document) -> tuple[Document, Document]:
        """The other folds, and this one."""
        pairs = list(zip(document, jackknife_folds(document, self.folds), strict=True))
        rest = Document((s for s, n in pairs if n != self.number), source=document.source)
        return rest, Document(s for s, n in pairs if n == self.number)


@dataclass(frozen=True, eq=False)
class Input:
    """An upstream stage whose layers are not gold in what a model learns from."""

    stage: Stage
    # Where they come from, unless they are predicted. None: the chain leaves them empty.
    given: Given | None = None
    # Each sentence of the training split is predicted by a model that did not see it.
    folds: tuple[Fold, ...] = ()
    dev: Predict | None = None
    prunes: bool = False

    @property
    def steps(self) -> tuple[_CachedPrediction, ...]:
        return (*self.folds, *filter(None, [self.dev]))

    def models(self, session: Session) -> list[Model]:
        """The models that predict its layers."""
        return [model for step in self.steps for model in step.trained(session).models]

    def layers(self, session: Session, gold: Document, split: str) -> Document:
        if not self.folds:
            found = keep_stages(gold, ()) if self.given is None else given_layers(gold, self.given)
        elif self.dev is not None and split == "dev":
            found = self.dev.output(session)
        else:
            outputs = [iter(fold.output(session)) for fold in self.folds]
            found = Document(next(outputs[n]) for n in jackknife_folds(gold, len(self.folds)))
        return without_wrong_arcs(found, gold) if self.prunes else found


def view(session: Session, training: Training, split: str, inputs: tuple[Input, ...]) -> Document:
    """A split on gold words, with the upstream layers that a stage is to learn from."""
    document = gold = session.trainings.data(training).read(split)
    for one in inputs:
        document = copy_stage(document, one.layers(session, gold, split), one.stage)
        if one.stage is Stage.PREDICATE and (one.folds or one.given):
            document = with_own_arguments(document, gold)
    return Document(document, source=gold.source) if inputs else gold


@dataclass(frozen=True, eq=False, kw_only=True)
class PartStep(Step):
    """A step that trains or runs one part, on the data that it learns from."""

    part: Part
    training: Training
    inputs: tuple[Input, ...]

    @property
    def parts(self) -> list[Part]:
        return [self.part]


@dataclass(frozen=True, eq=False, kw_only=True)
class Train(PartStep):
    kind = "train"
    # The stages that the model learns, and about how many words it learns from.
    stages: tuple[Stage, ...]
    words: int
    has_dev: bool
    held_out: HeldOut | None

    @property
    def detail(self) -> str:
        return (
            ("shared model" if self.part.is_shared else "model") + self.training.note + self._note
        )

    @property
    def _note(self) -> str:
        return f", {self.held_out}" if self.held_out else ""

    def model(self, session: Session) -> Model:
        """The trained model, once the step is done."""
        model: Model = session.results[self.key]
        return model

    def gold_training_set(self, session: Session) -> TrainingSet:
        """What it would learn from if its input were gold, which needs no other step."""
        return self._training_set(session, ())

    def _find(self, session: Session) -> Model | None:
        return session.store.find(self.key, partial(self._wanted, session))

    def _perform(self, session: Session) -> Model:
        place = session.place_of(self.key)
        train = partial(train_model, session.pool, place=place, outlook=session.outlook)
        return session.store.obtain(self.key, partial(self._wanted, session), train)

    def _announce_reuse(self, session: Session) -> None:
        model = self.model(session)
        title = f"{model.system} {', '.join(model.stages)}{self.training.note}{self._note}"
        say(f"Reusing the trained model for {title}: {model.location}")

    def _wanted(self, session: Session) -> WantedModel:
        data, note = session.trainings.data(self.training), self._note
        shown = self._training_set(session, self.inputs)
        source: object = shown.hashes
        if predicted := [one for one in self.inputs if one.folds]:
            # Predictions vary with the seed, so they are known by the systems that made them.
            given = tuple(one for one in self.inputs if not one.folds)
            makers = [
                [one.prunes, *(f.trained(session).lineage for f in one.folds)] for one in predicted
            ]
            source = [self._training_set(session, given).hashes, makers]
        predictors = [model for one in predicted for model in one.models(session)]
        sources = {name for one in predictors for name in (store_name(one.path), *one.sources)}
        # What a given model has learnt may reach this one through its predictions.
        inherited = {mark for model in predictors if not model.is_stored for mark in model.seen}
        tuned_on: set[str] = set()
        if teacher := self.part.teacher:
            inherited |= split_marks(teacher.sentences)
            tuned_on = split_marks(teacher.dev_sentences)
        return WantedModel(
            part=self.part,
            data=shown,
            trained_on=TrainingData(data.name + note, data.hash("train"), shown.train.word_count),
            lineage=self.part.system.model_lineage(shown.stages, source),
            marks=sentence_marks(self._without_held_out(data.read("train")), inherited),
            dev_marks=sentence_marks(data.read("dev") if self.has_dev else Document(), tuned_on),
            sources=tuple(sorted(sources)),
            note=self.training.note + note,
        )

    def _training_set(self, session: Session, inputs: tuple[Input, ...]) -> TrainingSet:
        train = self._without_held_out(view(session, self.training, "train", inputs))
        return training_set(
            self.part, train, view(session, self.training, "dev", inputs) if self.has_dev else None
        )

    def _without_held_out(self, train: Document) -> Document:
        return self.held_out.split(train)[0] if self.held_out else train


def with_trained(part: Part, trains: Mapping[str, Train], session: Session) -> Part:
    """The part with its models. `trains` has a finished step for each learner's `plan_key`."""
    return part.with_models(lambda learner: trains[learner.plan_key].model(session))


def trained_chain(
    chain: Chain, trains: Mapping[Stage, Mapping[str, Train]], session: Session
) -> Chain:
    parts = {s: with_trained(part, trains[s], session) for s, part in chain.parts.items()}
    return replace(chain, sources={**chain.sources, **parts})


@dataclass(frozen=True, eq=False, kw_only=True)
class _CachedPrediction(PartStep):
    """A part's output for the training of later stages, kept in `STAGEWISE_HOME`."""

    trains: Mapping[str, Train]

    def trained(self, session: Session) -> Part:
        return with_trained(self.part, self.trains, session)

    def output(self, session: Session) -> Document:
        """The predicted document, once the step is done."""
        return unpack(self._path(session).read_bytes())

    @abstractmethod
    def _input(self, session: Session) -> Document: ...

    def _find(self, session: Session) -> Path | None:
        if not all(train.is_done(session) for train in self.trains.values()):
            return None
        try:
            self.output(session)
        except (FileNotFoundError, zlib.error):
            return None
        return None if self._files_read(session).changes() else self._path(session)

    def _perform(self, session: Session) -> Path:
        for train in self.trains.values():
            train.do(session)
        if path := self._find(session):  # the same model, trained anew
            return path
        part = self.trained(session)
        gold: dict[Stage, str] = dict.fromkeys(part.stage.upstream, Given.GOLD)
        gold |= {one.stage: self.key for one in self.inputs}
        output = ChainPass(session.pool, gold).run_parts([part], self._input(session), "Running")
        write_atomically(self._path(session), pack(output.document))
        self._files_read(session).note(output.files_read)
        return self._path(session)

    def _files_read(self, session: Session) -> FileRecord:
        return FileRecord(self._path(session).name, self.part.system.spec)

    def _path(self, session: Session) -> Path:
        def name() -> str:
            given = content_hash(self._input(session))
            return digest(self.part.stage, self.trained(session).key, given)

        return home_folder() / "cache" / "predictions" / session.once(("file", self.key), name)


@dataclass(frozen=True, eq=False, kw_only=True)
class Predict(_CachedPrediction):
    """Predicts the dev split, with the model that saw all of the training split."""

    kind = "predict"
    detail = "dev, for later stages"

    def _input(self, session: Session) -> Document:
        return stage_input(view(session, self.training, "dev", self.inputs), self.part.stage)


@dataclass(frozen=True, eq=False, kw_only=True)
class Fold(_CachedPrediction):
    """Trains on the other folds, and predicts this one."""

    kind = "fold"
    held_out: HeldOut

    @property
    def detail(self) -> str:
        return str(self.held_out)

    def _input(self, session: Session) -> Document:
        _, fold = self.held_out.split(view(session, self.training, "train", self.inputs))
        return stage_input(fold, self.part.stage)

    def _perform(self, session: Session) -> Path:
        path = super()._perform(session)
        for part in self.trained(session).walk():
            if part.model is not None and part.model.is_own:
                session.pool.release(part)  # nothing else asks a fold's model
        return path
