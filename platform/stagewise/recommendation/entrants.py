"""The systems that compete for a recommendation, each under a name of its own."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from stagewise.core.errors import StagewiseError, warn
from stagewise.core.stages import Stage
from stagewise.experiments.chain import Chain
from stagewise.experiments.planning import Request, own_stages
from stagewise.experiments.runner import Runner
from stagewise.hosting.models import models_folder, read_manifest
from stagewise.hosting.process import Resources, WorkNeeded
from stagewise.registry import identity
from stagewise.registry.adapters import load_system, stages_of
from stagewise.registry.pipeline_file import spec_from_table
from stagewise.registry.spec import SystemLike, SystemSpec
from stagewise.storage.records import StageInfo, StoredRun


@dataclass(frozen=True)
class Entrant:
    """A system, under the name that its runs are stored by."""

    name: str
    stages: Mapping[Stage, SystemSpec]
    # What to call it if another entrant has the same name, in order of preference.
    other_names: Sequence[str] = ()

    @property
    def seed(self) -> int | None:
        return Chain(self.stages).seed


def named_entrants(systems: Sequence[SystemLike], preset: str, seed: int) -> list[Entrant]:
    entrants: list[Entrant] = []
    for system in systems:
        is_file = str(system).lower().endswith(".toml")
        subject, own = own_stages(
            Request(system, preset="default" if is_file else preset, seed=seed)
        )
        name = subject if isinstance(subject, str) else identity.system_label(subject)
        stages = {stage: x for stage, x in own.items() if isinstance(x, SystemSpec)}
        if not stages:
            warn(f"{name} is left out: the data's own columns cannot annotate new text")
        elif all(stages != entrant.stages for entrant in entrants):
            written = [str(system)] * isinstance(system, str | Path)
            entrants.append(Entrant(name, stages, written))
    return _with_distinct_names(entrants)


def stored_entrants(runner: Runner, runs: Sequence[StoredRun]) -> list[Entrant]:
    """The systems behind stored runs of any split. No score is looked at."""
    lookup = Runner(runner.dataset, Resources(dry_run=True))
    entrants: dict[object, Entrant] = {}
    # A run of one stage names its system best: a pipeline's name covers several.
    for run, info in sorted(_latest(runs), key=lambda found: len(found[0].info.stages) > 1):
        try:
            entrants.setdefault(*_entrant(lookup, run, info))
        except StagewiseError as error:
            warn(f"{run.info.system} is left out, since it cannot be run now: {error}")
    return _with_distinct_names(list(entrants.values()))


def _latest(runs: Sequence[StoredRun]) -> Iterator[tuple[StoredRun, StageInfo]]:
    """The stages that can be run again, less those of a model that has been replaced since."""
    latest: dict[object, tuple[StoredRun, StageInfo]] = {}
    for run in sorted(runs, key=lambda run: run.run_id):
        for info in run.info.stages:
            if info.recipe is not None and not info.oracle:
                names = (run.info.dataset, run.info.system, info.recipe["system"])
                latest[*names, run.info.seed, info.stage] = run, info
    return iter(latest.values())


def _entrant(lookup: Runner, run: StoredRun, info: StageInfo) -> tuple[object, Entrant]:
    """The whole system if the run used its usual model for this data; else that one model."""
    spec, stage = spec_from_table(info.recipe or {}), info.stage
    plain = replace(spec, model=None, model_hash=None, members=())
    name = run.info.system if len(run.info.stages) == 1 else None
    if spec.model is None or (spec.model_hash or "") == _usual_model(lookup, plain, stage):
        whole = plain
    elif _was_lost(Path(spec.model)):
        whole, name = plain, None
    elif read_manifest(Path(spec.model)) is None:  # trained elsewhere, maybe for every stage
        whole = spec
    else:
        own = f"{identity.system_label(plain)} from run {run.run_id}"
        name = run.info.system if info is run.info.stages[-1] else own
        return identity.spec_key(spec, stage), Entrant(name, {stage: spec}, [own])
    label, system = identity.system_label(whole), load_system(whole)
    written = f"{whole.system}{label.removeprefix(whole.name)}"
    entrant = Entrant(name or label, dict.fromkeys(stages_of(whole), whole), [label, written])
    return (*identity.code_identity(whole, system), label, whole.seed), entrant


def _was_lost(model: Path) -> bool:
    """Whether the runner trained it, but it was deleted or lies on another machine."""
    return not model.exists() and model.parent.parent == Path(models_folder().name)


def _usual_model(lookup: Runner, spec: SystemSpec, stage: Stage) -> str | None:
    try:
        return lookup.with_model(Chain.starting_at(stage, {stage: spec}), stage).model_hash
    except (WorkNeeded, StagewiseError):
        return None


def _with_distinct_names(entrants: list[Entrant]) -> list[Entrant]:
    """Runs of two systems under one name and seed would hide each other."""
    for attempt in range(3):
        counts = Counter((entrant.name, entrant.seed) for entrant in entrants)
        for index, entrant in enumerate(entrants):
            if counts[entrant.name, entrant.seed] > 1:
                others = entrant.other_names[attempt:]
                name = others[0] if others else f"{entrant.name} ({index + 1})"
                entrants[index] = replace(entrant, name=name)
    return entrants
