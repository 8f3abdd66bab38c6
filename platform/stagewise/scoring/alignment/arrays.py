"""The array types of scoring, and the few operations on them that several modules need."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from stagewise.core.columns import Column, Indices, Mask
from stagewise.core.sentence import MALFORMED

UNALIGNED = -1

T = TypeVar("T")
# Reduces a value to the part of it that is compared.
Key = Callable[[str | None], str | None]


class Both(NamedTuple, Generic[T]):
    """One thing for each side."""

    gold: T
    system: T


class SharedCodes(NamedTuple):
    """Both sides' strings under one numbering."""

    gold: Indices
    system: Indices
    values: list[str | None]

    def at(self, items: Both[Indices]) -> "SharedCodes":
        return SharedCodes(self.gold[items.gold], self.system[items.system], self.values)

    def unlabelled(self) -> "SharedCodes":
        """One label for all. Only the system's malformed values differ, since they stay wrong."""
        is_malformed = np.array([value == MALFORMED for value in self.values], np.int32)
        return SharedCodes(np.zeros_like(self.gold), is_malformed[self.system], [None, MALFORMED])


def share_codes(gold: Column, system: Column, key: Key | None = None) -> SharedCodes:
    numbers: dict[str | None, int] = {}

    def recode(column: Column) -> Indices:
        values = column.values if key is None else map(key, column.values)
        new_codes = [numbers.setdefault(value, len(numbers)) for value in values]
        return np.array(new_codes, np.int32)[column.codes]

    return SharedCodes(recode(gold), recode(system), list(numbers))


def runs(starts: Indices, lengths: Indices) -> Indices:
    """`range(start, start + length)` for each start and length, joined."""
    before = np.cumsum(lengths) - lengths
    joined: Indices = np.repeat(starts - before, lengths) + np.arange(lengths.sum())
    return joined


def marked(indices: Indices, size: int) -> Mask:
    mask = np.zeros(size, bool)
    mask[indices] = True
    return mask


def match_one_to_one(
    places: Both[list[Indices]], labels: SharedCodes, first: Both[Mask] | None = None
) -> Both[Mask]:
    """Marks the units that have a partner with the same place and label, using no unit twice.

    A place has several columns. Where one side has more such units than the other, those marked in
    `first` are served first.
    """
    gold_size = len(labels.gold)
    key = np.zeros(gold_size + len(labels.system), np.int64)
    for column in map(np.concatenate, [*zip(*places, strict=True), (labels.gold, labels.system)]):
        codes = column - column.min(initial=0)
        # Renumbering after each column keeps the key far from overflowing.
        key = np.unique(key * (codes.max(initial=0) + 1) + codes, return_inverse=True)[1]
    gold, system = key[:gold_size], key[gold_size:]

    def served(own: Indices, other: Indices, preferred: Mask | None) -> Mask:
        order = np.argsort(own if preferred is None else 2 * own + ~preferred, kind="stable")
        rank = np.empty(len(own), np.int64)
        rank[order] = np.arange(len(own)) - np.searchsorted(own[order], own[order])
        return rank < np.bincount(other, minlength=len(key))[own]

    gold_first, system_first = first or (None, None)
    return Both(served(gold, system, gold_first), served(system, gold, system_first))
