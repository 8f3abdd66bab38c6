"""Whether a sample tells the leading chains apart, and how many sentences would."""

from statistics import NormalDist

from stagewise.analysis.statistics.significance import SIGNIFICANCE
from stagewise.recommendation.choice import Choice, Trial
from stagewise.recommendation.explanation.verdict import gap_columns, interval_and_p
from stagewise.recommendation.held_out_scores import difference
from stagewise.recommendation.objective import Objective
from stagewise.recommendation.result import Row

# The chance that a sample of the advised size shows the gap, if the gap is as measured.
POWER = 0.8


def leaders(choice: Choice, objective: Objective) -> list[Row]:
    """One row: the best chain against the best with another scored part. None without a rival."""
    best, *others = objective.ranked([t for t in choice.trials if objective.is_fast_enough(t)])
    # Chains that differ only upstream are so alike that any sample would seem too small.
    unlike = [one for one in others if one.scored_part.key != best.scored_part.key] or others
    if not unlike:
        return []
    rival, seen = unlike[0], choice.candidates.seen
    gap = difference(best.scores.evaluation, rival.scores.evaluation, objective, seen)
    if gap is None:
        return []
    sentences = len(best.scores.evaluation.gold) - len(seen)
    needed = sentences_needed(sentences, gap.delta, gap.ci_high - gap.ci_low)
    return [
        {"best": _described(best, rival), "rival": _described(rival, best)}
        | gap_columns(gap)
        | {"sentences": sentences, "sentences_needed": None if gap.winner else needed}
    ]


def sentences_needed(sentences: int, gap: float, interval_width: float) -> int | None:
    """The sample size that would show this gap, to two digits. None if there is no gap."""
    if abs(gap) < 1e-9:
        return None
    significant, likely = map(NormalDist().inv_cdf, (1 - SIGNIFICANCE / 2, POWER))
    error = interval_width / (2 * significant)
    # A gap on the very edge of significance needs twice the size; a smaller one cannot need less.
    growth = max(2, ((significant + likely) * error / gap) ** 2)
    return int(float(f"{sentences * growth:.2g}"))


def size_advice(row: Row) -> str:
    pair = f"{row['best']} from {row['rival']}"
    gap = f"{row['delta']:+.2f}, {interval_and_p(row['ci_low'], row['ci_high'], row['p_value'])}"
    if row["p_value"] < SIGNIFICANCE:
        return f"The {row['sentences']:,} sentences are enough to tell {pair} ({gap})."
    if row["sentences_needed"] is None:
        return f"The sample cannot tell {pair}: they score the same ({gap})."
    return (
        f"The sample is too small to tell {pair} ({gap}). If that gap is real, about "
        f"{row['sentences_needed']:,} sentences would do."
    )


def _described(trial: Trial, other: Trial) -> str:
    """A single system's label, or a hybrid's last stage that differs from the other chain's."""
    if trial.is_single:
        return trial.parts[-1].label
    theirs = {part.key for part in other.parts}
    part = next((p for p in reversed(trial.parts) if p.key not in theirs), trial.parts[-1])
    return f"the hybrid with {part.stage} by {part.label}"
