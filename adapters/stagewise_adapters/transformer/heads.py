"""The layers that turn words' vectors into tags, lemmas, trees and predicates."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from stagewise import Sentence, Stage
from stagewise_adapters.neural.batching import Batch, Sequences, by_sentence, layer_values
from stagewise_adapters.neural.dropout import dropout
from stagewise_adapters.neural.lemmas import LemmaInventory
from stagewise_adapters.neural.losses import row_cross_entropy
from stagewise_adapters.neural.parsing import TreeScorer
from stagewise_adapters.neural.senses import SenseInventory, sense_keys
from stagewise_adapters.neural.vocabulary import IGNORE, Labels, Vocabulary
from stagewise_adapters.transformer.settings import Settings

Sentences = Sequence[Sentence]


class Head(nn.Module, ABC):
    """One stage. `words` has a row for each word of all the sentences."""

    def __init__(self, settings: Settings, classes: dict[str, Any]) -> None:
        super().__init__()
        self.rate = settings.dropout

    @staticmethod
    @abstractmethod
    def learn_classes(sentences: Sentences) -> dict[str, Any]:
        """What the stage may predict, as JSON for the constructor."""

    @abstractmethod
    def loss(self, words: Tensor, sentences: Sentences) -> Tensor:
        """The mean over the words. Those without a gold value add nothing."""

    @abstractmethod
    def annotate(self, words: Tensor, sentences: Sentences) -> list[Sentence]: ...

    def drop(self, values: Tensor) -> Tensor:
        return dropout(values, self.rate, self.training)


def numbers(values: Any, like: Tensor) -> Tensor:
    return torch.as_tensor(values, dtype=torch.int64, device=like.device)


def _with_layers(sentences: Sentences, **layers: list[Any]) -> list[Sentence]:
    cut = {name: by_sentence(values, map(len, sentences)) for name, values in layers.items()}
    return [s.replace(**{n: cut[n][index] for n in cut}) for index, s in enumerate(sentences)]


class Tagger(Head):
    def __init__(self, settings: Settings, classes: dict[str, Any]) -> None:
        super().__init__(settings, classes)
        self.labels = {layer: Labels(tags) for layer, tags in classes.items()}
        self.outputs = nn.ModuleDict(
            {layer: nn.Linear(settings.word_size, len(tags)) for layer, tags in classes.items()}
        )

    @staticmethod
    def learn_classes(sentences: Sentences) -> dict[str, Any]:
        tags = {layer: _gold_tags(sentences, layer) for layer in Stage.POS.layers}
        return {
            layer: Labels.count(tag for tag in gold if tag is not None).items
            for layer, gold in tags.items()
            if any(gold)
        }

    def loss(self, words: Tensor, sentences: Sentences) -> Tensor:
        words = self.drop(words)
        losses = [
            row_cross_entropy(self.outputs[layer](words), tags.encode(_gold_tags(sentences, layer)))
            for layer, tags in self.labels.items()
        ]
        return torch.stack(losses).sum() / math.sqrt(len(losses))

    def annotate(self, words: Tensor, sentences: Sentences) -> list[Sentence]:
        found = {}
        for layer, tags in self.labels.items():
            best = self.outputs[layer](words).argmax(dim=1).tolist()
            found[layer] = [tag or None for tag in tags.decode(best)]
        return _with_layers(sentences, **found)


def _gold_tags(sentences: Sentences, layer: str) -> list[str | None]:
    """None where the word is not annotated. A tagged word may rightly lack XPOS or features: ""."""
    tags = layer_values(sentences, layer)
    if layer == "upos":
        return tags
    annotated = [getattr(s, layer) is not None for s in sentences for _ in s.forms]
    others = zip(layer_values(sentences, "upos"), layer_values(sentences, "xpos"), strict=True)
    return [
        tag or ("" if in_layer and any(other) else None)
        for tag, in_layer, other in zip(tags, annotated, others, strict=True)
    ]


class Lemmatizer(Head):
    """Pieces hide a word's spelling, so the head is also told its ending and its case."""

    def __init__(self, settings: Settings, classes: dict[str, Any]) -> None:
        super().__init__(settings, classes)
        self.inventory = LemmaInventory(classes)
        self.spellings = Vocabulary(classes["spellings"])
        self.spelling = nn.Embedding(len(self.spellings), settings.hidden_size)
        nn.init.normal_(self.spelling.weight, std=0.2)
        self.hidden = nn.Linear(settings.word_size, settings.hidden_size)
        self.output = nn.Linear(settings.hidden_size, len(self.inventory.scripts))

    @staticmethod
    def learn_classes(sentences: Sentences) -> dict[str, Any]:
        parts = (part for form in layer_values(sentences, "forms") for part in _spelling(form))
        return LemmaInventory.learn(sentences) | {"spellings": Vocabulary.count(parts, 3).items}

    def forward(self, words: Tensor, sentences: Sentences) -> Tensor:
        parts = [self.spellings.encode(_spelling(f)) for f in layer_values(sentences, "forms")]
        hidden = self.hidden(self.drop(words)) + self.spelling(numbers(parts, words)).sum(dim=1)
        scores: Tensor = self.output(self.drop(functional.gelu(hidden)))
        return scores

    def loss(self, words: Tensor, sentences: Sentences) -> Tensor:
        return row_cross_entropy(self(words, sentences), self.inventory.targets(sentences))

    def annotate(self, words: Tensor, sentences: Sentences) -> list[Sentence]:
        rankings = self.inventory.rank(self(words, sentences)).tolist()
        return _with_layers(sentences, lemmas=self.inventory.lemmas(sentences, rankings))


def _spelling(form: str) -> list[str]:
    lower = form.lower()
    endings = [f"{size} {lower[-size:]}" for size in (1, 2, 3, 4)]
    return [*endings, f"start {lower[:2]}", f"case {form.islower()} {form.isupper()}"]


class _Trees(TreeScorer):
    def __init__(self, settings: Settings, classes: dict[str, Any]) -> None:
        super().__init__()
        self.rate = settings.dropout
        self.add_scorers(classes, settings.word_size, settings.hidden_size, settings.label_size)

    def states(self, batch: Batch) -> Tensor:
        return batch["states"]

    def drop(self, values: Tensor) -> Tensor:
        return dropout(values, self.rate, self.training)

    def batch(self, words: Tensor, sentences: Sentences, **targets: list[int]) -> Batch:
        lengths = self.lengths(sentences)
        batch = Sequences(lengths, **targets).batch(np.arange(len(lengths)), words.device)
        batch.columns["states"] = words[batch.words]
        return batch


class Parser(Head):
    def __init__(self, settings: Settings, classes: dict[str, Any]) -> None:
        super().__init__(settings, classes)
        self.trees = _Trees(settings, classes)

    @staticmethod
    def learn_classes(sentences: Sentences) -> dict[str, Any]:
        return TreeScorer.learn_classes(sentences)

    def loss(self, words: Tensor, sentences: Sentences) -> Tensor:
        return self.trees.loss(self.trees.batch(words, sentences, **self.trees.targets(sentences)))

    def annotate(self, words: Tensor, sentences: Sentences) -> list[Sentence]:
        batch = self.trees.batch(words, sentences)
        decisions = self.trees.decide(batch)[batch.mask.cpu().numpy()]
        return _with_layers(sentences, **self.trees.layers(sentences, decisions))


class PredicateFinder(Head):
    """Says which words are predicates, and chooses among the senses that their lemmas had."""

    def __init__(self, settings: Settings, classes: dict[str, Any]) -> None:
        super().__init__(settings, classes)
        self.inventory = SenseInventory(**classes)
        choices = (senses for senses in self.inventory.senses.values() if len(senses) > 1)
        self.senses = Vocabulary(sorted({sense for senses in choices for sense in senses}))
        self.is_predicate = nn.Linear(settings.word_size, 2)
        self.sense = nn.Linear(settings.word_size, len(self.senses))
        nn.init.zeros_(self.sense.weight)
        nn.init.zeros_(self.sense.bias)

    @staticmethod
    def learn_classes(sentences: Sentences) -> dict[str, Any]:
        inventory = SenseInventory.count(sentences)
        return {"senses": inventory.senses, "fallback": inventory.fallback}

    def loss(self, words: Tensor, sentences: Sentences) -> Tensor:
        words, senses = self.drop(words), layer_values(sentences, "senses")
        marks = [
            IGNORE if sentence.senses is None else int(sense is not None)
            for sentence in sentences
            for sense in sentence.senses or sentence.forms
        ]
        places = [place for place, sense in enumerate(senses) if sense is not None]
        candidates, scores = self._rank(words, sentences, places)
        gold = [known.index(senses[at]) for at, known in zip(places, candidates, strict=True)]
        choosing = row_cross_entropy(scores, gold) * len(places) / len(words)
        return row_cross_entropy(self.is_predicate(words), marks) + choosing

    def annotate(self, words: Tensor, sentences: Sentences) -> list[Sentence]:
        places = self.is_predicate(words).argmax(dim=1).nonzero()[:, 0].tolist()
        candidates, scores = self._rank(words, sentences, places)
        senses: list[str | None] = [None] * len(words)
        for place, known, best in zip(places, candidates, scores.argmax(1).tolist(), strict=True):
            senses[place] = known[best]
        return _with_layers(sentences, senses=senses)

    def _rank(
        self, words: Tensor, sentences: Sentences, places: list[int]
    ) -> tuple[list[Sequence[str]], Tensor]:
        keys = sense_keys(sentences)
        candidates = [self.inventory.candidates(keys[place]) for place in places]
        table = np.full((len(places), max(map(len, candidates), default=1)), -1)
        for row, known in zip(table, candidates, strict=True):
            row[: len(known)] = self.senses.encode(known)
        options = numbers(table, words)
        scores = self.sense(words[numbers(places, words)]).float().gather(1, options.clamp(min=0))
        # Candidates come commonest first, which is the answer until the head knows better.
        prior = torch.arange(1, table.shape[1] + 1, device=words.device).log()
        return candidates, (scores - 2 * prior).masked_fill(options < 0, -torch.inf)
