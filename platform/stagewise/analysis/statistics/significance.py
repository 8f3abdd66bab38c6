"""Scores with bootstrap intervals, and tests of their differences over sentences and seeds.

A score is a function of sums of the sentences' counts, so one matrix product serves all systems.
"""

import itertools
import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from stagewise.analysis.statistics import margins
from stagewise.analysis.statistics.jackknife import sentence_variances
from stagewise.analysis.statistics.margins import Variance
from stagewise.analysis.statistics.sentence_counts import (
    SentenceCounts,
    over_seeds,
    sentence_counts,
)
from stagewise.analysis.statistics.sparse_counts import Floats
from stagewise.core.columns import Mask
from stagewise.core.score_rows import Cell
from stagewise.scoring.evaluation import Evaluation
from stagewise.support import limits
from stagewise.support.errors import InputError, warn

RESAMPLES = 10_000
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Estimate:
    """A system's score in one bucket: the mean over its seeds, with a 95% interval."""

    system: str
    bucket: str
    score: float
    ci_low: float
    ci_high: float
    seeds: int
    # The sample standard deviation over seeds; NaN for one seed.
    spread: float
    gold_total: int
    # Each seed's score, in the order of the evaluations.
    by_seed: tuple[float, ...] = ()

    @property
    def seed_variance(self) -> Variance:
        """The variance of the mean over seeds. It is 0 for one seed, which gives no estimate."""
        return Variance(self.spread**2 / self.seeds if self.seeds > 1 else 0, self.seeds - 1)


@dataclass(frozen=True)
class Difference:
    """The gap between two scores. Its interval leaves out zero exactly if it is significant."""

    a: Estimate
    b: Estimate
    # a less b.
    delta: float
    ci_low: float
    ci_high: float
    p_value: float
    # What could move it: the sentences, the seeds of a, and the seeds of b.
    variances: tuple[Variance, ...] = ()
    # What `corrected` multiplied the p-value by, and divided the interval's level by.
    correction: float = 1

    @classmethod
    def of(
        cls, a: Estimate, b: Estimate, variances: tuple[Variance, ...], correction: float = 1
    ) -> "Difference":
        """Tests a less b. If a variance is NaN, the interval covers every possible difference."""
        delta, margin, p_value = a.score - b.score, math.inf, 1.0
        if not any(math.isnan(variance.size) for variance in variances):
            margin = margins.margin(variances, SIGNIFICANCE / correction)
            p_value = margins.p_value(variances, delta)
        low, high = max(delta - margin, -100.0), min(delta + margin, 100.0)
        return cls(a, b, delta, low, high, p_value, variances, correction)

    @property
    def p_adjusted(self) -> float:
        return min(self.p_value * self.correction, 1.0)

    @property
    def winner(self) -> Estimate | None:
        """The significantly better of the two, if either is."""
        return self.a if self.ci_low > 0 else self.b if self.ci_high < 0 else None

    @property
    def scope(self) -> str:
        """The single models that the verdict is about. Empty if both systems have several seeds."""
        lone = [one.system for one in (self.a, self.b) if one.seeds == 1]
        return "these two models" if len(lone) == 2 else "".join(f"one model of {n}" for n in lone)

    def flipped(self) -> "Difference":
        """The same test, of b less a."""
        sentences, ours, theirs = self.variances
        return Difference.of(self.b, self.a, (sentences, theirs, ours), self.correction)


@dataclass(frozen=True)
class Statistics:
    # In the order to show them in.
    buckets: list[str]
    estimates: list[Estimate]
    differences: list[Difference]
    # Each system's score on the first bucket in each bootstrap draw, for a mean over data sets.
    draws: dict[str, Floats] | None = None


def resample(
    systems: Mapping[str, Sequence[Evaluation]],
    cell: Cell,
    relevance: str = "f1",
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
    paired: bool = True,
    keep_draws: bool = False,
    only: Mask | None = None,
) -> Statistics:
    """Scores and tests systems, each given as its seeds' evaluations against the same gold.

    Buckets in which a system's score is undefined are left out for that system.
    `paired=False` gives the estimates alone. `only` says of each gold sentence whether it counts.
    """
    check_resamples(resamples)
    table = sentence_counts([e for runs in systems.values() for e in runs], cell, relevance, only)
    if paired and not table.shares_buckets:
        raise InputError(
            f"{cell.factor} counts in each run's own training data, so a bucket holds other words "
            "for each of these systems, and no paired test applies. Name systems that share their "
            "training data, or see each one's own buckets with `stagewise plot factor`"
        )
    seeds = {name: len(runs) for name, runs in systems.items()}
    return statistics_of(table, seeds, resamples, seed, paired=paired, keep_draws=keep_draws)


def statistics_of(
    table: SentenceCounts,
    systems: Mapping[str, int],
    resamples: int,
    seed: int,
    *,
    paired: bool = True,
    keep_draws: bool = False,
) -> Statistics:
    """`resample` for counts that are already made. `systems` gives each one's number of seeds."""
    ends = list(itertools.accumulate(systems.values()))
    members = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
    pairs = _pairs(len(systems), table) if paired else []
    _check_size(table, len(systems), resamples)
    scores = table.score(table.totals()[0])
    [rng] = np.random.default_rng(seed).spawn(1)
    means = np.empty((len(systems), resamples, len(table.buckets)))
    for batch in table.batches(resamples):
        weights = _bootstrap_weights(rng, len(batch), table.sentences)
        drawn = over_seeds(table.score(table.totals(weights)), members)
        means[:, batch.start : batch.stop] = drawn.swapaxes(0, 1)
    estimates = {}
    for index, (name, member) in enumerate(zip(systems, members, strict=True)):
        own, (low, high) = scores[member], interval(means[index])
        spread = own.std(axis=0, ddof=1) if len(own) > 1 else own[0] * np.nan
        for slot, mean in enumerate(own.mean(axis=0).tolist()):
            if not np.isnan(mean):
                estimates[index, slot] = Estimate(
                    name, table.buckets[slot], mean, low[slot], high[slot],
                    len(own), float(spread[slot]), table.sizes[member.start][slot],
                    tuple(own[:, slot].tolist()),
                )  # fmt: skip
    draws = dict(zip(systems, means[..., 0], strict=True)) if keep_draws else None
    differences = []
    if pairs:
        sizes, freedoms = sentence_variances(table, members, pairs)
        for (row, (a, b)), slot in itertools.product(enumerate(pairs), range(len(table.buckets))):
            if (first := estimates.get((a, slot))) and (second := estimates.get((b, slot))):
                sentences = Variance(float(sizes[row, slot]), float(freedoms[row, slot]))
                variances = (sentences, first.seed_variance, second.seed_variance)
                differences.append(Difference.of(first, second, variances))
    return Statistics(table.buckets, list(estimates.values()), differences, draws)


def check_resamples(resamples: int) -> None:
    if not 1 <= resamples <= limits.MOST_RESAMPLES:
        raise InputError(f"--resamples must be at least 1 and at most {limits.MOST_RESAMPLES:,}")


def verdict(difference: Difference) -> str:
    """Says which system is better and for which models, or that it is too close to call."""
    if difference.winner is None:
        return "too close to call"
    scope = f" ({difference.scope})" if difference.scope else ""
    return f"{difference.winner.system} is better{scope}"


def corrected(differences: Sequence[Difference]) -> list[Difference]:
    """The same tests after Holm's correction, each with its interval widened to match."""
    stepped = _stepped([d.p_value for d in differences])
    return [
        Difference.of(d.a, d.b, d.variances, p / d.p_value)
        for d, p in zip(differences, stepped, strict=True)
    ]


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment, in the order given."""
    return [min(p, 1.0) for p in _stepped(p_values)]


def _stepped(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values, kind="stable")
    stepped = np.empty(len(order))
    stepped[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return [float(value) for value in stepped]


def _pairs(systems: int, table: SentenceCounts) -> list[tuple[int, int]]:
    if (tests := math.comb(systems, 2) * len(table.buckets)) <= limits.PAIRED_TESTS:
        return list(itertools.combinations(range(systems), 2))
    warn(
        f"{systems:,} systems in {len(table.buckets):,} buckets make {tests:,} paired tests, and "
        f"the limit is {limits.PAIRED_TESTS:,}. Each system has its score and interval "
        "(--show systems), but no pair is tested. Name fewer systems"
    )
    return []


def _check_size(table: SentenceCounts, systems: int, resamples: int) -> None:
    """Refuses what would outgrow the memory or take hours, before the first draw."""
    runs, buckets = table.counts.width // 4, len(table.buckets)
    most = min(
        limits.KEPT_DRAWS // (systems * buckets),
        limits.DRAWN_RATIOS // (runs * table.counts.slot_count),
    )
    if resamples > most:
        raise InputError(
            f"{runs:,} runs in {buckets:,} buckets allow at most {most:,} resamples, not "
            f"{resamples:,}. Lower --resamples, name fewer systems, or choose a coarser --by or "
            "--base"
        )


def _bootstrap_weights(rng: np.random.Generator, size: int, sentences: int) -> Floats:
    """How often each resample draws each sentence."""
    draws = rng.integers(sentences, size=(size, sentences))
    draws += np.arange(size)[:, None] * sentences
    weights = np.bincount(draws.ravel(), minlength=draws.size)
    return weights.reshape(draws.shape).astype(np.float64)


def interval(draws: Floats) -> tuple[list[float], list[float]]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "All-NaN slice")
        low, high = np.nanpercentile(draws, [2.5, 97.5], axis=0).tolist()
    return low, high
