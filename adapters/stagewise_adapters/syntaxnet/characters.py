"""Text as the segmenter sees it: the characters that are not spaces, and features of each."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple
from unicodedata import category

import numpy as np

from stagewise import Sentence
from stagewise_adapters.neural.batching import Indices
from stagewise_adapters.neural.characters import Characters
from stagewise_adapters.neural.joint.ends import running_text
from stagewise_adapters.syntaxnet.features import Features, block, fold

LONGEST_ENTRY = 6

# What ends at a character.
NO_END, TOKEN_END, SENTENCE_END = range(3)


class Segmentation(NamedTuple):
    """Gold sentences as running text: what ends at each character, and if it is a multiword."""

    characters: Characters
    ends: Indices
    multiword: Indices

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> "Segmentation":
        ends: list[int] = []
        multiword: list[bool] = []
        for sentence in sentences:
            for token in sentence.tokens():
                if size := len("".join(token.form.split())):
                    ends += [NO_END] * (size - 1) + [TOKEN_END]
                    multiword += [token.last > token.first] * size
            if ends:
                ends[-1] = SENTENCE_END
        characters = Characters.of(running_text(sentences))
        return cls(characters, np.array(ends, np.int64), np.array(multiword, np.int64))


def token_spans(ends: Indices) -> list[tuple[int, int]]:
    stops = (np.flatnonzero(ends) + 1).tolist()
    return list(zip([0, *stops], stops, strict=False))


@lru_cache(maxsize=2**14)
def _describe(character: str) -> tuple[str, str, str]:
    folded = fold(character)
    return folded if len(folded) == 1 else character, category(character), block(character)


def fold_characters(text: str) -> str:
    """Folded one by one, so that positions stay the same."""
    return "".join([_describe(character)[0] for character in text])


class Lexicon:
    """The training data's tokens of two to `LONGEST_ENTRY` characters."""

    def __init__(self, entries: Iterable[str]) -> None:
        self.entries = {entry for entry in entries if 2 <= len(entry) <= LONGEST_ENTRY}
        self._beginnings = {entry[:n] for entry in self.entries for n in range(2, len(entry) + 1)}

    def matches(self, folded: str) -> Indices:
        """The lengths of the longest entries that start at, pass over and end at each character."""
        starting, passing, ending = ([0] * len(folded) for _ in range(3))
        for start in range(len(folded) - 1):
            end = start + 2
            while end <= len(folded) and folded[start:end] in self._beginnings:
                if folded[start:end] in self.entries:
                    starting[start] = size = end - start
                    ending[end - 1] = max(ending[end - 1], size)
                    for inner in range(start + 1, end - 1):
                        passing[inner] = max(passing[inner], size)
                end += 1
        return np.array([starting, passing, ending], np.int64)


_MATCH_NAMES = np.array(
    [[f"{kind} {size}" for size in range(LONGEST_ENTRY + 1)] for kind in ("start", "pass", "end")],
    object,
)


def character_features(characters: Characters, matches: Indices) -> Features:
    folded, categories, blocks = zip(*map(_describe, characters.text), strict=True)
    gaps = [" " if spaced else "" for spaced in characters.spaced]
    following = [*folded[1:], ""]
    return {
        "character": [folded, blocks],
        "bigram": [list(map("".join, zip(folded, gaps, following, strict=True)))],
        "kind": [
            categories,
            gaps,
            ["repeated" if a == b else "once" for a, b in zip(folded, following, strict=True)],
        ],
        "lexicon": [names[sizes] for names, sizes in zip(_MATCH_NAMES, matches, strict=True)],
    }
