"""Bootstrap intervals and paired permutation tests over gold sentences.

Both are linear in the sentences' counts, so one matrix product serves all pairs of systems.
"""

import itertools
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from stagewise.comparison.sentence_counts import SentenceCounts, sentence_counts
from stagewise.comparison.sparse_counts import Floats
from stagewise.core import limits
from stagewise.core.columns import Indices
from stagewise.core.errors import InputError, warn
from stagewise.core.rows import Cell
from stagewise.scoring.evaluation import Evaluation

RESAMPLES = 10_000
SIGNIFICANCE = 0.05

# How many numbers a batch of resamples may hold; small enough to stay in the cache.
_BATCH = 500_000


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


@dataclass(frozen=True)
class Difference:
    a: Estimate
    b: Estimate
    # a less b.
    delta: float
    ci_low: float
    ci_high: float
    p_value: float


@dataclass(frozen=True)
class Draws:
    """What lies behind the first bucket's figures, for a mean over data sets."""

    # Each system's score in each bootstrap draw.
    scores: dict[str, Floats]
    # For each pair, the gap that the test observed, and the gap after each random swap.
    gaps: dict[tuple[str, str], tuple[float, Floats]]


@dataclass(frozen=True)
class Statistics:
    # In the order to show them in.
    buckets: list[str]
    estimates: list[Estimate]
    differences: list[Difference]
    draws: Draws | None = None


def resample(
    systems: Mapping[str, Sequence[Evaluation]],
    cell: Cell,
    relevance: str = "f1",
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
    paired: bool = True,
    keep_draws: bool = False,
) -> Statistics:
    """Each system has an evaluation for each of its seeds, all against the same gold.

    Buckets in which a system's score is undefined are left out for that system.
    `paired=False` gives the estimates alone.
    """
    check_resamples(resamples)
    table = sentence_counts([e for runs in systems.values() for e in runs], cell, relevance)
    if paired and not table.shares_buckets:
        raise InputError(
            f"{cell.factor} counts in each run's own training data, so a bucket holds other words "
            "for each of these systems, and no paired test applies. Name systems that share their "
            "training data, or see each one's own buckets with `stagewise plot factor`"
        )
    ends = list(itertools.accumulate(map(len, systems.values())))
    members = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
    pairs = _pairs(len(systems), table) if paired else []
    _check_size(table, len(systems) + len(pairs) * keep_draws, len(pairs), resamples)

    def over_seeds(runs: Floats) -> Floats:
        """Turns draws × runs × … into draws × systems × …"""
        if runs.shape[1] == len(members):
            return runs
        return np.stack([runs[:, member].mean(axis=1) for member in members], axis=1)

    scores = table.score(table.totals()[0])
    bootstrap_rng, swap_rng = np.random.default_rng(seed).spawn(2)

    means = np.empty((len(systems), resamples, len(table.buckets)))
    for batch in _batches(table, resamples):
        weights = _bootstrap_weights(bootstrap_rng, len(batch), table.sentences)
        drawn = over_seeds(table.score(table.totals(weights)))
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
                )  # fmt: skip
    draws = Draws(dict(zip(systems, means[..., 0], strict=True)), {}) if keep_draws else None
    if not pairs:
        return Statistics(table.buckets, list(estimates.values()), [], draws)

    # Seeds are averaged within each sentence, so that a swap exchanges whole systems.
    totals = over_seeds(table.totals())[0]
    observed = table.score(totals)
    extreme = np.zeros((len(pairs), len(table.buckets)), np.int64)
    swapped = np.empty((len(pairs), resamples if draws else 0))
    for batch in _batches(table, resamples):
        moved = over_seeds(table.totals(_swaps(swap_rng, len(batch), table.sentences)))
        for row, (a, b) in enumerate(pairs):
            change = moved[:, b] - moved[:, a]
            gaps = table.score(totals[a] + change) - table.score(totals[b] - change)
            extreme[row] += count_extreme(gaps, observed[a] - observed[b])
            if draws:
                swapped[row, batch.start : batch.stop] = gaps[:, 0]
    differences, names = [], list(systems)
    for row, (a, b) in enumerate(pairs):
        if draws:
            draws.gaps[names[a], names[b]] = float(observed[a, 0] - observed[b, 0]), swapped[row]
        low, high = interval(means[a] - means[b])
        for slot in range(len(table.buckets)):
            if (first := estimates.get((a, slot))) and (second := estimates.get((b, slot))):
                p_value = (int(extreme[row, slot]) + 1) / (resamples + 1)
                delta = first.score - second.score
                differences.append(Difference(first, second, delta, low[slot], high[slot], p_value))
    return Statistics(table.buckets, list(estimates.values()), differences, draws)


def check_resamples(resamples: int) -> None:
    if not 1 <= resamples <= limits.MOST_RESAMPLES:
        raise InputError(f"--resamples must be at least 1 and at most {limits.MOST_RESAMPLES:,}")


def count_extreme(gaps: Floats, observed: Floats | float) -> Indices:
    """A tie counts as extreme whatever the rounding, and so does an undefined gap."""
    counts: Indices = (~(np.abs(gaps) < np.abs(observed) - 1e-9)).sum(axis=0)
    return counts


def verdict(difference: Difference, p_adjusted: float) -> str:
    if p_adjusted >= SIGNIFICANCE:
        return "too close to call"
    return f"{(difference.a if difference.delta > 0 else difference.b).system} is better"


def warn_of_few_draws(tests: int, resamples: int) -> None:
    if tests / (resamples + 1) >= SIGNIFICANCE:
        warn(
            f"with {tests} tests and {resamples:,} resamples, no adjusted p-value "
            f"can fall below {SIGNIFICANCE}. Raise --resamples, or compare less at once"
        )


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment, in the order given."""
    order = np.argsort(p_values, kind="stable")
    stepped = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(stepped, 1.0)
    return [float(value) for value in adjusted]


def _pairs(systems: int, table: SentenceCounts) -> list[tuple[int, int]]:
    if (tests := math.comb(systems, 2) * len(table.buckets)) <= limits.PAIRED_TESTS:
        return list(itertools.combinations(range(systems), 2))
    warn(
        f"{systems:,} systems in {len(table.buckets):,} buckets make {tests:,} paired tests, and "
        f"the limit is {limits.PAIRED_TESTS:,}. Each system has its score and interval "
        "(--show systems), but no pair is tested. Name fewer systems"
    )
    return []


def _check_size(table: SentenceCounts, systems: int, pairs: int, resamples: int) -> None:
    """Refuses what would outgrow the memory or take hours, before the first draw."""
    runs, buckets = table.counts.width // 4, len(table.buckets)
    most = min(
        limits.KEPT_DRAWS // (systems * buckets),
        limits.DRAWN_RATIOS // ((runs + pairs) * table.counts.slot_count),
    )
    if resamples > most:
        raise InputError(
            f"{runs:,} runs in {buckets:,} buckets allow at most {most:,} resamples, not "
            f"{resamples:,}. Lower --resamples, name fewer systems, or choose a coarser --by or "
            "--base"
        )


def _batches(table: SentenceCounts, resamples: int) -> Iterator[range]:
    numbers = max(table.sentences, table.counts.width * table.counts.slot_count)
    # Below about 50 resamples the products are slow, so the batch outgrows the cache first.
    size = max(1, _BATCH // numbers, min(50, 10 * _BATCH // numbers))
    return (range(start, min(start + size, resamples)) for start in range(0, resamples, size))


def _bootstrap_weights(rng: np.random.Generator, size: int, sentences: int) -> Floats:
    """How often each resample draws each sentence."""
    draws = rng.integers(sentences, size=(size, sentences))
    draws += np.arange(size)[:, None] * sentences
    weights = np.bincount(draws.ravel(), minlength=draws.size)
    return weights.reshape(draws.shape).astype(np.float64)


def _swaps(rng: np.random.Generator, size: int, sentences: int) -> Floats:
    """1 where a resample exchanges two systems' output for a sentence."""
    # Whole 64-bit words for each resample make the draws independent of the batch size.
    bits = rng.bit_generator.random_raw((size, -(-sentences // 64))).astype("<u8").view(np.uint8)
    return np.unpackbits(bits, axis=1, count=sentences).astype(np.float64)


def interval(draws: Floats) -> tuple[list[float], list[float]]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "All-NaN slice")
        low, high = np.nanpercentile(draws, [2.5, 97.5], axis=0).tolist()
    return low, high
