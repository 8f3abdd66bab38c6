"""A network that gives each word a class, as the tagger and the lemmatiser do."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from stagewise_adapters.biaffine.encoder import Embedder
from stagewise_adapters.biaffine.network import Network
from stagewise_adapters.neural.sequences import Batch


class WordClassifier(Network):
    def __init__(self, embedder: Embedder, classes: dict[str, Any], outputs: int) -> None:
        super().__init__(embedder, classes)
        self.hidden = nn.Linear(embedder.size + self.lstm.size, self.lstm.size)
        self.output = nn.Linear(self.lstm.size, outputs)

    def forward(self, batch: Batch) -> Tensor:
        embedded = self.embedder(batch)
        states = self.lstm(embedded, batch.lengths)
        # The word's own spelling need not find its way through the LSTM.
        both = torch.cat([embedded.to(states.dtype), states], dim=-1)
        hidden = functional.leaky_relu(self.hidden(self.drop(both)), 0.1)
        scores: Tensor = self.output(self.drop(hidden))
        return scores.float()
