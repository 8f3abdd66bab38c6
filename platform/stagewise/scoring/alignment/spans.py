"""The spans of one layer, matched by their characters, so that the tokenization may differ."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from stagewise.core.columns import Column, Indices, Mask, SpanColumn
from stagewise.scoring.alignment.aligned_documents import AlignedDocuments
from stagewise.scoring.alignment.arrays import (
    Both,
    SharedCodes,
    marked,
    match_one_to_one,
    share_codes,
)
from stagewise.scoring.alignment.sides import Side, Spans

# More than the words of any multiword token, so that a boundary is one number.
_PER_CHARACTER = 1 << 20


class WordSpans(NamedTuple):
    """Span `i` covers the document's words `starts[i]:ends[i]`."""

    starts: Indices
    ends: Indices
    types: Column


class AlignedSpans:
    """Holds only the spans that start in gold sentences which are annotated for the layer."""

    def __init__(self, documents: AlignedDocuments, layer: str) -> None:
        self._documents = documents
        columns = [side.columns.spans[layer] for side in documents.sides]

        def scored(column: SpanColumn, gold_sentences: Indices) -> WordSpans:
            kept = columns[0].annotated[gold_sentences[column.starts]]
            names = [name and documents.text_key(name) for name in column.types.values]
            types = Column(column.types.codes[kept], names)
            return WordSpans(column.starts[kept], column.ends[kept], types)

        self.spans = Both(*map(scored, columns, documents.alignment.gold_sentences))

    @cached_property
    def types(self) -> SharedCodes:
        return share_codes(self.spans.gold.types, self.spans.system.types)

    def type_names(self, side: int) -> list[str]:
        codes = (self.types.gold, self.types.system)[side]
        return [self.types.values[code] or "" for code in codes.tolist()]

    def words(self, side: int, span: int) -> list[str]:
        forms, own = self._documents.sides[side].columns.layers["forms"], self.spans[side]
        codes = forms.codes[own.starts[span] : own.ends[span]].tolist()
        return [forms.values[code] or "" for code in codes]

    @cached_property
    def extents(self) -> Both[list[Indices]]:
        """Where each span starts and ends, on a scale that both sides share."""
        documents = self._documents
        if _is_word_for_word(documents):
            return Both(*([spans.starts, spans.ends] for spans in self.spans))
        return Both(*map(_extents, documents.sides, documents.alignment.token_spans, self.spans))

    @cached_property
    def same_type(self) -> Both[Mask]:
        """For each span, whether the other side has one with its characters and its type."""
        return match_one_to_one(self.extents, self.types)

    @cached_property
    def same_bounds(self) -> Both[Mask]:
        """For each span, whether the other side has one with its characters."""
        return match_one_to_one(self.extents, self.types.unlabelled(), first=self.same_type)

    @cached_property
    def near_misses(self) -> Both[Indices]:
        """The pairs of wrong spans that overlap and have one type. No span is in two pairs."""
        wrong = Both(*(np.flatnonzero(~right) for right in self.same_type))
        return self._pair_off(wrong, Both(self.types.gold, self.types.system))

    @cached_property
    def same_type_overlapping(self) -> Both[Mask]:
        """For each span, whether it is right or a near miss."""
        pairs = zip(self.same_type, self.near_misses, strict=True)
        return Both(*(right | marked(near, len(right)) for right, near in pairs))

    @cached_property
    def overlapping(self) -> Both[Indices]:
        """The pairs of overlapping spans whose types differ, among those that are in no other."""
        rest = Both(*(np.flatnonzero(~paired) for paired in self.same_type_overlapping))
        return self._pair_off(rest, Both(*(np.zeros_like(own.starts) for own in self.spans)))

    def _pair_off(self, spans: Both[Indices], kinds: Both[Indices]) -> Both[Indices]:
        """Pairs overlapping spans of one kind. Taking them in order gives the most pairs."""
        gold, system = (
            sorted(zip(*(x[own].tolist() for x in (kind, *extents)), own.tolist(), strict=True))
            for own, kind, extents in zip(spans, kinds, self.extents, strict=True)
        )
        pairs = []
        while gold and system:
            (kind, start, end, i), (other_kind, other_start, other_end, j) = gold[-1], system[-1]
            if kind == other_kind and max(start, other_start) < min(end, other_end):
                pairs.append((i, j))
                del gold[-1], system[-1]
            else:
                (gold if gold[-1] > system[-1] else system).pop()
        return Both(*np.array(sorted(pairs), np.int64).reshape(-1, 2).T)


def _is_word_for_word(documents: AlignedDocuments) -> bool:
    """Whether each word stands where the gold's does, as conlleval assumes. Some may be respelt."""
    gold, system = documents.sides
    has_multiwords = any(len(side.columns.multiword_starts) for side in documents.sides)
    if has_multiwords or not np.array_equal(gold.sentence_lengths, system.sentence_lengths):
        return False
    if gold.surface.text == system.surface.text:
        return np.array_equal(gold.surface.offsets, system.surface.offsets)
    forms = documents.codes("forms")
    return bool(2 * np.count_nonzero(forms.gold == forms.system) > gold.size)


def _extents(side: Side, tokens: Spans, spans: WordSpans) -> list[Indices]:
    starts = _boundaries(side, tokens, spans.starts, after=False)
    return [starts, _boundaries(side, tokens, spans.ends - 1, after=True)]


def _boundaries(side: Side, tokens: Spans, words: Indices, *, after: bool) -> Indices:
    """The boundary before or after each word: a character offset, plus a number of words past it.

    That number is 0 except inside a multiword token that its words do not spell, as `de le` does
    not spell `du`. Inside `Google's` the boundary is a character, as it is between two tokens.
    """
    surface, forms = side.surface, side.column("forms")
    owners = np.searchsorted(surface.first_words, words, "right") - 1
    offsets = (tokens.ends if after else tokens.starts)[owners]
    past = (words + after - surface.first_words[owners]) % surface.word_counts[owners]
    for index in np.flatnonzero(past).tolist():
        token = owners[index]
        codes = forms.codes[surface.first_words[token] :][: surface.word_counts[token]]
        pieces = [surface.spell(forms.values[code] or "") for code in codes]
        offsets[index] = tokens.starts[token]
        if "".join(pieces) == surface.spellings[token]:
            offsets[index] += sum(map(len, pieces[: past[index]]))
            past[index] = 0
    boundaries: Indices = offsets.astype(np.int64) * _PER_CHARACTER + past
    return boundaries
