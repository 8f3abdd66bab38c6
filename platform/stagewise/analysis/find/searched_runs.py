"""The one stored run of each system that `find` looks at."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stagewise.analysis.runs.run_selection import runs_on_one_treebank
from stagewise.analysis.runs.stored_data import StoredData
from stagewise.analysis.runs.table_notes import warn_about
from stagewise.core.score_rows import Cell
from stagewise.core.stages import Stage
from stagewise.scoring.evaluation import Evaluation
from stagewise.scoring.metrics.scorers import Scorers
from stagewise.storage.database import Database
from stagewise.storage.history.latest import lateness
from stagewise.storage.history.run_records import StoredRun
from stagewise.storage.history.stage_results import Result
from stagewise.support.errors import InputError


class Searched(NamedTuple):
    run: StoredRun
    evaluation: Evaluation
    # The evaluations of all its seeds, or of this run alone if a seed was named.
    seeds: Sequence[Evaluation]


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
    names: Sequence[str],
    metric: str | None,
    start: Stage | None,
    seed: int | None,
    scorers: Scorers,
) -> SearchedRuns:
    """One run for each system in `compare`'s first table, which has the most gold input.

    No names means all that may be ranked. One that may not is searched only if it is named.
    """
    asked = [metric] if metric else []
    sets = runs_on_one_treebank(database, stored, names, asked, Cell(""), start, scorers)
    runs, *others = sorted(sets, key=lambda runs: not runs.ranked)
    warn_about([runs])
    metric, systems, notes = runs.cell.metric, {}, []
    for name in names or runs.ranked or runs.entries:
        # A fair run comes before an oracle of its name.
        entry = next(iter(runs.only([name]).entries.values()))
        chosen = _of_seed(name, entry.seeds, seed)
        evaluations = entry.evaluations()
        evaluation = evaluations[entry.seeds.index(chosen)]
        if metric not in evaluation.metrics:
            raise InputError(f"{name}: {evaluation.why_absent(metric)}")
        systems[name] = Searched(
            chosen.run, evaluation, evaluations if seed is None else [evaluation]
        )
        if len(entry.seeds) > 1 and seed is None:
            notes.append(f"{name} has the seeds {_listed(entry.seeds)}; --seed picks another.")
        if entry.seen:
            notes.append(f"{name} has learnt from {len(entry.seen):,} of the sentences.")
    if inputs := [other.inputs for other in others]:
        notes.append(f"There are also runs from {' and from '.join(inputs)}; --from picks them.")
    return SearchedRuns(runs.title, metric, systems, notes)


def _of_seed(name: str, seeds: Sequence[Result], seed: int | None) -> Result:
    # Imported predictions have no seed, and so fit any.
    fitting = [one for one in seeds if seed is None or one.run.info.seed in (None, seed)]
    if not fitting:
        raise InputError(f"{name} has no run with seed {seed}. It has: {_listed(seeds)}")
    return max(fitting, key=lambda one: lateness(one.run))


def _listed(seeds: Sequence[Result]) -> str:
    return ", ".join(str(one.run.info.seed) for one in seeds)
