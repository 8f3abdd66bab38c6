"""What the student is told of each word: its form, affixes and shape, and its pieces."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple
from unicodedata import category

import numpy as np

from stagewise_adapters.neural.batching import Indices
from stagewise_adapters.neural.vocabulary import PAD, Vocabulary
from stagewise_adapters.student.pieces import Pieces

# A feature needs this many examples, so that training also meets unknown ones.
LEAST_COUNT = 2


class Layout(NamedTuple):
    """The columns of a row of features."""

    # The embeddings of each group of columns are summed. For each column, how often training
    # hides it.
    groups: tuple[tuple[float, ...], ...]
    # The last columns number pretrained pieces.
    pieces: int


WORD_LAYOUT = Layout(((0.35,), (0.0, 0.1, 0.2, 0.2), (0.1, 0.1, 0.2, 0.2)), pieces=3)


class Rows(dict[str, tuple[int, ...]]):
    """The features of the strings of one document, each of which is described only once."""

    def __init__(self, describe: Callable[[str], tuple[int, ...]]) -> None:
        self._describe = describe

    def __missing__(self, text: str) -> tuple[int, ...]:
        row = self[text] = self._describe(text)
        return row

    def of(self, texts: Iterable[str]) -> Indices:
        return np.array(list(map(self.__getitem__, texts)), np.int64)


class WordFeatures:
    def __init__(self, features: Iterable[str], pieces: Pieces) -> None:
        self.features, self._pieces = Vocabulary(features), pieces

    @staticmethod
    def learn(forms: Mapping[str, int]) -> list[str]:
        """The constructor's `features`, from the count of each form."""
        return common_features(forms, _features)

    def rows(self) -> Rows:
        return Rows(self._describe)

    def _describe(self, form: str) -> tuple[int, ...]:
        pieces = self._pieces.of(form)
        middle = pieces[len(pieces) // 2] if len(pieces) > 2 else PAD
        return *self.features.encode(_features(form)), pieces[0], middle, pieces[-1]


def common_features(texts: Mapping[str, int], features: Callable[[str], list[str]]) -> list[str]:
    counts = Counter[str]()
    for text, count in texts.items():
        for feature in features(text):
            counts[feature] += count
    return [feature for feature, count in counts.most_common() if count >= LEAST_COUNT]


def _features(form: str) -> list[str]:
    """An affix that is the whole word is left empty, or it would give a hidden word away."""
    lower = form.lower()
    size = len(lower)
    return [
        "=" + lower,
        shape(form),
        "<" + lower[:1],
        "<" + lower[:2] if size > 2 else "",
        "<" + lower[:3] if size > 3 else "",
        ">" + lower[-1:],
        ">" + lower[-2:] if size > 2 else "",
        ">" + lower[-3:] if size > 3 else "",
        ">" + lower[-4:] if size > 4 else "",
    ]


def shape(form: str) -> str:
    """Its length, its first character's Unicode category, and those of the others."""
    first, *others = map(category, form or " ")
    return f"{min(len(form), 5)}{first}{''.join(sorted(set(others)))}"
