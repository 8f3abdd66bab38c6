"""A block's lines and cells as offsets into its bytes: no object is made for a cell."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from stagewise.core.columns import Indices, Mask
from stagewise.formats.reader.blocks import Block

# Zero bytes after the text, so that this many bytes can be read from the start of any cell.
PADDING = 128

_TAB, _LINE_FEED, _SPACE = b"\t\n "


@dataclass(frozen=True)
class Cells:
    """Pieces of `data`."""

    data: bytes
    starts: Indices
    lengths: Indices

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, which: Indices | Mask) -> Cells:
        return Cells(self.data, self.starts[which], self.lengths[which])

    def are(self, character: str) -> Mask:
        """Which cells consist of this one ASCII character."""
        mask: Mask = (self.lengths == 1) & self.start_with(character)
        return mask

    def start_with(self, prefix: str) -> Mask:
        data = np.frombuffer(self.data, np.uint8)
        mask: Mask = self.lengths >= len(prefix)
        for offset, byte in enumerate(prefix.encode()):
            mask &= data[offset:][self.starts] == byte
        return mask

    @property
    def filled(self) -> Mask:
        """Which cells are neither empty nor `_`."""
        mask: Mask = (self.lengths > 0) & ~self.are("_")
        return mask

    def text(self, index: int) -> str:
        start = self.starts[index]
        return self.data[start : start + self.lengths[index]].decode()

    def texts(self) -> list[str]:
        data, ends = self.data, self.starts + self.lengths
        spans = zip(self.starts.tolist(), ends.tolist(), strict=True)
        return [data[start:end].decode() for start, end in spans]


class CellIndex:
    """Rows are the block's lines, counted from 0, less the spaces and tabs that end them."""

    def __init__(self, block: Block) -> None:
        self.first_line = block.first_line
        self._index(block.data)
        self.padded_widths = self.widths
        last_bytes = np.frombuffer(self.data, np.uint8)[self._row_ends - 1]
        if ((last_bytes == _TAB) | (last_bytes == _SPACE)).any():
            self._index(b"\n".join([line.rstrip(b" \t") for line in block.data.split(b"\n")]))

    def _index(self, text: bytes) -> None:
        self.data = text + bytes(PADDING)
        data = np.frombuffer(self.data, np.uint8, len(text))
        # Cell i lies between the separators at edges[i] and edges[i + 1].
        separators = np.flatnonzero(data <= _LINE_FEED)
        kinds = data[separators]
        if (kinds < _TAB).any():
            separators, kinds = separators[kinds >= _TAB], kinds[kinds >= _TAB]
        self._edges = np.concatenate([[-1], separators])
        bounds = np.concatenate([[0], np.flatnonzero(kinds == _LINE_FEED) + 1])
        self._first_cells = bounds[:-1]
        self._row_ends = self._edges[bounds[1:]]
        self.widths: Indices = np.diff(bounds)

    def lines(self) -> Cells:
        starts = self._edges[self._first_cells] + 1
        return Cells(self.data, starts, self._row_ends - starts)

    def cells(self, rows: Indices, column: int | Indices) -> Cells:
        """A column, counted from 0. It is empty in rows that are too short to have it."""
        cells = self._first_cells[rows] + column
        starts = self._edges.take(cells, mode="clip") + 1
        lengths = self._edges.take(cells + 1, mode="clip") - starts
        lengths[self.widths[rows] <= column] = 0
        return Cells(self.data, starts, lengths)
