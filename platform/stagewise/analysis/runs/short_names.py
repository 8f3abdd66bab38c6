"""Shortens the names of one table or figure."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from stagewise.core.stages import Stage
from stagewise.core.system_names import SystemName, whole_name, without_brackets
from stagewise.storage.history.run_records import StoredRun
from stagewise.storage.history.typed_names import numbered_name

_LONGEST_NAME = 40
# A candidate that loses its brackets needs a legend, so it may be longer.
_LONGEST_CANDIDATE = 55


def short_names(
    systems: Iterable[str], stored: Collection[str] = ()
) -> tuple[dict[str, str], list[str]]:
    """Each name without the choices that all share, and those choices, for a title.

    The names stay whole if a short one, typed back, could mean another of the `stored` systems.
    """
    names = list(map(SystemName.of, systems))
    choices = [set(name.choices.items()) for name in names]
    shared = dict(sorted(set.intersection(*choices))) if names else {}
    short = {str(name): str(name.without(shared)) for name in names}
    if any(whole_name(short[name], stored) != name for name in short if name in stored):
        return {name: name for name in short}, []
    return short, [f"{key}={value}" for key, value in shared.items()]


def candidate_names(systems: Iterable[str]) -> tuple[dict[str, str], list[str]]:
    """Names short enough to join into pipelines, and the notes that say what they leave out."""
    short, shared = short_names(systems)
    notes = [f"Every system here has {', '.join(shared)}."] if shared else []
    # Seeds and optimised forms add to the end of a name, after its brackets.
    stems = {name: name[: name.rfind("]") + 1] or name for name in short}
    # A number must mean the same in the progress and in the tables, whose orders differ.
    in_order = sorted(set(stems.values()), key=lambda stem: (-len(stem), stem))
    for name, stem in stems.items():
        if "[" in stem and len(short[name]) > _LONGEST_CANDIDATE:
            base = without_brackets(stem)
            alike = [one for one in in_order if one.startswith(base)]
            brief = base if len(alike) == 1 else f"{base}[{alike.index(stem) + 1}]"
            short[name] = brief + name.removeprefix(stem)
            notes.append(f"{brief} is {stem}.")
    return short, list(dict.fromkeys(notes))


class TerminalNames(NamedTuple):
    # By stored name. Each can be typed back.
    shown: dict[str, str]
    # The settings that were taken out of the names, such as "preset=quick".
    shared: list[str]
    # The stored names that are shown by the number of a run, and so need a note.
    numbered: list[str]


def terminal_names(runs: Mapping[str, StoredRun], stored: Collection[str]) -> TerminalNames:
    """Names that leave room for the numbers. `runs` has a run for each name in the table."""
    names = list(map(SystemName.of, runs))
    # A hybrid's settings are inside its parts, and it shares one only if all of them have it.
    shown, shared = short_names((name for name in names if not name.is_hybrid), stored)
    parts = [n.choices[s] for n in names if n.is_hybrid for s in Stage if s in n.choices]
    if any(f"{one}," not in part and f"{one}]" not in part for one in shared for part in parts):
        shown, shared = {}, []
    numbered = [n for n in names if len(shown.get(n, n)) > _LONGEST_NAME and "[" in n]
    numbers = {name: numbered_name(runs[name]) for name in numbered}
    return TerminalNames({name: name for name in runs} | shown | numbers, shared, list(numbers))
