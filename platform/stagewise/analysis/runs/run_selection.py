"""Picks the comparable runs that a command's arguments ask for."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

from stagewise.analysis.runs.comparable_runs import ComparableRuns, comparable_runs
from stagewise.analysis.runs.stored_data import StoredData, find_stored_data, stored_split
from stagewise.analysis.runs.stored_runs import StoredEvaluations, replaced_run_notes
from stagewise.core.score_rows import Cell
from stagewise.core.stages import Stage
from stagewise.core.system_names import whole_name
from stagewise.datasets.conllu_dataset import named_split
from stagewise.datasets.data_argument import DataLike
from stagewise.registry.spec import split_systems
from stagewise.scoring.metrics.scorers import Scorers
from stagewise.storage.database import Database
from stagewise.storage.history.typed_names import stored_name
from stagewise.support.errors import InputError, unknown_name, warn


def runs_on_one_treebank(
    database: Database,
    data: StoredData,
    names: Sequence[str],
    metrics: Sequence[str],
    cell: Cell,
    start: Stage | None,
    scorers: Scorers,
) -> list[ComparableRuns]:
    """One set for each metric and gold input, the most gold first. Each holds all of `names`.

    Without `metrics`, the headline of the last stage that has systems to compare is taken.
    """
    check_stored(data, names)
    wanted = {scorers.metric(metric).stage for metric in metrics}
    fitting = runs_from(database, data, start, wanted, scorers)
    asked_for = (runs.only(names) if names else runs.without_copies() for runs in fitting)
    found = [runs for runs in asked_for if runs.entries]
    if not found:
        stages = " or ".join(stage for stage in Stage if stage in wanted) or "any stage"
        from_start = f" from {start}" if start else ""
        raise InputError(f"no run of {stages}{from_start} on {data.title} can be ranked")
    fewest = min(2, len({name for runs in found for name in runs.ranked}))
    full = [
        runs
        for runs in found
        if (set(names) <= runs.stored_names if names else len(runs.ranked) >= fewest)
    ]
    if not full:
        raise InputError(_not_comparable(found))
    stages_shown = wanted or {full[-1].stage}
    for stage in stages_shown - {runs.stage for runs in full}:
        warn(f"too few systems have comparable {stage} runs, so its metrics are left out")
    chosen = []
    for runs in (runs for runs in found if runs.stage in stages_shown):
        shown = runs
        if runs not in full:
            if lone := [n for n in runs.ranked if not any(n in other.entries for other in full)]:
                warn(f"{lone[0]} is not ranked: only it had {runs.inputs} as input")
            if names or not runs.unranked:
                continue
            shown = runs.only(list(runs.unranked))
        for note in replaced_run_notes(data.runs, shown.results):
            warn(note)
        asked = [metric for metric in metrics if scorers.metric(metric).stage is runs.stage]
        chosen += [shown.on(cell, metric) for metric in asked or [_default_metric([shown])]]
    return chosen


def runs_from(
    database: Database,
    data: StoredData,
    start: Stage | None,
    stages: Collection[Stage],
    scorers: Scorers,
) -> list[ComparableRuns]:
    """The comparable sets that begin at `start`, of these stages or else of any that it runs."""
    # Any run fits `start` at its first stages, which are not what was asked about.
    allowed = stages or set(start.onward if start else Stage)
    every = comparable_runs(data, StoredEvaluations(database, scorers).of, scorers)
    return [runs for runs in every if runs.stage in allowed and _starts_at(runs, start)]


def runs_on_treebanks(
    database: Database,
    treebanks: Sequence[StoredData],
    cell: Cell,
    start: str | None,
    scorers: Scorers,
) -> list[list[ComparableRuns]]:
    """For each gold input, the most gold first, a set for each treebank. Some may be empty.

    A cell without a metric gets the headline of the last stage that most treebanks have runs of.
    """
    first = Stage.named(start) if start else None
    found = [
        runs
        for data in treebanks
        # Evaluations are not kept, to spare the memory.
        for runs in comparable_runs(
            data, lambda run: StoredEvaluations(database, scorers).of(run), scorers
        )
        if _starts_at(runs, first)
    ]

    def reach(stage: Stage) -> tuple[int, int]:
        return len({r.dataset for r in found if r.stage is stage and r.ranked}), len(stage.upstream)

    stage = max((runs.stage for runs in found), key=reach, default=None)
    stage = scorers.metric(cell.metric).stage if cell.metric else stage
    if not (found := [runs for runs in found if runs.stage is stage]):
        names = ", ".join(data.name for data in treebanks)
        from_start = f" from {start}" if start else ""
        raise InputError(f"no run of {stage or 'any stage'}{from_start} is stored for {names}")
    for data in treebanks:
        for note in replaced_run_notes(data.runs, chain(*(runs.results for runs in found))):
            warn(f"{data.name}: {note}")
    metric = cell.metric or _default_metric(found)
    stored = {(runs.dataset, runs.gold_inputs): runs for runs in found}
    return [
        [
            stored.get(
                (data.name, inputs),
                ComparableRuns(data.name, data.split, data.gold_hash, cell, inputs, {}, scorers),
            ).on(cell, metric)
            for data in treebanks
        ]
        for inputs in sorted(dict.fromkeys(i for _, i in stored), key=lambda i: -len(i or ()))
    ]


def listed(data: Sequence[DataLike | Sequence[DataLike]]) -> list[DataLike]:
    """The treebanks as a flat list, whether Python passed them one by one or in a list."""
    return [
        one
        for item in data
        for one in (item if isinstance(item, Sequence) and not isinstance(item, str) else [item])
    ]


def find_treebanks(
    database: Database, data: Sequence[DataLike], split: str | None
) -> list[StoredData]:
    """The stored runs of each treebank. Refuses treebanks that may not be averaged together."""
    if not data:
        stored = ", ".join(sorted({run.info.dataset for run in database.runs()})) or "none"
        raise InputError(f"name at least one treebank. Those with stored runs are: {stored}")
    split = stored_split(database, data, split)
    treebanks: list[StoredData] = []
    for one in data:
        if (own := named_split(one, split)) != split:
            raise InputError(f"{one} is a {own} split, and not {split}. Pass --split {own}")
        found = find_stored_data(database, one, split)
        check_stored(found, [])
        for other in treebanks:
            if other.gold_hash == found.gold_hash:
                raise InputError(
                    f"{other.name} and {found.name} have the same {split} sentences, which would "
                    "count twice. Leave one out"
                )
            if _is_sample(other) != _is_sample(found):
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


def asked_systems(database: Database, systems: str | Sequence[str] | None) -> list[str]:
    """What `--systems` lists, with a name such as `hybrid#12` made whole."""
    asked = split_systems(systems) if isinstance(systems, str) else systems or ()
    runs = database.runs() if asked else []
    return [stored_name(text, runs, []) for text in asked]


def chosen_systems(asked: Sequence[str], known: Iterable[str]) -> list[str]:
    """The names that `--systems` matches, where `*` stands for any text; or else all."""
    names = list(dict.fromkeys(known))
    chosen = []
    for text in asked:
        # Not fnmatch, to which a name's brackets would be a set of letters.
        pattern = ".*".join(map(re.escape, text.split("*")))
        found = [n for n in names if n == whole_name(text, names)]
        found = found or [n for n in names if re.fullmatch(pattern, n)]
        if not found:
            raise unknown_name("system with such runs", text, names)
        chosen += found
    return list(dict.fromkeys(chosen)) or names


def check_stored(data: StoredData, names: Sequence[str]) -> None:
    """Refuses names that have no run on this gold. With no names, warns of runs on other gold."""
    title, here = data.title, {run.info.system for run in data.runs}
    others = (run.info for run in data.on_other_gold)
    elsewhere = {info.system: info.gold_hash for info in others if info.system not in here}
    if not here and not elsewhere:
        raise InputError(
            f"no runs are stored for {title}. Make some with `stagewise run`, or choose others "
            "with --split: those with --folds are under cv"
        )
    reason = "was run on different gold data (hash {}), so it cannot be ranked with the others"
    for name in names:
        if name in elsewhere:
            raise InputError(
                f"{name} {reason.format(elsewhere[name][:12])}. Run it again on {title}"
            )
        if name not in here:
            raise unknown_name(f"system with runs on {title}", name, sorted(here))
    for name, gold_hash in elsewhere.items() if not names else ():
        warn(f"{name} {reason.format(gold_hash[:12])}")
    if not here:
        raise InputError(f"every run stored for {title} is on other gold data. Run them again")


def _is_sample(data: StoredData) -> bool:
    return any(run.info.sample_size for run in data.runs)


def _starts_at(runs: ComparableRuns, start: Stage | None) -> bool:
    return start is None or runs.gold_inputs == tuple(
        stage for stage in start.upstream if stage in runs.stage.upstream
    )


def _default_metric(sets: Sequence[ComparableRuns]) -> str:
    """The stage's headline metric, or another if no system has it: CoNLL-2009 has no UPOS."""
    stage, found = sets[0].stage, []
    for entry in (entry for runs in sets for entry in runs.entries.values()):
        for evaluation in entry.evaluations():
            if stage.headline in evaluation.metrics:
                return stage.headline
            found += [n for n in evaluation.metrics if evaluation.scorers.metric(n).stage is stage]
    return found[0] if found else stage.headline


def _not_comparable(found: Sequence[ComparableRuns]) -> str:
    return "\n".join(
        [
            "these runs cannot be ranked together, because they had different gold inputs",
            *(f"  {runs.stage} from {runs.inputs}: {', '.join(runs.entries)}" for runs in found),
            "More gold makes a stage easier. Run the systems with the same --from and --with.",
        ]
    )
