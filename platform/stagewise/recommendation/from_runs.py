"""A full recommendation: runs the candidates and their chains, chooses one and confirms it."""

from collections.abc import Sequence
from dataclasses import replace

from stagewise.core.stages import Stage
from stagewise.experiments.costs.dry_run import planned_work
from stagewise.experiments.costs.model_progress import ModelProgress
from stagewise.experiments.session import Session
from stagewise.experiments.steps.scheduling import train_steps
from stagewise.experiments.steps.training import trained_chain
from stagewise.exports.optimizing import optimized_as
from stagewise.models.manifest import store_name
from stagewise.models.parts import Part
from stagewise.recommendation.baseline import keep_or_replace
from stagewise.recommendation.candidates.planning import PlannedCandidate
from stagewise.recommendation.candidates.stage_scores import Candidate, run_candidates
from stagewise.recommendation.choice import Search, Trial, chain_name
from stagewise.recommendation.confirmation import confirm
from stagewise.recommendation.explanation import table_rows as tables
from stagewise.recommendation.explanation.caveats import (
    candidate_notes,
    chain_notes,
    training_legend,
    unweighed_notes,
)
from stagewise.recommendation.explanation.leaders import leaders, size_advice
from stagewise.recommendation.explanation.verdict import decide
from stagewise.recommendation.held_out import DevSplit, HeldOutData
from stagewise.recommendation.objective import Objective
from stagewise.recommendation.result import Recommendation
from stagewise.registry.pipeline_file import PipelineFile
from stagewise.registry.spec import SystemSpec
from stagewise.storage.history.run_records import StoredRun


def recommend_from_runs(
    held_out: HeldOutData,
    planned: Sequence[PlannedCandidate],
    objective: Objective,
    start: Stage | None,
    shortlist: int,
) -> tuple[Recommendation, PipelineFile]:
    session, folds = held_out.session, held_out.training.folds
    ModelProgress.follow(session, [one.step for one in planned])
    candidates = run_candidates(held_out, planned, objective, start)
    search = Search(held_out, candidates, objective, shortlist)
    choice = search.choose()
    baseline = choice.baseline
    finalists = dict.fromkeys(filter(None, (choice.winner, baseline)))
    stored = [_stored_run(held_out, trial) for trial in finalists]
    costs = {trial: tables.cost_rows(held_out, trial) for trial in finalists}

    if baseline:
        decision = keep_or_replace(held_out, choice, baseline, confirm(search, choice))
    else:
        decision = decide(held_out, choice, confirm(search, choice))
    winner, confirmation = decision.winner, decision.confirmation
    leading = leaders(choice, objective) if folds else []
    verdict = [decision.verdict, *map(size_advice, [] if baseline else leading)]
    if held_out.left_out:
        verdict.append(f"Left out, wholly or in part: {', '.join(held_out.left_out)}.")

    deployed = {one.stage: _deployed_part(session, one) for one in winner.parts}
    models = (model for part in deployed.values() for model in part.models if model.is_stored)
    result = Recommendation(
        dataset=session.data.name,
        objective=objective.name,
        settings=objective.settings,
        name=winner.name,
        pipeline=tables.pipeline_names(winner.parts),
        starts_at=winner.parts[0].stage.value,
        verdict=" ".join(verdict),
        confirmed=bool(confirmation.evaluations),
        baseline=baseline.parts[0].label if baseline else None,
        kept_baseline=winner is baseline,
        stages=tables.stage_rows(choice.candidates, winner.parts),
        unranked=tables.unranked_rows(candidates),
        chains=tables.chain_rows(choice, winner, objective),
        rejected=[{"pipeline": tables.pipeline_names(p), "reason": r} for p, r in choice.rejected],
        costs=costs[winner],
        confirmation=list(tables.confirmation_rows(decision, objective)),
        worse_layers=decision.worse_layers,
        notes=[
            *dict.fromkeys(text for texts in held_out.left_out.values() for text in texts),
            *training_legend(held_out),
            *candidate_notes(candidates, compare_training=not folds),
            *chain_notes(choice, [*stored, *confirmation.runs.values()], confirmation, objective),
            *unweighed_notes(baseline),
        ],
        folds=folds,
        trainings=tables.training_rows(choice, objective),
        leaders=leading,
        models=sorted({store_name(model.path) for model in models}),
    )
    names = {one.stage: _deployed_name(session, one) for one in winner.parts}
    specs = {stage: part.spec for stage, part in deployed.items()}
    if winner is baseline:
        specs |= _unweighed_specs(baseline)
    return result, PipelineFile(chain_name(winner.parts, names), specs)


def dry_recommendation(
    held_out: HeldOutData, planned: Sequence[PlannedCandidate], objective: Objective
) -> Recommendation:
    """Lists the work. Which chains are run, and which models are kept, depends on its results."""
    session, folds = held_out.session, held_out.training.folds
    work = planned_work(session, [one.step for one in planned])
    later = dict.fromkeys(work[0]) | {"dataset": session.data.name, "status": "to do"}
    for one in () if folds else {id(one.competitor): one for one in planned}.values():
        if any(map(optimized_as, one.step.chain.walk())):
            work.append(later | {"step": "optimize", "system": one.step.name, "detail": "for dev"})
    where = held_out.where if folds else "on dev, and the best on test"
    work.append(later | {"step": "run", "system": "the pipelines", "detail": where})
    trains = [row for row in work if row["step"] == "train" and folds]
    for stage in dict.fromkeys(row["stage"] for row in trains):
        # It learns from one more fold than the slowest candidate, at most.
        own = (row for row in trains if row["stage"] == stage)
        slowest = max(own, key=lambda row: row["seconds"] or 0)
        seconds = slowest["seconds"] and folds and slowest["seconds"] * folds / (folds - 1)
        row = {"step": "train", "system": "the winner", "stage": stage, "detail": "on all folds"}
        work.append(later | row | {"seconds": seconds, "basis": slowest["basis"]})
    return Recommendation(
        dataset=session.data.name,
        objective=objective.name,
        settings=objective.settings,
        name="",
        pipeline={},
        starts_at=planned[0].stage.value,
        verdict="This was a dry run, so nothing is chosen.",
        stages=[],
        work=work,
    )


def _stored_run(held_out: HeldOutData, trial: Trial) -> StoredRun:
    chains = trial.chains
    if isinstance(held_out, DevSplit):  # a run counts word frequencies in its training data
        chains = [replace(chains[0], training=held_out.training)]
    return held_out.run_step(chains, trial.name).outcome(held_out.session).run


def _unweighed_specs(baseline: Trial) -> dict[Stage, SystemSpec]:
    """The baseline's other stages that need no training and cannot change what was scored."""
    feeding = {stage for part in baseline.parts for stage in part.stage.upstream}
    parts = [Part.of(system, stage) for stage, system in baseline.unweighed.items()]
    return {one.stage: one.spec for one in parts if not one.learners and one.stage not in feeding}


def _deployed_part(session: Session, candidate: Candidate) -> Part:
    """The part for the pipeline file. After folds, its model is retrained on all of them."""
    if not (candidate.competitor and candidate.training.folds):
        return candidate.parts[0]
    chain = candidate.competitor.alone(candidate.stage, candidate.training)
    trains = train_steps(session, chain)
    for step in trains[candidate.stage].values():
        step.do(session)
    return trained_chain(chain, trains, session).parts[candidate.stage]


def _deployed_name(session: Session, candidate: Candidate) -> str:
    """What `run` would call the deployed part on other data."""
    if not (candidate.competitor and candidate.training.folds):
        return candidate.name
    names = session.trainings.names(candidate.training)
    return candidate.competitor.name_with({"train_on": "+".join(names)})
