"""Contextual vectors that were computed beforehand, in the HDF5 layout of `allennlp elmo`.

There is a data set for each sentence, [words, size] or [layers, words, size]. Its name is either
the sentence's words joined by spaces, or what the JSON in `sentence_to_index` maps that text to.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stagewise import InputError, Sentence

INDEX = "sentence_to_index"


def read_contextual(
    path: Path, sentences: Sequence[Sentence], size: int | None = None
) -> NDArray[np.float16]:
    """A row for each word of the sentences, averaged over the layers."""
    try:
        import h5py
    except ImportError:
        raise InputError("the setting hdf5 needs h5py: pip install 'stagewise[neural]'") from None
    if not path.is_file():
        raise InputError(f"cannot read {path}: no such file")
    rows = []
    try:
        with h5py.File(path, "r") as file:
            index = _read_index(file[INDEX], path) if INDEX in file else None
            for sentence in sentences:
                text = " ".join(sentence.forms)
                name = text if index is None else index.get(text)
                stored = None if name is None else file.get(str(name))
                if not isinstance(stored, h5py.Dataset):
                    raise InputError(
                        f"{path} has no vectors for {sentence.excerpt()}. It needs every sentence "
                        "that has a predicate, in all splits, with the words joined by spaces: "
                        f"either as a data set's name or as a key of {INDEX}."
                    )
                rows.append(_word_rows(stored, sentence, size, path))
                size = rows[-1].shape[1]
    except OSError as error:
        raise InputError(f"cannot read {path} as HDF5: {error}") from None
    return np.concatenate(rows)


def _read_index(stored: Any, path: Path) -> dict[str, object]:
    try:
        return dict(json.loads(np.ravel(stored[()])[0]))
    except (ValueError, TypeError, IndexError):
        raise InputError(f"{path}: {INDEX} is not a JSON object of sentences") from None


def _word_rows(
    stored: Any, sentence: Sentence, size: int | None, path: Path
) -> NDArray[np.float16]:
    where = f"{path}: the vectors for {sentence.excerpt()}"
    shape: tuple[int, ...] = tuple(stored.shape or ())
    if len(shape) not in (2, 3) or 0 in shape or shape[-2] != len(sentence):
        raise InputError(
            f"{where} have shape {shape}, not ({len(sentence)}, size) or "
            f"(layers, {len(sentence)}, size)"
        )
    if size not in (None, shape[-1]):
        raise InputError(f"{where} have size {shape[-1]}, where {size} is expected")
    if stored.dtype.kind not in "fiu":
        raise InputError(f"{where} are not numbers")
    vectors = np.asarray(stored, np.float32).reshape(-1, *shape[-2:]).mean(0)
    # Half precision keeps a corpus in memory. The comparison is false for NaN too.
    if not (np.abs(vectors) <= np.finfo(np.float16).max).all():
        raise InputError(f"{where} hold NaN or a number beyond ±65504")
    rows: NDArray[np.float16] = vectors.astype(np.float16)
    return rows
