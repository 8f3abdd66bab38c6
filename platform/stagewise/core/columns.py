"""A whole document as integer arrays, which is what scoring works on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stagewise.core.sentence import Entity, Sentence
from stagewise.core.stages import SPAN_LAYERS, Kind, layers_of_kind

Integers = NDArray[np.int32]
Indices = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]

NO_HEAD = -1
# It starts the key of an entity among `training_counts`. No form holds a tab.
ENTITY_MARK = "\t"
STRING_LAYERS = ("forms", *layers_of_kind(Kind.LABELS))


@dataclass(frozen=True)
class Column:
    """Strings as codes: item `i` is `values[codes[i]]`. Values are distinct, in no set order."""

    codes: Integers
    values: Sequence[str | None]

    @classmethod
    def of(cls, items: Iterable[str | None]) -> Column:
        listed = list(items)
        code_of = {value: code for code, value in enumerate(dict.fromkeys(listed))}
        codes = np.fromiter(map(code_of.__getitem__, listed), np.int32, len(listed))
        return cls(codes, list(code_of))

    def decoded(self) -> NDArray[Any]:
        """Each item's value."""
        return np.array(self.values, object)[self.codes]

    def where(self, test: Callable[[str | None], object]) -> Mask:
        """Which items pass the test. It is called once for each distinct value."""
        return np.array([bool(test(value)) for value in self.values], bool)[self.codes]

    def counts(self) -> dict[str, int]:
        """How often each value occurs, with "" for None."""
        counts = np.bincount(self.codes, minlength=len(self.values)).tolist()
        return {value or "": count for value, count in zip(self.values, counts, strict=True)}


@dataclass(frozen=True)
class SpanColumn:
    """A span layer, in order: span `i` covers the document's words `starts[i]:ends[i]`."""

    starts: Indices
    ends: Indices
    types: Column
    # For each sentence, whether it is annotated, with spans or without.
    annotated: Mask

    @classmethod
    def of(cls, layers: Sequence[Sequence[Entity] | None], sentence_starts: Integers) -> SpanColumn:
        """Builds the column from each sentence's spans."""
        placed = zip(sentence_starts.tolist(), layers, strict=False)
        spans = [(first, span) for first, own in placed for span in own or ()]
        return cls(
            np.array([first + span.start for first, span in spans], np.int64),
            np.array([first + span.end for first, span in spans], np.int64),
            Column.of(span.type for _, span in spans),
            np.array([own is not None for own in layers], bool),
        )

    def by_sentence(self, sentence_starts: Integers) -> list[list[Entity] | None]:
        """Each sentence's spans, or None where it is not annotated."""
        firsts = sentence_starts[np.searchsorted(sentence_starts, self.starts, "right") - 1]
        types = [self.types.values[code] or "" for code in self.types.codes.tolist()]
        starts, ends = (self.starts - firsts).tolist(), (self.ends - firsts).tolist()
        spans = list(map(Entity, starts, ends, types))
        bounds = pairwise(np.searchsorted(self.starts, sentence_starts).tolist())
        return [
            spans[a:b] if has else None for (a, b), has in zip(bounds, self.annotated, strict=True)
        ]


@dataclass(frozen=True)
class Columns:
    """Word indices here count from 0 and run across the document; only `heads` is per sentence."""

    # Each sentence's first word, and then the number of words.
    sentence_starts: Integers
    # The STRING_LAYERS in which at least one word has a value.
    layers: dict[str, Column]
    # As in the file, with NO_HEAD for `_`. None if no word has a head.
    heads: Integers | None
    # Each multiword token's first word, the word after its last, and its form.
    multiword_starts: Integers
    multiword_ends: Integers
    multiword_forms: Column
    # Each word's line in its file, if it came from one.
    lines: Integers | None = None
    # The span layers for which at least one sentence is annotated.
    spans: dict[str, SpanColumn] = field(default_factory=dict)

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> Columns:
        starts = np.cumsum([0, *map(len, sentences)], dtype=np.int32)
        layers = {name: Column.of(_values(sentences, name)) for name in STRING_LAYERS}
        heads = np.array(
            [NO_HEAD if head is None else head for head in _values(sentences, "heads")], np.int32
        )
        multiwords = [
            (start + multiword.first - 1, start + multiword.last, multiword.form)
            for start, sentence in zip(starts.tolist(), sentences, strict=False)
            for multiword in sentence.multiwords
        ]
        spans = {x: SpanColumn.of([getattr(s, x) for s in sentences], starts) for x in SPAN_LAYERS}
        return cls(
            sentence_starts=starts,
            layers={
                name: column
                for name, column in layers.items()
                if name == "forms" or any(value is not None for value in column.values)
            },
            heads=heads if (heads != NO_HEAD).any() else None,
            multiword_starts=np.array([start for start, _, _ in multiwords], np.int32),
            multiword_ends=np.array([end for _, end, _ in multiwords], np.int32),
            multiword_forms=Column.of(form for _, _, form in multiwords),
            spans={name: column for name, column in spans.items() if column.annotated.any()},
        )

    def entity_keys(self, starts: Indices, ends: Indices) -> list[str]:
        """A key for each run of words, which is the same however its characters are tokenized."""
        forms = self.layers["forms"]
        spelt = np.array([(form or "").replace(" ", "") for form in forms.values], object)
        bounds = zip(starts.tolist(), ends.tolist(), strict=True)
        return [ENTITY_MARK + "".join(spelt[forms.codes[start:end]]) for start, end in bounds]

    def training_counts(self) -> dict[str, int]:
        """How often each form occurs, and each entity, under its `entity_keys`."""
        counts = self.layers["forms"].counts()
        if entities := self.spans.get("entities"):
            counts |= Counter(self.entity_keys(entities.starts, entities.ends))
        return counts

    def place(self, source: str, word: int, *, lines_above: int = 0) -> str:
        """Where a word is, for messages."""
        if self.lines is not None:
            return f"{source}:{self.lines[word] - lines_above}"
        sentence = np.searchsorted(self.sentence_starts, word, side="right")
        number = word - self.sentence_starts[sentence - 1] + 1
        return f"{source}, sentence {sentence}, word {number}"

    def list_places(self, source: str, words: Indices, shown: int = 3) -> str:
        """Where the first few of the words are, and how many more there are."""
        listed = "; ".join(self.place(source, word) for word in words[:shown].tolist())
        return listed + (f"; and {len(words) - shown} more" if len(words) > shown else "")


def _values(sentences: Sequence[Sentence], layer: str) -> Iterable[str | None]:
    return chain.from_iterable(
        getattr(sentence, layer) or repeat(None, len(sentence)) for sentence in sentences
    )
