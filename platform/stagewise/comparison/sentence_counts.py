"""A cell's counts for each gold sentence, from which any resample's score follows by addition."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stagewise.core.errors import InputError, unknown_name
from stagewise.core.rows import Cell
from stagewise.scoring.evaluation import Evaluation
from stagewise.scoring.outcomes import Grouping

Floats = NDArray[np.float64]

RELEVANCES = ("precision", "recall", "f1")


def check_relevance(relevance: str) -> None:
    if relevance not in RELEVANCES:
        raise unknown_name("relevance", relevance, RELEVANCES)


@dataclass(frozen=True)
class SentenceCounts:
    """A slot is a bucket, or on a tag base one tag within a bucket. Slots are sorted by bucket."""

    buckets: list[str]
    # Each bucket's first slot.
    starts: NDArray[np.intp]
    # For each evaluation: sentences × (gold total, gold correct, system total, correct) × slots.
    counts: list[Floats]
    relevance: str
    # The gold units in each bucket.
    sizes: list[int]

    def score(self, totals: Floats) -> Floats:
        """Turns … × 4 × slots into … × buckets, from 0 to 100, with NaN where undefined."""
        recall = self._mean(totals[..., 1, :], totals[..., 0, :])
        if self.relevance == "recall":
            return recall
        precision = self._mean(totals[..., 3, :], totals[..., 2, :])
        if self.relevance == "precision":
            return precision
        both = precision + recall
        f1 = np.divide(2 * precision * recall, both, out=np.zeros_like(both), where=both > 0)
        return np.where(np.isnan(precision) & np.isnan(recall), np.nan, f1)

    def _mean(self, correct: Floats, total: Floats) -> Floats:
        # Counts that were averaged over seeds and then subtracted may miss zero by a rounding.
        present = total > 1e-9
        ratios = np.divide(correct, total, out=np.zeros_like(total), where=present)
        sums = np.add.reduceat(ratios, self.starts, axis=-1)
        groups = np.add.reduceat(present, self.starts, axis=-1, dtype=np.intp)
        means: Floats = np.divide(100 * sums, groups, out=sums + np.nan, where=groups > 0)
        return means


@dataclass(frozen=True)
class _Side:
    """One side's eligible units."""

    sentences: NDArray[np.intp]
    correct: NDArray[np.bool_]
    buckets: NDArray[np.intp]
    groups: NDArray[np.intp]


def sentence_counts(
    evaluations: Sequence[Evaluation], cell: Cell, relevance: str = "f1"
) -> SentenceCounts:
    """Counts for evaluations against the same gold. A bucket of `all` takes every bucket."""
    check_relevance(relevance)
    group_base = "token" if cell.base == "sentence" else cell.base
    factors = [_grouping(e, cell, cell.factor, relevance) for e in evaluations]
    bases = [_grouping(e, cell, group_base, relevance) for e in evaluations]
    bucket_names, group_names = _all_names(factors), _all_names(bases)
    sides = []
    for evaluation, factor, base in zip(evaluations, factors, bases, strict=True):
        for index, outcomes in enumerate(evaluation.outcomes(cell.metric, cell.labels)):
            buckets = _recoded(factor, index, bucket_names, len(outcomes.correct))
            groups = _recoded(base, index, group_names, len(outcomes.correct))
            kept = outcomes.eligible & (buckets >= 0) & (groups >= 0)
            if cell.bucket != "all":
                kept &= buckets == bucket_names.get(cell.bucket, -1)
            sentences = outcomes.sentences[kept].astype(np.intp)
            sides.append(_Side(sentences, outcomes.correct[kept], buckets[kept], groups[kept]))
    keys = [side.buckets * len(group_names) + side.groups for side in sides]
    slots = np.unique(np.concatenate(keys))
    if not len(slots) and cell.bucket != "all":
        raise unknown_name(f"{cell.factor} bucket", cell.bucket, bucket_names)
    if not len(slots):
        raise InputError(f"{cell.metric} has no units on either side")
    used, starts = np.unique(slots // len(group_names), return_index=True)
    shape = (len(evaluations[0].gold), len(slots))
    tables = [
        _table(side, np.searchsorted(slots, key), shape, cell.base == "sentence")
        for side, key in zip(sides, keys, strict=True)
    ]
    names = list(bucket_names)
    return SentenceCounts(
        buckets=[names[bucket] for bucket in used],
        starts=starts,
        counts=[np.hstack(tables[i : i + 2]) for i in range(0, len(tables), 2)],
        relevance=relevance,
        sizes=np.bincount(sides[0].buckets, minlength=len(names))[used].tolist(),
    )


def _grouping(evaluation: Evaluation, cell: Cell, name: str, relevance: str) -> Grouping:
    grouping = evaluation.grouping(cell.metric, name, cell.labels)
    if grouping is None:
        needed = "a training split" if name == "frequency" else "a layer that the gold lacks"
        raise InputError(f"{cell.metric} cannot be split by {name}: that needs {needed}")
    if grouping.system is None and relevance != "recall":
        raise InputError(
            f"a system lacks the layer that {name} needs, so its {cell.metric} has only recall "
            "there. Pass --relevance recall"
        )
    return grouping


def _all_names(groupings: Iterable[Grouping]) -> dict[str, int]:
    orders: dict[str, int] = {}
    for grouping in groupings:
        orders = dict(zip(grouping.names, grouping.orders, strict=True)) | orders
    return {name: i for i, name in enumerate(sorted(orders, key=lambda n: (orders[n], n)))}


def _recoded(grouping: Grouping, side: int, names: dict[str, int], size: int) -> NDArray[np.intp]:
    """A side's units in the shared numbering; -1 if the side cannot be grouped."""
    codes = (grouping.gold, grouping.system)[side]
    if codes is None:
        return np.full(size, -1, np.intp)
    return np.array([names[name] for name in grouping.names], np.intp)[codes]


def _table(
    side: _Side, slots: NDArray[np.intp], shape: tuple[int, int], by_sentence: bool
) -> Floats:
    """Sentences × (total, correct) × slots."""
    places = side.sentences * shape[1] + slots
    total, correct = (
        np.bincount(places, weights, shape[0] * shape[1]).reshape(shape).astype(np.float64)
        for weights in (None, side.correct)
    )
    if by_sentence:
        # Each sentence then weighs one, and a ratio of sums is the mean over sentences.
        total, correct = np.minimum(total, 1), correct / np.maximum(total, 1)
    return np.stack([total, correct], axis=1)
