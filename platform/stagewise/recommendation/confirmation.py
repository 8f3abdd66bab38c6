"""Runs a finished choice on the test split, once, and writes the recommendation up."""

from collections.abc import Mapping, Sequence

from stagewise.comparison.statistics import SIGNIFICANCE, resample
from stagewise.comparison.stored_runs import StoredEvaluations
from stagewise.core.errors import InputError, warn
from stagewise.core.stages import Stage
from stagewise.experiments.chain import Chain, Given
from stagewise.experiments.recording import Recorder
from stagewise.recommendation.candidates import Candidate
from stagewise.recommendation.choice import Choice, Trial, dev_score
from stagewise.recommendation.objective import Objective, frontier
from stagewise.recommendation.result import Recommendation, Row
from stagewise.storage.records import StoredRun


def confirm(recorder: Recorder, choice: Choice, objective: Objective) -> Recommendation:
    winner = choice.winner
    _stored(recorder, winner, "dev")
    costs = _costs(recorder, winner, objective)
    tested = _test(recorder, choice, objective) if "test" in recorder.runner.dataset.splits else []
    on_frontier = frontier(choice.trials)
    return Recommendation(
        dataset=recorder.dataset_name,
        objective=objective.name,
        settings=objective_settings(objective),
        name=winner.name,
        pipeline=pipeline_names(winner.parts),
        starts_at=winner.chain.starts_at.value,
        verdict=_verdict(choice, objective, tested),
        confirmed=bool(tested),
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
            }
            for trial in sorted(choice.trials, key=lambda trial: -trial.score)
        ],
        rejected=[{"pipeline": pipeline_names(p), "reason": why} for p, why in choice.rejected],
        costs=costs,
        confirmation=tested,
    )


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
            "measure": candidate.measure,
            "score": candidate.score,
            "words_per_second": candidate.words_per_second,
            "threads": candidate.speed and candidate.speed.threads,
            "chosen": any(candidate is part for part in chosen),
        }
        for stage, options in candidates.items()
        for candidate in sorted(options, key=lambda candidate: -candidate.score)
    ]


def _stored(recorder: Recorder, trial: Trial, split: str) -> StoredRun:
    """`record` would advise --again, which this command does not have."""
    found = recorder.find(trial.chain, split, trial.name)
    return found or recorder.record(trial.chain, split, trial.name)


def _costs(recorder: Recorder, winner: Trial, objective: Objective) -> list[Row]:
    """Each row puts gold in for one more stage; its gain is what that stage's errors cost."""
    rows: list[Row] = [{"gold_through": None, "score": winner.score, "gain": None}]
    for replaced in winner.parts[:-1]:
        chain = Chain.starting_at(replaced.stage, winner.chain.sources)
        score = dev_score(recorder, chain.with_source(replaced.stage, Given.GOLD), objective)
        rows.append(
            {
                "gold_through": replaced.stage.value,
                "score": score,
                "gain": score - rows[-1]["score"],
            }
        )
    return rows


def _test(recorder: Recorder, choice: Choice, objective: Objective) -> list[Row]:
    trials = {"winner": choice.winner}
    if choice.single is not None and choice.single is not choice.winner:
        trials["best single"] = choice.single
    runs = {role: _stored(recorder, trial, "test") for role, trial in trials.items()}
    evaluations = StoredEvaluations(recorder.database)
    systems = {role: [evaluations.of(run)] for role, run in runs.items()}
    try:
        statistics = resample(systems, objective.cell, objective.relevance)
    except InputError as error:
        warn(f"the test split has no {objective.name}: {error}")
        return []
    rows: list[Row] = [
        {"role": e.system, "name": trials[e.system].name, "run_id": runs[e.system].run_id}
        | {"score": e.score, "ci_low": e.ci_low, "ci_high": e.ci_high, "p_value": None}
        for e in statistics.estimates
    ]
    return rows + [
        {"role": "gain", "name": None, "run_id": None}
        | {"score": d.delta, "ci_low": d.ci_low, "ci_high": d.ci_high, "p_value": d.p_value}
        for d in statistics.differences
    ]


def _verdict(choice: Choice, objective: Objective, tested: Sequence[Row]) -> str:
    rows = {row["role"]: row for row in tested}
    if "winner" not in rows:
        return "Chosen on dev, and unconfirmed: there is no test score."
    scored = f"{rows['winner']['score']:.2f} {objective.name} on test"
    if (start := choice.winner.chain.starts_at) is not Stage.TOKENIZATION:
        scored += f" with gold input before {start}"
    if choice.single is choice.winner:
        rival = "hybrid that is fast enough" if objective.min_speed else "hybrid"
        margin = f" by more than {objective.tolerance:g} points" * bool(objective.tolerance)
        return f"No {rival} beat {choice.winner.name} on dev{margin}. It scores {scored}."
    if choice.single is None or "gain" not in rows:
        return f"It scores {scored}. No single system can be set against it."
    gain = rows["gain"]
    outcome = "better" if gain["score"] > 0 else "worse"
    outcome = outcome if gain["p_value"] < SIGNIFICANCE else "too close to call"
    return (
        f"It scores {scored}, {gain['score']:+.2f} against the best single system, "
        f"{choice.single.name} (95% interval {gain['ci_low']:+.2f} to {gain['ci_high']:+.2f}, "
        f"p = {gain['p_value']:.4f}): {outcome}."
    )
