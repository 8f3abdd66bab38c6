"""The systems that could fill each stage, and their isolated scores on dev."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from stagewise.analysis.recommend.objective import Objective
from stagewise.errors import StagewiseError, warn
from stagewise.rows import Cell
from stagewise.running import identity
from stagewise.running.chain import Chain
from stagewise.running.hardware import processor_name
from stagewise.running.models import read_manifest
from stagewise.running.pipeline_file import spec_from_table
from stagewise.running.planning import Request, check_chain, own_stages
from stagewise.running.process import Resources, WorkNeeded
from stagewise.running.recording import Recorder
from stagewise.running.registry import load_system
from stagewise.running.runner import Runner
from stagewise.running.spec import SystemLike, SystemSpec
from stagewise.stages import Stage
from stagewise.storage.database import Database
from stagewise.storage.records import Speed, StoredRun


@dataclass(frozen=True)
class Entrant:
    """A system, under the name that its runs are stored by."""

    name: str
    stages: Mapping[Stage, SystemSpec]


@dataclass(frozen=True)
class Candidate:
    """One stage of an entrant, with its model, as it did alone on dev."""

    name: str
    stage: Stage
    # None for predictions that were imported.
    spec: SystemSpec | None
    run: StoredRun
    # What `score` measures.
    measure: str
    score: float
    speed: Speed | None

    @property
    def words_per_second(self) -> float | None:
        return self.speed.words_per_second if self.speed else None

    @property
    def label(self) -> str:
        seed = self.run.info.seed
        return self.name if seed in (None, 1) else f"{self.name} (seed {seed})"


def named_entrants(systems: Sequence[SystemLike], preset: str, seed: int) -> list[Entrant]:
    entrants = []
    for system in systems:
        is_file = str(system).lower().endswith(".toml")
        subject, own = own_stages(
            Request(system, preset="default" if is_file else preset, seed=seed)
        )
        name = subject if isinstance(subject, str) else identity.system_label(subject)
        entrants.append(Entrant(name, {s: x for s, x in own.items() if isinstance(x, SystemSpec)}))
    return entrants


def stored_entrants(runner: Runner, runs: Sequence[StoredRun]) -> list[Entrant]:
    """The systems behind stored runs of any split. No score is looked at."""
    lookup = Runner(runner.dataset, Resources(dry_run=True))
    entrants: dict[str, Entrant] = {}
    # A run of one stage names its system best: a pipeline's name covers several.
    for run in sorted(runs, key=lambda run: len(run.info.stages) > 1):
        for info in run.info.stages:
            if info.recipe is None or info.oracle:
                continue
            try:
                spec = spec_from_table(info.recipe)
                key, entrant = _entrant(lookup, run, info.stage, spec)
            except StagewiseError as error:
                warn(f"{run.info.system} is left out, since it cannot be run now: {error}")
            else:
                entrants.setdefault(key, entrant)
    return list(entrants.values())


def _entrant(lookup: Runner, run: StoredRun, stage: Stage, spec: SystemSpec) -> tuple[str, Entrant]:
    """The whole system if the run used its usual model for this data; else that one model."""
    plain = replace(spec, model=None, model_hash=None, members=())
    is_alone = len(run.info.stages) == 1
    if spec.model is None or (spec.model_hash or "") == _usual_model(lookup, plain, stage):
        whole = plain
    elif read_manifest(Path(spec.model)) is None:  # trained elsewhere, maybe for every stage
        whole = spec
    else:
        name = run.info.system
        if not is_alone and stage is not run.info.stages[-1].stage:
            name = f"{identity.system_label(plain)} from run {run.run_id}"
        return identity.spec_key(spec, stage), Entrant(name, {stage: spec})
    label = identity.system_label(whole)
    stages = dict.fromkeys(load_system(whole).stages, whole)
    return f"{label} {whole.seed}", Entrant(run.info.system if is_alone else label, stages)


def _usual_model(lookup: Runner, spec: SystemSpec, stage: Stage) -> str | None:
    try:
        return lookup.with_model(Chain.starting_at(stage, {stage: spec}), stage).model_hash
    except (WorkNeeded, StagewiseError):
        return None


def run_candidates(
    recorder: Recorder, entrants: Sequence[Entrant], stage: Stage, objective: Objective
) -> Iterator[Candidate]:
    """Makes the dev runs that are missing. One system's failure does not stop the others."""
    seen = set()
    for entrant in (entrant for entrant in entrants if stage in entrant.stages):
        try:
            chain = Chain.starting_at(stage, {stage: entrant.stages[stage]})
            check_chain(chain, recorder.runner.gold("dev"))
            chain = recorder.runner.resolve(chain)
            run = recorder.record(chain, "dev", entrant.name)
            if not _is_from_this_hardware(run.info.stages[0].speed, recorder.runner.resources):
                run = recorder.record(chain, "dev", entrant.name, again=True)
        except StagewiseError as error:
            warn(f"{entrant.name} is left out of {stage}: {error}")
            continue
        found = candidate(recorder.database, run, stage, chain.systems[stage], objective)
        if found is None:
            warn(f"{entrant.name} is left out: it has no {objective.for_stage(stage).name} on dev")
        elif found.label not in seen:
            seen.add(found.label)
            yield found


def candidate(
    database: Database, run: StoredRun, stage: Stage, spec: SystemSpec | None, objective: Objective
) -> Candidate | None:
    own = objective.for_stage(stage)
    # Data without UPOS, such as CoNLL-2009, ranks its taggers by XPOS.
    fallback = [Objective(Cell("XPOS"))] if stage is Stage.POS and own is not objective else []
    for judge in (own, *fallback):
        rows = database.scores(run.run_id, metric=judge.cell.metric, factor=judge.cell.factor)
        if (score := judge.value(row for _, row in rows)) is not None:
            speed = next(info.speed for info in run.info.stages if info.stage is stage)
            return Candidate(run.info.system, stage, spec, run, judge.name, score, speed)
    return None


def _is_from_this_hardware(speed: Speed | None, resources: Resources) -> bool:
    """A single thread always passes, since some systems use no more whatever they are offered."""
    return (
        speed is not None
        and speed.processor == processor_name()
        and speed.threads in (1, resources.threads)
        and (speed.device == "cpu" or resources.device != "cpu")
    )
