"""Raw text as the segmenter reads it: in units, after each of which a word may end.

A unit is a run of letters or of digits, or any other character. In a language whose words often
end inside such runs, as in Chinese or Hebrew, each character is a unit.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from operator import add
from typing import Any

import numpy as np
import regex

from stagewise import Sentence
from stagewise_adapters.neural.batching import Indices
from stagewise_adapters.neural.joint.annotating import lengths_of
from stagewise_adapters.neural.joint.ends import gold_ends, running_text
from stagewise_adapters.neural.vocabulary import PAD, Vocabulary
from stagewise_adapters.student.pieces import Pieces
from stagewise_adapters.student.word_features import Layout, Rows, common_features, shape

_RUN = regex.compile(r"[\p{L}\p{M}]+|\p{N}+|[^ ]")
_CHARACTER = regex.compile(r"[^ ]\p{M}*")
# With words that end inside more than this share of the runs, the units are characters.
_CUT_SHARE = 0.03
# A run is always cut where this share of its occurrences were, as "don" is for "do n't".
_USUAL_CUT = 0.01
# Pairs of units and known words need this many examples.
_LEAST_COUNT = 3
# The lengths, in units, of the known words whose first and last units are marked.
_WORD_LENGTHS = (2, 3, 4, 5)
_MARKS = 2 ** len(_WORD_LENGTHS)

# The unit; its shape, ending, spacing and known words; the pairs that it ends and starts.
# They are hidden often, or the segmenter would learn the text by heart and fail on new words.
UNIT_LAYOUT = Layout(((0.25,), (0.0, 0.05, 0.0, 0.0, 0.4, 0.4), (0.6,), (0.6,)), pieces=1)


class UnitCutter:
    def __init__(self, description: Mapping[str, Any]) -> None:
        self._pattern = _CHARACTER if description["by_character"] else _RUN
        self._cuts: Mapping[str, list[int]] = description["cuts"]

    @staticmethod
    def learn(sentences: Iterable[Sentence]) -> dict[str, Any]:
        seen, cut = Counter[str](), defaultdict[str, Counter[int]](Counter)
        inside = 0
        for sentence in sentences:
            ends, start = gold_ends(sentence).tolist(), 0
            for run in _RUN.findall(" ".join(running_text([sentence]).split())):
                seen[run.lower()] += 1
                if any(own := ends[start : start + len(run) - 1]):
                    cut[run.lower()].update(at for at, end in enumerate(own, 1) if end)
                    inside += 1
                start += len(run)
        if inside > _CUT_SHARE * seen.total():
            return {"by_character": True, "cuts": {}}
        usual = {
            run: sorted(at for at, n in places.items() if n >= max(2, _USUAL_CUT * seen[run]))
            for run, places in cut.items()
        }
        return {"by_character": False, "cuts": {run: at for run, at in usual.items() if at}}

    def units(self, text: str) -> list[str]:
        """`text` has no white space but plain spaces."""
        runs: list[str] = self._pattern.findall(text)
        if not self._cuts:
            return runs
        units: list[str] = []
        for run in runs:
            if cuts := self._cuts.get(run.lower()):
                units += filter(None, (run[a:b] for a, b in pairwise([0, *cuts, None])))
            else:
                units.append(run)
        return units


class UnitCounts:
    """What `UnitFeatures` learns from, gathered a part of the text at a time."""

    def __init__(self, cutter: UnitCutter) -> None:
        self._cutter = cutter
        self._units, self._pairs = Counter[str](), Counter[str]()

    def add(self, sentences: Iterable[Sentence]) -> None:
        units = self._cutter.units(" ".join(running_text(sentences).split()))
        self._units.update(units)
        self._pairs.update(_pairs(units))

    def description(self, forms: Mapping[str, int]) -> dict[str, list[str]]:
        common = (form for form, count in forms.items() if count >= _LEAST_COUNT)
        return {
            "features": common_features(self._units, _features),
            "pairs": [pair for pair, count in self._pairs.items() if count >= _LEAST_COUNT],
            "words": [form for form in common if len(self._cutter.units(form)) in _WORD_LENGTHS],
        }


class UnitFeatures:
    def __init__(self, description: Mapping[str, Any], pieces: Pieces) -> None:
        self.cutter = UnitCutter(description)
        self._features = Vocabulary(description["features"])
        self._pairs = Vocabulary(description["pairs"])
        self._words = frozenset(description["words"])
        self._pieces = pieces
        # All kinds of feature share one table of embeddings, in which these are their first rows.
        *self._offsets, self.size = np.cumsum(
            [len(self._features), 2, 2, _MARKS, _MARKS, len(self._pairs)]
        ).tolist()

    def rows(self) -> Rows:
        return Rows(self._describe)

    def read(self, text: str, spaced: Sequence[bool], rows: Rows) -> tuple[Indices, Indices]:
        """The place of each unit's last character among those that are no space, and its features.

        `spaced` is whether a space follows each of those characters.
        """
        units = self.cutter.units(text)
        lasts = np.cumsum(lengths_of(units)) - 1
        own, spaces = rows.of(units), np.asarray(spaced)[lasts]
        pairs = np.array([PAD, *self._pairs.encode(_pairs(units)), PAD], np.int64)
        starts, ends = self._known_words(units)
        after, before, starting, ending, paired = self._offsets
        others = (
            spaces + after,
            np.concatenate([[True], spaces[:-1]]) + before,
            starts + starting,
            ends + ending,
            pairs[:-1] + paired,
            pairs[1:] + paired,
        )
        return lasts, np.column_stack([own[:, :-1], *others, own[:, -1]])

    def _describe(self, unit: str) -> tuple[int, ...]:
        return *self._features.encode(_features(unit)), self._pieces.of(unit)[0]

    def _known_words(self, units: list[str]) -> tuple[Indices, Indices]:
        """For each unit, a bit for each length of known word that starts, and that ends, there."""
        starts, ends = np.zeros((2, len(units)), np.int64)
        joined = units
        for bit, length in enumerate(_WORD_LENGTHS):
            joined = list(map(add, joined, units[length - 1 :]))
            known = np.fromiter(map(self._words.__contains__, joined), np.int64) << bit
            starts[: len(known)] += known
            ends[length - 1 :] += known
        return starts, ends


def _features(unit: str) -> list[str]:
    lower = unit.lower()
    return ["=" + lower, shape(unit), ">" + lower[-3:] if len(lower) > 3 else ""]


def _pairs(units: list[str]) -> Iterable[str]:
    return map(" ".join, pairwise(map(str.lower, units)))
