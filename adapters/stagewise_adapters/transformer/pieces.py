"""Text as the encoder's pieces, in the same way for every kind of tokenizer.

Text is first cut into chunks, at spaces and around punctuation and ideographs, and each chunk is
split alone. So a sentence mostly has the same pieces as raw text and as a list of words.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple
from unicodedata import name

import numpy as np
from tokenizers import Tokenizer

from stagewise import warn
from stagewise_adapters.neural.batching import Indices
from stagewise_adapters.neural.characters import chunks
from stagewise_adapters.neural.encoders.word_pieces import SPACE_MARKS

# An unknown character that training has this often gets a piece of its own.
COMMON = 5
# More unknown letters than this are a script, not a few rare characters.
UNKNOWN_SHARE = 0.02


class Split(NamedTuple):
    """A chunk's pieces, and for each of its characters the place of the piece that holds it."""

    pieces: list[int]
    places: list[int]


class Words(NamedTuple):
    """A sentence's pieces, and the places of each word's first and last."""

    pieces: Indices
    edges: Indices


class Splitter:
    """`description` is JSON: the tokenizer, its `unknown` piece, and the `added` characters."""

    def __init__(self, description: dict[str, Any]) -> None:
        self.description = description
        self._tokenizer = Tokenizer.from_str(description["tokenizer"])
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._unknown: int = description["unknown"]

    def add_characters(self, texts: Iterable[str], first: int) -> int:
        """Numbers the common unknown characters from `first`, and returns how many there are."""
        counts = Counter(chain.from_iterable(texts))
        common = [c for c in self._unknown_among(counts) if counts[c] >= COMMON]
        self.description["added"] = {c: number for number, c in enumerate(common, first)}
        return len(common)

    def warn_of_unknown_script(self, texts: Iterable[str]) -> None:
        letters = Counter(filter(str.isalpha, chain.from_iterable(texts)))
        unknown = sorted(self._unknown_among(letters), key=lambda letter: -letters[letter])
        if sum(letters[letter] for letter in unknown) > UNKNOWN_SHARE * letters.total():
            script = name(unknown[0], "unnamed").split()[0].title()
            warn(
                f"the encoder does not know some of the text's letters ({script}), so their words "
                "are read character by character. An encoder for this script will do better."
            )

    def split(self, wanted: Iterable[str]) -> dict[str, Split]:
        """Each chunk has at least one piece, and each unknown character a piece to itself."""
        return {chunk: self._known(chunk) or self._spelled(chunk) for chunk in set(wanted)}

    def count(self, text: str) -> int:
        """The number of pieces, or 0 if one is unknown."""
        pieces = self._encode(text).ids
        return 0 if self._unknown in pieces else len(pieces)

    def words(self, sentences: Iterable[Sequence[str]]) -> list[Words]:
        sentences = list(sentences)
        chunked = {form: list(chunks(form)) for form in set(chain.from_iterable(sentences))}
        splits = self.split(chain.from_iterable(chunked.values()))
        pieces = {
            form: [piece for chunk in parts for piece in splits[chunk].pieces] or [self._unknown]
            for form, parts in chunked.items()
        }
        found = []
        for forms in sentences:
            sizes = np.array([len(pieces[form]) for form in forms], np.int64)
            ends = np.cumsum(sizes)
            joined = np.array([piece for form in forms for piece in pieces[form]], np.int64)
            found.append(Words(joined, np.stack([ends - sizes, ends - 1], axis=1)))
        return found

    def _encode(self, text: str) -> Any:
        # The tokenizer refuses half of a surrogate pair.
        text = text.encode(errors="replace").decode()
        # With the space, a byte-level tokenizer too sees the start of a word.
        return self._tokenizer.encode(" " + text, add_special_tokens=False)

    def _unknown_among(self, characters: Iterable[str]) -> list[str]:
        return [c for c in characters if not c.isspace() and not self._known(c)]

    def _known(self, chunk: str) -> Split | None:
        # Some vocabularies have no capitals, though their tokenizers keep them.
        for text in (chunk, chunk.lower()):
            encoding = self._encode(text)
            pieces, offsets = encoding.ids, encoding.offsets
            if len(chunk) == 1 and len(pieces) > 1 and encoding.tokens[0] in SPACE_MARKS:
                pieces, offsets = pieces[1:], offsets[1:]
            if pieces and self._unknown not in pieces:
                starts = [start - 1 for start, _ in offsets]
                places = np.searchsorted(starts, np.arange(len(chunk)), side="right") - 1
                return Split(pieces, places.clip(0).tolist())
        return None

    def _spelled(self, chunk: str) -> Split:
        added = self.description["added"]
        whole = Split([], [])
        for character in chunk:
            known = self._known(character)
            whole.pieces.extend(known.pieces if known else [added.get(character, self._unknown)])
            whole.places.append(len(whole.pieces) - 1)
        return whole
