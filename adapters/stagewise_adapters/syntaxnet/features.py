"""What the networks see of a word or a character: groups of strings, each group one embedding."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain, groupby

import numpy as np

from stagewise_adapters.neural.batching import Indices
from stagewise_adapters.neural.vocabulary import Vocabulary

# For each group, columns with a value for every position. A group's embeddings are summed.
Features = Mapping[str, Sequence[Sequence[str | None]]]

_DIGIT = re.compile(r"\d")
# Treebanks and users' text often differ in these, and Unicode normalisation leaves them alone.
_PUNCTUATION = str.maketrans("。’‘“”", ".''\"\"")


def fold(text: str) -> str:
    """The text in lower case and plain width, with 0 for each digit, so that variants pool."""
    return _DIGIT.sub("0", unicodedata.normalize("NFKC", text).lower().translate(_PUNCTUATION))


def shape(form: str) -> str:
    """The runs of Unicode categories: `LuLl` for `Paris`."""
    return "".join([category for category, _ in groupby(map(unicodedata.category, form))][:4])


def block(character: str) -> str:
    """Neighbouring code points share a script, and Han characters mostly a radical."""
    return str(ord(character) >> 6) if character else ""


@lru_cache(maxsize=2**15)
def _spelling(form: str) -> tuple[str, ...]:
    word = fold(form)
    # An affix as long as the word would be the word again, and would survive word dropout.
    prefixes = ["<" + word[:n] if len(word) > n else "<" for n in (2, 3)]
    suffixes = [word[-n:] + ">" if len(word) > n else ">" for n in (2, 3, 4)]
    return (
        word,
        *("<" + word[:1], *prefixes),
        *(word[-1:] + ">", *suffixes),
        *(word[:1], word[1:2], word[-2:-1], word[-1:]),
        *(
            shape(form),
            f"length {min(len(form), 6)}",
            f"<{block(word[:1])}",
            f"{block(word[-1:])}>",
        ),
    )


def forget_spellings() -> None:
    """Keeps a text that is timed twice from being quicker than a new one."""
    _spelling.cache_clear()


def word_features(forms: Sequence[str]) -> Features:
    columns = list(zip(*map(_spelling, forms), strict=True))
    return {
        "form": columns[:1],
        "prefix": columns[1:4],
        "suffix": columns[4:8],
        "letters": columns[8:12],
        "shape": columns[12:],
    }


def common_features(
    features: Features, min_counts: Mapping[str, int]
) -> dict[str, list[str | None]]:
    """Each group's values that occur often enough, as JSON for `FeatureVocabularies`."""
    return {
        name: Vocabulary.count(chain(*columns), min_counts.get(name, 1)).items
        for name, columns in features.items()
    }


class FeatureVocabularies:
    """A vocabulary for each group of features."""

    def __init__(self, items: Mapping[str, Sequence[str | None]]) -> None:
        self.groups = {name: Vocabulary(values) for name, values in items.items()}

    def encode(self, features: Features) -> dict[str, Indices]:
        """For each group, an array of (positions, columns)."""
        return {
            name: np.array([vocabulary.encode(column) for column in features[name]], np.int64).T
            for name, vocabulary in self.groups.items()
        }
