"""Reading a file in any of the formats."""

from __future__ import annotations

from pathlib import Path

from stagewise.document import Document
from stagewise.formats.conllu import parse_conllu


def read_document(path: str | Path, *, gold: bool = True, encoding: str | None = None) -> Document:
    return parse_conllu(Path(path).read_text(encoding or "utf-8-sig"), source=str(path), gold=gold)
