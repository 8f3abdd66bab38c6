"""`--no-run`: the best system for each stage, from stored dev runs alone."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stagewise.analysis.runs.stored_data import StoredData
from stagewise.analysis.runs.stored_runs import StoredEvaluations, replaced_run_notes
from stagewise.core.stages import Stage
from stagewise.experiments.session import Session
from stagewise.recommendation.candidates.competitors import has_changed, stored_spec
from stagewise.recommendation.candidates.stage_scores import (
    Candidate,
    Candidates,
    comparable,
    scored_candidate,
    speed_limit,
)
from stagewise.recommendation.explanation import table_rows as tables
from stagewise.recommendation.explanation.caveats import candidate_notes
from stagewise.recommendation.objective import NEAREST, Objective, frontier
from stagewise.recommendation.result import Recommendation
from stagewise.registry.spec import SystemSpec
from stagewise.storage.database import Database
from stagewise.storage.history.latest import latest_results
from stagewise.storage.history.stage_results import Result, differences
from stagewise.support.errors import InputError, StagewiseError, warn

_UNLIKE = "different hardware or thread counts"


def recommend_from_stored(
    database: Database,
    dev: StoredData,
    objective: Objective,
    start: Stage | None,
    names: Sequence[str],
) -> tuple[Recommendation, list[Candidate]]:
    """The recommendation and its candidate for each stage. No `names` means every system."""
    found = list(_stored_candidates(database, dev, objective, start, names))
    for name in (name for name in names if all(one.name != name for one in found)):
        warn(f"{name} is left out: it has no isolated dev run for these stages")
    notes = []
    if len({(one.speed.processor, one.speed.threads) for one in found if one.speed}) > 1:
        if objective.min_speed is not None:
            raise InputError(
                f"the stored speeds come from {_UNLIKE}, so --min-speed cannot be applied. "
                "Leave out --no-run to measure them here"
            )
        notes.append(f"Speeds come from {_UNLIKE}, so they are neither shown nor compared.")
        found = [replace(one, speed=None) for one in found]
    candidates = Candidates.of(found)
    candidates.require(
        objective.stage,
        f"no isolated dev run on {dev.name} has {objective.name}. Store some with "
        "`stagewise run --split dev`, or leave out --no-run. Test scores never choose",
    )
    if start is not None:
        candidates.require(start, f"no dev run on {dev.name} has a {start} stage to start from")
    chosen = _best_chain([comparable(own) for own in candidates.by_stage.values()], objective)
    notes += candidate_notes(candidates) + replaced_run_notes(dev.runs, [c.result for c in found])
    recommendation = Recommendation(
        dataset=dev.name,
        objective=objective.name,
        settings=objective.settings,
        name="best per stage",
        pipeline=tables.pipeline_names(chosen),
        starts_at=chosen[0].stage.value,
        verdict="Unconfirmed: each part is the best alone on dev, but they were not run together.",
        stages=tables.stage_rows(candidates, chosen),
        unranked=tables.unranked_rows(candidates),
        notes=notes,
    )
    return recommendation, chosen


def stored_specs(session: Session, chosen: Sequence[Candidate]) -> dict[Stage, SystemSpec]:
    """The stages of a pipeline file. Empty, with a warning, if one cannot be run as scored."""
    specs = {}
    for one in chosen:
        try:
            if (recipe := one.result.info.recipe) is None:
                raise InputError("its predictions were imported")
            if has_changed(session.systems, one.result):
                raise InputError(f"it has changed since run {one.result.run.run_id}")
            specs[one.stage] = stored_spec(recipe)
        except StagewiseError as error:
            warn(f"no pipeline file is written, since {one.label} cannot be run: {error}")
            return {}
    return specs


def _stored_candidates(
    database: Database,
    dev: StoredData,
    objective: Objective,
    start: Stage | None,
    names: Sequence[str],
) -> Iterator[Candidate]:
    evaluations = StoredEvaluations(database, objective.scorers)
    results = sorted(latest_results(dev.runs), key=lambda result: result.run.run_id)
    results = [one for one in results if not names or one.run.info.system in names]
    for stage in objective.stages_from(start):
        alone = [r for r in results if r.info.stage is stage and r.info.mode == "isolated"]
        for result in _each_once(alone):
            if found := scored_candidate(result, evaluations.of(result.run), objective):
                yield found


def _each_once(results: Sequence[Result]) -> list[Result]:
    """Leaves out a pipeline's runs where they repeat those of its parts under its own name."""

    def is_renamed(result: Result) -> bool:
        return result.run.info.base_name != result.adapter

    kept: list[Result] = []
    for result in sorted(results, key=lambda r: (is_renamed(r), len(r.run.info.stages) > 1)):
        # An edit leaves the recipe as it was.
        alike = (other for other in kept if other.info.recipe == result.info.recipe)
        if not result.info.recipe or all(differences(result, other) for other in alike):
            kept.append(result)
    return kept


def _best_chain(stages: Sequence[Sequence[Candidate]], objective: Objective) -> list[Candidate]:
    """The best of each stage; under a floor, the fast enough chain whose scores sum highest."""
    best = [objective.best(options) for options in stages]
    floor = objective.min_speed
    if floor is None or (speed_limit(best) or 0) >= floor:
        return best
    chains = sorted(itertools.product(*map(frontier, stages)), key=lambda c: -(speed_limit(c) or 0))
    if fast := [chain for chain in chains if (speed_limit(chain) or 0) >= floor]:
        return list(max(fast, key=lambda chain: sum(one.score for one in chain)))
    raise InputError(
        objective.floor_missed(
            (
                ", ".join(f"{one.stage} by {one.label}" for one in chain),
                speed_limit(chain),
                ", ".join(f"{c.scores.official:.2f} {c.scores.objective.name}" for c in chain)
                + " alone on dev",
            )
            for chain in chains[:NEAREST] or [tuple(best)]
        )
    )
