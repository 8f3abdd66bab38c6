"""Runs chains on a data set: finds or trains their models, and predicts stage by stage."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from stagewise.contract import CombiningSystem, Dataset
from stagewise.document import Document
from stagewise.errors import InputError, StagewiseError, unknown_name
from stagewise.packing import content_hash
from stagewise.running import identity, jackknife, models
from stagewise.running.chain import AUTODEL_FOLDS, Chain, Given
from stagewise.running.layers import copy_stage, has_stage, keep_stages, training_document
from stagewise.running.predictor import Predictor
from stagewise.running.process import Resources
from stagewise.running.progress import progress_bar
from stagewise.running.registry import check_installed, describe_failure, load_system
from stagewise.running.spec import SystemSpec
from stagewise.sentence import Sentence
from stagewise.stages import Stage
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
            if split not in self.dataset.splits:
                raise unknown_name(f"split of {self.dataset.name}", split, self.dataset.splits)
            try:
                document = self.dataset.read(split)
            except (StagewiseError, OSError):
                raise
            except Exception as error:
                failure = describe_failure(error)
                raise InputError(f"{self.dataset.name} cannot read {split}: {failure}") from error
            if not isinstance(document, Document) or not len(document):
                raise InputError(f"{self.dataset.name} gave no sentences for {split}")
            self._gold[split] = document
        return self._gold[split]

    def gold_hash(self, split: str) -> str:
        if split not in self._gold_hashes:
            self._gold_hashes[split] = content_hash(self.gold(split))
        return self._gold_hashes[split]

    def resolve(self, chain: Chain) -> Chain:
        """The chain with a model for every system. Trains those that do not exist."""
        for stage, spec in chain.systems.items():
            chain = chain.with_source(stage, self._with_model(chain, stage, spec))
        return chain

    def predict(self, chain: Chain, split: str) -> Prediction:
        """Runs a resolved chain."""
        key = (split, chain_key(chain))
        if key not in self._predictions:
            self._predictions[key] = self._predict_last(chain, split)
        return self._predictions[key]

    def _predict_last(self, chain: Chain, split: str) -> Prediction:
        gold, stage = self.gold(split), chain.last
        source = chain.sources[stage]
        if stage is Stage.TOKENIZATION:
            before = Prediction(keep_stages(gold, ()), {})
        else:
            before = self.predict(chain.up_to(stage.upstream[-1]), split)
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
                speeds[stage] = predictor.speed(gold, report)
        if chain.autodel and stage is Stage.DEPENDENCY:
            document = _without_wrong_arcs(document, gold)
        return Prediction(document, speeds)

    def _with_model(self, chain: Chain, stage: Stage, spec: SystemSpec) -> SystemSpec:
        system = load_system(spec)
        check_installed(system, spec.name)
        if isinstance(system, CombiningSystem):
            members = spec.members or _members(spec, system, stage)
            return replace(spec, members=tuple(self._with_model(chain, stage, m) for m in members))
        if spec.model is not None:
            return models.pinned(spec, stage)
        if not system.trains(stage):
            return spec
        if "train" not in self.dataset.splits or not has_stage(self.gold("train"), stage):
            raise InputError(
                f"{spec.name} needs a model for {stage}, and {self.dataset.name} has no training "
                "split with that layer. Pass a trained model with --model PATH"
            )
        train, dev = self._training_data(chain, stage, spec)
        folder = str(models.model_folder(spec, stage, train, dev))
        if folder not in self._resolved:
            self._resolved[folder] = models.trained(spec, stage, train, dev, self.resources)
        return replace(spec, model=folder, model_hash=self._resolved[folder].model_hash)

    def _training_data(
        self, chain: Chain, stage: Stage, spec: SystemSpec
    ) -> tuple[Document, Document | None]:
        reads = load_system(spec).reads(stage)
        train = training_document(self._training_view(chain, stage, spec, "train"), stage, reads)
        if "dev" not in self.dataset.splits or not has_stage(self.gold("dev"), stage):
            return train, None
        return train, training_document(
            self._training_view(chain, stage, spec, "dev"), stage, reads
        )

    def _training_view(self, chain: Chain, stage: Stage, spec: SystemSpec, split: str) -> Document:
        """A split on gold words, with the upstream layers that the stage is to learn from."""
        view = gold = self.gold(split)
        for upstream in load_system(spec).reads(stage):
            source = chain.sources.get(upstream)
            if upstream not in stage.upstream[1:] or source is Given.GOLD:
                continue
            pruned = chain.autodel and upstream is Stage.DEPENDENCY
            folds = chain.jackknife or (AUTODEL_FOLDS if pruned else None)
            if source is None:
                layers = keep_stages(gold, ())
            elif isinstance(source, Given):
                layers = _given(gold, source)
            elif folds is not None:
                layers = self._unseen_predictions(chain, upstream, source, split, folds)
            else:
                continue
            view = copy_stage(
                view, _without_wrong_arcs(layers, gold) if pruned else layers, upstream
            )
        return view

    def _unseen_predictions(
        self, chain: Chain, stage: Stage, spec: SystemSpec, split: str, folds: int
    ) -> Document:
        """Predictions for a split by models that were not trained on it."""
        view = self._training_view(chain, stage, spec, split)
        if split != "train":
            return jackknife.cached_prediction(spec, stage, view, self.resources)
        has_dev = "dev" in self.dataset.splits and has_stage(self.gold("dev"), stage)
        dev = self._training_view(chain, stage, spec, "dev") if has_dev else None
        return jackknife.jackknifed(spec, stage, view, dev, folds, self.resources)


def chain_key(chain: Chain) -> str:
    """Equal for resolved chains that must give equal output."""
    sources = {
        stage: source if isinstance(source, Given) else identity.spec_key(source, stage)
        for stage, source in chain.sources.items()
    }
    return identity.digest(sources, chain.autodel)


def _members(spec: SystemSpec, system: CombiningSystem, stage: Stage) -> list[SystemSpec]:
    named = [SystemSpec.parse(n, preset=spec.preset, seed=spec.seed) for n in system.members(stage)]
    members = [member for member in named if stage in load_system(member).stages]
    if not members:
        raise InputError(f"no member of {spec.name} has a {stage} stage")
    return members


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
