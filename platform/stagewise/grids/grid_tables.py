"""A grid's scores, looked up in the database."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from stagewise.analysis.compare.ranked_scores import Ranking, Resampling
from stagewise.analysis.runs.comparable_runs import ComparableRuns, stored_entry
from stagewise.analysis.runs.stored_runs import StoredEvaluations
from stagewise.analysis.runs.training_notes import Origin, differing_training, run_warnings
from stagewise.analysis.statistics.macro_average import beaten_by
from stagewise.core.score_rows import Cell
from stagewise.experiments.outdated_scores import update_scores
from stagewise.experiments.plugin_scoring import cell_scores
from stagewise.experiments.session import Session
from stagewise.experiments.steps.evaluating import Run
from stagewise.grids.grid_file import Job, ShownCell
from stagewise.grids.tasks import TaskGraph
from stagewise.scoring.evaluation import SCORING_VERSION
from stagewise.scoring.metrics.scorers import Scorers
from stagewise.storage.history.eligibility import why_unranked
from stagewise.storage.history.latest import lateness, latest_results
from stagewise.storage.history.run_records import StoredRun
from stagewise.storage.history.stage_results import Result
from stagewise.support.errors import InputError, StagewiseError, warn, withheld_warnings

COLUMNS = (
    *("table", "data", "dataset", "split", "system", "stage", "mode", "gold_inputs", "oracle"),
    *("seed", "run_id", *Cell._fields, "relevance", "value"),
    *("trained_on", "train_words", "system_hash", "warnings", "unranked"),
)


class _Line(NamedTuple):
    job: Job
    row: dict[str, Any]
    # None if it has not run.
    result: Result | None


def grid_results(graph: TaskGraph, jobs: Sequence[Job]) -> pd.DataFrame:
    """A row for each job and shown cell. `run_id` and `value` are missing if it has not run.

    `beaten_by` counts the systems that are significantly better on the same data and input.
    `unranked` says why a score may not be set against the others. For each table,
    `attrs["notes"]` says how its training data differs, and `attrs["warnings"]` has its runs' own.
    """
    for job in jobs:  # opens all the data, to learn which share a name
        with suppress(StagewiseError):
            graph.session(job.data, job.device)
    found_lines: dict[object, _Line] = {}
    for job in jobs:
        try:
            found = dict(_lines(graph, job))
            if not found:
                raise InputError("it evaluates none of the metrics under `show`")
        except StagewiseError as error:
            warn(f"{job.table} has no results for {job.request.system}: {error}")
        else:
            found_lines |= found
    lines = list(found_lines.values())
    _name_apart(lines)
    for systems in _comparable(lines):
        _add_tests(graph, [line for own in systems.values() for line in own])
    frame = pd.DataFrame([line.row for line in lines], columns=[*COLUMNS, "beaten_by"])
    whole = dict.fromkeys(("run_id", "seed", "train_words", "beaten_by"), "Int64")
    frame = frame.astype({"value": float, **whole})
    frame.attrs["notes"] = _notes(lines, differing_training)
    frame.attrs["warnings"] = _notes(lines, run_warnings)
    return frame


def _comparable(lines: Sequence[_Line]) -> list[dict[str, list[_Line]]]:
    """The lines that have run, by name, for each table's data, stage and inputs."""
    groups: dict[object, dict[str, list[_Line]]] = defaultdict(lambda: defaultdict(list))
    for line in lines:
        if line.result is not None:
            place = (line.job.table, line.job.data, line.job.split, line.result.condition)
            groups[place][line.row["system"]].append(line)
    return list(groups.values())


def _add_tests(graph: TaskGraph, lines: Sequence[_Line]) -> None:
    """Adds `beaten_by` to comparable lines, by the test of `rank`."""
    job, first, _ = lines[0]
    database = graph.session(job.data, job.device).database
    cells: dict[ShownCell, list[_Line]] = defaultdict(list)
    for line in lines:
        if line.row["value"] is not None and not line.row["unranked"]:
            cell = Cell(*(line.row[name] for name in Cell._fields))
            cells[ShownCell(cell, line.row["relevance"])].append(line)
    scorers = job.scorers.plus(one for line in lines for one in line.job.scorers.added)
    evaluations = StoredEvaluations(database, scorers)
    for shown, own in cells.items():
        seeds: dict[str, dict[int, Result]] = defaultdict(dict)
        for _, row, result in own:
            if result is not None:
                seeds[row["system"]][result.run.run_id] = result
        if len(seeds) < 2:
            continue
        entries = {n: stored_entry(list(one.values()), evaluations.of) for n, one in seeds.items()}
        runs = ComparableRuns(first["dataset"], job.split, "", shown.cell, None, entries, scorers)
        with suppress(InputError):  # such as too many systems to test
            # The test draws no samples, and no interval is shown.
            tested = Ranking.of(runs, Resampling(shown.relevance, resamples=1)).deciding
            beaten = beaten_by([one.system for one in tested.estimates], tested.differences)
            for line in own:
                line.row["beaten_by"] = beaten.get(line.row["system"])


def _name_apart(lines: Sequence[_Line]) -> None:
    """Adds its source to the name of a system that would otherwise pass for another's seed."""
    for namesakes in (own for systems in _comparable(lines) for own in systems.values()):
        if len({line.row["system_hash"] for line in namesakes} - {None}) > 1:
            for job, row, _ in namesakes:
                request = job.request
                written = (request.system, *request.sources.values(), *request.training.train_on)
                row["system"] += f" ({', '.join(map(str, written))})"


def _notes(
    lines: Sequence[_Line], notes_on: Callable[[Mapping[str, Origin]], list[str]]
) -> dict[str, list[str]]:
    notes: dict[str, list[str]] = {line.job.table: [] for line in lines}
    for systems in _comparable(lines):
        job = next(iter(systems.values()))[0].job
        origins = {
            name: Origin.of([line.result for line in own if line.result])
            for name, own in systems.items()
        }
        is_alone = all(line.job.data == job.data for line in lines if line.job.table == job.table)
        notes[job.table] += [n if is_alone else f"{job.data}: {n}" for n in notes_on(origins)]
    return {table: list(dict.fromkeys(own)) for table, own in notes.items()}


def _lines(graph: TaskGraph, job: Job) -> Iterator[tuple[object, _Line]]:
    """The job's lines, each with a key that is equal where two runs give the same result."""
    session = graph.session(job.data, job.device)
    with withheld_warnings():  # a stored run has its own
        steps = graph.runs(job)
    for step in steps:
        chain, run = step.chain, _stored_run(session, step)
        place = (job.table, job.data, session.data.name, job.split, step.name)
        if run and graph.shares_name(job.data, session.data.name) and step.is_done(session):
            # It was found by its content, so the other folder's run does not replace it.
            run = run if step.is_behind(session, run) else replace(run, replaced=frozenset())
        results = {info.stage: Result(run, info) for info in run.info.stages} if run else {}
        for shown in job.show or [ShownCell(Cell(stage.headline)) for stage in chain.evaluated]:
            stage = job.scorers.metric(shown.cell.metric).stage
            if stage not in chain.evaluated:
                continue
            result = results.get(stage)
            row = (
                *(*place, stage.value, chain.mode(stage), ",".join(chain.gold_inputs(stage))),
                *(chain.is_oracle(stage), chain.seed, run and run.run_id),
                *(*shown.cell, shown.relevance, run and _value(session, run, shown, job.scorers)),
                *_origin(result),
            )
            line = _Line(job, dict(zip(COLUMNS, row, strict=True)), result)
            learnt = tuple(map(id, session.trainings.others(chain.training)))
            yield (place, chain.up_to(stage).plan_key, learnt, shown), line


def _origin(result: Result | None) -> tuple[Any, ...]:
    if result is None:
        return None, None, None, None, None
    info, warnings = result.info, "\n".join(result.warnings)
    # It was found by the content of the grid's own gold.
    unranked = why_unranked(result, gold_hash=result.run.info.gold_hash)
    return info.trained_on, info.train_words, info.system_hash, warnings, unranked


def _stored_run(session: Session, step: Run) -> StoredRun | None:
    data = session.data
    update_scores(session.database, data.hash(step.split, step.chain.evaluated))
    if all(need.is_done(session) for need in step.needs):
        return step.stored(session)
    runs = session.database.runs(
        dataset=data.name, split=step.split, gold_hash=data.hash(step.split, step.chain.evaluated)
    )
    # Only the seeds of the system that holds the name, so that no mean mixes two systems.
    runs = [one.run for one in latest_results(runs) if one.info is one.run.info.stages[-1]]
    run = max((run for run in runs if _is_run_of(run, step)), key=lateness, default=None)
    if run is not None:
        warn(
            f"the model for {step.name} is not here, so run {run.run_id} is matched by name alone. "
            "It is out of date if the system or the training data has changed since"
        )
    return run


def _is_run_of(run: StoredRun, step: Run) -> bool:
    """Whether name, seed and inputs match. That lets tables be printed without the models."""
    info, chain = run.info, step.chain
    stored = [(stage.stage, stage.gold_inputs) for stage in info.stages]
    wanted = [(stage, chain.gold_inputs(stage)) for stage in chain.evaluated]
    is_current = info.scoring_version == SCORING_VERSION
    return is_current and (info.system, info.seed, stored) == (step.name, chain.seed, wanted)


def _value(session: Session, run: StoredRun, shown: ShownCell, scorers: Scorers) -> float | None:
    session.database.prefer_gold(run.info.gold_hash, session.data.read(run.info.split))
    rows = cell_scores(session.database, run, shown.cell, scorers)
    return next((getattr(r, shown.relevance) for r in rows if r.bucket == shown.cell.bucket), None)
