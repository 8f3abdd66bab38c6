"""`recommend` without a dev split: cross-validation chooses and confirms, on separate sentences."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from stagewise.core.errors import warn
from stagewise.core.progress import say
from stagewise.core.stages import Stage
from stagewise.datasets.derived import Training
from stagewise.datasets.folds import marked_documents
from stagewise.datasets.gold import CV, GoldData
from stagewise.experiments.cautions import ORDINARY_OVERLAP, fold_overlap
from stagewise.experiments.scheduling import cross_validation_step
from stagewise.experiments.session import Session
from stagewise.hosting.models import store_name
from stagewise.hosting.parts import Part
from stagewise.recommendation.choice import Choice, Trial, find_candidates, hybrid_name
from stagewise.recommendation.confirmation import (
    cost_rows,
    gain_words,
    interval_columns,
    tested_rows,
    written_up,
)
from stagewise.recommendation.entrants import Entrant
from stagewise.recommendation.fold_candidates import (
    BOTH,
    PUBLIC,
    SAMPLE,
    FoldCandidate,
    fold_candidates,
)
from stagewise.recommendation.fold_choice import FoldBench
from stagewise.recommendation.leaders import leaders, size_advice
from stagewise.recommendation.notes import notes_on
from stagewise.recommendation.objective import Objective
from stagewise.recommendation.result import Recommendation, Row
from stagewise.registry.pipeline_file import PipelineFile

USUAL_FOLDS = 5


def usual_folds(data: GoldData) -> int:
    """Fewer if there are fewer documents, since each stays whole."""
    return min(USUAL_FOLDS, len(marked_documents(data.read(CV))) or USUAL_FOLDS)


def recommend_on_sample(
    session: Session,
    entrants: Sequence[Entrant],
    objective: Objective,
    start: Stage | None,
    shortlist: int,
    training: Training,
) -> tuple[Recommendation, PipelineFile]:
    """The pipeline's models have learnt from every fold, where the sample won."""
    folds = session.trainings.folds(training.folds or 0)
    run = partial(fold_candidates, session, entrants, objective=objective, asked=training)
    candidates = find_candidates(session, entrants, objective, start, CV, None, run)
    bench = FoldBench(session, folds, objective)
    choice, fold_choices = bench.choose(candidates, shortlist)
    winner = choice.winner
    step = cross_validation_step(session, bench.chains(winner.parts, winner.chain), winner.name)
    stored = step.outcome(session).run
    obstacle = _why_unconfirmed(bench, [winner, *(one.winner for one in fold_choices)])
    tested = [] if obstacle else _held_out(bench, fold_choices, objective)
    leading = leaders(choice.trials, objective, bench.evaluation)
    verdict = f"Chosen by cross-validation, and unconfirmed: {obstacle or 'it has no score'}."
    if any(row["role"] == "winner" for row in tested):
        verdict = _verdict(winner, fold_choices, objective, tested)
    parts = [one for one in winner.parts if isinstance(one, FoldCandidate)]
    say("Getting the winner's models ready to deploy")
    deployed = {one.stage: one.deployed(session) for one in parts}
    result = replace(
        written_up(session, choice, objective, bench.evaluation),
        folds=folds.count,
        verdict=" ".join([verdict, *map(size_advice, leading)]),
        confirmed=bool(tested),
        costs=cost_rows(winner, partial(bench.score, winner.parts)),
        confirmation=tested,
        trainings=_training_rows(bench, choice, objective),
        leaders=leading,
        models=_stored_models(deployed),
        notes=[
            _legend(session, training),
            *notes_on(choice.candidates, [stored], choice.trials, of_training=False),
        ],
    )
    names = {one.stage: one.with_seed(one.deployed_name(session)) for one in parts}
    name = parts[0].deployed_name(session) if winner.is_single else hybrid_name(names)
    return result, PipelineFile(name, {stage: part.spec for stage, part in deployed.items()})


def _why_unconfirmed(bench: FoldBench, chosen: Sequence[Trial]) -> str | None:
    share = max(fold_overlap(bench.session, bench.chains(t.parts, t.chain)) for t in chosen)
    if share > ORDINARY_OVERLAP:
        reason = f"{share:.0%} of the words are in sentences that the chosen models were trained on"
    elif bench.scored_folds(chosen[0]) == 1:
        # Without that fold every chain ties, so it would score whichever ran fastest.
        reason = "all that the objective counts lies in one fold"
    else:
        return None
    warn(f"{reason}, so the folds cannot confirm the choice")
    return reason


def _held_out(bench: FoldBench, choices: Sequence[Choice], objective: Objective) -> list[Row]:
    """These scores are of the way of choosing: each fold may have picked another chain."""
    systems = {"winner": [bench.held_out([one.winner for one in choices])]}
    singles = [one.single for one in choices if one.single is not None]
    if len(singles) == len(choices) and any(one.single is not one.winner for one in choices):
        systems["best single"] = [bench.held_out(singles)]
    return tested_rows(systems, {}, objective)


def _verdict(
    winner: Trial, choices: Sequence[Choice], objective: Objective, tested: Sequence[Row]
) -> str:
    rows = {row["role"]: row for row in tested}
    own, start = rows["winner"], winner.chain.starts_at
    same = sum(one.winner.key == winner.key for one in choices)
    given = f" with gold input before {start}" * (start is not Stage.TOKENIZATION)
    gain = f", {gain_words(rows['gain'], None)}" if "gain" in rows else ""
    return (
        f"On sentences that had no part in it, the choice scores {own['score']:.2f} "
        f"{objective.name}{given}{gain}. {same} of {len(choices)} folds chose this very chain."
    )


def _training_rows(bench: FoldBench, choice: Choice, objective: Objective) -> list[Row]:
    """The best single system for each of public, sample and both."""
    best: dict[str, Trial] = {}
    for trial in sorted(filter(objective.is_fast_enough, choice.trials), key=lambda t: -t.score):
        last = trial.parts[-1]
        if trial.is_single and isinstance(last, FoldCandidate) and last.source:
            best.setdefault(last.source, trial)
    if len(best) < 2:
        return []
    return [
        {"training": source, "name": trial.parts[-1].with_seed(trial.name), "score": trial.score}
        | interval
        for source, trial in best.items()
        if (interval := interval_columns(bench.evaluation(trial), objective))["ci_low"] is not None
    ]


def _legend(session: Session, training: Training) -> str:
    data = session.data
    own = f"{SAMPLE} is the other folds of {data.name} ({len(data.read(CV)):,} sentences in all)"
    if public := " + ".join(one.name for one in session.trainings.others(training)):
        return f"Training data: {PUBLIC} is {public}, {own}, and {BOTH} joins them."
    return f"Training data: {own}. --train-on DATA weighs a public treebank too."


def _stored_models(parts: Mapping[Stage, Part]) -> list[str]:
    models = (model for part in parts.values() for model in part.models)
    return sorted({store_name(model.path) for model in models if model.is_stored})
