"""Gathers the systems that can be ranked together, from plain files or stored runs."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from stagewise.comparison.origins import Origin
from stagewise.comparison.stored_runs import (
    StoredEvaluations,
    comparable_results,
    displaced_notes,
)
from stagewise.core.document import Document
from stagewise.core.errors import InputError, unknown_name, warn, withheld_warnings
from stagewise.core.stages import Stage
from stagewise.formats.packing import content_hash
from stagewise.formats.reading import read_document
from stagewise.scoring.absence import describe_layers
from stagewise.scoring.evaluation import Evaluation
from stagewise.scoring.mappings import LabelMapping
from stagewise.scoring.metrics import metric_named
from stagewise.scoring.relabelling import relabelled
from stagewise.storage.records import StoredRun
from stagewise.storage.results import Condition, Result

if TYPE_CHECKING:  # comparing files should not wait for SQLAlchemy
    from stagewise.storage.database import Database


@dataclass(frozen=True)
class Contest:
    """Systems that met the same gold with the same inputs, and the metrics to rank them by."""

    title: str
    metrics: Sequence[str]
    # An evaluation for each seed.
    systems: Mapping[str, Sequence[Evaluation]]
    # None for plain files, whose inputs nobody recorded.
    condition: Condition | None = None
    origins: Mapping[str, Origin] = field(default_factory=dict)

    @property
    def gold(self) -> Document:
        return next(iter(self.systems.values()))[0].gold

    @cached_property
    def gold_hash(self) -> str:
        return self.condition.gold_hash if self.condition else content_hash(self.gold)


def file_contest(
    gold_file: Path,
    files: Sequence[Path],
    metrics: Sequence[str],
    *,
    allow_text_mismatch: bool,
    encoding: str | None,
    mapping: LabelMapping | None = None,
) -> Contest:
    gold = read_document(gold_file, encoding=encoding)
    systems = {}
    for name, file in zip(_short_names(files), files, strict=True):
        output = read_document(file, gold=False, encoding=encoding)
        mapped = relabelled(output, mapping, gold)
        label = mapping.named(name) if mapping and mapped is not output else name
        systems[label] = [Evaluation(gold, mapped, allow_text_mismatch=allow_text_mismatch)]
    evaluations = [runs[0] for runs in systems.values()]
    shared = [s.headline for s in Stage if all(s.headline in e.metrics for e in evaluations)]
    for metric in metrics:
        for evaluation in evaluations:
            if metric not in evaluation.metrics:
                raise InputError(evaluation.why_absent(metric))
    return Contest(gold_file.name, metrics or shared[-1:], systems)


def _short_names(files: Sequence[Path]) -> list[str]:
    for names in ([file.stem for file in files], [str(file) for file in files]):
        if len(set(names)) == len(names):
            return names
    return [f"{name} ({number})" for number, name in enumerate(names, 1)]


def stored_contests(
    database: "Database",
    runs: Sequence[StoredRun],
    title: str,
    names: Sequence[str],
    metrics: Sequence[str],
    start: Stage | None,
    mapping: LabelMapping | None = None,
) -> list[Contest]:
    """`runs` are all on the same gold. With `names`, a contest must hold every one of them."""
    found = {
        condition: {name: systems[name] for name in names or systems if name in systems}
        for condition, systems in comparable_results(runs).items()
        if start is None or condition.gold_inputs == start.upstream[: condition.stage.position]
    }
    wanted = {metric_named(metric).stage for metric in metrics}
    # Any run fits `start` at its first stages, which are not what was asked about.
    allowed = wanted or set(Stage) - set(start.upstream if start else ())
    found = {c: systems for c, systems in found.items() if systems and c.stage in allowed}
    if not found:
        stages = " or ".join(stage for stage in Stage if stage in wanted) or "any stage"
        from_start = f" from {start}" if start else ""
        raise InputError(f"no run of {stages}{from_start} on {title} can be ranked")
    needed = len(set(names)) or min(2, len({name for s in found.values() for name in s}))
    ranked = {c: systems for c, systems in found.items() if len(systems) >= needed}
    if not ranked:
        raise InputError(_not_comparable(found, runs, names))
    stages_shown = wanted or {list(ranked)[-1].stage}
    for stage in stages_shown - {condition.stage for condition in ranked}:
        warn(f"too few systems have comparable {stage} runs, so its metrics are left out")
    evaluations = StoredEvaluations(database)
    contests = []
    for condition, systems in found.items():
        if condition.stage not in stages_shown:
            continue
        if condition not in ranked:
            if lone := [name for name in systems if not any(name in s for s in ranked.values())]:
                warn(f"{lone[0]} is not ranked: only it had {condition.inputs} as input")
            continue
        for note in displaced_notes(runs, itertools.chain(*systems.values())):
            warn(note)
        asked = [metric for metric in metrics if metric_named(metric).stage is condition.stage]
        scored = {name: [evaluations.of(r.run) for r in seeds] for name, seeds in systems.items()}
        origins = {name: Origin.of(seeds) for name, seeds in systems.items()}
        if mapping is not None:
            scored, origins = _with_mapping(mapping, systems, scored, origins)
        asked = asked or [default_metric(condition.stage, itertools.chain(*scored.values()))]
        heading = f"{title}, from {condition.inputs}"
        contests.append(Contest(heading, asked, scored, condition, origins))
    return contests


def _with_mapping(
    mapping: LabelMapping,
    systems: Mapping[str, Sequence[Result]],
    scored: Mapping[str, list[Evaluation]],
    origins: Mapping[str, Origin],
) -> tuple[dict[str, list[Evaluation]], dict[str, Origin]]:
    """Each system that it changes is scored anew under its mapped name. Nothing is stored."""
    evaluations, renamed = {}, {}
    for name, seeds in systems.items():
        label, own, origin = name, scored[name], origins[name]
        if not seeds[0].run.info.mapping and mapping.named(name) not in systems:
            mapped = [_mapped(mapping, name, *pair) for pair in zip(seeds, own, strict=True)]
            if mapped != own:
                label, own = mapping.named(name), mapped
                earlier = tuple(f"before the mapping, {text}" for text in origin.warnings)
                origin = origin._replace(warnings=earlier)
        evaluations[label], renamed[label] = own, origin
    return evaluations, renamed


def _mapped(mapping: LabelMapping, name: str, seed: Result, stored: Evaluation) -> Evaluation:
    stages = [info.stage for info in seed.run.info.stages]
    output = Document(stored.system, source=f"the output of {name}")
    if (mapped := relabelled(output, mapping, stored.gold, stages)) is output:
        return stored
    counts = stored.units.frequencies
    with withheld_warnings():
        return Evaluation(
            stored.gold, mapped, stages=stages, frequencies=counts, allow_text_mismatch=True
        )


def why_unscored(metric: str, seeds: Iterable[Evaluation]) -> str:
    """The end of a sentence that says that a system has no such score."""
    layers = [layer for evaluation in seeds for layer in evaluation.absent.get(metric, ())]
    return f": {describe_layers(layers)}" if layers else ""


def default_metric(stage: Stage, evaluations: Iterable[Evaluation]) -> str:
    """The headline, unless no system has it: CoNLL-2009 has XPOS and no UPOS."""
    found = []
    for evaluation in evaluations:
        if stage.headline in evaluation.metrics:
            return stage.headline
        found += [metric for metric in evaluation.metrics if metric_named(metric).stage is stage]
    return found[0] if found else stage.headline


def explain_left_out(
    runs: Sequence[StoredRun], others: Sequence[StoredRun], names: Sequence[str], title: str
) -> None:
    """Warns of runs that are not ranked, or refuses if they were named.

    `others` are runs under the data set's name on other gold.
    """
    here = {run.info.system for run in runs}
    elsewhere = {
        run.info.system: run.info.gold_hash for run in others if run.info.system not in here
    }
    if not runs and not elsewhere:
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
    for name in sorted(_oracles(runs)) if not names else ():
        warn(f"{name} is an oracle run, in which gold helped, so its later stages are not ranked")
    if not runs:
        raise InputError(f"every run stored for {title} is on other gold data. Run them again")


def _oracles(runs: Sequence[StoredRun]) -> set[str]:
    return {run.info.system for run in runs if any(info.oracle for info in run.info.stages)}


def _not_comparable(
    found: Mapping[Condition, Mapping[str, Sequence[Result]]],
    runs: Sequence[StoredRun],
    names: Sequence[str],
) -> str:
    lines = [
        f"  {condition.stage} from {condition.inputs}: {', '.join(systems)}"
        for condition, systems in found.items()
    ]
    lines += [f"  an oracle, in which gold helped: {name}" for name in _oracles(runs) & set(names)]
    return "\n".join(
        [
            "these runs cannot be ranked together, because they had different gold inputs",
            *lines,
            "More gold makes a stage easier. Run the systems with the same --from and --with.",
        ]
    )
