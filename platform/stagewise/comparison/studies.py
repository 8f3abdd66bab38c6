"""The stored results of one stage on several treebanks, which `rank` and `plot` start from."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from stagewise.comparison.contests import default_metric, explain_left_out, why_unscored
from stagewise.comparison.origins import Origin, cautions, run_warnings
from stagewise.comparison.stored_data import StoredData, find_stored_data
from stagewise.comparison.stored_runs import StoredEvaluations, comparable_results, displaced_notes
from stagewise.core.errors import InputError, unknown_name, warn
from stagewise.core.rows import Cell
from stagewise.core.stages import Stage
from stagewise.datasets.loading import DataLike
from stagewise.experiments.samples import names_a_sample
from stagewise.registry.spec import split_systems
from stagewise.scoring.evaluation import Evaluation
from stagewise.scoring.metrics import check_cell, metric_named
from stagewise.storage.database import Database
from stagewise.storage.results import Result, describe_inputs

# Each system's seeds.
Entries = dict[str, list[Result]]


@dataclass(frozen=True)
class Study:
    """Results that had the same gold inputs."""

    database: Database
    cell: Cell
    split: str
    gold_inputs: tuple[Stage, ...]
    # By treebank, in the order given. A treebank may have no entries.
    entries: Mapping[str, Entries]
    gold_hashes: Mapping[str, str]

    @property
    def inputs(self) -> str:
        return describe_inputs(self.gold_inputs)

    @property
    def systems(self) -> list[str]:
        return list(dict.fromkeys(chain(*self.entries.values())))

    def only(self, systems: Sequence[str]) -> "Study":
        """These systems, in this order."""
        entries = {
            treebank: {system: own[system] for system in systems if system in own}
            for treebank, own in self.entries.items()
        }
        return replace(self, entries=entries)

    def where(self, is_kept: Callable[[str, str], bool]) -> "Study":
        """`is_kept` is given a treebank and a system."""
        entries = {
            treebank: {system: own[system] for system in own if is_kept(treebank, system)}
            for treebank, own in self.entries.items()
        }
        return replace(self, entries=entries)

    def cautions(self, *, training: bool = True) -> list[str]:
        """The warnings of runs, and differences in training data, each with its treebanks."""
        treebanks: dict[str, list[str]] = {}
        for treebank in self.entries:
            origins = self.origins(treebank)
            for note in cautions(origins) if training else run_warnings(origins):
                treebanks.setdefault(note, []).append(treebank)
        return [f"{', '.join(names)}: {note}" for note, names in treebanks.items()]

    def origins(self, treebank: str) -> dict[str, Origin]:
        return {system: Origin.of(seeds) for system, seeds in self.entries[treebank].items()}

    def evaluations(self, treebank: str) -> dict[str, list[Evaluation]]:
        """Of the systems that have the metric. They are not kept, to spare the memory."""
        stored, found = StoredEvaluations(self.database), {}
        for system, seeds in self.entries[treebank].items():
            own = [stored.of(seed.run) for seed in seeds]
            if all(self.cell.metric in evaluation.metrics for evaluation in own):
                found[system] = own
            else:
                reason = why_unscored(self.cell.metric, own)
                warn(f"{system} has no {self.cell.metric} score on {treebank}{reason}")
        return found


def listed(data: Sequence[DataLike | Sequence[DataLike]]) -> list[DataLike]:
    """From Python, treebanks may come one by one or in a list."""
    return [
        one
        for item in data
        for one in (item if isinstance(item, Sequence) and not isinstance(item, str) else [item])
    ]


def find_treebanks(
    database: Database, data: Sequence[DataLike], split: str, encoding: str | None
) -> list[StoredData]:
    if not data:
        stored = ", ".join(sorted({run.info.dataset for run in database.runs()})) or "none"
        raise InputError(f"name at least one treebank. Those with stored runs are: {stored}")
    treebanks: list[StoredData] = []
    for one in data:
        found = find_stored_data(database, one, split, encoding=encoding)
        explain_left_out(found.runs, found.on_other_gold, [], f"{found.name} ({split})")
        for other in treebanks:
            if other.gold_hash == found.gold_hash:
                raise InputError(
                    f"{other.name} and {found.name} have the same {split} sentences, which would "
                    "count twice. Leave one out"
                )
            if names_a_sample(other.name) != names_a_sample(found.name):
                raise InputError(
                    f"one of {other.name} and {found.name} is a sample, which is never ranked "
                    "with whole runs. Leave it out"
                )
            if other.name == found.name:
                raise InputError(
                    f"two of the treebanks are named {found.name}. Store each under its own "
                    "--dataset, and give those names"
                )
        treebanks.append(found)
    return treebanks


def find_studies(
    database: Database,
    treebanks: Sequence[StoredData],
    cell: Cell,
    split: str,
    start: str | None,
) -> list[Study]:
    """One for each set of gold inputs, the most gold first.

    A cell without a metric gets the headline of the last stage that most treebanks have runs of.
    """
    first = Stage.named(start) if start else None
    found: dict[Stage, dict[tuple[Stage, ...], dict[str, Entries]]] = {}
    for treebank in treebanks:
        for (_, stage, gold), entries in comparable_results(treebank.runs).items():
            if first is None or gold == first.upstream[: stage.position]:
                found.setdefault(stage, {}).setdefault(gold, {})[treebank.name] = entries

    def reach(stage: Stage) -> tuple[int, int]:
        return len(set(chain(*found[stage].values()))), stage.position

    chosen = metric_named(cell.metric).stage if cell.metric else max(found, key=reach, default=None)
    if chosen is None or chosen not in found:
        names = ", ".join(treebank.name for treebank in treebanks)
        from_start = f" from {start}" if start else ""
        raise InputError(f"no run of {chosen or 'any stage'}{from_start} is stored for {names}")
    shown = [seed for by_name in found[chosen].values() for seed in _seeds(by_name.values())]
    evaluations = (StoredEvaluations(database).of(seed.run) for seed in shown)
    metric = cell.metric or default_metric(chosen, evaluations)
    labels = cell.labels if metric_named(metric).labelled else "main"
    cell = cell._replace(metric=metric, labels=labels)
    check_cell(cell)
    for treebank in treebanks:
        for note in displaced_notes(treebank.runs, shown):
            warn(f"{treebank.name}: {note}")
    hashes = {treebank.name: treebank.gold_hash for treebank in treebanks}
    return [
        Study(database, cell, split, gold, {n: by_name.get(n, {}) for n in hashes}, hashes)
        for gold, by_name in sorted(found[chosen].items(), key=lambda item: -len(item[0]))
    ]


def chosen_systems(systems: str | Sequence[str] | None, known: Iterable[str]) -> list[str]:
    """Those that `--systems` names, where `*` stands for any text; or else all."""
    names = list(dict.fromkeys(known))
    asked = split_systems(systems) if isinstance(systems, str) else list(systems or ())
    chosen = []
    for text in asked:
        # Not fnmatch, to which a name's brackets would be a set of letters.
        pattern = ".*".join(map(re.escape, text.split("*")))
        found = [text] if text in names else [n for n in names if re.fullmatch(pattern, n)]
        if not found:
            raise unknown_name("system with such runs", text, names)
        chosen += found
    return list(dict.fromkeys(chosen)) or names


def _seeds(entries: Iterable[Entries]) -> list[Result]:
    return [seed for systems in entries for seeds in systems.values() for seed in seeds]
