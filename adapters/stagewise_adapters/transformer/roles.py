"""Arguments: a role for each pair of a predicate and a word, from their vectors and their path."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from stagewise import Argument, Sentence
from stagewise_adapters.neural.batching import Indices
from stagewise_adapters.neural.losses import row_cross_entropy
from stagewise_adapters.neural.vocabulary import IGNORE, PAD, UNKNOWN, Vocabulary
from stagewise_adapters.transformer.context import context_lstm, in_context
from stagewise_adapters.transformer.heads import Head, Sentences, numbers
from stagewise_adapters.transformer.role_pairs import TREE_FEATURES, Pairs, roles_by_pair
from stagewise_adapters.transformer.settings import Settings

# Training sees gold trees. Hiding some of them teaches the head to cope with wrong or no trees.
TREE_DROPOUT = 0.15
# The chance that training hides a word or a sense, as if it were one that the data lacked.
WORD_DROPOUT = 0.2
_WORD_FEATURES = ("slot", "form", "sense")
# About this many pairs are scored at once, since a long sentence has very many.
PORTION = 20_000
# Arguments are rarer than tags and arcs, and would otherwise hardly shape the encoder.
WEIGHT = 2.0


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
        self.lstm = context_lstm(size)
        self.hidden = nn.Linear(size, size)
        self.output = nn.Linear(size, len(self.roles))
        with torch.no_grad():
            # Most pairs have no role.
            self.output.bias[0] = 5

    @staticmethod
    def learn_classes(sentences: Sentences) -> dict[str, Any]:
        roles = {roles for sentence in sentences for roles in roles_by_pair(sentence).values()}
        features = {
            name: _common(name, codes, values)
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
            for name in _WORD_FEATURES:
                owners = ends if name == "form" else origins
                unseen = torch.rand(len(words), device=words.device)[owners] < WORD_DROPOUT
                columns[name] = columns[name].masked_fill(unseen, UNKNOWN)
        columns |= {name: columns[name].masked_fill(hide[origins], PAD) for name in TREE_FEATURES}
        as_word, as_predicate = self.word(self.drop(words)), self.predicate(self.drop(words))
        starts = np.cumsum(pairs.sizes) - pairs.sizes
        for portion in np.unique(starts // PORTION):
            chosen = starts // PORTION == portion
            sizes, start = pairs.sizes[chosen].tolist(), starts[chosen][0]
            part = slice(start, start + sum(sizes))
            word, word_factor = as_word[ends[part]].chunk(2, dim=1)
            predicate, predicate_factor = as_predicate[origins[part]].chunk(2, dim=1)
            hidden = word + predicate + word_factor * predicate_factor
            for name, column in columns.items():
                hidden = hidden + self.tables[name](column[part])
            # A role is seldom given twice, so each word is read beside the predicate's others.
            hidden = in_context(self.lstm, self.drop(functional.gelu(hidden)), sizes)
            yield self.output(self.drop(hidden + functional.gelu(self.hidden(hidden))))

    def loss(self, words: Tensor, sentences: Sentences) -> Tensor:
        pairs = Pairs(sentences)
        if not len(pairs.words):
            return words.new_zeros(())
        number_of = {roles: number for number, roles in enumerate(self.roles)}
        gold = [IGNORE if roles is None else number_of[roles] for roles in pairs.gold()]
        mean = row_cross_entropy(torch.cat(list(self(words, pairs))), gold)
        return WEIGHT * mean * len(gold) / len(words)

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


def _common(name: str, codes: Indices, values: list[Any]) -> list[str | None]:
    """The values that are seen often enough to learn. A word counts once for all its pairs."""
    counted = np.unique(codes) if name in _WORD_FEATURES else codes
    least = {"slot": 2, "sense": 2}.get(name, 5)
    return Vocabulary.count((values[code] for code in counted.tolist()), least).items
