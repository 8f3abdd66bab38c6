"""Confusion counts: how often the system gave one tag, label, role or type for another."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import compress, zip_longest
from typing import NamedTuple

import numpy as np

from stagewise.scoring.alignment.arrays import marked
from stagewise.scoring.alignment.semantics import Semantics
from stagewise.scoring.alignment.spans import AlignedSpans
from stagewise.scoring.alignment.word_comparison import AlignedWords
from stagewise.scoring.metrics.outcomes import Confusion

Counts = Counter[tuple[str | None, str | None]]

# What stands for the system's type where its span starts or ends elsewhere.
BOUNDARY_ERRORS = ("(wrong boundary)", "(wrong boundary and type)")


def word_confusions(pairs: AlignedWords, layer: str) -> list[Confusion]:
    gold, system, values = pairs.codes(layer)
    answered = ~pairs.unanswered(layer)
    gold, system, size = gold[answered], system[answered], len(values)
    cells, totals = np.unique(gold.astype(np.int64) * size + system, return_counts=True)
    keys = [(values[cell // size], values[cell % size]) for cell in cells.tolist()]
    return _commonest_first(Counter(dict(zip(keys, totals.tolist(), strict=True))))


class SpanError(NamedTuple):
    """A wrong span of either side or a pair of them, by index, with its cell of the matrix."""

    gold: int | None
    system: int | None
    cell: tuple[str | None, str | None]


def span_errors(spans: AlignedSpans) -> Iterator[SpanError]:
    """Every wrong span once: paired with one that it overlaps, or else missed or spurious."""
    ours, theirs = spans.type_names(0), spans.type_names(1)
    for i, j in zip(*(side.tolist() for side in spans.near_misses), strict=True):
        yield SpanError(i, j, (ours[i], BOUNDARY_ERRORS[0]))
    for i, j in zip(*(side.tolist() for side in spans.overlapping), strict=True):
        is_exact = all(a[i] == b[j] for a, b in zip(*spans.extents, strict=True))
        yield SpanError(i, j, (ours[i], theirs[j] if is_exact else BOUNDARY_ERRORS[1]))
    missed, spurious = (
        np.flatnonzero(~paired & ~marked(others, len(paired))).tolist()
        for paired, others in zip(spans.same_type_overlapping, spans.overlapping, strict=True)
    )
    yield from (SpanError(i, None, (ours[i], None)) for i in missed)
    yield from (SpanError(None, j, (None, theirs[j])) for j in spurious)


def span_confusions(spans: AlignedSpans) -> list[Confusion]:
    counts: Counts = Counter(error.cell for error in span_errors(spans))
    counts.update((kind, kind) for kind in compress(spans.type_names(0), spans.same_type.gold))
    return _commonest_first(counts)


def role_confusions(frames: Semantics) -> list[Confusion]:
    """Pairs off the wrong arguments of both sides that share a predicate and a word.

    A missed argument has None for the system's role, and a spurious one for the gold's.
    """
    places, labels, right = frames.cells, frames.roles, frames.same_argument
    counts: Counts = Counter()
    wrong: dict[tuple[int, ...], tuple[list[str | None], ...]] = defaultdict(lambda: ([], []))
    for side, codes in enumerate((labels.gold, labels.system)):
        columns = (codes, right[side], *places[side])
        for code, is_right, *place in zip(*(column.tolist() for column in columns), strict=True):
            label = labels.values[code]
            if not is_right:
                wrong[tuple(place)][side].append(label)
            elif side == 0:
                counts[label, label] += 1
    for gold, system in wrong.values():
        counts.update(zip_longest(gold, system))
    return _commonest_first(counts)


def _commonest_first(counts: Counts) -> list[Confusion]:
    found = [Confusion(gold, system, total) for (gold, system), total in counts.items()]
    return sorted(found, key=lambda c: (-c.total, c.gold or "", c.system or ""))
