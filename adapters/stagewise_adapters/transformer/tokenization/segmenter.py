"""The segmenter's network: what ends at each character, from its piece and its neighbours."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from stagewise_adapters.neural.dropout import dropout
from stagewise_adapters.neural.joint.ends import FUSED_TOKEN
from stagewise_adapters.transformer.settings import Settings
from stagewise_adapters.transformer.tokenization.segments import SegmentDecoder

_LAYERS, _KERNEL = 2, 5


class Segmenter(nn.Module):
    def __init__(self, settings: Settings, classes: dict[str, Any], size: int) -> None:
        super().__init__()
        self.rate, hidden = settings.dropout, settings.hidden_size
        self.decoder = SegmentDecoder(classes)
        self.tables = nn.ModuleList(nn.Embedding(n, hidden) for n in self.decoder.feature_sizes)
        for table in self.tables.parameters():
            nn.init.normal_(table, std=0.2)
        self.own, self.last = nn.Linear(size, hidden), nn.Linear(size, hidden)
        self.convolutions = nn.ModuleList(
            nn.Linear(_KERNEL * hidden, hidden) for _ in range(_LAYERS)
        )
        self.output = nn.Linear(hidden, FUSED_TOKEN + 2)

    def forward(self, states: Tensor, places: Tensor, features: Tensor) -> Tensor:
        """For each character, a score for each kind of end, and the odds of a sentence's end."""
        own, last = places[:, 0], places[:, 1]
        states = dropout(states, self.rate, self.training)
        hidden = self.own(states)[own] + self.last(states)[last]
        for column, table in enumerate(self.tables):
            hidden = hidden + table(features[:, column])
        for convolution in self.convolutions:
            padded = functional.pad(hidden, (0, 0, _KERNEL // 2, _KERNEL // 2))
            around = torch.cat([padded[k : k + hidden.shape[0]] for k in range(_KERNEL)], dim=1)
            change = functional.gelu(convolution(around))
            hidden = hidden + dropout(change, self.rate, self.training)
        scores: Tensor = self.output(hidden)
        return scores.float()
