"""Finding the files of each split in a folder, by their names."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from stagewise.core.contract import SPLITS
from stagewise.formats.io.decoding import utf8_chunks
from stagewise.formats.io.decompression import file_chunks
from stagewise.formats.reader.layouts import ENTITY_SUFFIX, is_column_file
from stagewise.support.errors import InputError, first_few

_SPLIT_WORD = re.compile(
    r"(?<![a-z])(?:(?P<train>train(?:ing)?)|(?P<dev>dev(?:el(?:opment)?)?|val(?:id(?:ation)?)?)"
    r"|(?P<test>test(?:ing)?|eval(?:uation)?))(?![a-z])",
    re.IGNORECASE,
)
_SUFFIXES = re.compile(
    r"(?P<conll>\.conll(?:-?[ux]|up|0[23679]|200[239])?)?"
    rf"(?P<entities>{ENTITY_SUFFIX})?(?P<text>\.txt|\.tsv)?(?:\.gz|\.bz2|\.xz)?$",
    re.IGNORECASE,
)
# What follows `train` in the name of one part: a, 2, part03, b-1, wt0, 00000-of-00002.
# One letter and a number, as in v2, is more likely a version.
_PART = re.compile(
    r"(part[-_.]?)?([a-z]|[a-z]{2}[0-9]*|[0-9]+)([-_.](of[-_.])?[0-9]+)?", re.IGNORECASE
)
# Beside its test file, the LDC ships copies without the answers and an out-of-domain set.
_LDC_EXTRA = re.compile(r"CoNLL2009-ST-.*-(ood|Joint|SRLonly)\b", re.IGNORECASE)
_SEPARATORS = "-_. "


class DataFile(NamedTuple):
    path: Path
    split: str | None
    # The name around the split, without suffixes.
    before: str
    after: str
    # Where files compete for a split, the highest rank wins. 0: the suffix is not a treebank's.
    rank: int
    # Whether it is a column file whose entities are laid over the split's treebank.
    is_joined: bool = False

    @classmethod
    def at(cls, path: Path) -> DataFile:
        suffixes = _SUFFIXES.search(path.name)
        assert suffixes is not None  # The pattern also matches nothing at all.
        stem, conll = path.name[: suffixes.start()], (suffixes["conll"] or "").lower()
        # UD ships raw text as .txt beside each .conllu, and a stand-off file builds on a .conllu.
        if conll or suffixes["entities"]:
            rank = 3 if conll == ".conllup" else 2
        else:
            rank = 1 if suffixes["text"] else 0
        words = list(_SPLIT_WORD.finditer(stem))
        if not words:
            return cls(path, None, stem, "", rank)
        word = words[-1]
        before, after = stem[: word.start()], stem[word.end() :]
        return cls(path, word.lastgroup, before.strip(_SEPARATORS), after.strip(_SEPARATORS), rank)

    @property
    def name(self) -> str:
        """The file's name less the split."""
        return "-".join(filter(None, [self.before, self.after]))


def find_splits(folder: Path, encoding: str | None = None) -> dict[str, list[DataFile]]:
    """Each split's files. Where it has treebank files and entity files, the latter come last."""
    try:
        paths = sorted(folder.iterdir(), key=_natural_order)
    except OSError as error:
        raise InputError(f"{folder}: cannot be read: {error.strerror}") from None
    visible = [path for path in paths if not path.name.startswith((".", "~$"))]
    files = [DataFile.at(p) for p in visible if p.is_file() and not _LDC_EXTRA.match(p.name)]
    splits = {}
    for split in SPLITS:
        named = [file for file in files if file.split == split and file.rank]
        tagged = [f for f in named if len(named) > 1 and _has_entity_columns(f.path, encoding)]
        found = _best([file for file in named if file not in tagged])
        if tagged and found and found[0].rank > 1:
            beside = (file._replace(is_joined=True) for file in _best(tagged))
            splits[split] = [*_checked(found, split, folder), *_checked([*beside], split, folder)]
        elif found := _best(tagged) or found:
            splits[split] = _checked(found, split, folder)
    # Treebank files make it plain that a `test.txt` among them is raw text or notes.
    if any(file.rank > 1 for found in splits.values() for file in found):
        return {split: found for split, found in splits.items() if found[0].rank > 1}
    unnamed = _best([file for file in files if file.split is None and file.rank > 1])
    if not splits and len(unnamed) == 1:
        return {"test": unnamed}
    if not splits:
        held = first_few([f"{p.name}/" if p.is_dir() else p.name for p in visible]) or "nothing"
        raise InputError(
            f"{folder}: no file is named as a split, such as train.conllu, dev.conllu or "
            f"test.conllu. The folder holds {held}. Name one file or one treebank's folder"
        )
    return splits


def _has_entity_columns(path: Path, encoding: str | None) -> bool:
    try:
        start = next(utf8_chunks(file_chunks(path), str(path), encoding, errors="replace"), b"")
    except InputError:  # if it matters, reading it says why
        start = b""
    return is_column_file(start, path.name, needs_tags=True)


def _best(files: list[DataFile]) -> list[DataFile]:
    top = max((file.rank for file in files), default=0)
    return [file for file in files if file.rank == top]


def _checked(files: list[DataFile], split: str, folder: Path) -> list[DataFile]:
    if len(files) == 1:
        return files
    are_parts = (
        split == "train"
        and len({file.before for file in files}) == 1
        and len({file.after for file in files}) == len(files)
        and all(_PART.fullmatch(file.after) for file in files)
    )
    if not are_parts:
        names = first_few([file.path.name for file in files])
        raise InputError(
            f"{folder}: several files could be the {split} split: {names}. "
            "Name one file, or keep one data set in the folder"
        )
    # The letter or number of a part is not in the data set's name.
    return [file._replace(after="") for file in files]


def _natural_order(path: Path) -> list[str]:
    return [
        piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", path.name)
    ]
