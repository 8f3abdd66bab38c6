"""The leaderboards: one for each stage and set of gold inputs."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from stagewise.comparison.speeds import chain_speed
from stagewise.comparison.stored_runs import table_order
from stagewise.core.document import Document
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


class Board(NamedTuple):
    # The entries that have stored scores, each with its curves.
    scored: list[tuple[Entry, Json]]
    metrics: list[str]
    headline: str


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


def speed(entry: Entry, predictions: Document) -> Json | None:
    return None if entry.oracle else chain_speed(entry.results, predictions)
