"""Sentence breaks that the shape of the characters around them gives away, such as "aaaa. A".

Text that is cut there mostly falls into single sentences, which need to be encoded only once.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from unicodedata import category

import regex

# Enough to tell the end of a word from "Mr" or "Capt".
_BEFORE = 4
# Of the places with one shape in training, this share must be breaks.
_SHARE = 0.97
# As if half a place had been no break, so that a shape must be seen 17 times.
_DOUBT = 0.5
_PUNCTUATION = regex.compile(r"\p{P} ?(?=\S)")
_SHAPES = {"Lu": "A", "Ll": "a", "Lo": "o", "Nd": "0"}


def learn_sure_breaks(texts: Sequence[str]) -> list[str]:
    """`texts` are the sentences in their order, each with the space that follows it."""
    ends = set(accumulate(map(len, texts)))
    places = list(_places("".join(texts)))
    seen = Counter(shape for _, shape in places)
    breaks = Counter(shape for place, shape in places if place in ends)
    return sorted(s for s, count in breaks.items() if count >= _SHARE * (seen[s] + _DOUBT))


def cut_at_sure_breaks(text: str, sure: Collection[str]) -> list[str]:
    """`text` has single spaces, and each stays with the part before it."""
    cuts = [place for place, shape in _places(text) if shape in sure] if sure else []
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]


def _places(text: str) -> Iterator[tuple[int, str]]:
    """Where a sentence would start after each punctuation mark, and the shape of that place."""
    for mark in _PUNCTUATION.finditer(text):
        around = text[max(0, mark.start() - _BEFORE) : mark.end() + 1]
        yield mark.end(), "".join(map(_shape, around))


@lru_cache(maxsize=2**14)
def _shape(character: str) -> str:
    return _SHAPES.get(category(character), character)
