"""`--no-run`: the best system for each stage, from stored dev scores alone."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from stagewise.comparison.stored_data import StoredData
from stagewise.comparison.stored_runs import comparable_results, displaced_notes
from stagewise.core.errors import InputError, warn
from stagewise.core.stages import Stage
from stagewise.recommendation.candidates import Candidate, candidate, comparable, speed_limit
from stagewise.recommendation.confirmation import objective_settings, pipeline_names, stage_rows
from stagewise.recommendation.notes import notes_on
from stagewise.recommendation.objective import Objective, frontier
from stagewise.recommendation.result import Recommendation
from stagewise.storage.database import Database
from stagewise.storage.results import Result, differences

_UNLIKE = "different hardware or thread counts"


def best_per_stage(
    database: Database,
    dev: StoredData,
    objective: Objective,
    start: Stage | None,
    names: Sequence[str],
) -> tuple[Recommendation, list[Candidate]]:
    objective.check_start(start)
    candidates: dict[Stage, list[Candidate]] = {}
    notes = []
    for condition, systems in comparable_results(dev.runs).items():
        stage = condition.stage
        is_wanted = (start.position if start else 0) <= stage.position <= objective.stage.position
        if not is_wanted or condition.gold_inputs != stage.upstream:
            continue
        results = [r for name, seeds in systems.items() if name in (names or [name]) for r in seeds]
        found = (candidate(database, r.run, stage, None, objective) for r in _each_once(results))
        if options := [option for option in found if option is not None]:
            candidates[stage] = options
    if objective.stage not in candidates:
        raise InputError(
            f"no isolated dev run on {dev.name} has {objective.name}. Store some with "
            "`stagewise run --split dev`, or leave out --no-run. Test scores never choose"
        )
    for name in names:
        if all(c.name != name for options in candidates.values() for c in options):
            warn(f"{name} is left out: it has no isolated dev run for these stages")
    if start is not None and start not in candidates:
        raise InputError(f"no dev run on {dev.name} has a {start} stage to start from")
    speeds = [c.speed for options in candidates.values() for c in options if c.speed]
    if len({(speed.processor, speed.threads) for speed in speeds}) > 1:
        if objective.min_speed is not None:
            raise InputError(
                f"the stored speeds come from {_UNLIKE}, so --min-speed cannot be applied. "
                "Leave out --no-run to measure them here"
            )
        notes.append(f"Speeds come from {_UNLIKE}, so they are neither shown nor compared.")
        candidates = {s: [replace(c, speed=None) for c in cs] for s, cs in candidates.items()}
    chosen = _fast_enough_chain(candidates, objective)
    shown = [Result(c.run, c.info) for options in candidates.values() for c in options]
    recommendation = Recommendation(
        dataset=dev.name,
        objective=objective.name,
        settings=objective_settings(objective),
        name="best per stage",
        pipeline=pipeline_names(chosen),
        starts_at=chosen[0].stage.value,
        verdict="Unconfirmed: each part is the best alone on dev, but the chain has not been run.",
        stages=stage_rows(candidates, chosen),
        notes=notes + notes_on(candidates) + displaced_notes(dev.runs, shown),
    )
    return recommendation, chosen


def _each_once(results: Sequence[Result]) -> list[Result]:
    """A pipeline's runs repeat those of its parts under its own name."""

    def is_renamed(result: Result) -> bool:
        return result.run.info.system.partition("[")[0] != result.adapter

    kept: list[Result] = []
    for result in sorted(results, key=lambda r: (is_renamed(r), len(r.run.info.stages) > 1)):
        # An edit leaves the recipe as it was.
        alike = (other for other in kept if other.info.recipe == result.info.recipe)
        if not result.info.recipe or all(differences(result, other) for other in alike):
            kept.append(result)
    return kept


def _fast_enough_chain(
    candidates: Mapping[Stage, Sequence[Candidate]], objective: Objective
) -> list[Candidate]:
    """The best of each stage; under a floor, the fast enough chain whose scores sum highest."""
    candidates = {stage: comparable(options) for stage, options in candidates.items()}
    best = [objective.best(options) for options in candidates.values()]
    floor = objective.min_speed
    if floor is None or (speed_limit(best) or 0) >= floor:
        return best
    chains = itertools.product(*map(frontier, candidates.values()))
    fast = [parts for parts in chains if (speed_limit(parts) or 0) >= floor]
    if not fast:
        raise InputError(f"no chain of the stored systems reaches {floor:,.0f} words/s")
    return list(max(fast, key=lambda parts: sum(part.score for part in parts)))
