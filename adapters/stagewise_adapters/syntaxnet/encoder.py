"""Feature embeddings, mixed with their neighbours' by feed-forward layers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from stagewise_adapters.neural.batching import Indices
from stagewise_adapters.neural.dropout import dropout
from stagewise_adapters.neural.vocabulary import UNKNOWN
from stagewise_adapters.syntaxnet.features import FeatureVocabularies
from stagewise_adapters.syntaxnet.row_sums import pad_rows, sum_rows
from stagewise_adapters.syntaxnet.settings import EncoderSettings

# How far to each side the successive layers look.
_DISTANCES = (1, 1, 2, 4)


class Inputs(NamedTuple):
    """Sequences laid end to end, unpadded: each group's feature numbers, and the lengths."""

    features: dict[str, Indices]
    lengths: Indices

    def positions(self, sequences: Indices) -> Indices:
        starts, lengths = np.cumsum(self.lengths) - self.lengths, self.lengths[sequences]
        shifts = starts[sequences] - (np.cumsum(lengths) - lengths)
        return np.asarray(np.repeat(shifts, lengths) + np.arange(lengths.sum()), np.int64)

    def select(self, sequences: Indices) -> "Inputs":
        positions = self.positions(sequences)
        features = {name: numbers[positions] for name, numbers in self.features.items()}
        return Inputs(features, self.lengths[sequences])


class RareFeatureDropout:
    """Hides rare features in training, so that the network learns what to do with unseen ones."""

    def __init__(self, inputs: Inputs, strength: float) -> None:
        self._rates = {
            name: strength / (strength + np.bincount(numbers.ravel()).clip(min=1))
            for name, numbers in inputs.features.items()
        }

    def __call__(self, inputs: Inputs) -> Inputs:
        features = {
            name: np.where(
                torch.rand(numbers.shape).numpy() < self._rates[name][numbers], UNKNOWN, numbers
            )
            for name, numbers in inputs.features.items()
        }
        return Inputs(features, inputs.lengths)


class WindowEncoder(nn.Module):
    """A vector for each position. With no window layers, it is the embeddings side by side."""

    def __init__(
        self, vocabularies: FeatureVocabularies, sizes: Mapping[str, int], settings: EncoderSettings
    ) -> None:
        super().__init__()
        self.embeddings = nn.ParameterDict(
            {
                name: nn.Parameter(torch.randn(len(vocabulary), sizes[name]) * 0.05)
                for name, vocabulary in vocabularies.groups.items()
            }
        )
        embedded, layers = sum(sizes[name] for name in self.embeddings), settings.window_layers
        self.size = settings.window_size if layers else embedded
        self.distances = [_DISTANCES[layer % len(_DISTANCES)] for layer in range(layers)]
        self.rate = settings.dropout
        self.projection = nn.Linear(embedded, self.size) if layers else nn.Identity()
        self.norms = nn.ModuleList(nn.LayerNorm(self.size) for _ in range(layers + 1))
        self.windows = nn.ModuleList(nn.Linear(3 * self.size, self.size) for _ in range(layers))

    @property
    def reach(self) -> int:
        """How many positions to each side bear on a vector."""
        return sum(self.distances)

    def forward(self, inputs: Inputs) -> Tensor:
        """The vectors, followed by some rows of padding."""
        embedded = [
            sum_rows(table, pad_rows(inputs.features[name]))
            for name, table in self.embeddings.items()
        ]
        vectors = dropout(torch.cat(embedded, dim=1), self.rate, self.training)
        if not self.distances:
            return self.norms[0](vectors)  # type: ignore[no-any-return]
        vectors = self.norms[0](self.projection(vectors).float())
        windows = _windows(inputs.lengths, len(vectors), self.distances)
        for window, norm, distance in zip(
            self.windows, self.norms[1:], self.distances, strict=True
        ):
            beside = functional.pad(vectors, (0, 0, 0, 1))
            joined = sum_rows(beside, windows[distance]).view(len(vectors), -1)
            vectors = norm(vectors + dropout(window(joined).relu(), self.rate, self.training))
        return dropout(vectors, self.rate / 2, self.training)


def _windows(lengths: Indices, rows: int, distances: Sequence[int]) -> dict[int, Indices]:
    """Each position's left neighbour, itself and its right one. `rows` stands for no neighbour."""
    sequence = np.full(rows + 1, -1)
    sequence[: lengths.sum()] = np.repeat(np.arange(len(lengths)), lengths)
    windows = {}
    for distance in set(distances):
        around = (np.arange(rows)[:, None] + [-distance, 0, distance]).clip(-1, rows)
        inside = (sequence[around] == sequence[:-1, None]) & (around >= 0)
        windows[distance] = np.where(inside, around, rows).reshape(-1, 1)
    return windows
