"""Runs chains on a data set: finds or trains their models, and predicts stage by stage."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from stagewise.core.contract import Dataset
from stagewise.core.document import Document
from stagewise.core.errors import InputError
from stagewise.core.progress import progress_bar
from stagewise.core.sentence import Sentence
from stagewise.core.stages import Stage
from stagewise.core.trees import check_gold_trees
from stagewise.core.user_code import blaming
from stagewise.datasets.files import ConlluDataset
from stagewise.experiments.chain import Chain, Given
from stagewise.experiments.jackknife import Jackknife, cached_prediction
from stagewise.formats.packing import content_hash
from stagewise.hosting import models
from stagewise.hosting.allow_list import (
    checked_gold,
    copy_stage,
    has_stage,
    keep_stages,
    training_document,
    with_own_arguments,
)
from stagewise.hosting.predictor import Predictor
from stagewise.hosting.process import Resources
from stagewise.registry import identity
from stagewise.registry.adapters import check_installed, load_system, members_of
from stagewise.registry.spec import SystemSpec
from stagewise.storage.records import Speed


@dataclass(frozen=True)
class Prediction:
    document: Document
    speeds: Mapping[Stage, Speed]


class Runner:
    """Reads a split only when it is needed, and computes a prefix that chains share only once."""

    def __init__(
        self,
        dataset: Dataset,
        resources: Resources | None = None,
        *,
        allow_text_mismatch: bool = False,
    ) -> None:
        self.dataset = dataset
        self.resources = resources or Resources()
        self.allow_text_mismatch = allow_text_mismatch
        self._gold: dict[str, Document] = {}
        self._gold_hashes: dict[str, str] = {}
        self._resolved: dict[str, SystemSpec] = {}
        self._predictions: dict[tuple[str, str], Prediction] = {}

    def gold(self, split: str) -> Document:
        if split not in self._gold:
            self._gold[split] = self._read(split)
        return self._gold[split]

    def _read(self, split: str) -> Document:
        name, splits = self.dataset.name, self.dataset.splits
        if split not in splits:
            raise InputError(f"{name} has no {split} split. --split may be: {', '.join(splits)}")
        if type(self.dataset) is ConlluDataset:
            return self.dataset.read(split)
        with blaming(f"{name} cannot read {split}"):
            document = self.dataset.read(split)
        document = checked_gold(document, f"{name} ({split})")
        check_gold_trees(document)
        return document

    def gold_hash(self, split: str) -> str:
        if split not in self._gold_hashes:
            self._gold_hashes[split] = content_hash(self.gold(split))
        return self._gold_hashes[split]

    def resolve(self, chain: Chain) -> Chain:
        """The chain with a model for every system. Trains those that do not exist."""
        for stage in chain.systems:
            chain = chain.with_source(stage, self.with_model(chain, stage))
        return chain

    def predict(self, chain: Chain, split: str, *, timed: bool = True) -> Prediction:
        """Runs a resolved chain. Timing takes three more passes of each stage."""
        key = (split, chain_key(chain))
        known = self._predictions.get(key)
        if known is None or (timed and known.speeds.keys() != chain.systems.keys()):
            self._predictions[key] = self._predict_last(chain, split, timed)
        return self._predictions[key]

    def _predict_last(self, chain: Chain, split: str, timed: bool) -> Prediction:
        gold, stage = self.gold(split), chain.last
        source = chain.sources[stage]
        if stage is Stage.TOKENIZATION:
            before = Prediction(keep_stages(gold, ()), {})
        else:
            before = self.predict(chain.up_to(stage.upstream[-1]), split, timed=timed)
        speeds = dict(before.speeds)
        if isinstance(source, Given):
            document = copy_stage(before.document, _given(gold, source), stage)
        else:
            check_text = not self.allow_text_mismatch
            with (
                progress_bar(f"Running {source.name} {stage}") as report,
                Predictor(source, stage, self.resources, check_text=check_text) as predictor,
            ):
                document = predictor.predict(before.document, report)
                if timed:
                    speeds[stage] = predictor.speed(gold, report)
        if chain.prunes(stage):
            document = _without_wrong_arcs(document, gold)
        return Prediction(document, speeds)

    def with_model(self, chain: Chain, stage: Stage) -> SystemSpec:
        """One stage's system with its model, which is trained if it does not exist."""
        spec = chain.systems[stage]
        system = load_system(spec)
        check_installed(system, spec.name)
        if members := members_of(spec, stage):
            trained = (self.with_model(chain.with_source(stage, m), stage) for m in members)
            return replace(spec, members=tuple(trained))
        if spec.model is not None:
            return models.pinned(spec, stage)
        if not system.trains(stage):
            return spec
        if not self._has("train", stage):
            raise InputError(
                f"{spec.name} needs a model for {stage}, and {self.dataset.name} has no training "
                "split with that layer. Pass a trained model with --model PATH"
            )
        reads = system.reads(stage)
        train, dev = (
            view and training_document(view, stage, reads)
            for view in self._training_views(chain, stage)
        )
        assert train is not None
        folder = str(models.model_folder(spec, stage, train, dev))
        if folder not in self._resolved:
            self._resolved[folder] = models.trained(spec, stage, train, dev, self.resources)
        return replace(spec, model=folder, model_hash=self._resolved[folder].model_hash)

    def jackknife(self, chain: Chain, stage: Stage) -> Jackknife:
        """The folds in which a stage predicts the training data of the stages after it."""
        folds = chain.folds(stage)
        assert folds is not None
        train, dev = self._training_views(chain, stage)
        return Jackknife(chain.systems[stage], stage, train, dev, folds, self.resources)

    def _has(self, split: str, stage: Stage) -> bool:
        return split in self.dataset.splits and has_stage(self.gold(split), stage)

    def _training_views(self, chain: Chain, stage: Stage) -> tuple[Document, Document | None]:
        train = self._view(chain, stage, "train")
        return train, self._view(chain, stage, "dev") if self._has("dev", stage) else None

    def _view(self, chain: Chain, stage: Stage, split: str) -> Document:
        """A split on gold words, with the upstream layers that the stage is to learn from."""
        view = gold = self.gold(split)
        for upstream in learns_from(chain, stage):
            source = chain.sources.get(upstream)
            if source is None:
                layers = keep_stages(gold, ())
            elif isinstance(source, Given):
                layers = _given(gold, source)
            elif split == "train":
                layers = self.jackknife(chain, upstream).predictions()
            else:
                spec, given = self.with_model(chain, upstream), self._view(chain, upstream, split)
                layers = cached_prediction(spec, upstream, given, self.resources)
            if chain.prunes(upstream):
                layers = _without_wrong_arcs(layers, gold)
            view = copy_stage(view, layers, upstream)
            if upstream is Stage.PREDICATE and source is not None:
                view = with_own_arguments(view, gold)
        return view


def learns_from(chain: Chain, stage: Stage) -> list[Stage]:
    """The upstream stages whose layers are not gold in the stage's training data."""
    reads = load_system(chain.systems[stage]).reads(stage)
    return [
        upstream
        for upstream in stage.upstream[1:]
        if upstream in reads
        and (chain.sources.get(upstream) in (None, Given.FILE) or chain.folds(upstream))
    ]


def chain_key(chain: Chain) -> str:
    """Equal for resolved chains that must give equal output."""
    sources = {
        stage: source if isinstance(source, Given) else identity.spec_key(source, stage)
        for stage, source in chain.sources.items()
    }
    return identity.digest(sources, chain.autodel)


def _given(gold: Document, source: Given) -> Document:
    if source is Given.GOLD:
        return gold
    return gold.map(lambda sentence: sentence.automatic or Sentence(sentence.forms))


def _without_wrong_arcs(document: Document, gold: Document) -> Document:
    """AUTODEL: blanks the head and the label of each word where either is wrong."""

    def arcs(sentence: Sentence) -> list[tuple[int | None, str | None]]:
        blank = (None,) * len(sentence)
        return list(zip(sentence.heads or blank, sentence.deprels or blank, strict=True))

    pruned = []
    for sentence, answer in zip(document, gold, strict=True):
        pairs = zip(arcs(sentence), arcs(answer), strict=True)
        heads, deprels = zip(*(a if a == b else (None, None) for a, b in pairs), strict=True)
        pruned.append(sentence.replace(heads=heads, deprels=deprels, deps=None))
    return Document(pruned)
