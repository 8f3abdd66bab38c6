"""Runs a finished choice on the test split, once, and writes the recommendation up."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from stagewise.comparison.statistics import SIGNIFICANCE, resample
from stagewise.comparison.stored_runs import StoredEvaluations
from stagewise.core.errors import InputError, warn
from stagewise.core.stages import Stage
from stagewise.datasets.derived import Training
from stagewise.experiments.cautions import ORDINARY_OVERLAP, overlap
from stagewise.experiments.chain import Chain, Given
from stagewise.experiments.recording import Outcome
from stagewise.experiments.scheduling import run_step
from stagewise.experiments.session import Session
from stagewise.recommendation.candidates import Candidate
from stagewise.recommendation.choice import Choice, Trial, dev_evaluation
from stagewise.recommendation.notes import notes_on
from stagewise.recommendation.objective import Objective, frontier
from stagewise.recommendation.result import Recommendation, Row
from stagewise.scoring.evaluation import Evaluation
from stagewise.storage.records import StoredRun


def confirm(
    session: Session, choice: Choice, objective: Objective, training: Training
) -> Recommendation:
    def stored(trial: Trial, split: str) -> Outcome:
        chain = replace(trial.chain, training=training)
        return run_step(session, chain, split, trial.name).outcome(session)

    def on_dev(chain: Chain) -> Evaluation:
        return dev_evaluation(session, chain, objective, training)

    winner = choice.winner
    runs = [stored(winner, "dev").run]
    costs = cost_rows(winner, lambda chain: objective.score(on_dev(chain)) or 0.0)
    trials = {"winner": winner}
    if choice.single is not None and choice.single is not winner:
        trials["best single"] = choice.single
    obstacle = _why_unconfirmed(session)
    outcomes = {} if obstacle else {role: stored(t, "test") for role, t in trials.items()}
    tested = _test(session, outcomes, objective) if outcomes else []
    runs += [one.run for one in outcomes.values()]
    notes = notes_on(choice.candidates, runs, choice.trials)
    if tested and (share := overlap(session.data, "test", "dev")):
        notes.append(f"{share:.2%} of the test words are in sentences that dev has too.")
    return replace(
        written_up(session, choice, objective, lambda trial: on_dev(trial.chain)),
        verdict=_verdict(choice, objective, tested, obstacle),
        confirmed=bool(tested),
        costs=costs,
        confirmation=tested,
        notes=notes,
    )


def written_up(
    session: Session,
    choice: Choice,
    objective: Objective,
    evaluation: Callable[[Trial], Evaluation],
) -> Recommendation:
    """All but what the confirmation adds."""
    winner, on_frontier = choice.winner, frontier(choice.trials)
    return Recommendation(
        dataset=session.data.name,
        objective=objective.name,
        settings=objective_settings(objective),
        name=winner.name,
        pipeline=pipeline_names(winner.parts),
        starts_at=winner.chain.starts_at.value,
        verdict="",
        stages=stage_rows(choice.candidates, winner.parts),
        chains=[
            {
                "name": trial.name,
                "pipeline": pipeline_names(trial.parts),
                "score": trial.score,
                "words_per_second": trial.words_per_second,
                "frontier": any(trial is other for other in on_frontier),
                "winner": trial is winner,
                "best_single": trial is choice.single,
                **interval_columns(evaluation(trial), objective),
            }
            for trial in sorted(choice.trials, key=lambda trial: -trial.score)
        ],
        rejected=[{"pipeline": pipeline_names(p), "reason": why} for p, why in choice.rejected],
    )


def interval_columns(evaluation: Evaluation, objective: Objective) -> Row:
    if objective.score(evaluation) is not None:
        for found in resample({"": [evaluation]}, objective.cell, objective.relevance).estimates:
            return {"ci_low": found.ci_low, "ci_high": found.ci_high}
    return {"ci_low": None, "ci_high": None}


def objective_settings(objective: Objective) -> Row:
    return objective.cell._asdict() | {
        "relevance": objective.relevance,
        "min_speed": objective.min_speed,
        "tolerance": objective.tolerance,
    }


def pipeline_names(parts: Sequence[Candidate]) -> dict[str, str]:
    return {part.stage.value: part.label for part in parts}


def stage_rows(
    candidates: Mapping[Stage, Sequence[Candidate]], chosen: Sequence[Candidate]
) -> list[Row]:
    return [
        {
            "stage": stage.value,
            "system": candidate.label,
            "measure": candidate.judge.name,
            "score": candidate.score,
            "words_per_second": candidate.words_per_second,
            "threads": candidate.speed and candidate.speed.threads,
            "chosen": any(candidate is part for part in chosen),
            "trained_on": candidate.info.trained_on,
            "run_id": candidate.run.run_id,
        }
        for stage, options in candidates.items()
        for candidate in sorted(options, key=lambda candidate: -candidate.score)
    ]


def _why_unconfirmed(session: Session) -> str | None:
    if "test" not in session.data.splits:
        return "there is no test score"
    if (share := overlap(session.data, "test", "dev")) > ORDINARY_OVERLAP:
        reason = f"{share:.0%} of the words of the test split are in sentences that dev has too"
        warn(f"{reason}, so it cannot confirm a choice that was made on dev")
        return reason
    return None


def cost_rows(winner: Trial, score_of: Callable[[Chain], float]) -> list[Row]:
    """Each row puts gold in for one more stage; its gain is what that stage's errors cost."""
    rows: list[Row] = [{"gold_through": None, "score": winner.score, "gain": None}]
    for replaced in winner.parts[:-1]:
        chain = Chain.starting_at(replaced.stage, winner.chain.sources)
        score = score_of(chain.with_source(replaced.stage, Given.GOLD))
        rows.append(
            {
                "gold_through": replaced.stage.value,
                "score": score,
                "gain": score - rows[-1]["score"],
            }
        )
    return rows


def _test(session: Session, outcomes: Mapping[str, Outcome], objective: Objective) -> list[Row]:
    runs = {role: outcome.run for role, outcome in outcomes.items()}
    stored = StoredEvaluations(session.database)
    systems = {
        role: [one.scored.evaluation if one.scored else stored.of(one.run)]
        for role, one in outcomes.items()
    }
    return tested_rows(systems, runs, objective)


def tested_rows(
    systems: Mapping[str, Sequence[Evaluation]], runs: Mapping[str, StoredRun], objective: Objective
) -> list[Row]:
    """Both are by role. A role that no one run stands for has no name."""
    try:
        statistics = resample(systems, objective.cell, objective.relevance)
    except InputError as error:
        warn(f"the test split has no {objective.name}: {error}")
        return []
    named = {role: {"name": run.info.system, "run_id": run.run_id} for role, run in runs.items()}
    rows: list[Row] = [
        {"role": e.system, "name": None, "run_id": None}
        | named.get(e.system, {})
        | {"score": e.score, "ci_low": e.ci_low, "ci_high": e.ci_high, "p_value": None}
        for e in statistics.estimates
    ]
    return rows + [
        {"role": "gain", "name": None, "run_id": None}
        | {"score": d.delta, "ci_low": d.ci_low, "ci_high": d.ci_high, "p_value": d.p_value}
        for d in statistics.differences
    ]


def _verdict(
    choice: Choice, objective: Objective, tested: Sequence[Row], obstacle: str | None
) -> str:
    rows = {row["role"]: row for row in tested}
    if "winner" not in rows:
        return f"Chosen on dev, and unconfirmed: {obstacle or 'there is no test score'}."
    scored = f"{rows['winner']['score']:.2f} {objective.name} on test"
    if (start := choice.winner.chain.starts_at) is not Stage.TOKENIZATION:
        scored += f" with gold input before {start}"
    if choice.single is choice.winner:
        rival = "hybrid that is fast enough" if objective.min_speed else "hybrid"
        margin = f" by more than {objective.tolerance:g} points" * bool(objective.tolerance)
        return f"No {rival} beat {choice.winner.name} on dev{margin}. It scores {scored}."
    if choice.single is None or "gain" not in rows:
        return f"It scores {scored}. No single system can be set against it."
    return f"It scores {scored}, {gain_words(rows['gain'], choice.single.name)}."


def gain_words(gain: Row, single: str | None) -> str:
    outcome = "better" if gain["score"] > 0 else "worse"
    outcome = outcome if gain["p_value"] < SIGNIFICANCE else "too close to call"
    return (
        f"{gain['score']:+.2f} against the best single system{f', {single}' if single else ''} "
        f"(95% interval {gain['ci_low']:+.2f} to {gain['ci_high']:+.2f}, "
        f"p = {gain['p_value']:.4f}): {outcome}"
    )
