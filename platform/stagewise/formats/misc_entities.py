"""Entities in MISC as other tools write them: tags under their own keys, or brackets."""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np

from stagewise.core.columns import Column, Columns, SpanColumn
from stagewise.core.sentence import Entity
from stagewise.formats.span_tags import (
    ENTITY_TAG,
    ill_formed_note,
    spans_from_tags,
    unreadable_note,
)

# A coreference mention has a number in its label, as in `(e12-person` and `person-3)`.
_BRACKET = re.compile(r"(\(?)([^\W\d](?:[^\W\d]|[-.])*)(\)?)")
_BRACKETS = re.compile(rf"(?:{_BRACKET.pattern})++")
# The prefixes of a multiword token's first and last word, for the token's own.
_SPREAD = {"B": ("B", "I"), "E": ("I", "E"), "S": ("B", "E"), "L": ("I", "L"), "U": ("B", "L")}

# Gives the value of a key for each word and for each multiword token, or None if there is none.
Values = Callable[[str], tuple[Column, list[str | None]] | None]


def read_entities(
    values_of: Values, keys: Iterable[str], columns: Columns, source: str
) -> tuple[SpanColumn | None, list[str]]:
    """The entities under the first key that holds any, and what the user should know of them."""
    notes = []
    for key in keys:
        if (found := values_of(key)) is None:
            continue
        values = _spread(*found, columns)
        written = [value for value in values.values if value]
        if all(map(ENTITY_TAG.fullmatch, written)):
            spans = spans_from_tags(values, columns.sentence_starts)
            return spans, ill_formed_note(values, spans, columns, source)
        if key == "Entity" and all(map(_is_brackets, written)):
            return _outermost(values, columns, source)
        if any(tag[1:2] == "-" for tag in filter(ENTITY_TAG.fullmatch, written)):
            notes += unreadable_note(key, values, columns, source)
    return None, notes


def _is_brackets(value: str) -> bool:
    marks = _BRACKET.findall(value) if _BRACKETS.fullmatch(value) else []
    return bool(marks) and all(opens or closes for opens, _, closes in marks)


def _spread(words: Column, tokens: list[str | None], columns: Columns) -> Column:
    """The words' tags. Stanza tags a multiword token's own line, and that goes to its words."""
    if not any(tokens):
        return words
    tags = words.decoded()
    bounds = zip(columns.multiword_starts.tolist(), columns.multiword_ends.tolist(), strict=True)
    for tag, (start, end) in zip(tokens, bounds, strict=True):
        if tag and not any(tags[start:end]):
            tags[start:end] = tag
            if end - start > 1 and tag[1:2] == "-":
                first, last = _SPREAD.get(tag[0], ("I", "I"))
                tags[start:end] = "I" + tag[1:]
                tags[start], tags[end - 1] = first + tag[1:], last + tag[1:]
    return Column.of(tags)


def _outermost(brackets: Column, columns: Columns, source: str) -> tuple[SpanColumn, list[str]]:
    cells = brackets.decoded().tolist()
    layers: list[list[Entity] | None] = []
    inner, unbalanced = [], []
    for first, end in pairwise(columns.sentence_starts.tolist()):
        spans, stray = _bracketed(cells[first:end])
        if stray is not None:
            unbalanced.append(first + stray)
            layers.append(None)
            continue
        kept: list[Entity] = []
        for span in spans:
            if kept and span.start < kept[-1].end:
                inner.append(first + span.start)
            else:
                kept.append(span)
        layers.append(kept)
    notes = []
    if inner:
        notes.append(
            f"entities are flat, so nested brackets give their outermost spans. {len(inner):,} "
            f"inner ones are left out ({columns.list_places(source, np.array(inner))})"
        )
    if unbalanced:
        notes.append(
            f"{len(unbalanced):,} sentences have an Entity bracket without its partner, and count "
            f"as not annotated for entities ({columns.list_places(source, np.array(unbalanced))})"
        )
    return SpanColumn.of(layers, columns.sentence_starts), notes


def _bracketed(cells: list[str | None]) -> tuple[list[Entity], int | None]:
    """A sentence's spans, the outer ones first, and a word whose bracket has no partner."""
    spans: list[Entity] = []
    open_ones: list[int] = []
    for word, cell in enumerate(cells):
        for opens, kind, closes in _BRACKET.findall(cell) if cell else ():
            if opens:
                open_ones.append(len(spans))
                spans.append(Entity(word, word, kind))
            if closes:
                index = next((i for i in reversed(open_ones) if spans[i].type == kind), None)
                if index is None:
                    return [], word
                open_ones.remove(index)
                spans[index] = spans[index]._replace(end=word + 1)
    if open_ones:
        return [], spans[open_ones[0]].start
    return sorted(spans, key=lambda span: (span.start, -span.end)), None
