"""The leaderboards: one for each stage and set of gold inputs."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from stagewise.comparison.speeds import chain_speed
from stagewise.comparison.statistics import resample
from stagewise.comparison.stored_runs import (
    StoredEvaluations,
    table_order,
)
from stagewise.core.document import Document
from stagewise.core.rows import Cell
from stagewise.storage.latest import standings
from stagewise.storage.records import StoredRun
from stagewise.storage.results import Condition, Result

Json = dict[str, Any]


class Entry(NamedTuple):
    """One system on one board."""

    system: str
    # One for each seed.
    results: Sequence[Result]
    oracle: bool
    # Confusions and sentences come from this one.
    latest: Result


def board_entries(runs: Sequence[StoredRun]) -> dict[Condition, list[Entry]]:
    """In stage order, with the most gold first."""
    boards: dict[Condition, list[Entry]] = {}
    for place, standing in sorted(standings(runs).items(), key=lambda item: item[0].oracle):
        entry = Entry(place.system, standing.seeds, place.oracle, standing.latest)
        boards.setdefault(place.condition, []).append(entry)
    return {condition: boards[condition] for condition in sorted(boards, key=table_order)}


def namesake_notes(boards: Mapping[Condition, Sequence[Entry]], own: Condition) -> list[str]:
    """A stage's boards share their rows, though a name may have passed to another system on one."""
    elsewhere = [
        (entry.system, result)
        for condition, entries in boards.items()
        if condition.stage is own.stage and condition != own
        for entry in entries
        for result in entry.results
    ]
    return [
        f"{entry.system} is not the same system in each of this stage's panels: its runs "
        "differ in their adapter or model."
        for entry in boards[own]
        if any(_is_other_part(entry.latest, r) for name, r in elsewhere if name == entry.system)
    ]


def _is_other_part(a: Result, b: Result) -> bool:
    """Whether that is known. Their system hashes cover the stages before, so they cannot tell."""
    if not (a.info.recipe and b.info.recipe) or a.info.oracle or b.info.oracle:
        return False
    is_retrained = a.run.info.seed == b.run.info.seed and a.info.model_hash != b.info.model_hash
    sizes = {a.info.train_words, b.info.train_words} - {None}
    return a.adapter != b.adapter or len(sizes) > 1 or is_retrained


def intervals(
    entries: Sequence[Entry], metric: str, evaluations: StoredEvaluations
) -> list[list[float] | None]:
    """None for an entry in which a seed has no such score."""
    seeds = [[evaluations.of(result.run) for result in entry.results] for entry in entries]
    # By number, since an oracle may share a ranked system's name.
    scored = {
        str(number): own
        for number, own in enumerate(seeds)
        if all(any(row.f1 is not None for row in e.rows(metrics=[metric])) for e in own)
    }
    estimates = resample(scored, Cell(metric), paired=False).estimates if scored else []
    found = {int(e.system): [round(e.ci_low, 2), round(e.ci_high, 2)] for e in estimates}
    return [found.get(number) for number in range(len(entries))]


def speed(entry: Entry, predictions: Document) -> Json | None:
    return None if entry.oracle else chain_speed(entry.results, predictions)
