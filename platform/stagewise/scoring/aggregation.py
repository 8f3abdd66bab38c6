"""Turns outcomes into score rows: counts by bucket, pooled or averaged over groups."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stagewise.core.columns import Indices, Mask
from stagewise.core.rows import Cell, ScoreRow
from stagewise.scoring.arrays import Both
from stagewise.scoring.outcomes import Grouping

Ratios = NDArray[np.float64]


class Tally(NamedTuple):
    """One side's figures for each bucket. The ratio is NaN where it is undefined."""

    total: Indices
    correct: Indices
    ratio: Ratios


class Slices:
    """One side's eligible units in a factor's buckets, shared by the metrics that count them."""

    def __init__(self, factor: Grouping, side: int, eligible: Mask) -> None:
        self._side = side
        self._eligible = slice(None) if eligible.all() else np.flatnonzero(eligible)
        self._size = len(factor.names)
        codes = (factor.gold, factor.system)[side]
        self._buckets = None if codes is None else codes[self._eligible].astype(np.intp)
        self._totals = np.zeros(self._size, np.int64)
        if self._buckets is not None:
            self._totals = np.bincount(self._buckets, minlength=self._size)
        self._shares: dict[Grouping, tuple[Ratios, Ratios]] = {}

    def tally(self, correct: Mask, bases: list[Grouping | None]) -> Iterator[Tally]:
        """A tally for each base, where None pools the units."""
        undefined = np.full(self._size, np.nan)
        if self._buckets is None:
            yield from repeat(Tally(self._totals, self._totals, undefined), len(bases))
            return
        # Wrong units are usually the few, so count those.
        wrong = np.flatnonzero(~correct[self._eligible])
        buckets = self._buckets[wrong]
        right = self._totals - np.bincount(buckets, minlength=self._size)
        for base in bases:
            if base is None:
                ratio = _divide(100.0 * right, self._totals)
            elif (groups := (base.gold, base.system)[self._side]) is None:
                ratio = undefined
            else:
                if base not in self._shares:
                    self._shares[base] = self._weigh(self._buckets, groups, len(base.names))
                shares, group_counts = self._shares[base]
                lost = np.bincount(buckets, shares[wrong], self._size)
                # Rounding must not leave a trace above 0 where nothing is right.
                ratio = _divide(100.0 * np.where(right, group_counts - lost, 0), group_counts)
            yield Tally(self._totals, right, ratio)

    def _weigh(self, buckets: Indices, groups: Indices, group_count: int) -> tuple[Ratios, Ratios]:
        """Each unit's share of its group within its bucket, and each bucket's number of groups."""
        cells = groups[self._eligible].astype(np.int64) * self._size + buckets
        if group_count * self._size > 8 * len(cells):
            cells = np.unique(cells, return_inverse=True)[1]
        shares = 1.0 / np.bincount(cells)[cells]
        return shares, np.rint(np.bincount(buckets, shares, self._size))


def score_rows(cell: Cell, factor: Grouping, tallies: Both[Tally], known: bool) -> list[ScoreRow]:
    """A row for each bucket that has units. `known`: the system has the layers to group by."""
    gold, system = tallies
    kept = np.flatnonzero((gold.total + system.total > 0) | (cell.factor == "all"))
    precision, recall = system.ratio[kept], gold.ratio[kept]
    both = precision + recall
    f1 = np.where(both > 0, _divide(2 * precision * recall, both), 0.0)
    f1 = np.where(precision == recall, precision, f1)
    f1[(gold.total + system.total == 0)[kept] | (not known)] = np.nan
    indices = kept.tolist()
    columns = (
        *map(repeat, (cell.metric, cell.base, cell.factor, cell.labels)),
        map(factor.names.__getitem__, indices),
        map(factor.orders.__getitem__, indices),
        *map(_with_nulls, (precision, recall, f1)),
        *(n[kept].tolist() for n in (gold.total, system.total, gold.correct, system.correct)),
    )
    return list(map(ScoreRow._make, zip(*columns, strict=False)))


def _divide(above: NDArray[Any], below: NDArray[Any]) -> Ratios:
    quotients: Ratios = np.divide(above, below, out=np.full(len(above), np.nan), where=below > 0)
    return quotients


def _with_nulls(ratios: Ratios) -> list[float | None]:
    boxed = ratios.astype(object)
    boxed[np.isnan(ratios)] = None
    return list(boxed.tolist())
