"""Fits a tokenizer's answer to the text. The tokenizer says where to cut; the text gives the forms.

So whatever it returns, nothing visible is lost, and no token crosses a paragraph or cuts a visible
character.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import regex

from stagewise.core.layers import visible_text
from stagewise.core.sentence import Sentence

_CHARACTER = regex.compile(r"\X")
_MANY_FLAGS = regex.compile(r"\p{Regional_Indicator}{32}(?=\p{Regional_Indicator})")
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_VISIBLE = regex.compile(r"[^\s\p{Default_Ignorable_Code_Point}]")
_SPACE = re.compile(r"[ \n]")
_UNSPACED = re.compile(r"[^ \n]+")


class PlacedToken(NamedTuple):
    start: int
    end: int
    # Several for a multiword token.
    words: tuple[str, ...]
    starts_sentence: bool


class _Cut(NamedTuple):
    """Where a token ends, with its words if it is a multiword token."""

    end: int
    words: tuple[str, ...]
    ends_sentence: bool


def placed_tokens(text: str, sentences: Iterable[Sentence]) -> Iterator[PlacedToken]:
    """`text` is tidied, and `sentences` spell it but for spaces, normalisation and the unseen."""
    start, starts_sentence = 0, True
    for cut in _cuts(text, sentences):
        parts = list(_paragraph_parts(text, start, cut.end))
        for first, end in parts:
            form = text[first:end]
            is_multiword = cut.words and len(parts) == 1
            words = _fitted_words(form, cut.words) if is_multiword else (form,)
            yield PlacedToken(first, end, words, starts_sentence or "\n" in text[start:first])
            start, starts_sentence = end, False
        starts_sentence |= cut.ends_sentence
        starts_sentence |= "\n" in text[start : cut.end]
        start = cut.end


def boundaries(text: str) -> set[int]:
    """Where a token may end: at a space, or between grapheme clusters before a visible one."""
    # `regex` looks back over a whole run of flags for each one, so it gets long runs in parts.
    edges = [0, *(flags.end() for flags in _MANY_FLAGS.finditer(text)), len(text)]
    parts = (_CHARACTER.findall(text[start:end]) for start, end in pairwise(edges))
    places = set(accumulate(map(len, chain.from_iterable(parts))))
    places -= {invisible.start() for invisible in _INVISIBLE.finditer(text)}
    # Unicode joins a stray accent to the space before it, but no token may start with a space.
    return places.union(*(space.span() for space in _SPACE.finditer(text)))


def _cuts(text: str, sentences: Iterable[Sentence]) -> Iterator[_Cut]:
    """A token that ends inside a character is joined to the next, as one plain word."""
    allowed = boundaries(text)
    totals = list(accumulate(map(_weight, text), initial=0))
    total, is_joined, ends_sentence = 0, False, False
    for sentence in sentences:
        for token in sentence.tokens():
            total += sum(map(_weight, token.form))
            ends_sentence |= token.last == len(sentence)
            # Only weightless characters lie between these places. Inside a letter there are none.
            places = range(bisect_left(totals, total), bisect_right(totals, total))
            end = next(filter(allowed.__contains__, places), None)
            if end is not None:
                is_multiword = token.last > token.first and not is_joined
                words = sentence.forms[token.first - 1 : token.last] if is_multiword else ()
                yield _Cut(end, words, ends_sentence)
                ends_sentence = False
            is_joined = end is None and total > 0
    yield _Cut(len(text), (), True)


def _paragraph_parts(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The stretch's part in each paragraph, from its first to its last piece of visible text."""
    form = text[start:end].lstrip(" ")
    if form.isascii() and form.isalnum():  # most tokens of most texts
        yield end - len(form), end
        return
    for part in text[start:end].split("\n"):
        if seen := [run for run in _UNSPACED.finditer(part) if _VISIBLE.search(run[0])]:
            yield start + seen[0].start(), start + seen[-1].end()
        start += len(part) + 1


def _fitted_words(form: str, proposed: Sequence[str]) -> tuple[str, ...]:
    """A multiword token's words, joined where they would cut a character; or else just the form."""
    spaced = (" ".join(word.split()) for word in proposed)
    words = [unicodedata.normalize("NFC", word) for word in spaced if _VISIBLE.search(word)]
    if " " in form:  # CoNLL-U allows a space in a word, but not in a multiword token
        return (form,)
    if visible_text("".join(words)) == visible_text(form):
        ends = sorted({0, *(cut.end for cut in _cuts(form, [Sentence(tuple(words))]))})
        words = [form[start:end] for start, end in pairwise(ends)]
    elif any(1 not in boundaries("a" + word) for word in words):
        return (form,)  # a word starts with what belongs to the letter before it
    return tuple(words) if len(words) > 1 else (form,)


@lru_cache(maxsize=1 << 16)
def _weight(character: str) -> int:
    """A length whose sum over a text is the same under any normalisation."""
    return len(unicodedata.normalize("NFD", visible_text(character)))
