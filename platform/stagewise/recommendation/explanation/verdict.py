"""The sentences that sum a recommendation up."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from stagewise.analysis.statistics.significance import Difference
from stagewise.core.score_rows import Cell
from stagewise.core.stages import Stage
from stagewise.recommendation.choice import Choice, Trial
from stagewise.recommendation.confirmation import REFERENCE, WINNER, Confirmation
from stagewise.recommendation.held_out import HeldOutData
from stagewise.recommendation.held_out_scores import Scores, difference, layer_losses
from stagewise.recommendation.objective import Objective
from stagewise.recommendation.result import Row


@dataclass(frozen=True)
class Decision:
    """The recommended chain, with the evidence for it."""

    winner: Trial
    # Its WINNER is the recommended chain, and `reference_role` says what its REFERENCE is.
    confirmation: Confirmation
    reference_role: str
    # The winner less the reference, on the confirming sentences.
    gain: Difference | None
    worse_layers: list[Row]
    verdict: str


def decide(held_out: HeldOutData, choice: Choice, confirmation: Confirmation) -> Decision:
    """Recommends the choice's winner, and sets it against the best single system."""
    objective, tested, gain = choice.winner.scores.objective, confirmation.evaluations, None
    if REFERENCE in tested:
        gain = difference(tested[WINNER], tested[REFERENCE], objective, confirmation.seen)
    worse = _worse_layers(choice, confirmation)
    sentences = [
        _outcome(held_out, objective, choice, confirmation, gain),
        *(layer_words(row, "the best single system") for row in worse),
        *branch_words(confirmation, objective),
    ]
    return Decision(choice.winner, confirmation, "best single", gain, worse, " ".join(sentences))


def score_words(winner: Trial, confirmation: Confirmation) -> str:
    """Such as "80.00 LAS F1 on test", for a confirmed choice."""
    objective = winner.scores.objective
    score = objective.score(confirmation.evaluations[WINNER]) or 0
    scored = f"{score:.2f} {objective.name} {confirmation.where}"
    if (start := winner.parts[0].stage) is not Stage.TOKENIZATION:
        scored += f" with gold input before {start}"
    return scored


def branch_words(confirmation: Confirmation, objective: Objective) -> Iterator[str]:
    """A sentence on the winner's score for each stage on another branch."""
    evaluation = confirmation.evaluations.get(WINNER)
    for aim in map(objective.for_stage, objective.branches):
        if evaluation and aim.cell.metric in evaluation.metrics:
            yield f"Its {aim.name} {confirmation.where} is {Scores(evaluation, aim).official:.2f}."


def _outcome(
    held_out: HeldOutData,
    objective: Objective,
    choice: Choice,
    confirmation: Confirmation,
    gain: Difference | None,
) -> str:
    """What the winner scores, and how that compares with the best single system."""
    winner, single, folds = choice.winner, choice.single, confirmation.fold_winners
    if confirmation.obstacle:
        return f"Chosen {held_out.where}, and unconfirmed: {confirmation.obstacle}."
    scored = score_words(winner, confirmation)
    if gain:
        rival = "" if folds or single is None else f", {single.name}"
        unseen = " on unseen sentences" if confirmation.seen else ""
        outcome = "too close to call"
        if gain.winner:
            outcome = f"{'better' if gain.delta > 0 else 'worse'} (for {gain.scope})"
        scored += (
            f", {gain.delta:+.2f}{unseen} against the best single system{rival} "
            f"({interval_and_p(gain.ci_low, gain.ci_high, gain.p_value)}): {outcome}"
        )
    if folds:
        same = sum(one.key == winner.key for one in folds)
        return f"The choice scores {scored}. {same} of {len(folds)} folds chose this pipeline."
    if single is winner:
        rival = "hybrid that is fast enough" if objective.min_speed else "hybrid"
        margin = f" by more than {objective.tolerance:g} points" if objective.tolerance else ""
        return f"No {rival} beat {winner.name} on dev{margin}. It scores {scored}."
    if single and (reason := confirmation.reference_obstacle):
        return f"It scores {scored}. {single.name} cannot be set against it there: {reason}."
    return f"It scores {scored}.{'' if gain else ' No single system can be set against it.'}"


def _worse_layers(choice: Choice, confirmation: Confirmation) -> list[Row]:
    """The layers on which the winner is significantly worse than the best single system.

    They are tested on the confirming sentences, or without those on the choosing ones.
    """
    if choice.single is None or choice.single is choice.winner:
        return []
    objective = choice.winner.scores.objective
    if REFERENCE not in confirmation.evaluations:
        return loss_rows(layer_losses(choice.winner.scores, choice.single.scores))
    losses = layer_losses(*confirmation.scores(objective))
    return loss_rows(losses, already_said=objective)


def loss_rows(
    losses: Iterable[tuple[str, Difference | None]], already_said: Objective | None = None
) -> list[Row]:
    """The rows of `worse_layers`. A layer that is lacking has no figures."""
    return [
        {"metric": metric} | gap_columns(gap)
        for metric, gap in losses
        if already_said is None or Objective(Cell(metric)).name != already_said.name
    ]


def layer_words(row: Row, reference: str) -> str:
    """One sentence for a row of `worse_layers`."""
    if row["delta"] is None:
        return f"It has no {row['metric']} score, which {reference} has."
    figures = interval_and_p(row["ci_low"], row["ci_high"], row["p_value"])
    gap = f"{-row['delta']:.2f} points worse"
    return f"Its {row['metric']} score is {gap} than {reference}'s ({figures})."


def gap_columns(gap: Difference | None) -> Row:
    return {name: gap and getattr(gap, name) for name in ("delta", "ci_low", "ci_high", "p_value")}


def interval_and_p(low: float, high: float, p_value: float) -> str:
    p = f"p = {p_value:.4f}" if p_value >= 0.0001 else "p < 0.0001"
    return f"95% interval {low:+.2f} to {high:+.2f}, {p}"
