"""One side of the scoring, the gold or the system's: its words, and the text of its tokens."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stagewise.core.blanks import Answers
from stagewise.core.columns import NO_HEAD, Column, Columns, Indices, Mask
from stagewise.core.document import Document
from stagewise.core.sentence import WORD_LAYERS
from stagewise.core.stages import SPAN_LAYERS
from stagewise.scoring.alignment.arrays import marked, runs
from stagewise.scoring.alignment.characters import decomposed, normalised, without_spaces
from stagewise.scoring.alignment.tree_shapes import TreeShapes
from stagewise.support.errors import InputError


class Spans(NamedTuple):
    """Character offsets, in rising order."""

    starts: Indices
    ends: Indices


class Surface:
    """The tokens, laid end to end as one text. `spell` returns a form's characters that count."""

    def __init__(self, columns: Columns, spell: Callable[[str], str]) -> None:
        forms, multiwords = columns.layers["forms"], columns.multiword_forms
        size, self.spell = len(forms.codes), spell
        starts, ends = columns.multiword_starts, columns.multiword_ends
        self.first_words: Indices = np.flatnonzero(
            ~marked(runs(starts + 1, ends - starts - 1), size)
        )
        self.word_counts: Indices = np.diff(self.first_words, append=size)
        self.is_multiword: Mask = marked(starts, size)[self.first_words]
        # Each sentence's first token, and then the number of tokens.
        self.sentence_starts: Indices = np.searchsorted(self.first_words, columns.sentence_starts)

        codes = forms.codes.copy()
        codes[starts] = multiwords.codes + len(forms.values)
        self._codes = codes[self.first_words]
        self._forms = [form or "" for form in (*forms.values, *multiwords.values)]
        self._spellings = list(map(spell, self._forms))
        lengths = np.fromiter(map(len, self._spellings), np.int64)[self._codes]
        # Each token's first character, and then the number of characters.
        self.offsets: Indices = np.concatenate([[0], np.cumsum(lengths)])

    @cached_property
    def spellings(self) -> list[str]:
        return list(np.array(self._spellings, object)[self._codes].tolist())

    @cached_property
    def text(self) -> str:
        return "".join(self.spellings)

    @property
    def spans(self) -> Spans:
        return Spans(self.offsets[:-1], self.offsets[1:])

    def form(self, token: int) -> str:
        return self._forms[int(self._codes[token])]

    def sentence_sums(self, measure: Callable[[str], int]) -> Indices:
        """A measure of token forms, added up over each sentence."""
        per_form = np.fromiter(map(measure, self._forms), np.int64)
        return np.add.reduceat(per_form[self._codes], self.sentence_starts[:-1])


class Side:
    """A document in columns. `normalise` drops invisible characters and applies NFC."""

    def __init__(self, name: str, document: Document, *, normalise: bool = False) -> None:
        self.name = name
        self.source = document.source or name
        self.document = document
        self.columns = document.columns
        self.normalise = normalise
        self.sentence_lengths: Indices = np.diff(self.columns.sentence_starts)
        self.size = int(self.columns.sentence_starts[-1])
        if not self.size:
            raise InputError(f"{self.source}: there are no sentences to score")
        if not self.sentence_lengths.all():
            empty = self.sentence_lengths.argmin() + 1
            raise InputError(f"{self.source}: sentence {empty} has no words")
        self.surface = Surface(self.columns, decomposed if normalise else without_spaces)
        self.answers = Answers(self.columns)
        self._unscored: dict[str, Mask | None] = {}

    @cached_property
    def trees(self) -> TreeShapes:
        """The side's trees. A placeholder in the gold counts as no head."""
        heads = self.columns.heads
        if self.name == "gold" and heads is not None:
            return TreeShapes(
                np.where(self.answers.missing("heads"), NO_HEAD, heads), self.sentence_lengths
            )
        return TreeShapes.of_columns(self.columns)

    @cached_property
    def sentences(self) -> Indices:
        """Each word's sentence, in this document."""
        return np.repeat(np.arange(len(self.sentence_lengths)), self.sentence_lengths)

    def has(self, layer: str) -> bool:
        if layer in SPAN_LAYERS:
            return layer in self.columns.spans
        if layer == "heads" and self.name == "gold":
            return not self.answers.missing(layer).all()
        if layer == "heads":
            return self.columns.heads is not None
        if layer not in ("senses", "arguments"):
            return layer in self.columns.layers
        if self.name == "gold":
            return "senses" in self.columns.layers and self.document.has(layer)
        # A system that looked and found nothing has the layer, and scores 0.
        return any(getattr(sentence, layer) is not None for sentence in self.document)

    def unscored(self, layer: str) -> Mask | None:
        """The words that have no answer in a layer that it has. None if there are no such words."""
        if layer not in self._unscored:
            is_held = self.has(layer) and layer in WORD_LAYERS
            words = self.answers.unscored(layer) if is_held else None
            self._unscored[layer] = words if words is not None and words.any() else None
        return self._unscored[layer]

    def column(self, layer: str) -> Column:
        """A layer's strings. Two codes may stand for the same one."""
        column = self.columns.layers.get(layer)
        if column is None:
            return Column(np.zeros(self.size, np.int32), [None])
        if not self.normalise:
            return column
        return Column(column.codes, [value and normalised(value) for value in column.values])

    def place(self, word: int) -> str:
        return self.columns.place(self.source, word)

    def token_place(self, token: int) -> str:
        word = int(self.surface.first_words[token])
        return self.columns.place(
            self.source, word, lines_above=int(self.surface.is_multiword[token])
        )

    def list_places(self, words: Indices) -> str:
        return self.columns.list_places(self.source, words)
