"""The one stored run of each system that `find` looks at."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stagewise.comparison.contests import explain_left_out, stored_contests
from stagewise.comparison.origins import Origin, cautions
from stagewise.comparison.stored_data import StoredData
from stagewise.comparison.stored_runs import comparable_results
from stagewise.core.errors import InputError, warn
from stagewise.core.stages import Stage
from stagewise.scoring.evaluation import Evaluation
from stagewise.storage.database import Database
from stagewise.storage.latest import lateness
from stagewise.storage.records import StoredRun
from stagewise.storage.results import Result


class Searched(NamedTuple):
    run: StoredRun
    evaluation: Evaluation


@dataclass(frozen=True)
class SearchedRuns:
    title: str
    metric: str
    systems: dict[str, Searched]
    # What else could have been meant.
    notes: list[str]


def searched_runs(
    database: Database,
    stored: StoredData,
    split: str,
    names: Sequence[str],
    metric: str | None,
    start: Stage | None,
    seed: int | None,
) -> SearchedRuns:
    """Those of `compare`'s first table, which has the most gold input. No names means all."""
    title = f"{stored.name} ({split})"
    explain_left_out(stored.runs, stored.on_other_gold, names, title)
    asked = [metric] if metric else []
    contest, *others = stored_contests(database, stored.runs, title, names, asked, start)
    assert contest.condition is not None
    results = comparable_results(stored.runs)[contest.condition]
    systems, origins, notes = {}, {}, []
    for name, evaluations in contest.systems.items():
        seeds = results[name]
        chosen = _of_seed(name, seeds, seed)
        evaluation = evaluations[seeds.index(chosen)]
        if contest.metrics[0] not in evaluation.metrics:
            raise InputError(f"{name}: {evaluation.why_absent(contest.metrics[0])}")
        systems[name], origins[name] = Searched(chosen.run, evaluation), Origin.of([chosen])
        if len(seeds) > 1 and seed is None:
            notes.append(f"{name} has the seeds {_listed(seeds)}; --seed picks another.")
    for caution in cautions(origins):
        warn(caution)
    if inputs := [other.condition.inputs for other in others if other.condition]:
        notes.append(f"There are also runs from {' and from '.join(inputs)}; --from picks them.")
    return SearchedRuns(contest.title, contest.metrics[0], systems, notes)


def _of_seed(name: str, seeds: Sequence[Result], seed: int | None) -> Result:
    # Imported predictions have no seed, and so fit any.
    fitting = [one for one in seeds if seed is None or one.run.info.seed in (None, seed)]
    if not fitting:
        raise InputError(f"{name} has no run with seed {seed}. It has: {_listed(seeds)}")
    return max(fitting, key=lambda one: lateness(one.run))


def _listed(seeds: Sequence[Result]) -> str:
    return ", ".join(str(one.run.info.seed) for one in seeds)
