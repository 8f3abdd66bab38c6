"""The systems of one table: those that were scored on the same gold with the same inputs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from stagewise.analysis.runs.training_notes import Origin
from stagewise.core.score_rows import Cell
from stagewise.core.stages import Stage
from stagewise.core.system_names import SystemName
from stagewise.scoring.evaluation import Evaluation
from stagewise.scoring.metrics.missing_layers import describe_layers
from stagewise.scoring.metrics.scorers import BUILT_IN, Scorers
from stagewise.storage.history.eligibility import seen_by_any, why_unranked
from stagewise.storage.history.latest import lateness, standings
from stagewise.storage.history.run_records import StoredRun
from stagewise.storage.history.stage_results import (
    Condition,
    Result,
    describe_inputs,
    differences,
)
from stagewise.support.errors import warn

if TYPE_CHECKING:  # comparing files should not wait for SQLAlchemy
    from stagewise.analysis.runs.stored_data import StoredData


@dataclass(frozen=True)
class Entry:
    """One system in a table."""

    # Returns an evaluation for each seed.
    evaluations: Callable[[], list[Evaluation]]
    # Empty for a plain file.
    seeds: Sequence[Result] = ()
    origin: Origin = field(default_factory=Origin)
    # Why it is shown apart. None if it may be ranked.
    unranked: str | None = None
    # The indices of the gold sentences that its models have learnt from.
    seen: frozenset[int] = frozenset()

    @property
    def latest(self) -> Result:
        return max(self.seeds, key=lambda seed: lateness(seed.run))


@dataclass(frozen=True)
class ComparableRuns:
    """Systems with the same gold and gold inputs, and the cell to compare them on."""

    dataset: str
    # None for plain files, as are the gold inputs, which nobody recorded.
    split: str | None
    gold_hash: str
    cell: Cell
    gold_inputs: tuple[Stage, ...] | None
    entries: Mapping[str, Entry] = field(default_factory=dict)
    scorers: Scorers = BUILT_IN
    # Every system that has a run on this data, whether it is in this table or not.
    all_names: Sequence[str] = ()

    @property
    def stage(self) -> Stage:
        return self.scorers.metric(self.cell.metric).stage

    @property
    def inputs(self) -> str:
        return describe_inputs(self.gold_inputs or ())

    @property
    def title(self) -> str:
        return f"{self.dataset} ({self.split}), from {self.inputs}" if self.split else self.dataset

    @property
    def ranked(self) -> list[str]:
        return [name for name, entry in self.entries.items() if not entry.unranked]

    @property
    def unranked(self) -> dict[str, str]:
        """The reason for each system that may not be ranked."""
        return {name: entry.unranked for name, entry in self.entries.items() if entry.unranked}

    @property
    def origins(self) -> dict[str, Origin]:
        return {name: entry.origin for name, entry in self.entries.items()}

    @property
    def results(self) -> list[Result]:
        return [seed for entry in self.entries.values() for seed in entry.seeds]

    @property
    def stored_names(self) -> set[str]:
        return {result.run.info.system for result in self.results}

    def on(self, cell: Cell, metric: str) -> "ComparableRuns":
        """A copy that is compared on `cell`, with `metric` as its metric."""
        labels = cell.labels if self.scorers.metric(metric).labelled else "main"
        cell = cell._replace(metric=metric, labels=labels)
        self.scorers.check_cell(cell)
        return replace(self, cell=cell)

    def only(self, names: Iterable[str]) -> "ComparableRuns":
        """A copy with only these systems, in this order. A name also selects its oracle run."""
        # The keys are kept, and not the given text, because they know their parts.
        own = {key: key for key in self.entries}
        keys = (own[key] for name in names for key in (name, _oracle_name(name)) if key in own)
        return replace(self, entries={key: self.entries[key] for key in keys})

    def where(self, is_kept: Callable[[Entry], bool]) -> "ComparableRuns":
        return replace(self, entries={n: e for n, e in self.entries.items() if is_kept(e)})

    def where_ranked(self) -> "ComparableRuns":
        return self.where(lambda entry: not entry.unranked)

    def without_copies(self) -> "ComparableRuns":
        """A copy without each hybrid that, up to this stage, is the same as another system here.

        Its score is then that of its own part, and a test of one against the other means nothing.
        """
        kept = {n: e for n, e in self.entries.items() if not SystemName.of(n).has_parts}
        for name, entry in self.entries.items():
            if not any(_is_copy(entry, other) for other in kept.values()):
                kept[name] = entry
        return replace(self, entries={n: e for n, e in self.entries.items() if n in kept})

    def evaluated(self) -> "ComparableRuns":
        """A copy that caches its evaluations, so that each is made only once."""
        held = {n: replace(e, evaluations=e.evaluations().copy) for n, e in self.entries.items()}
        return replace(self, entries=held)

    def evaluations(self) -> dict[str, list[Evaluation]]:
        """The seeds' evaluations of each system that has the metric. Warns of the others."""
        found, metric = {}, self.cell.metric
        for name, entry in self.entries.items():
            own = entry.evaluations()
            if all(metric in evaluation.metrics for evaluation in own):
                found[name] = own
            else:
                layers = [layer for one in own for layer in one.absent.get(metric, ())]
                reason = f": {describe_layers(layers)}" if layers else ""
                warn(f"{name} has no {metric} score on {self.dataset}{reason}")
        return found


# The comparable runs of each treebank, all on one cell and with the same gold inputs.
Treebanks = Sequence[ComparableRuns]


def comparable_runs(
    data: "StoredData",
    evaluate: Callable[[StoredRun], Evaluation],
    scorers: Scorers = BUILT_IN,
) -> list[ComparableRuns]:
    """Groups each system's latest runs into comparable sets, on their stage's headline metric.

    The sets come in stage order, with the most gold first.
    """
    found: dict[Condition, dict[str, Entry]] = {}
    for place, standing in standings(data.runs).items():
        name = standing.latest.run.info.name
        key = _oracle_name(name) if place.oracle else name
        found.setdefault(place.condition, {})[key] = stored_entry(standing.seeds, evaluate)
    return [
        ComparableRuns(
            data.name,
            data.split,
            c.gold_hash,
            Cell(c.stage.headline),
            c.gold_inputs,
            entries=found[c],
            scorers=scorers,
            all_names=data.names,
        )
        for c in sorted(found, key=lambda c: (c.stage.position, -len(c.gold_inputs)))
    ]


def why_unranked_rescored(result: Result) -> str | None:
    """Why the result may not be ranked once it is scored anew on its own gold. None if it may."""
    return why_unranked(result, gold_hash=result.run.info.gold_hash, rescored=True)


def stored_entry(seeds: Sequence[Result], evaluate: Callable[[StoredRun], Evaluation]) -> Entry:
    return Entry(
        lambda: [evaluate(seed.run) for seed in seeds],
        seeds,
        Origin.of(seeds),
        next(filter(None, map(why_unranked_rescored, seeds)), None),
        seen_by_any(seeds),
    )


def _is_copy(entry: Entry, other: Entry) -> bool:
    if not (entry.seeds and other.seeds) or entry.unranked != other.unranked:
        return False
    ours, theirs = entry.latest, other.latest
    is_known = bool(ours.info.system_hash and theirs.info.system_hash)
    return is_known and not differences(ours, theirs)


def system_names(treebanks: Treebanks) -> list[str]:
    return list(dict.fromkeys(name for runs in treebanks for name in runs.entries))


def ranked_names(treebanks: Treebanks) -> list[str]:
    return list(dict.fromkeys(name for runs in treebanks for name in runs.ranked))


def _oracle_name(system: str) -> str:
    """The table's name for an oracle, which may be stored under the same name as a fair run."""
    return f"{system} (oracle)"
