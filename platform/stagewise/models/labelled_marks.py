"""The marks of the model-labelled sentences that a student has learnt from, in a file of its own.

There may be millions, so they stay out of the manifest and are never all in memory.
"""

import shutil
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from pathlib import Path

from stagewise.formats.reading import read_document
from stagewise.models.manifest import MARK_BYTES, sentence_mark
from stagewise.models.teachers import shards_in

# In a student's folder. In a folder of text, it has those of a teacher that is a student itself.
MARKS_FILE = "stagewise-model-labelled.marks"

_BLOCK_BYTES = MARK_BYTES * 2**16


def marks_of_text(folder: Path) -> Iterator[bytes]:
    """Yields the content of `MARKS_FILE` for a model that learns from the folder of text."""
    for shard in shards_in(folder):
        yield bytes.fromhex("".join(map(sentence_mark, read_document(shard, gold=False))))
    yield from stored_marks([folder])


def stored_marks(folders: Iterable[Path]) -> Iterator[bytes]:
    """Yields the content of the folders' `MARKS_FILE`s, in blocks of whole marks."""
    for path in (folder / MARKS_FILE for folder in folders):
        if path.is_file():
            with path.open("rb") as file:
                yield from iter(partial(file.read, _BLOCK_BYTES), b"")


def stored_among(folder: Path, marks: Collection[str]) -> set[str]:
    """The marks that are both in `marks` and in the folder's `MARKS_FILE`."""
    found: set[str] = set()
    for block in stored_marks([folder]):
        found.update(filter(marks.__contains__, block.hex(" ", MARK_BYTES).split()))
    return found


def copy_marks(source: Path, target: Path) -> None:
    if (source / MARKS_FILE).is_file():
        shutil.copyfile(source / MARKS_FILE, target / MARKS_FILE)
