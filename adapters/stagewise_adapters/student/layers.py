"""From rows of features to vectors in context: embeddings, and a stack of BiLSTMs.

Sequences are padded, and run along the first dimension.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from stagewise_adapters.neural.dropout import dropout
from stagewise_adapters.neural.vocabulary import UNKNOWN
from stagewise_adapters.student.word_features import Layout

# The byte that stands for one standard deviation in a pretrained piece's vector.
PIECE_SCALE = 24
_EMBEDDING_SPREAD = 0.3


class Embedder(nn.Module):
    """`pieces` has a row of bytes for each pretrained piece, which training leaves as it is."""

    def __init__(self, layout: Layout, table: tuple[int, int], pieces: Tensor | None) -> None:
        super().__init__()
        self.sizes = [len(group) for group in layout.groups]
        self.hiding = [rate for group in layout.groups for rate in group]
        self.table = nn.Embedding(*table, sparse=True)
        nn.init.normal_(self.table.weight, std=_EMBEDDING_SPREAD)
        self.pieces: Tensor | None
        self.register_buffer("pieces", pieces)
        pretrained = 0 if pieces is None else layout.pieces * pieces.shape[1]
        self.size = len(self.sizes) * table[1] + pretrained

    def forward(self, features: Tensor) -> Tensor:
        own = features[:, : len(self.hiding)]
        if self.training:
            hidden = torch.rand(own.shape) < torch.tensor(self.hiding)
            own = own.masked_fill(hidden.to(own.device), UNKNOWN)
        parts = [group.sum(dim=1) for group in self.table(own).float().split(self.sizes, dim=1)]
        if self.pieces is not None:
            pieces = functional.embedding(features[:, len(self.hiding) :], self.pieces)
            parts.append(pieces.flatten(1).float() * (0.5 / PIECE_SCALE))
        return torch.cat(parts, dim=1)


class _Layer(nn.Module):
    """A BiLSTM and a feed-forward layer, each of which adds to its input."""

    def __init__(self, size: int, rate: float, expansion: int) -> None:
        super().__init__()
        self.rate = rate
        self.norm, self.second_norm = nn.LayerNorm(size), nn.LayerNorm(size)
        # Packed sequences would rule out the fused kernel on a CPU, so the directions are apart.
        self.onward, self.backward = nn.LSTM(size, size // 2), nn.LSTM(size, size - size // 2)
        self.expand = nn.Linear(size, expansion * size)
        self.shrink = nn.Linear(expansion * size, size)

    def forward(self, states: Tensor, mirror: Tensor) -> Tensor:
        """`states` has a row for each place of `mirror`, which reverses each sequence."""
        shape, order = (mirror.shape[0], mirror.shape[1], states.shape[1]), mirror.flatten()
        normed = self.norm(states)
        onward = self.onward(normed.view(shape))[0].flatten(0, 1)
        backward = self.backward(normed.index_select(0, order).view(shape))[0].flatten(0, 1)
        both = torch.cat([onward, backward.index_select(0, order)], dim=1)
        states = states + dropout(both, self.rate, self.training)
        change = self.shrink(functional.gelu(self.expand(self.second_norm(states))))
        return states + dropout(change, self.rate, self.training)


class Reader(nn.Module):
    def __init__(
        self, embedder: Embedder, size: int, layers: int, rate: float, *, expansion: int
    ) -> None:
        super().__init__()
        self.embedder, self.rate = embedder, rate
        self.projection = nn.Linear(embedder.size, size)
        self.layers = nn.ModuleList(_Layer(size, rate, expansion) for _ in range(layers))
        self.norm = nn.LayerNorm(size)

    def matrices(self) -> list[Tensor]:
        """The weights of the layers above the embeddings."""
        return [self.projection.weight, *(p for p in self.layers.parameters() if p.dim() == 2)]

    def forward(self, features: Tensor, lengths: Tensor) -> Tensor:
        """A vector for each row of `features`, which holds the sequences one after another."""
        steps = torch.arange(lengths.max(), device=lengths.device)[:, None]  # type: ignore[call-overload]
        real = steps < lengths
        places = (lengths.cumsum(0) - lengths + steps) * real
        columns = torch.arange(lengths.shape[0], device=lengths.device)
        mirror = torch.where(real, lengths - 1 - steps, steps) * lengths.shape[0] + columns
        embedded = self.embedder(features.index_select(0, places.flatten()))
        states = self.projection(dropout(embedded, self.rate, self.training))
        for layer in self.layers:
            states = layer(states, mirror)
        rows = (steps * lengths.shape[0] + columns).T[real.T]
        normed: Tensor = self.norm(states.index_select(0, rows))
        return normed
