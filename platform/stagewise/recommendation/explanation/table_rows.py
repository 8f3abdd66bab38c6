"""The rows of a recommendation's tables. `Recommendation` lists their columns."""

from collections.abc import Iterator, Sequence

from stagewise.analysis.statistics.significance import resample
from stagewise.experiments.plans.chain import Chain, Given
from stagewise.recommendation.candidates.stage_scores import Candidate, Candidates
from stagewise.recommendation.choice import Choice, Trial
from stagewise.recommendation.confirmation import WINNER
from stagewise.recommendation.explanation.verdict import Decision
from stagewise.recommendation.held_out import HeldOutData
from stagewise.recommendation.held_out_scores import Scores
from stagewise.recommendation.objective import Objective, frontier
from stagewise.recommendation.result import Row


def pipeline_names(parts: Sequence[Candidate]) -> dict[str, str]:
    return {part.stage.value: part.label for part in parts}


def stage_rows(candidates: Candidates, chosen: Sequence[Candidate]) -> list[Row]:
    return [
        _candidate_row(one)
        | {
            "unseen_score": _unseen_score(one.scores),
            "words_per_second": one.words_per_second,
            "threads": one.speed and one.speed.threads,
            "chosen": one in chosen,
        }
        for options in candidates.by_stage.values()
        for one in sorted(options, key=lambda one: -one.score)
    ]


def unranked_rows(candidates: Candidates) -> list[Row]:
    return [_candidate_row(one) | {"reason": reason} for one, reason in candidates.unranked]


def chain_rows(choice: Choice, winner: Trial, objective: Objective) -> list[Row]:
    on_frontier = frontier(choice.trials)
    return [
        {
            "name": trial.name,
            "pipeline": pipeline_names(trial.parts),
            **_score_columns(trial.scores),
            "unseen_score": _unseen_score(trial.scores),
            "words_per_second": trial.words_per_second,
            "frontier": trial in on_frontier,
            "winner": trial is winner,
            "baseline": trial is choice.baseline,
            "rival": trial is choice.winner and trial is not winner,
            "best_single": trial is choice.single,
        }
        for trial in objective.ranked(choice.trials)
    ]


def cost_rows(held_out: HeldOutData, winner: Trial) -> list[Row]:
    """The score with gold for one more stage in each row. The gain is that stage's cost."""
    rows: list[Row] = [{"gold_through": None, "score": winner.scores.official, "gain": None}]
    last = winner.scored_part.stage
    for stage in (part.stage for part in winner.parts if part.stage in last.upstream):
        chains = [
            Chain.starting_at(stage, chain.sources).with_source(stage, Given.GOLD).up_to(last)
            for chain in winner.chains
        ]
        score = Scores(held_out.evaluation(chains), winner.scores.objective).official
        gain = score - rows[-1]["score"]
        rows.append({"gold_through": stage.value, "score": score, "gain": gain})
    return rows


def confirmation_rows(decision: Decision, objective: Objective) -> Iterator[Row]:
    confirmation, gain = decision.confirmation, decision.gain
    for key, evaluation in confirmation.evaluations.items():
        run, role = confirmation.runs.get(key), key if key == WINNER else decision.reference_role
        row: Row = {"role": role, "name": run and run.info.system, "run_id": run and run.run_id}
        yield row | _score_columns(Scores(evaluation, objective)) | {"p_value": None}
    if gain:
        row = {"role": "gain", "name": None, "run_id": None, "score": gain.delta}
        yield row | {"ci_low": gain.ci_low, "ci_high": gain.ci_high, "p_value": gain.p_value}


def training_rows(choice: Choice, objective: Objective) -> list[Row]:
    """The best single system for each of public, sample and both, if several have one."""
    best: dict[str, Trial] = {}
    for trial in objective.ranked([t for t in choice.trials if objective.is_fast_enough(t)]):
        if trial.is_single and (training := trial.parts[-1].training_name):
            best.setdefault(training, trial)
    rows = [
        {"training": training, "name": trial.parts[-1].with_seed(trial.name)}
        | _score_columns(trial.scores)
        for training, trial in best.items()
    ]
    return [row for row in rows if row["ci_low"] is not None] if len(rows) > 1 else []


def _candidate_row(candidate: Candidate) -> Row:
    return {
        "stage": candidate.stage.value,
        "system": candidate.label,
        "measure": candidate.scores.objective.name,
        "score": candidate.scores.official,
        "trained_on": candidate.result.info.trained_on,
        "run_id": candidate.result.run.run_id,
    }


def _unseen_score(scores: Scores) -> float | None:
    return scores.deciding if scores.left_out else None


def _score_columns(scores: Scores) -> Row:
    """The score on all the sentences, and its interval if it is defined."""
    row: Row = {"score": scores.official, "ci_low": None, "ci_high": None}
    aim = scores.objective
    if aim.score(scores.evaluation) is not None:
        for found in resample({"": [scores.evaluation]}, aim.cell, aim.relevance).estimates:
            row |= {"ci_low": found.ci_low, "ci_high": found.ci_high}
    return row
