"""The tagger: UPOS, XPOS and features from a window of words."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from stagewise import Document, InputError, Sentence, Stage
from stagewise_adapters.neural.batching import Indices, layer_values, length_batches
from stagewise_adapters.neural.training import Trainer
from stagewise_adapters.neural.vocabulary import Labels
from stagewise_adapters.sentences import with_layers
from stagewise_adapters.syntaxnet.component import Component, batch_size, portions
from stagewise_adapters.syntaxnet.encoder import Inputs, RareFeatureDropout, WindowEncoder
from stagewise_adapters.syntaxnet.features import (
    FeatureVocabularies,
    common_features,
    word_features,
)
from stagewise_adapters.syntaxnet.settings import TaggerSettings

_PORTION_WORDS = 2048


class Tagger(Component):
    """A classifier for each layer. A word gets the likeliest combination seen in training."""

    def __init__(self, settings: TaggerSettings, learned: dict[str, Any]) -> None:
        super().__init__(settings, learned)
        self.vocabularies = FeatureVocabularies(learned["features"])
        self.labels = {layer: Labels(items) for layer, items in learned["labels"].items()}
        self.combinations = np.array(learned["combinations"], np.int64)
        sizes = dict.fromkeys(self.vocabularies.groups, settings.spelling_size)
        sizes["form"] = settings.word_size
        self.encoder = WindowEncoder(self.vocabularies, sizes, settings)
        self.output = nn.Linear(self.encoder.size, sum(map(len, self.labels.values())))

    @classmethod
    def fit(
        cls, settings: TaggerSettings, train: Document, dev: Document | None, trainer: Trainer
    ) -> Self:
        values = {name: layer_values(train, name) for name in Stage.POS.layers if train.has(name)}
        if not values:
            raise InputError("the training data has no UPOS, XPOS or features to learn")
        labels = {layer: Labels.count(tags) for layer, tags in values.items()}
        gold = np.array([labels[layer].encode(tags) for layer, tags in values.items()]).T
        features = word_features(layer_values(train, "forms"))
        learned = {
            "features": common_features(features, {"prefix": 2, "suffix": 2}),
            "labels": {layer: classes.items for layer, classes in labels.items()},
            "combinations": np.unique(gold, axis=0).tolist(),
        }
        tagger = cls(settings, learned).to(trainer.device)
        inputs = tagger.inputs(train.sentences)
        drop_rare = RareFeatureDropout(inputs, settings.rare_dropout)
        size = batch_size(settings, len(gold))

        def loss(batch: Indices) -> Tensor:
            wanted = torch.from_numpy(gold[inputs.positions(batch)]).to(trainer.device)
            losses = [
                functional.cross_entropy(scores, tags, reduction="sum", label_smoothing=0.05)
                for scores, tags in zip(
                    tagger(drop_rare(inputs.select(batch))), wanted.T, strict=True
                )
            ]
            return torch.stack(losses).sum() / len(wanted)

        tagger.run_phase(
            trainer,
            settings,
            batches=lambda rng: length_batches(inputs.lengths, size, rng),
            loss=loss,
            score=(lambda: tagger.accuracy(dev, settings)) if dev else None,
            metric=next(iter(labels)).upper(),
        )
        return tagger

    def inputs(self, sentences: Sequence[Sentence]) -> Inputs:
        features = word_features(layer_values(sentences, "forms"))
        return Inputs(self.vocabularies.encode(features), np.array(list(map(len, sentences))))

    def forward(self, inputs: Inputs) -> Sequence[Tensor]:
        scores: Tensor = self.output(self.encoder(inputs))[: inputs.lengths.sum()].float()
        return torch.split(scores, [len(labels) for labels in self.labels.values()], dim=1)

    def predict(self, document: Document, settings: TaggerSettings) -> Iterator[Sentence]:
        for portion in portions(document, _PORTION_WORDS):
            inputs = self.inputs(portion.sentences)
            totals = sum(
                scores.cpu().numpy().take(tags, axis=1)
                for scores, tags in zip(self(inputs), self.combinations.T, strict=True)
            )
            best = self.combinations[np.argmax(totals, axis=1)]
            layers = {
                layer: labels.decode(tags)
                for (layer, labels), tags in zip(self.labels.items(), best.T.tolist(), strict=True)
            }
            yield from with_layers(portion.sentences, **layers)

    def accuracy(self, gold: Document, settings: TaggerSettings) -> float:
        """The accuracy on UPOS, or else on the first layer that the training data has."""
        layer = next(iter(self.labels))
        found = layer_values(self.predict(gold, settings), layer)
        right = sum(a == b for a, b in zip(found, layer_values(gold, layer), strict=True))
        return 100 * float(right) / len(found)
