"""Pretrained word vectors from a GloVe or word2vec text file."""

import gzip
import zlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stagewise import InputError, warn
from stagewise_adapters.neural.system import Progress
from stagewise_adapters.neural.vocabulary import Vocabulary


@dataclass(frozen=True)
class Vectors:
    words: list[str]
    matrix: NDArray[np.float32]

    def table(self) -> NDArray[np.float32]:
        """The rows for `Vocabulary(words)`: zeros for PAD and UNKNOWN, the rest at variance 1."""
        blank = np.zeros((Vocabulary.first, self.matrix.shape[1]), np.float32)
        return np.concatenate([blank, self.matrix / (self.matrix.std() or np.float32(1))])


def vector_rows(vocabulary: Vocabulary, forms: Iterable[str]) -> list[int]:
    """Many files hold lower case only, so that is tried second."""
    return [vocabulary.index.get(form) or vocabulary[form.lower()] for form in forms]


def read_vectors(
    path: str | Path,
    wanted: Collection[str] | None = None,
    *,
    commonest: int = 0,
    progress: Progress | None = None,
) -> Vectors:
    """Keeps the `wanted` words, also in lower case, and the file's first `commonest` words.

    Without `wanted` it keeps them all. The file may be gzipped.
    """
    path = Path(path).expanduser()
    keep = None if wanted is None else {*wanted, *(word.lower() for word in wanted)}
    rows: dict[str, NDArray[np.float32]] = {}
    size, declared, seen = 0, None, 0
    for number, line in _lines(path):
        if not size:
            fields = line.split(" ")
            if len(fields) == 2 and all(field.isdecimal() for field in fields):
                declared, size = map(int, fields)
                continue
            size = len(fields) - 1
        seen += 1
        if progress and seen % 10_000 == 0:
            progress(seen, declared, "reading vectors")
        word, values = _split(line, size, f"{path}:{number}")
        if word not in rows and (keep is None or word in keep or seen <= commonest):
            rows[word] = _numbers(values, f"{path}:{number}")
    if not seen:
        raise InputError(f"{path} holds no vectors")
    if declared is not None and declared != seen:
        warn(f"{path}:1 announces {declared} vectors, but the file holds {seen}")
    if keep is not None and keep.isdisjoint(rows):
        raise InputError(f"{path} has a vector for none of the training words")
    return Vectors(list(rows), np.stack(list(rows.values())))


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    number = 0
    try:
        with path.open("rb") as file:
            packed = file.peek(2).startswith(b"\x1f\x8b")
            for number, raw in enumerate(gzip.GzipFile(fileobj=file) if packed else file, 1):
                text = raw.decode("utf-8-sig" if number == 1 else "utf-8")
                if line := text.replace("\t", " ").rstrip(" \r\n"):
                    yield number, line
    except UnicodeDecodeError:
        raise InputError(
            f"{path}:{number}: not UTF-8 text. Convert other encodings, and word2vec's binary "
            "format, to UTF-8 text."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read the vectors in {path}: {cause}") from None


def _split(line: str, size: int, where: str) -> tuple[str, str]:
    count = line.count(" ")
    if size and count >= size:
        # GloVe's largest file has words with spaces in them, such as ". . .".
        *parts, values = line.split(" ", count - size + 1)
        if len(parts) == 1 or not _is_number(parts[-1]):
            return " ".join(parts), values
    raise InputError(f"{where}: expected a word and {size or 'its'} numbers, found {count} numbers")


def _numbers(values: str, where: str) -> NDArray[np.float32]:
    fields = values.split(" ")
    try:
        with np.errstate(over="ignore"):
            row = np.array(fields, dtype=np.float32)
    except ValueError:
        wrong = next((field for field in fields if not _is_number(field)), values)
        raise InputError(f"{where}: {wrong[:40]!r} is not a number") from None
    if not np.isfinite(row).all():
        raise InputError(f"{where}: the vector has a value that is not finite")
    return row


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
