"""Reads the lines of a GloVe or word2vec text file."""

import codecs
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stagewise import InputError, read_lines, warn

MAX_SIZE = 4096
# Of the vectors that a model keeps: 2 GB.
MAX_NUMBERS = 500_000_000

_UNDECODED = re.compile("[\udc80-\udcff]")


class VectorLine(NamedTuple):
    word: str
    # Separated by spaces. Most lines are not wanted, so they are parsed on demand.
    values: str
    size: int
    place: str

    def numbers(self) -> NDArray[np.float32]:
        fields = self.values.split(" ")
        try:
            with np.errstate(over="ignore"):
                row = np.array(fields, dtype=np.float32)
        except ValueError:
            wrong = next((field for field in fields if not _is_number(field)), self.values)
            raise InputError(f"{self.place}: {wrong[:40]!r} is not a number") from None
        if not np.isfinite(row).all():
            raise InputError(f"{self.place}: the vector has a value that is not finite")
        return row


def vector_lines(
    path: str | Path, progress: Callable[[float, float | None, str], None] | None = None
) -> Iterator[VectorLine]:
    """Skips, with a warning, the words that word2vec cut in the middle of a character."""
    size, declared, seen = 0, None, 0
    skipped, first_skipped = 0, ""
    for number, text in enumerate(read_lines(Path(path).expanduser(), errors="surrogateescape"), 1):
        place = f"{path}:{number}"
        if not (line := text.replace("\t", " ").rstrip(" ")):
            continue
        if "  " in line:
            line = re.sub(" +", " ", line)
        if not size:
            declared, size = _start(line, place)
            if declared is not None:
                continue
        seen += 1
        if progress and seen % 10_000 == 0:
            progress(seen, declared, "reading vectors")
        if not line.isascii() and _UNDECODED.search(line):
            _check_only_cut(line, place)
            skipped, first_skipped = skipped + 1, first_skipped or place
        else:
            yield VectorLine(*_split(line, size, place), size, place)
    if seen == skipped:
        raise InputError(f"{path} holds no vectors")
    if skipped:
        others = f", and so were {skipped - 1:,} more like it" if skipped > 1 else ""
        warn(f"{first_skipped}: the word ends in the middle of a character. It was skipped{others}")
    if declared is not None and declared != seen:
        warn(f"{path}:1 announces {declared} vectors, but the file holds {seen}")


def check_kept(numbers: int, place: str) -> None:
    if numbers > MAX_NUMBERS:
        raise InputError(
            f"{place}: the vectors to keep are over the limit of {MAX_NUMBERS:,} numbers. "
            "Use smaller vectors, or the file's first lines"
        )


def _start(line: str, place: str) -> tuple[int | None, int]:
    """The number of vectors if the first line announces it, and their size."""
    header = re.fullmatch(r"([0-9]{1,18}) ([0-9]{1,18})", line)
    size = int(header[2]) if header else line.count(" ")
    if size > MAX_SIZE:
        raise InputError(f"{place}: a vector of {size:,} numbers is over the limit of {MAX_SIZE:,}")
    return int(header[1]) if header else None, size


def _check_only_cut(line: str, place: str) -> None:
    word, _, values = line.encode(errors="surrogateescape").partition(b" ")
    try:
        # It waits for the rest of a last character, and fails at any other fault.
        codecs.getincrementaldecoder("utf-8")().decode(word)
        values.decode()
    except UnicodeDecodeError:
        raise InputError(
            f"{place}: not UTF-8 text. Convert other encodings, and word2vec's binary format, "
            "to UTF-8 text"
        ) from None


def _split(line: str, size: int, place: str) -> tuple[str, str]:
    count = line.count(" ")
    if size and count >= size:
        # GloVe's largest file has words with spaces in them, such as ". . .".
        *parts, values = line.split(" ", count - size + 1)
        if len(parts) == 1 or not _is_number(parts[-1]):
            return " ".join(parts), values
    raise InputError(f"{place}: expected a word and {size or 'its'} numbers, found {count} numbers")


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
