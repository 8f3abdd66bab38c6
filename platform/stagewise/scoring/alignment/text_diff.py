"""Finds where two texts really differ, so that the rest can still be aligned."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stagewise.core.columns import Indices
from stagewise.scoring.alignment.arrays import Both
from stagewise.scoring.alignment.sides import Spans, Surface
from stagewise.scoring.alignment.subsequence import Pairs, anchors, common_subsequence

# A range of tokens on each side.
Stretch = Both[range]


class _Text(NamedTuple):
    text: str
    tokens: list[str]
    offsets: list[int]
    sentence_starts: list[int]

    def spell(self, tokens: range) -> str:
        return self.text[self.offsets[tokens.start] : self.offsets[tokens.stop]]

    def sentences_in(self, tokens: range) -> list[range]:
        first = bisect_left(self.sentence_starts, tokens.start)
        last = bisect_left(self.sentence_starts, tokens.stop + 1)
        return [range(*bounds) for bounds in pairwise(self.sentence_starts[first:last])]

    def starts_sentence(self, token: int) -> bool:
        return self.sentence_starts[bisect_left(self.sentence_starts, token)] == token


def find_differences(gold: Surface, system: Surface) -> list[Stretch]:
    """The stretches of tokens that spell different text, in order.

    Each pass narrows what the last one left, and the surest evidence goes first: otherwise the
    "The" of a dropped sentence would be taken for that of the next.
    """
    texts = Both(
        *(
            _Text(side.text, side.spellings, side.offsets.tolist(), side.sentence_starts.tolist())
            for side in (gold, system)
        )
    )
    passes: list[Callable[[Both[_Text], Stretch], list[Stretch]]] = [
        _equal_sentences,
        _equal_sentences,
        _equally_frequent_tokens,
        _equal_sentences,
        _equal_ends,
        _equally_frequent_tokens,
        _equal_ends,
        _common_tokens,
    ]
    differences = [Both(range(len(texts.gold.tokens)), range(len(texts.system.tokens)))]
    for find_equal in passes:
        differences = [
            rest
            for stretch in differences
            for rest in _between(stretch, find_equal(texts, stretch) if all(stretch) else [])
            if texts.gold.spell(rest.gold) != texts.system.spell(rest.system)
        ]
    return differences


def shared_spans(surfaces: Both[Surface], differences: list[Stretch]) -> Both[Spans]:
    """Token spans on one scale: the shorter side of each difference is stretched to fit."""
    bounds = np.array([[(side.start, side.stop) for side in stretch] for stretch in differences])
    sizes = [np.diff(side.offsets[bounds[:, i]]).ravel() for i, side in enumerate(surfaces)]
    widths = np.maximum(*sizes)

    def stretched(surface: Surface, stops: Indices, size: Indices) -> Spans:
        padding = np.zeros(len(surface.offsets), np.int64)
        np.add.at(padding, stops, widths - size)
        offsets = surface.offsets + np.cumsum(padding)
        # Text that this side lacks altogether lies between two tokens, not in the first of them.
        skipped = np.zeros_like(padding)
        np.add.at(skipped, stops[size == 0], widths[size == 0])
        return Spans(offsets[:-1], (offsets - skipped)[1:])

    return Both(*(stretched(side, bounds[:, i, 1], sizes[i]) for i, side in enumerate(surfaces)))


def _between(whole: Stretch, parts: list[Stretch]) -> Iterator[Stretch]:
    i, j = whole.gold.start, whole.system.start
    for gold, system in parts:
        if (i, j) != (gold.start, system.start):
            yield Both(range(i, gold.start), range(j, system.start))
        i, j = gold.stop, system.stop
    yield Both(range(i, whole.gold.stop), range(j, whole.system.stop))


def _equal_sentences(texts: Both[_Text], stretch: Stretch) -> list[Stretch]:
    gold, system = map(_Text.sentences_in, texts, stretch)
    pairs = anchors(list(map(texts.gold.spell, gold)), list(map(texts.system.spell, system)))
    return [Both(gold[i], system[j]) for i, j in pairs]


def _equally_frequent_tokens(texts: Both[_Text], stretch: Stretch) -> list[Stretch]:
    return _token_pairs(texts, stretch, anchors)


def _common_tokens(texts: Both[_Text], stretch: Stretch) -> list[Stretch]:
    return _token_pairs(texts, stretch, common_subsequence)


def _token_pairs(
    texts: Both[_Text], stretch: Stretch, pair: Callable[[list[str], list[str]], Pairs]
) -> list[Stretch]:
    gold, system = stretch
    pairs = pair(
        texts.gold.tokens[gold.start : gold.stop], texts.system.tokens[system.start : system.stop]
    )
    return [Both(gold[i : i + 1], system[j : j + 1]) for i, j in pairs]


def _equal_ends(texts: Both[_Text], stretch: Stretch) -> list[Stretch]:
    """The text that both sides begin with and end with, however it is tokenized."""
    gold, system = stretch
    # A stretch that ends inside a sentence holds that sentence's beginning: match the end first.
    if texts.gold.starts_sentence(gold.start) and not texts.gold.starts_sentence(gold.stop):
        gold_end, system_end = _equal_lead(texts, gold, system, -1)
        rest = gold[: len(gold) - gold_end], system[: len(system) - system_end]
        gold_lead, system_lead = _equal_lead(texts, *rest, 1)
    else:
        gold_lead, system_lead = _equal_lead(texts, gold, system, 1)
        gold_end, system_end = _equal_lead(texts, gold[gold_lead:], system[system_lead:], -1)
    return [
        Both(gold[:gold_lead], system[:system_lead]),
        Both(gold[len(gold) - gold_end :], system[len(system) - system_end :]),
    ]


def _equal_lead(texts: Both[_Text], gold: range, system: range, step: int) -> tuple[int, int]:
    """How many tokens of each side spell the same, from the front (step 1) or the back (-1)."""
    gold_text, system_text = texts.gold.spell(gold)[::step], texts.system.spell(system)[::step]
    gold, system = gold[::step], system[::step]
    i = j = gold_size = system_size = agreed = 0
    found = (0, 0)
    while True:
        if gold_size <= system_size and i < len(gold):
            gold_size += len(texts.gold.tokens[gold[i]])
            i += 1
        elif system_size < gold_size and j < len(system):
            system_size += len(texts.system.tokens[system[j]])
            j += 1
        else:
            return found
        if gold_size == system_size:
            if gold_text[agreed:gold_size] != system_text[agreed:gold_size]:
                return found
            found, agreed = (i, j), gold_size
