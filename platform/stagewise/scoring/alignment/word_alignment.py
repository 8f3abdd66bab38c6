"""Aligns tokens, sentences and words by character offset, by the CoNLL 2018 rules."""

from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stagewise.core.columns import Indices, Mask
from stagewise.scoring.alignment.arrays import UNALIGNED, Both, marked, runs
from stagewise.scoring.alignment.characters import without_spaces
from stagewise.scoring.alignment.sides import Side, Spans
from stagewise.scoring.alignment.subsequence import common_subsequence
from stagewise.scoring.alignment.text_diff import Stretch, shared_spans


class Alignment:
    """`tokens`, `sentences` and `words` hold the indices of the aligned pairs, in order."""

    def __init__(self, sides: Both[Side], differences: list[Stretch]) -> None:
        self._sides = sides
        self._same_text = not differences
        surfaces = Both(sides.gold.surface, sides.system.surface)
        # Each token's characters, in offsets that both sides share.
        self.token_spans = Both(surfaces.gold.spans, surfaces.system.spans)
        if differences:
            self.token_spans = shared_spans(surfaces, differences)
        gold, system = _equal_spans(*self.token_spans)
        if differences:
            same_text = (
                np.array(surfaces.gold.spellings, object)[gold]
                == np.array(surfaces.system.spellings, object)[system]
            )
            gold, system = gold[same_text], system[same_text]
        self.tokens = Both(gold, system)

    @cached_property
    def _sentence_spans(self) -> Both[Spans]:
        def of(side: Side, tokens: Spans) -> Spans:
            bounds = side.surface.sentence_starts
            return Spans(tokens.starts[bounds[:-1]], tokens.ends[bounds[1:] - 1])

        return Both(*map(of, self._sides, self.token_spans))

    @cached_property
    def sentences(self) -> Both[Indices]:
        return _equal_spans(*self._sentence_spans)

    @cached_property
    def words(self) -> Both[Indices]:
        gold = np.flatnonzero(self.gold_to_system != UNALIGNED)
        return Both(gold, self.gold_to_system[gold])

    @cached_property
    def system_to_gold(self) -> Indices:
        """Each system word's gold word, or UNALIGNED."""
        partners = np.full(self._sides.system.size, UNALIGNED)
        partners[self.words.system] = self.words.gold
        return partners

    @cached_property
    def gold_to_system(self) -> Indices:
        """Each gold word's system word, or UNALIGNED."""
        gold, system = (side.surface for side in self._sides)
        plain = self._plain_tokens()
        counts = gold.word_counts[plain.gold]
        partners = np.full(self._sides.gold.size, UNALIGNED)
        partners[runs(gold.first_words[plain.gold], counts)] = runs(
            system.first_words[plain.system], counts
        )
        # Between plain tokens, words can align only where there is a multiword token.
        searched = np.zeros(len(plain.gold) + 1, bool)
        for surface, tokens in zip((gold, system), plain, strict=True):
            others = surface.is_multiword & ~marked(tokens, len(surface.first_words))
            searched[np.searchsorted(tokens, np.flatnonzero(others))] = True
        stretches = np.flatnonzero(searched)
        words = map(self._stretch_words, self._sides, self.token_spans, plain, [stretches] * 2)
        for gold_words, system_words in zip(*words, strict=True):
            for gold_word, system_word in _align_stretch(gold_words, system_words, self._same_text):
                partners[gold_word.number] = system_word.number
        return partners

    @cached_property
    def gold_sentences(self) -> Both[Indices]:
        """For each word of each side, the gold sentence that holds its first character."""
        gold, system = self._sides
        starts, ends = self.token_spans.system
        # A token without characters goes with the one before it, unless it opens a sentence.
        trailing = starts == ends
        trailing[system.surface.sentence_starts[:-1]] = False
        found = np.searchsorted(self._sentence_spans.gold.starts, starts - trailing, "right") - 1
        found[self.tokens.system] = gold.sentences[gold.surface.first_words[self.tokens.gold]]
        return Both(gold.sentences, np.repeat(np.maximum(found, 0), system.surface.word_counts))

    @cached_property
    def overlaps_multiword(self) -> Mask:
        """For each system token, whether it shares a character with a gold multiword token."""
        gold, system = self.token_spans
        multiword = self._sides.gold.surface.is_multiword
        begun = np.searchsorted(gold.starts[multiword], system.ends, "left")
        ended = np.searchsorted(gold.ends[multiword], system.starts, "right")
        return np.greater(begun, ended)

    def _plain_tokens(self) -> Both[Indices]:
        """The aligned tokens whose words pair off in order, without a search."""
        gold, system = (side.surface for side in self._sides)
        i, j = self.tokens
        plain = ~(gold.is_multiword[i] | system.is_multiword[j])
        # After unaligned tokens, a multiword region may take in some of them.
        follows = (np.diff(i, prepend=-1) == 1) & (np.diff(j, prepend=-1) == 1)
        alike = np.flatnonzero(~plain & follows & (gold.word_counts[i] == system.word_counts[j]))
        alike = alike[gold.is_multiword[i[alike]] & system.is_multiword[j[alike]]]
        if len(alike):
            counts = gold.word_counts[i[alike]]
            gold_forms, system_forms = (
                np.array(column.values, object)[column.codes[runs(first_words, counts)]]
                for column, first_words in (
                    (self._sides.gold.column("forms"), gold.first_words[i[alike]]),
                    (self._sides.system.column("forms"), system.first_words[j[alike]]),
                )
            )
            firsts = np.cumsum(counts) - counts
            plain[alike] = np.logical_and.reduceat(gold_forms == system_forms, firsts)
        return Both(i[plain], j[plain])

    @staticmethod
    def _stretch_words(
        side: Side, spans: Spans, plain: Indices, stretches: Indices
    ) -> Iterator[list["_Word"]]:
        """The words of each stretch; stretch n ends at the nth plain token."""
        surface, forms = side.surface, side.column("forms")
        bounds = np.concatenate([[-1], plain, [len(surface.first_words)]])
        for before, after in zip(bounds[stretches], bounds[stretches + 1], strict=True):
            words = []
            for token in range(before + 1, after):
                start, end = int(spans.starts[token]), int(spans.ends[token])
                first, multiword = int(surface.first_words[token]), surface.is_multiword[token]
                count = surface.word_counts[token] if end > start else 0
                for word in range(first, first + count):
                    form = forms.values[forms.codes[word]] or ""
                    # Only surface tokens lose their spaces.
                    form = form if multiword else without_spaces(form)
                    words.append(_Word(word, start, end, bool(multiword), form.lower()))
            yield words


class _Word(NamedTuple):
    number: int
    start: int
    end: int
    multiword: bool
    form: str

    def inside(self, region_end: int) -> bool:
        return self.start < region_end if self.multiword else self.end <= region_end


def _equal_spans(gold: Spans, system: Spans) -> Both[Indices]:
    partners = np.full(len(gold.starts), UNALIGNED)
    # The last span with a given start is the only one that can hold characters.
    candidates = np.maximum(np.searchsorted(system.starts, gold.starts, "right") - 1, 0)
    equal = (system.starts[candidates] == gold.starts) & (system.ends[candidates] == gold.ends)
    equal &= gold.ends > gold.starts
    partners[equal] = candidates[equal]
    empty: dict[int, deque[int]] = defaultdict(deque)
    for j in np.flatnonzero(system.starts == system.ends).tolist():
        empty[system.starts[j]].append(j)
    for i in np.flatnonzero(gold.starts == gold.ends).tolist():
        if waiting := empty[gold.starts[i]]:
            partners[i] = waiting.popleft()
    aligned = np.flatnonzero(partners != UNALIGNED)
    return Both(aligned, partners[aligned])


def _align_stretch(
    gold_words: list[_Word], system_words: list[_Word], same_text: bool
) -> Iterator[tuple[_Word, _Word]]:
    """Walks a stretch that has no plain token, and aligns within each multiword region."""
    gold, system = deque(gold_words), deque(system_words)

    def earlier() -> deque[_Word]:
        return gold if gold and (not system or gold[0].start <= system[0].start) else system

    while gold and system:
        # Text that one side dropped must not be drawn into the next multiword region.
        apart = max(gold[0].start, system[0].start) >= min(gold[0].end, system[0].end)
        if not (gold[0].multiword or system[0].multiword) or (apart and not same_text):
            earlier().popleft()
            continue
        opener, other = (gold[0], system) if gold[0].multiword else (system[0], gold)
        # The official scorer leaves out only one word that began earlier. Equal counts need that.
        if not other[0].multiword and other[0].start < opener.start:
            other.popleft()
        region: Both[list[_Word]] = Both([], [])
        end = opener.end
        while (gold and gold[0].inside(end)) or (system and system[0].inside(end)):
            queue = earlier()
            word = queue.popleft()
            (region.gold if queue is gold else region.system).append(word)
            if word.multiword:
                end = max(end, word.end)
        for i, j in common_subsequence(*([word.form for word in words] for words in region)):
            yield region.gold[i], region.system[j]
