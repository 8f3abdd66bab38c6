"""The edges of the enhanced graphs."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from stagewise.core.columns import Column, Indices, Mask
from stagewise.scoring.alignment.aligned_documents import AlignedDocuments
from stagewise.scoring.alignment.arrays import Both, Key, match_one_to_one, runs, share_codes
from stagewise.scoring.alignment.sides import Side

_ROOT, _BROKEN = -1, -2


class Edges(NamedTuple):
    words: Indices
    # An index into the document, _ROOT or _BROKEN.
    heads: Indices
    labels: Column
    # The words with an edge from an empty node, which is left out.
    under_empty_nodes: Indices

    @property
    def broken(self) -> Mask:
        return np.equal(self.heads, _BROKEN)


class EnhancedGraphs:
    def __init__(self, documents: AlignedDocuments) -> None:
        self._documents = documents
        self.edges = Both(*map(_edges, documents.sides))

    @cached_property
    def same_edge(self) -> Both[Mask]:
        return self._match(None, None)

    @cached_property
    def same_universal_edge(self) -> Both[Mask]:
        return self._match(_without_subtypes, self.same_edge)

    def _match(self, key: Key | None, first: Both[Mask] | None) -> Both[Mask]:
        labels = share_codes(self.edges.gold.labels, self.edges.system.labels, key)

        def places(edges: Edges, identities: Indices, broken: int) -> list[Indices]:
            heads = np.where(edges.heads >= 0, identities[np.maximum(edges.heads, 0)], _ROOT)
            return [identities[edges.words], np.where(edges.broken, broken, heads)]

        # Each side has a number of its own for a broken head, so that two of them never match.
        both = map(places, self.edges, self._documents.word_identities, (_BROKEN, _BROKEN - 1))
        return match_one_to_one(Both(*both), labels, first)


def _without_subtypes(path: str | None) -> str:
    """`conj:and>obl:for`, a path through a collapsed empty node, becomes `conj>obl`."""
    return ">".join(step.partition(":")[0] for step in (path or "").split(">"))


def _edges(side: Side) -> Edges:
    column = side.column("deps")
    owners, heads, labels, has_empty_head = [], [], [], np.zeros(len(column.values), bool)
    for code, value in enumerate(column.values):
        for edge in dict.fromkeys(value.split("|") if value else ()):
            head, _, label = edge.partition(":")
            if "." in head:
                has_empty_head[code] = True
            else:
                owners.append(code)
                heads.append(int(head) if head.isdecimal() and len(head) < 10 else -1)
                labels.append(label)
    counts = np.bincount(np.array(owners, np.intp), minlength=len(column.values))
    per_word = counts[column.codes]
    chosen = runs((np.cumsum(counts) - counts)[column.codes], per_word)
    words = np.repeat(np.arange(side.size), per_word)
    numbers = np.array(heads, np.int64)[chosen]
    sentences = side.sentences[words]
    inside = (numbers > 0) & (numbers <= side.sentence_lengths[sentences])
    parents = np.where(inside, side.columns.sentence_starts[sentences] + numbers - 1, _BROKEN)
    distinct = Column.of(labels)
    return Edges(
        words,
        np.where(numbers == 0, _ROOT, parents),
        Column(distinct.codes[chosen], distinct.values),
        np.flatnonzero(has_empty_head[column.codes]),
    )
