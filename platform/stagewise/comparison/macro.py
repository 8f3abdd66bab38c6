"""The macro average over treebanks, with its interval, its paired tests and ranks with ties."""

import hashlib
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

import numpy as np

from stagewise.comparison.statistics import (
    SIGNIFICANCE,
    Difference,
    Estimate,
    Statistics,
    count_extreme,
    holm,
    interval,
)

# Up to this many treebanks, every way of swapping them is tried.
_EXACT = 16


@dataclass(frozen=True)
class Pair:
    """Two systems on the macro average."""

    difference: Difference
    # On how many treebanks the first has the higher score, and the lower.
    wins: int
    losses: int
    # With whole treebanks as the units, in place of sentences.
    p_treebanks: float


class Macro:
    """Sums the treebanks' draws as they come, so that memory does not grow with their number."""

    def __init__(self, systems: Sequence[str], resamples: int, seed: int) -> None:
        self._resamples, self._seed = resamples, seed
        self._estimates: dict[str, list[Estimate]] = {system: [] for system in systems}
        self._scores = {system: np.zeros(resamples) for system in systems}
        self._gaps: dict[tuple[str, str], np.ndarray] = {}
        self._observed = dict.fromkeys(combinations(systems, 2), 0.0)
        self._count = 0

    def add(self, gold_hash: str, statistics: Statistics | None) -> None:
        """`statistics` has kept its draws, and has its systems in the order given above.

        None is a treebank that no system has a score on.
        """
        self._count += 1
        if statistics is None:
            return
        assert statistics.draws is not None
        # Each treebank was drawn with one seed, so that its figures are those of `compare`.
        # Shuffling each one's draws makes them independent of the other treebanks'.
        entropy = int.from_bytes(hashlib.sha256(gold_hash.encode()).digest())
        order = np.random.default_rng([self._seed, entropy]).permutation(self._resamples)
        for estimate in statistics.estimates:
            self._estimates[estimate.system].append(estimate)
            self._scores[estimate.system] += statistics.draws.scores[estimate.system][order]
        for pair, (observed, gaps) in statistics.draws.gaps.items():
            self._observed[pair] += observed
            self._gaps[pair] = self._gaps.get(pair, 0) + gaps[order]

    def estimates(self) -> dict[str, Estimate]:
        """Only for the systems that have a score on every treebank."""
        found = {}
        for system, own in self._estimates.items():
            if len(own) == self._count:
                (low,), (high,) = interval(self._scores[system][:, None] / self._count)
                found[system] = Estimate(
                    system, own[0].bucket, fmean(e.score for e in own), low, high,
                    min(e.seeds for e in own), math.nan, sum(e.gold_total for e in own),
                )  # fmt: skip
        return found

    def pairs(self) -> list[Pair]:
        estimates, found = self.estimates(), []
        for a, b in combinations(estimates, 2):
            if (a, b) not in self._gaps:  # too many systems to test
                continue
            (low,), (high,) = interval((self._scores[a] - self._scores[b])[:, None] / self._count)
            extreme = int(count_extreme(self._gaps[a, b], self._observed[a, b]))
            difference = Difference(
                estimates[a], estimates[b], estimates[a].score - estimates[b].score, low, high,
                (extreme + 1) / (self._resamples + 1),
            )  # fmt: skip
            both = zip(self._estimates[a], self._estimates[b], strict=True)
            deltas = [round(ours.score - theirs.score, 9) for ours, theirs in both]
            wins, losses = sum(d > 0 for d in deltas), sum(d < 0 for d in deltas)
            found.append(Pair(difference, wins, losses, self._swap_treebanks(deltas)))
        return found

    def _swap_treebanks(self, deltas: Sequence[float]) -> float:
        """The p-value of a permutation test that swaps two systems on whole treebanks."""
        gaps = np.sort(deltas)
        if len(gaps) <= _EXACT:
            swaps = np.arange(2 ** len(gaps))[:, None] >> np.arange(len(gaps)) & 1
            return int(count_extreme((1 - 2 * swaps) @ gaps, gaps.sum())) / len(swaps)
        rng, sums = np.random.default_rng(self._seed), np.zeros(self._resamples)
        for gap in gaps:
            sums += rng.choice([gap, -gap], self._resamples)
        return (int(count_extreme(sums, gaps.sum())) + 1) / (self._resamples + 1)


def beaten_by(systems: Collection[str], differences: Sequence[Difference]) -> dict[str, int]:
    """How many systems are significantly better, after Holm's correction. Empty without tests."""
    if len(differences) < math.comb(len(systems), 2):
        return {}
    beaten = dict.fromkeys(systems, 0)
    for difference, p in zip(differences, holm([d.p_value for d in differences]), strict=True):
        if p < SIGNIFICANCE:
            beaten[(difference.b if difference.delta > 0 else difference.a).system] += 1
    return beaten


def ranks(scores: Mapping[str, float], differences: Sequence[Difference]) -> dict[str, int | None]:
    """One more than `beaten_by`, but a system never ranks behind one with a lower score."""
    if not (beaten := beaten_by(scores, differences)):
        return dict.fromkeys(scores)
    return {
        system: 1 + min(beaten[other] for other in scores if scores[other] <= score + 1e-9)
        for system, score in scores.items()
    }
