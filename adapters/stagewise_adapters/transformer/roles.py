"""Arguments: a role for each pair of a predicate and a word, from their vectors and their path."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from stagewise import Argument, Sentence
from stagewise_adapters.neural.batching import Indices, layer_values
from stagewise_adapters.neural.losses import row_cross_entropy
from stagewise_adapters.neural.paths import Forest
from stagewise_adapters.neural.vocabulary import IGNORE, PAD, Vocabulary
from stagewise_adapters.transformer.heads import Head, Sentences, numbers
from stagewise_adapters.transformer.settings import Settings

LONGEST_PATH = 4
FARTHEST = 12
# Training sees gold trees. Hiding some of them teaches the head to cope with wrong or no trees.
TREE_DROPOUT = 0.2
# Pairs that are scored at once, since a long sentence has very many.
PORTION = 20_000
_TREE_FEATURES = ("shape", "route", "deprel", "predicate_deprel")


class Pairs:
    """Each predicate with each word of its sentence. Words count from 0 across the sentences."""

    def __init__(self, sentences: Sentences) -> None:
        self._sentences = sentences
        lengths = np.array([len(sentence) for sentence in sentences], np.int64)
        self.starts = np.cumsum(lengths) - lengths
        self.sentence_of = np.arange(len(sentences)).repeat(lengths)
        self.treeless = np.array([s.heads is None for s in sentences], bool).repeat(lengths)
        self._senses = layer_values(sentences, "senses")
        marked = np.flatnonzero([sense is not None for sense in self._senses])
        sizes = lengths[self.sentence_of[marked]]
        self.predicates = marked.repeat(sizes)
        shifts = self.starts[self.sentence_of[marked]] - (np.cumsum(sizes) - sizes)
        self.words = np.arange(sizes.sum()) + shifts.repeat(sizes)

    def features(self) -> dict[str, tuple[Indices, list[Any]]]:
        """For each feature, each pair's place in a list of values."""
        shape, route = Forest(self._sentences).paths(self.words, self.predicates, LONGEST_PATH)
        deprels = layer_values(self._sentences, "deprels")
        offsets = (self.words - self.predicates).clip(-FARTHEST, FARTHEST) + FARTHEST
        return {
            "shape": shape,
            "route": route,
            "deprel": (self.words, deprels),
            "predicate_deprel": (self.predicates, deprels),
            "sense": (self.predicates, self._senses),
            "offset": (offsets, list(map(str, range(2 * FARTHEST + 1)))),
        }

    def gold(self) -> Iterator[tuple[str, ...] | None]:
        """Each pair's roles, or None in a sentence whose arguments are not annotated."""
        for sentence in self._sentences:
            roles = _roles(sentence)
            for predicate in sentence.predicates:
                for word in range(1, len(sentence) + 1):
                    yield None if sentence.arguments is None else roles.get((predicate, word), ())


def _roles(sentence: Sentence) -> dict[tuple[int, int], tuple[str, ...]]:
    roles: dict[tuple[int, int], tuple[str, ...]] = defaultdict(tuple)
    for predicate, word, role in sorted(sentence.arguments or ()):
        roles[predicate, word] += (role,)
    return roles


class RoleLabeller(Head):
    def __init__(self, settings: Settings, classes: dict[str, Any]) -> None:
        super().__init__(settings, classes)
        self.roles = [tuple(roles) for roles in classes["roles"]]
        self.knows_trees: bool = classes["trees"]
        self.known = {name: Vocabulary(items) for name, items in classes["features"].items()}
        size = settings.hidden_size
        self.tables = nn.ModuleDict({n: nn.Embedding(len(v), size) for n, v in self.known.items()})
        for table in self.tables.parameters():
            nn.init.normal_(table, std=0.1)
        self.word = nn.Linear(settings.word_size, 2 * size)
        self.predicate = nn.Linear(settings.word_size, 2 * size)
        self.hidden = nn.Linear(size, size)
        self.output = nn.Linear(size, len(self.roles))
        with torch.no_grad():
            # Most pairs have no role.
            self.output.bias[0] = 5

    @staticmethod
    def learn_classes(sentences: Sentences) -> dict[str, Any]:
        roles = {roles for sentence in sentences for roles in _roles(sentence).values()}
        features = {
            name: Vocabulary.count((values[code] for code in codes.tolist()), min_count=5).items
            for name, (codes, values) in Pairs(sentences).features().items()
        }
        trees = any(sentence.heads is not None for sentence in sentences)
        return {"roles": [(), *sorted(roles)], "trees": trees, "features": features}

    def forward(self, words: Tensor, pairs: Pairs) -> Iterator[Tensor]:
        """The roles' scores, a portion of the pairs at a time."""
        columns = {
            name: numbers(self.known[name].encode(values), words)[numbers(codes, words)]
            for name, (codes, values) in pairs.features().items()
        }
        ends, origins = numbers(pairs.words, words), numbers(pairs.predicates, words)
        hide = torch.as_tensor(pairs.treeless | (not self.knows_trees), device=words.device)
        if self.training:
            hide = hide | (torch.rand(len(words), device=words.device) < TREE_DROPOUT)
        columns |= {name: columns[name].masked_fill(hide[origins], PAD) for name in _TREE_FEATURES}
        as_word, as_predicate = self.word(self.drop(words)), self.predicate(self.drop(words))
        for start in range(0, len(ends), PORTION):
            part = slice(start, start + PORTION)
            word, word_factor = as_word[ends[part]].chunk(2, dim=1)
            predicate, predicate_factor = as_predicate[origins[part]].chunk(2, dim=1)
            hidden = word + predicate + word_factor * predicate_factor
            for name, column in columns.items():
                hidden = hidden + self.tables[name](column[part])
            hidden = functional.gelu(hidden)
            yield self.output(self.drop(hidden + functional.gelu(self.hidden(hidden))))

    def loss(self, words: Tensor, sentences: Sentences) -> Tensor:
        pairs = Pairs(sentences)
        if not len(pairs.words):
            return words.new_zeros(())
        number_of = {roles: number for number, roles in enumerate(self.roles)}
        gold = [IGNORE if roles is None else number_of[roles] for roles in pairs.gold()]
        mean = row_cross_entropy(torch.cat(list(self(words, pairs))), gold)
        return mean * len(gold) / len(words)

    def annotate(self, words: Tensor, sentences: Sentences) -> list[Sentence]:
        pairs = Pairs(sentences)
        found: list[list[Argument]] = [[] for _ in sentences]
        if len(pairs.words):
            best = torch.cat([scores.argmax(dim=1) for scores in self(words, pairs)]).cpu().numpy()
            for pair in np.flatnonzero(best):
                index = pairs.sentence_of[pairs.words[pair]]
                ends = (pairs.predicates[pair], pairs.words[pair])
                predicate, word = (int(end - pairs.starts[index]) + 1 for end in ends)
                found[index] += [Argument(predicate, word, r) for r in self.roles[best[pair]]]
        return [s.replace(arguments=roles) for s, roles in zip(sentences, found, strict=True)]
