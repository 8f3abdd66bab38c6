"""Turning cells into integer codes, exactly, with little Python per cell."""

from collections.abc import Callable
from itertools import count, filterfalse

import numpy as np
from numpy.typing import NDArray

from stagewise.core.columns import Column, Indices, Integers, Mask
from stagewise.formats.reader.cells import PADDING, Cells

Keys = NDArray[np.uint64]

_MOST_SLOT_BITS = 17
# Odd, and unrelated to each other.
_MULTIPLIERS = np.array(
    [pow(0x9E3779B97F4A7C15, power + 1, 1 << 64) for power in range(PADDING // 8)], np.uint64
)


def cell_value(text: str) -> str | None:
    """A cell's text without the white space around it. None if it is empty or `_`."""
    text = text.strip()
    return None if text in ("", "_") else text


class Codebook:
    """The distinct values of a column, over all the blocks of a file.

    A dictionary gives out the codes. In front of it stands a cache that NumPy can search for a
    whole column at once. The hash only picks the slot: a hit needs every byte to be equal.
    """

    def __init__(self, clean: Callable[[str], str | None] = str) -> None:
        self.values: list[str | None] = []
        self._clean = clean
        self._code_of: dict[str | None, int] = {}
        self._width = 0

    def column(self, codes: Integers) -> Column:
        return Column(codes, self.values)

    def encode(self, cells: Cells) -> Integers:
        if not len(cells):
            return np.zeros(0, np.int32)
        if not self._width:
            self._make_cache(cells)
        keys = self._keys(cells)
        slots = ((keys @ _MULTIPLIERS[: keys.shape[1]]) >> self._shift).astype(np.intp)
        fits = cells.lengths <= self._width
        codes = self._cached_codes[slots]
        missed = np.flatnonzero(~(self._hits(slots, keys) & fits & (codes >= 0)))
        if not len(missed):
            return codes

        # Cache one of the missed cells in each free slot, which settles its repeats too.
        free = missed[fits[missed] & (codes[missed] < 0)]
        new = free[np.unique(slots[free], return_index=True)[1]]
        self._cached_keys[slots[new]] = keys[new]
        self._cached_codes[slots[new]] = self._look_up(cells[new])
        codes[missed] = self._cached_codes[slots[missed]]
        rest = missed[~(self._hits(slots[missed], keys[missed]) & fits[missed])]
        codes[rest] = self._look_up(cells[rest])
        return codes

    def _make_cache(self, cells: Cells) -> None:
        # The few longest cells go to the dictionary, so that they do not widen every key.
        usual = int(np.sort(cells.lengths)[len(cells) * 98 // 100])
        self._width = min(max(usual + 7, 8) // 8 * 8, PADDING)
        bits = min(len(cells).bit_length() + 3, _MOST_SLOT_BITS)
        self._shift = np.uint64(64 - bits)
        self._cached_keys = np.zeros((1 << bits, self._width // 8), np.uint64)
        self._cached_codes = np.full(1 << bits, -1, np.int32)
        is_inside = np.arange(self._width) < np.arange(self._width + 1)[:, None]
        self._masks = (is_inside * np.uint8(0xFF)).view(np.uint64)

    def _keys(self, cells: Cells) -> Keys:
        """Each cell's bytes, filled up with zeros. Text holds no NUL, so no two cells share one."""
        size = len(cells.data) - self._width + 1
        windows = np.ndarray(size, f"V{self._width}", cells.data, strides=(1,))
        keys: Keys = windows[cells.starts].view(np.uint64).reshape(len(cells), -1)
        keys &= self._masks.take(cells.lengths, axis=0, mode="clip")
        return keys

    def _hits(self, slots: Indices, keys: Keys) -> Mask:
        hits = np.ones(len(slots), bool)
        differences = np.flatnonzero(self._cached_keys.take(slots, axis=0) != keys)
        hits[differences // keys.shape[1]] = False
        return hits

    def _look_up(self, cells: Cells) -> list[int]:
        values, code_of = list(map(self._clean, cells.texts())), self._code_of
        new = list(filterfalse(code_of.__contains__, dict.fromkeys(values)))
        code_of.update(zip(new, count(len(code_of))))
        self.values += new
        return list(map(code_of.__getitem__, values))


class PerValue:
    """Integers that are worked out once for each distinct value of a codebook."""

    def __init__(self, codebook: Codebook, mean: Callable[[str | None], int]) -> None:
        self._codebook, self._mean = codebook, mean
        self._known = np.zeros(0, np.int32)

    def of(self, codes: Integers) -> Integers:
        if new := self._codebook.values[len(self._known) :]:
            self._known = np.append(self._known, np.fromiter(map(self._mean, new), np.int32))
        return self._known.take(codes)
