"""Batches of sentences of similar length, cut from tensors that are built once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from stagewise import Sentence

T = TypeVar("T")
Indices = NDArray[np.int64]


def layer_values(sentences: Iterable[Sentence], layer: str) -> list[Any]:
    """One value for each word of all the sentences, with `None` where the layer is absent."""
    return list(chain.from_iterable(getattr(s, layer) or repeat(None, len(s)) for s in sentences))


def by_sentence(values: Sequence[T], lengths: Iterable[int]) -> list[Sequence[T]]:
    """Cuts one value for each word back into sentences."""
    pieces, start = [], 0
    for length in lengths:
        pieces.append(values[start : start + length])
        start += length
    return pieces


def length_batches(
    lengths: ArrayLike, batch_words: int, rng: np.random.Generator | None = None
) -> list[Indices]:
    """Groups sentences so that a padded batch has at most `batch_words` words, or one sentence.

    With `rng`, sentences of one length are dealt at random and the batches are shuffled. Their
    number stays the same.
    """
    sizes = np.asarray(lengths, dtype=np.int64)
    order = np.arange(len(sizes)) if rng is None else rng.permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    batches, start = [], 0
    while start < len(order):
        count = max(1, batch_words // max(1, int(sizes[order[start]])))
        batches.append(order[start : start + count])
        start += count
    return batches if rng is None else [batches[i] for i in rng.permutation(len(batches))]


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
        offsets = np.arange(lengths.max())
        real = offsets < lengths[:, None]
        words = torch.from_numpy((self.starts[sentences][:, None] + offsets) * real)
        mask = torch.from_numpy(real)
        columns = {}
        for name, column in self.columns.items():
            rows = column.index_select(0, words.view(-1)).view(*words.shape, *column.shape[1:])
            rows.masked_fill_(~mask.view(*mask.shape, *[1] * (column.dim() - 1)), 0)
            columns[name] = rows.to(device, non_blocking=True)
        return Batch(
            columns, mask.to(device), torch.from_numpy(lengths).to(device), words.to(device)
        )
