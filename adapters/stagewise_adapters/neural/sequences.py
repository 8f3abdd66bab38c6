"""Padded batches, cut from tensors that are built once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from stagewise_adapters.neural.batching import Indices, padded_places


@dataclass(frozen=True)
class Batch:
    """`batch[name]` has shape (sentences, longest, ...), with zeros after each sentence's end."""

    columns: dict[str, Tensor]
    # True at real words.
    mask: Tensor
    lengths: Tensor
    # Each word's place among all the words: `results[batch.words[batch.mask]] = ...`.
    words: Tensor

    def __getitem__(self, name: str) -> Tensor:
        return self.columns[name]


class Sequences:
    """Columns with a row for each word of all the sentences, kept on the CPU.

    A column is a tensor or array, or else a list of integers.
    """

    def __init__(self, lengths: ArrayLike, **columns: Tensor | NDArray[Any] | list[Any]) -> None:
        self.lengths: Indices = np.asarray(lengths, dtype=np.int64)
        self.starts: Indices = np.cumsum(self.lengths) - self.lengths
        self.word_count = int(self.lengths.sum())
        self.columns = {
            name: torch.as_tensor(np.array(rows, np.int64) if isinstance(rows, list) else rows)
            for name, rows in columns.items()
        }
        for name, column in self.columns.items():
            if len(column) != self.word_count:
                raise ValueError(f"{len(column)} rows of {name} for {self.word_count} words")

    def batch(self, sentences: Indices, device: torch.device) -> Batch:
        lengths = self.lengths[sentences]
        words, mask = map(torch.from_numpy, padded_places(lengths, self.starts[sentences]))
        columns = {}
        for name, column in self.columns.items():
            rows = column.index_select(0, words.view(-1)).view(*words.shape, *column.shape[1:])
            rows.masked_fill_(~mask.view(*mask.shape, *[1] * (column.dim() - 1)), 0)
            columns[name] = rows.to(device, non_blocking=True)
        return Batch(
            columns, mask.to(device), torch.from_numpy(lengths).to(device), words.to(device)
        )
