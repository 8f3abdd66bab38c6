"""Keeps the user's baseline, unless its best rival beats it on sentences that did not pick it."""

from dataclasses import replace

from stagewise.recommendation.choice import Choice, Trial
from stagewise.recommendation.confirmation import REFERENCE, WINNER, Confirmation
from stagewise.recommendation.explanation.verdict import (
    Decision,
    branch_words,
    interval_and_p,
    layer_words,
    loss_rows,
    score_words,
)
from stagewise.recommendation.held_out import HeldOutData
from stagewise.recommendation.held_out_scores import Challenge

_FOLDS_RIVAL = "The best rival, chosen anew without each fold,"


def keep_or_replace(
    held_out: HeldOutData, choice: Choice, baseline: Trial, confirmation: Confirmation
) -> Decision:
    """Recommends the baseline or the choice's winner. The verdict's first sentence says which."""
    rival, objective, name = choice.winner, baseline.scores.objective, baseline.parts[0].label
    if rival is baseline:
        sentences = [f"Keep {name}: no other pipeline could be set against it."]
        sentences += _score_sentences(baseline, confirmation, f"It was tried {held_out.where}")
        return Decision(baseline, confirmation, "rival", None, [], " ".join(sentences))

    challenge, where, gain = rival.against(baseline), held_out.where, None
    if REFERENCE in confirmation.evaluations:
        tested = Challenge(*confirmation.scores(objective), _lower_ratio(challenge, confirmation))
        gain = tested.gap
        # The confirming sentences never promote a rival that failed where it was picked.
        if challenge.is_promising:
            challenge, where = tested, confirmation.where
    else:
        obstacle = confirmation.obstacle or f"for the baseline, {confirmation.reference_obstacle}"
        confirmation = Confirmation(obstacle=obstacle)
        challenge = replace(challenge, picked_from=len(choice.trials) - 1)

    rival_name = rival.parts[0].label if rival.is_single else "a hybrid"
    folds = confirmation.fold_winners if where == confirmation.where else ()
    # The figures of the folds are then not this rival's own.
    varies = any(one.key != rival.key for one in folds)
    losses = loss_rows(challenge.losses, already_said=objective)
    evidence = [_gap_words(challenge, where), *(layer_words(r, "the baseline") for r in losses)]
    decided = f"This was decided {held_out.where}"
    if reason := _why_replaced(baseline, challenge):
        sentences = [
            f"Replace {name} with {rival_name}: {reason}.",
            f"{_FOLDS_RIVAL if varies else 'It'} {evidence[0]}",
        ]
        sentences += [*evidence[1:], *_score_sentences(rival, confirmation, decided)]
        return Decision(rival, confirmation, "baseline", gain, losses, " ".join(sentences))
    confirmation = confirmation.swapped()
    sentences = [
        f"Keep {name}: no other pipeline is significantly better, or as good and faster, "
        "without making a layer worse.",
        *_score_sentences(baseline, confirmation, decided),
        f"{_FOLDS_RIVAL if varies else f'Its best rival, {rival_name},'} {evidence[0]}",
        *evidence[1:],
    ]
    gain = gain and gain.flipped()
    return Decision(baseline, confirmation, "rival", gain, [], " ".join(sentences))


def _lower_ratio(picked: Challenge, confirmation: Confirmation) -> float | None:
    """The lower speed ratio of dev and test, since the best of many timings may be a lucky one."""
    if not (confirmation.speeds and picked.speed_ratio):
        return picked.speed_ratio
    ours, theirs = confirmation.speeds[WINNER], confirmation.speeds[REFERENCE]
    return min(picked.speed_ratio, ours / theirs) if ours and theirs else None


def _why_replaced(baseline: Trial, challenge: Challenge) -> str | None:
    objective = baseline.scores.objective
    if not objective.is_fast_enough(baseline):
        return f"the baseline is not known to reach {objective.min_speed:,.0f} words/s"
    if not challenge.is_won:
        return None
    claim = f"as good and {challenge.speed_ratio or 0:.1f} times as fast"
    if challenge.is_better and challenge.gap:
        claim = f"significantly better (for {challenge.gap.scope})"
    return f"it is {claim}, and no layer is significantly worse"


def _gap_words(challenge: Challenge, where: str) -> str:
    """The rest of a sentence about the rival: its gap to the baseline, and its speed."""
    name, gap = challenge.rival.objective.name, challenge.gap
    if gap is None:
        return f"cannot be tested against the baseline {where}, where {name} is undefined."
    unseen = ", on unseen sentences" if challenge.rival.left_out else ""
    figures = interval_and_p(gap.ci_low, gap.ci_high, gap.p_adjusted)
    speed = f", at {challenge.speed_ratio:,.2f} times its speed" if challenge.speed_ratio else ""
    return f"is {gap.delta:+.2f} {name} against the baseline {where}{unseen} ({figures}){speed}."


def _score_sentences(winner: Trial, confirmation: Confirmation, decided: str) -> list[str]:
    if confirmation.obstacle:
        return [f"{decided}, and is unconfirmed: {confirmation.obstacle}."]
    branches = branch_words(confirmation, winner.scores.objective)
    return [f"It scores {score_words(winner, confirmation)}.", *branches]
