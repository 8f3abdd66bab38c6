"""Whether a sample tells the leading chains apart, and how many sentences would."""

from collections.abc import Callable, Sequence
from statistics import NormalDist

from stagewise.comparison.statistics import SIGNIFICANCE, resample
from stagewise.recommendation.choice import Trial
from stagewise.recommendation.objective import Objective
from stagewise.recommendation.result import Row
from stagewise.scoring.evaluation import Evaluation

# The chance that a sample of the advised size shows the gap, if the gap is as measured.
POWER = 0.8


def leaders(
    trials: Sequence[Trial], objective: Objective, evaluation: Callable[[Trial], Evaluation]
) -> list[Row]:
    """One row: the best chain against the best with another last stage. None without a rival."""
    best, *others = sorted(filter(objective.is_fast_enough, trials), key=lambda t: -t.score)
    # Chains that differ only upstream are so alike that any sample would seem too small.
    unlike = [one for one in others if one.parts[-1].key != best.parts[-1].key] or others
    if not unlike:
        return []
    rival = unlike[0]
    systems = {"best": [evaluation(best)], "rival": [evaluation(rival)]}
    sentences = len(evaluation(best).gold)
    return [
        {
            "best": best.parts[-1].label if best.is_single else _described(best, rival),
            "rival": rival.parts[-1].label if rival.is_single else _described(rival, best),
            "delta": gap.delta,
            "ci_low": gap.ci_low,
            "ci_high": gap.ci_high,
            "p_value": gap.p_value,
            "sentences": sentences,
            "sentences_needed": None
            if gap.p_value < SIGNIFICANCE
            else sentences_needed(sentences, gap.delta, gap.ci_high - gap.ci_low),
        }
        for gap in resample(systems, objective.cell, objective.relevance).differences
    ]


def sentences_needed(sentences: int, gap: float, interval_width: float) -> int | None:
    """To two digits. The standard error falls with the root of the size. None for no gap."""
    if abs(gap) < 1e-9:
        return None
    significant, likely = map(NormalDist().inv_cdf, (1 - SIGNIFICANCE / 2, POWER))
    error = interval_width / (2 * significant)
    # A gap on the very edge of significance needs twice the size; a smaller one cannot need less.
    growth = max(2, ((significant + likely) * error / gap) ** 2)
    return int(float(f"{sentences * growth:.2g}"))


def size_advice(row: Row) -> str:
    pair = f"{row['best']} from {row['rival']}"
    gap = (
        f"{row['delta']:+.2f}, 95% interval {row['ci_low']:+.2f} to {row['ci_high']:+.2f}, "
        f"p = {row['p_value']:.4f}"
    )
    if row["p_value"] < SIGNIFICANCE:
        return f"The {row['sentences']:,} sentences are enough to tell {pair} ({gap})."
    if row["sentences_needed"] is None:
        return f"The sample cannot tell {pair}: they score the same ({gap})."
    return (
        f"The sample is too small to tell {pair} ({gap}). If that gap is real, about "
        f"{row['sentences_needed']:,} sentences would do."
    )


def _described(trial: Trial, other: Trial) -> str:
    """By the last stage in which it differs from the other."""
    theirs = {part.key for part in other.parts}
    part = next((p for p in reversed(trial.parts) if p.key not in theirs), trial.parts[-1])
    return f"the hybrid with {part.stage} by {part.label}"
