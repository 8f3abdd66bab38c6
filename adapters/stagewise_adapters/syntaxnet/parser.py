"""The parser: pretrained on single actions, then trained on whole paths with a beam."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from stagewise import Document, InputError, Sentence, Stage, are_trees, warn
from stagewise_adapters.neural.batching import Indices, layer_values, length_batches
from stagewise_adapters.neural.device import autocast
from stagewise_adapters.neural.training import Trainer
from stagewise_adapters.neural.vocabulary import UNKNOWN, Labels
from stagewise_adapters.sentences import with_layers
from stagewise_adapters.syntaxnet.beam import Scorer, decode, find_updates, global_loss
from stagewise_adapters.syntaxnet.component import Component, batch_size, portions
from stagewise_adapters.syntaxnet.encoder import Inputs, RareFeatureDropout, WindowEncoder
from stagewise_adapters.syntaxnet.features import (
    Features,
    FeatureVocabularies,
    common_features,
    word_features,
)
from stagewise_adapters.syntaxnet.oracle import gold_actions, projectivise
from stagewise_adapters.syntaxnet.row_sums import pad_rows
from stagewise_adapters.syntaxnet.settings import ParserSettings
from stagewise_adapters.syntaxnet.state_network import StateNetwork
from stagewise_adapters.syntaxnet.transitions import (
    States,
    gold_features,
    illegal_actions,
    renumber,
)
from stagewise_adapters.trees import STRAY_SHARE

# What each place in the beam adds to a pass of global training, in passes of local training.
_BEAM_COST = 0.5
# Sentences are sorted by length within a portion, and searched together within a batch.
_PORTION_WORDS = 20_000
_BATCH_WORDS = 2560


class Parser(Component):
    def __init__(self, settings: ParserSettings, learned: dict[str, Any]) -> None:
        super().__init__(settings, learned)
        self.vocabularies = FeatureVocabularies(learned["features"])
        self.labels = Labels(learned["labels"])
        sizes = dict.fromkeys(self.vocabularies.groups, settings.spelling_size)
        sizes |= {"form": settings.word_size, "tags": settings.tag_size}
        self.encoder = WindowEncoder(self.vocabularies, sizes, settings)
        self.network = StateNetwork(self.encoder.size, len(self.labels), settings)
        illegal = illegal_actions(
            len(self.labels),
            self.labels.encode(learned["root_labels"]),
            self.labels.encode(learned["other_labels"]),
            learned["several_roots"],
        )
        self.penalties = torch.zeros(illegal.shape).masked_fill(torch.tensor(illegal), -torch.inf)
        self.normalised_locally = settings.global_epochs == 0

    @classmethod
    def fit(
        cls, settings: ParserSettings, train: Document, dev: Document | None, trainer: Trainer
    ) -> Self:
        trees = _projective_trees(train)
        features = _features(trees)
        if not settings.spelling_size:
            features = {name: features[name] for name in ("form", "tags")}
        min_counts = dict.fromkeys(("form", "prefix", "suffix"), 2)
        arcs = list(zip(layer_values(trees, "heads"), layer_values(trees, "deprels"), strict=True))
        several = sum((tree.heads or ()).count(0) > 1 for tree in trees)
        learned = {
            "features": common_features(features, min_counts),
            "labels": Labels.count(label for _, label in arcs).items,
            "root_labels": Labels.count(label for head, label in arcs if head == 0).items,
            "other_labels": Labels.count(label for head, label in arcs if head != 0).items,
            "has_tags": _has_tags(train),
            "several_roots": several > STRAY_SHARE * len(trees),
        }
        parser = cls(settings, learned).to(trainer.device)
        learned["dev_las"] = _ParserTraining(parser, settings, trees).run(trainer, dev)
        return parser

    def predict(self, document: Document, settings: ParserSettings) -> Iterator[Sentence]:
        if self.learned["has_tags"] and document and not _has_tags(document):
            warn("syntaxnet's parser was trained with tags, and will do badly with no tags")
        for portion in portions(document, _PORTION_WORDS):
            heads, labels = self.parse(portion.sentences, settings.beam)
            yield from with_layers(portion.sentences, heads=heads, deprels=labels)

    def inputs(self, sentences: Sequence[Sentence]) -> Inputs:
        lengths = np.array(list(map(len, sentences)))
        return Inputs(self.vocabularies.encode(_features(sentences)), lengths)

    def parse(self, sentences: Sequence[Sentence], beam: int) -> tuple[list[int], list[str | None]]:
        """The heads and labels of all the words."""
        inputs = self.inputs(sentences)
        heads, labels = np.empty((2, inputs.lengths.sum()), np.int64)
        for batch in length_batches(inputs.lengths, _BATCH_WORDS):
            words = inputs.positions(batch)
            score = self.scorer(inputs.select(batch))
            heads[words], labels[words] = decode(inputs.lengths[batch].tolist(), score, beam)
        return heads.tolist(), self.labels.decode(labels.tolist())

    def scorer(self, inputs: Inputs) -> Scorer:
        """Scores the states of these sentences.

        In training each sentence keeps one set of dropout masks, so that the paths which the search
        finds are scored again, for the gradient, by the same network.
        """
        products = self.network.products(self.encoder(inputs))
        masks = self.network.dropout_masks(len(inputs.lengths), products) if self.training else []

        def score(states: States, numbers: Indices) -> Tensor:
            own = []
            if masks:
                sentences = torch.from_numpy(pad_rows(states.sentences(numbers))).to(self.device)
                own = [mask.index_select(0, sentences) for mask in masks]
            scores = self.network(products, states.features(numbers), own)
            scores = self.legal(scores, states.situations(numbers))
            return scores.log_softmax(dim=1) if self.normalised_locally else scores

        return score

    def legal(self, scores: Tensor, situations: Indices) -> Tensor:
        """The scores on the CPU, where the search runs, with -inf for illegal actions."""
        return scores.cpu() + self.penalties.index_select(0, torch.from_numpy(situations))

    def las(self, gold: Document, beam: int) -> float:
        """LAS on `gold`, with labels cut at the colon, as Stagewise scores it by default."""
        found = zip(*self.parse(gold.sentences, beam), strict=True)
        wanted = zip(layer_values(gold, "heads"), layer_values(gold, "deprels"), strict=True)
        right = sum(
            head == gold_head and _main(label) == _main(gold_label)
            for (head, label), (gold_head, gold_label) in zip(found, wanted, strict=True)
        )
        return 100 * right / gold.word_count


class _ParserTraining:
    """The training trees as arrays, and the two phases that learn from them."""

    def __init__(self, parser: Parser, settings: ParserSettings, trees: Sequence[Sentence]) -> None:
        self.parser, self.settings = parser, settings
        self.inputs = parser.inputs(trees)
        self.drop_rare = RareFeatureDropout(self.inputs, settings.rare_dropout)
        self.paths = [
            np.array(
                gold_actions(
                    layer_values([tree], "heads"),
                    parser.labels.encode(layer_values([tree], "deprels")),
                )
            )
            for tree in trees
        ]
        self.gold_states = gold_features(self.paths)

    def run(self, trainer: Trainer, dev: Document | None) -> dict[str, float | None]:
        """Runs both phases, and returns the dev scores that compare them."""
        parser, settings, beam = self.parser, self.settings, self.settings.training_beam
        parser.normalised_locally = True
        global_work = settings.global_epochs * (1 + _BEAM_COST * beam)
        turn = settings.epochs / (settings.epochs + global_work)
        scores = {
            "local_greedy": parser.run_phase(
                trainer,
                settings,
                batches=partial(self.batches, settings),
                loss=self.local_loss,
                score=(lambda: parser.las(dev, 1)) if dev else None,
                metric="LAS",
                label="local",
                part=(0, turn),
            )
        }
        if dev:
            with torch.no_grad(), autocast(trainer.device, trainer.precision):
                scores["local_beam"] = parser.las(dev, beam)
        if not settings.global_epochs:
            return scores
        parser.normalised_locally = False
        # Scores fitted to one softmax per state do not add up along a path.
        for weights in parser.network.output.parameters():
            nn.init.zeros_(weights)
        settings = replace(
            settings,
            epochs=settings.global_epochs,
            batch_size=settings.global_batch_size,
            learning_rate=settings.global_learning_rate,
        )
        scores["global_beam"] = parser.run_phase(
            trainer,
            settings,
            batches=partial(self.batches, settings),
            loss=self.global_loss,
            score=(lambda: parser.las(dev, beam)) if dev else None,
            metric="LAS",
            label="global",
            part=(turn, 1),
        )
        return scores

    def batches(self, settings: ParserSettings, rng: np.random.Generator) -> list[Indices]:
        lengths = self.inputs.lengths
        return length_batches(lengths, batch_size(settings, lengths.sum()), rng)

    def local_loss(self, batch: Indices) -> Tensor:
        inputs, network = self._noisy(batch), self.parser.network
        features, situations = map(
            np.concatenate, zip(*(self.gold_states[i] for i in batch), strict=True)
        )
        offsets = np.cumsum(inputs.lengths) - inputs.lengths
        renumber(features, np.repeat(offsets, 2 * inputs.lengths))
        products = network.products(self.parser.encoder(inputs))
        masks = network.dropout_masks(len(pad_rows(situations)), products)
        scores = network(products, features, masks)
        actions = torch.from_numpy(np.concatenate([self.paths[i] for i in batch]))
        return functional.cross_entropy(self.parser.legal(scores, situations), actions)

    def global_loss(self, batch: Indices) -> Tensor:
        score = self.parser.scorer(self._noisy(batch))
        paths = [self.paths[i] for i in batch]
        updates = find_updates(paths, score, self.settings.training_beam, self.settings.restart)
        # Older torch would reuse the search's gradient-free casts, and learn nothing.
        torch.clear_autocast_cache()
        return global_loss(updates, score) / sum(map(len, paths))

    def _noisy(self, batch: Indices) -> Inputs:
        inputs = self.drop_rare(self.inputs.select(batch))
        tags = inputs.features["tags"]
        # All of a word's tags go, or single ones, since not every tagger gives every layer.
        rate, draws = self.settings.tag_dropout, torch.rand(len(tags), 1 + tags.shape[1]).numpy()
        tags[(draws[:, :1] < rate) | (draws[:, 1:] < rate / 2)] = UNKNOWN
        return inputs


def _features(sentences: Sequence[Sentence]) -> Features:
    tags = [
        [f"{layer} {value}" for value in layer_values(sentences, layer)]
        for layer in Stage.POS.layers
    ]
    return {**word_features(layer_values(sentences, "forms")), "tags": tags}


def _has_tags(document: Document) -> bool:
    return any(map(document.has, Stage.POS.layers))


def _projective_trees(train: Document) -> list[Sentence]:
    if not train.has("heads"):
        raise InputError("the training data has no trees to learn from")
    heads = [layer_values([sentence], "heads") for sentence in train]
    # Files are checked as they are read, but a user's own data set may hold anything.
    for index in np.flatnonzero(~are_trees(heads, several_roots=True)).tolist():
        raise InputError(f"the training sentence {train[index].excerpt()} is not a tree")
    return [s.replace(heads=projectivise(own)) for s, own in zip(train, heads, strict=True)]


def _main(label: str | None) -> str:
    return (label or "").partition(":")[0]
