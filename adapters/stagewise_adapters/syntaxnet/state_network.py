"""The parser's feed-forward network, from a state's 32 features to a score for each action."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from stagewise_adapters.neural.batching import Indices
from stagewise_adapters.neural.dropout import dropout
from stagewise_adapters.syntaxnet.row_sums import pad_rows, sum_rows
from stagewise_adapters.syntaxnet.settings import ParserSettings
from stagewise_adapters.syntaxnet.transitions import FIRST_WORD, LABEL_FEATURES, WORD_FEATURES

_SLOTS, _LABEL_SLOTS = np.arange(WORD_FEATURES), np.arange(LABEL_FEATURES)


class Products(NamedTuple):
    """What each word and each label adds to the first layer: a row for each slot it may fill."""

    words: Tensor
    labels: Tensor


class StateNetwork(nn.Module):
    """The first layer is linear in each feature, and a beam meets each word hundreds of times.

    So `products` multiplies every word and label by the weights of every slot once, and a state's
    first layer is a sum of 32 rows.
    """

    def __init__(self, word_size: int, labels: int, settings: ParserSettings) -> None:
        super().__init__()
        self.sizes, self.rate = settings.hidden_sizes, settings.dropout
        first = self.sizes[0]
        self.stand_ins = nn.Parameter(torch.randn(FIRST_WORD, word_size) * 0.1)
        self.labels = nn.Parameter(torch.randn(1 + labels, settings.label_size))
        scale = (WORD_FEATURES * word_size + LABEL_FEATURES * settings.label_size) ** -0.5
        self.word_weights = nn.Parameter(torch.randn(word_size, WORD_FEATURES * first) * scale)
        self.label_weights = nn.Parameter(
            torch.randn(settings.label_size, LABEL_FEATURES * first) * scale
        )
        self.bias = nn.Parameter(torch.zeros(first))
        self.hidden = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise(self.sizes))
        self.output = nn.Linear(self.sizes[-1], 1 + 2 * labels)

    def products(self, words: Tensor) -> Products:
        by_word = torch.cat([self.stand_ins, words]) @ self.word_weights
        by_label = self.labels @ self.label_weights
        return Products(by_word.view(-1, self.sizes[0]), by_label.view(-1, self.sizes[0]))

    def dropout_masks(self, rows: int, products: Products) -> list[Tensor]:
        ones = products.words.new_ones(1)
        return [dropout(ones.expand(rows, size), self.rate, True) for size in self.sizes]

    def forward(self, products: Products, features: Indices, masks: Sequence[Tensor]) -> Tensor:
        """Each state's action scores. `masks` are each hidden layer's dropout, if training."""
        padded = pad_rows(features)
        words, labels = padded[:, :WORD_FEATURES], padded[:, WORD_FEATURES:]
        hidden = sum_rows(products.words, words * WORD_FEATURES + _SLOTS)
        hidden = hidden + sum_rows(products.labels, labels * LABEL_FEATURES + _LABEL_SLOTS)
        hidden += self.bias.to(hidden.dtype)
        for number, layer in enumerate([*self.hidden, self.output]):
            hidden = hidden.relu_()
            hidden = layer(hidden * masks[number] if masks else hidden)
        return hidden[: len(features)].float()
