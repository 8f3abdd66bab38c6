"""The systems that compete for a recommendation, each under a name of its own."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from stagewise.analysis.runs.stored_runs import replaced_run_notes
from stagewise.core.stages import Stage
from stagewise.core.system_names import SystemName
from stagewise.datasets.training_data import Training
from stagewise.experiments.plans.chain import Chain
from stagewise.experiments.plans.requests import Request, subject_of
from stagewise.experiments.session import Session
from stagewise.experiments.steps.cross_validation import FOLD_RECIPES
from stagewise.experiments.steps.scheduling import train_steps
from stagewise.experiments.steps.training import with_trained
from stagewise.models.manifest import models_folder, read_manifest
from stagewise.models.parts import Part
from stagewise.recommendation.held_out import HeldOutData
from stagewise.registry.pipeline_file import pipeline_path, spec_from_table
from stagewise.registry.resolved import ResolvedSystem
from stagewise.registry.resolver import NeedsConsent, Resolver
from stagewise.registry.spec import SystemLike, SystemSpec, bracketed
from stagewise.registry.trust import Recipe, check_trusted
from stagewise.storage.history.latest import latest_results
from stagewise.storage.history.run_records import StoredRun
from stagewise.storage.history.stage_results import Result
from stagewise.support.errors import StagewiseError, warn


@dataclass(frozen=True)
class Competitor:
    """A system, under the name that its runs are stored by."""

    name: str
    stages: Mapping[Stage, ResolvedSystem]
    # What to call it if another competitor has the same name, in order of preference.
    other_names: Sequence[str] = ()
    # Whether the user named it, so that it may not be left out.
    is_named: bool = False
    is_baseline: bool = False

    @property
    def seed(self) -> int:
        return list(self.stages.values())[-1].spec.seed

    @property
    def learns(self) -> bool:
        try:
            return any(Part.of(system, stage).learners for stage, system in self.stages.items())
        except StagewiseError:  # a given model that is missing, which its run will report
            return False

    def name_with(self, training: Mapping[str, str]) -> str:
        """The name that `run` would give it, with this label of its training data."""
        system = next(iter(self.stages.values()))
        is_own_name = self.name == system.label()
        return system.label(training) if is_own_name else bracketed(self.name, training)

    def alone(self, stage: Stage, training: Training) -> Chain:
        chain = Chain.starting_at(stage, {stage: Part.of(self.stages[stage], stage)})
        return replace(chain, training=training)


def named_competitors(
    resolver: Resolver, systems: Sequence[SystemLike], preset: str, seed: int
) -> list[Competitor]:
    competitors: list[Competitor] = []
    for system in systems:
        is_file = str(system).lower().endswith(".toml") or pipeline_path(system)
        request = Request(system, preset="default" if is_file else preset, seed=seed)
        subject = subject_of(resolver, request)
        if not subject.systems:
            warn(f"{subject.name} is left out: the data's own columns cannot annotate new text")
        elif all(subject.systems != competitor.stages for competitor in competitors):
            written = [_as_written(subject.system) if subject.system else str(system)]
            competitors.append(Competitor(subject.label(), subject.systems, written, True))
    return _with_distinct_names(competitors)


def _as_written(system: ResolvedSystem) -> SystemName:
    """The system's name with the file or module of its class, if it was given by one."""
    label, written = SystemName.of(system.label()), system.spec.system
    return SystemName(written, label.choices) if isinstance(written, str) else label


def with_baseline(baseline: Competitor, others: Sequence[Competitor]) -> list[Competitor]:
    """The baseline first, and then the others that are not the baseline again."""

    def is_repeat(other: Competitor) -> bool:
        is_namesake = (other.name, other.seed) == (baseline.name, baseline.seed)
        return other.stages == baseline.stages or (is_namesake and not other.is_named)

    rivals = [other for other in others if not is_repeat(other)]
    return _with_distinct_names([replace(baseline, is_baseline=True), *rivals])


def stored_competitors(held_out: HeldOutData, runs: Sequence[StoredRun]) -> list[Competitor]:
    """The systems that made the stored runs, on any split. Their scores are not read."""
    competitors: dict[object, Competitor] = {}
    session = held_out.session
    session.systems.has_consent = False
    results = [(one, has_changed(session.systems, one)) for one in _repeatable(runs)]
    results.sort(key=lambda found: (found[1], *_naming_priority(found[0])))
    for result, is_changed in results:
        run = result.run
        try:
            competitor = competitors.setdefault(*_competitor(session, result, is_changed))
        except NeedsConsent:
            held_out.leave_out(
                run.info.system,
                f", since {result.adapter} would send the data to a server. To let it compete, "
                "name it in --systems",
            )
            continue
        except StagewiseError as error:
            held_out.leave_out(run.info.system, f": {error}")
            continue
        if is_changed and competitor.name != run.info.system:
            warn(
                f"{run.info.system} is left out: {result.adapter} has changed since run "
                f"{run.run_id}. As it is now, it competes as {competitor.name}"
            )
    return _with_distinct_names(_joined(competitors.values()))


def _joined(competitors: Iterable[Competitor]) -> list[Competitor]:
    """Puts a stored pipeline together again, whose stages were found one by one."""
    joined: list[Competitor] = []
    for one in competitors:
        for index, other in enumerate(joined):
            is_namesake = (other.name, other.seed) == (one.name, one.seed)
            if is_namesake and not other.stages.keys() & one.stages.keys():
                stages = {**other.stages, **one.stages}
                joined[index] = replace(other, stages={s: stages[s] for s in Stage if s in stages})
                break
        else:
            joined.append(one)
    return joined


def stored_spec(recipe: Recipe) -> SystemSpec:
    """The system that a stored recipe names. Reading it imports the adapter, so it needs trust."""
    check_trusted(recipe)
    return spec_from_table({key: recipe[key] for key in recipe if key != FOLD_RECIPES})


def without_mapped(runs: Sequence[StoredRun]) -> list[StoredRun]:
    """The runs that were scored without a label mapping, which a pipeline would not apply."""
    for name in dict.fromkeys(run.info.system for run in runs if run.info.mapping):
        warn(f"{name} is left out: it was scored with a mapping, which a pipeline does not apply")
    return [run for run in runs if not run.info.mapping]


def _naming_priority(result: Result) -> tuple[bool, float]:
    """A sort key that puts first the run whose name best suits its system."""
    # A pipeline's name covers several systems. Without a hash, the latest run is the likeliest
    # to be of today's code.
    run = result.run
    return len(run.info.stages) > 1, -math.inf if result.info.system_hash else -run.recency


def has_changed(resolver: Resolver, result: Result) -> bool:
    """Whether the result's recipe is known to give another system today, as after an edit."""
    # Only a chain's first stage has a hash that covers no other part.
    first = result.chain[0]
    stage, recipe, known = first.info.stage, first.info.recipe, first.info.system_hash
    if FOLD_RECIPES in (recipe or {}):  # its hash covers the models of all the folds
        return False
    if not (recipe and known and first.info.mode == "isolated" and first.adapter == result.adapter):
        return False
    try:
        part = Part.of(resolver.resolve(stored_spec(recipe)), stage)
        return Chain.starting_at(stage, {stage: part}).lineage != known
    except StagewiseError:
        return False


def _repeatable(runs: Sequence[StoredRun]) -> Iterable[Result]:
    """The latest results that have a recipe, each from the split that it was last run on."""
    runs = without_mapped(runs)
    shown = [one for one in latest_results(runs) if one.info.recipe and not one.info.oracle]
    for note in replaced_run_notes(runs, shown):
        warn(note)
    found: dict[object, Result] = {}
    for one in shown:
        run = one.run.info
        found[
            run.dataset, run.system, (one.info.recipe or {})["system"], run.seed, one.info.stage
        ] = one
    return found.values()


def _competitor(session: Session, result: Result, is_changed: bool) -> tuple[object, Competitor]:
    """A key and a competitor: the whole system, or just the run's model if that was special.

    Changed code takes neither the name nor the trained model of the code before it. Nor does a
    system take those of its run on other training data, a sample or folds.
    """
    run, stage, resolve = result.run, result.info.stage, session.systems.resolve
    recipe = result.info.recipe or {}
    spec = stored_spec(recipe)
    whole = resolve(replace(spec, model=None, model_hash=None, members=()))
    name = run.info.name if len(run.info.stages) == 1 and not is_changed else None
    if FOLD_RECIPES in recipe or run.info.train_on or run.info.train_size:
        name = None
    elif spec.model is None or (spec.model_hash or "") == _usual_model(session, whole, stage):
        pass
    elif _was_lost(Path(spec.model)) or _has_old_training_data(session, result):
        name = None
    elif read_manifest(Path(spec.model)) is None:  # trained elsewhere, maybe for every stage
        whole = resolve(spec)
    elif not is_changed:
        own = f"{whole.label()} from run {run.run_id}"
        # A run is named after the model of its last stage.
        is_last = result.info.model_hash == run.info.stages[-1].model_hash
        one_model = Competitor(run.info.name if is_last else own, {stage: resolve(spec)}, [own])
        return (stage, Part.of(resolve(spec), stage).key), one_model
    label, written = whole.label(), _as_written(whole)
    competitor = Competitor(name or label, dict.fromkeys(whole.stages, whole), [label, written])
    return (*whole.code, label, whole.spec.seed), competitor


def _has_old_training_data(session: Session, result: Result) -> bool:
    """Whether the run trained its model on this data set, whose training split has changed."""
    data, info = session.data, result.info
    if "model" in result.run.info.choices or info.trained_on != data.name:
        return False
    return "train" in data.splits and info.train_hash != data.hash("train")


def _was_lost(model: Path) -> bool:
    """Whether Stagewise trained it, but it was deleted or lies on another machine."""
    return not model.exists() and model.parent.parent == Path(models_folder().name)


def _usual_model(session: Session, system: ResolvedSystem, stage: Stage) -> str | None:
    """The hash of the model that the system would use on this data, if it has been trained."""
    try:
        part = Part.of(system, stage)
        steps = train_steps(session, Chain.starting_at(stage, {stage: part}))[stage]
        if all(step.is_done(session) for step in steps.values()):
            return with_trained(part, steps, session).model_hash
    except StagewiseError:
        pass
    return None


def _with_distinct_names(competitors: list[Competitor]) -> list[Competitor]:
    """Renames competitors that share a name and seed, whose runs would replace each other."""
    for attempt in range(3):
        counts = Counter((competitor.name, competitor.seed) for competitor in competitors)
        for index, competitor in enumerate(competitors):
            if counts[competitor.name, competitor.seed] > 1:
                others = competitor.other_names[attempt:]
                name = others[0] if others else f"{competitor.name} ({index + 1})"
                competitors[index] = replace(competitor, name=name)
    return competitors
