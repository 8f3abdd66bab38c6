"""A data set that is a folder of files, or one file."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from stagewise.contract import SPLITS, Dataset
from stagewise.document import Document
from stagewise.formats.reading import read_document


class ConlluDataset(Dataset):
    def __init__(self, path: str | Path, *, encoding: str | None = None) -> None:
        self.path, self.encoding = Path(path), encoding
        self._files = {s: f for s in SPLITS for f in self.path.glob(f"*{s}.conllu")}
        self._files = self._files or {"test": self.path}
        self._read: dict[str, Document] = {}

    @property
    def name(self) -> str:
        stem = next(iter(self._files.values())).stem
        return re.sub("-?(train|dev|test)$", "", stem) or self.path.name

    @property
    def splits(self) -> Collection[str]:
        return tuple(self._files)

    def read(self, split: str) -> Document:
        if split not in self._read:
            self._read[split] = read_document(self._files[split], encoding=self.encoding)
        return self._read[split]
