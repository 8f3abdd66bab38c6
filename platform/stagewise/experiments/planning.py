"""Turns what the user asked for into chains, and refuses what cannot work before any training."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from stagewise.core.document import Document
from stagewise.core.errors import InputError, unknown_name, warn
from stagewise.core.settings import setting_names
from stagewise.core.stages import Stage
from stagewise.core.user_code import blaming
from stagewise.experiments.chain import Chain, Given, Source, parse_source
from stagewise.hosting import models
from stagewise.hosting.allow_list import NO_RAW_TEXT, has_stage
from stagewise.registry.adapters import check_installed, load_system, stages_of
from stagewise.registry.identity import bracketed, system_label
from stagewise.registry.pipeline_file import is_pipeline_file, read_pipeline
from stagewise.registry.spec import SystemLike, SystemSpec


@dataclass(frozen=True)
class Request:
    """The arguments of `stagewise run` that say what to run."""

    system: SystemLike
    stage: str | None = None
    start: str | None = None
    sources: Mapping[str, SystemLike] = field(default_factory=dict)
    jackknife: int | None = None
    model: str | Path | None = None
    preset: str = "default"
    options: Mapping[str, object] = field(default_factory=dict)
    seed: int = 1


@dataclass(frozen=True)
class Plan:
    label: str
    chains: list[Chain]


def plan(request: Request, gold: Document) -> Plan:
    if request.jackknife is not None and request.jackknife < 2:
        raise InputError("--jackknife needs at least 2 folds")
    subject, own = own_stages(request)
    name = subject if isinstance(subject, str) else subject.name
    if isinstance(subject, str) and request.seed != 1 and not request.sources:
        warn(f"--seed has no effect on {request.system}")
    if request.stage is not None:
        stages = [_requested_stage(Stage.named(request.stage), own, gold, name)]
    else:
        stages = _common_stages(own, gold, name)
    usable = {stage: source for stage, source in own.items() if has_stage(gold, stage)}
    extra: dict[str, str] = {}
    if request.stage is None and request.start is None and not request.sources:
        chains = [Chain.starting_at(stage, usable).up_to(stage) for stage in stages]
        if len(stages) > 1:
            chains.append(Chain.starting_at(stages[0], usable))
    else:
        start = stages[0] if request.start is None else Stage.named(request.start)
        chains = [_pipeline(request, start, stages[-1], own, gold, name, extra)]
    chains = [replace(chain, jackknife=request.jackknife) for chain in chains]
    for chain in chains:
        check_chain(chain, gold)
    if isinstance(subject, SystemSpec):
        _warn_of_idle_options(chains)
    if any(Stage.TOKENIZATION in chain.systems for chain in chains):
        _warn_of_tokenized_text(gold)
    if request.jackknife is not None:
        if any(set(chain.systems) - {Stage.TOKENIZATION, chain.last} for chain in chains):
            extra["jackknife"] = str(request.jackknife)
        else:
            warn("--jackknife has no effect: no stage of this run reads predicted tags or trees")
    label = bracketed(subject, extra) if isinstance(subject, str) else system_label(subject, extra)
    return Plan(label, chains)


def _warn_of_idle_options(chains: list[Chain]) -> None:
    """A setting of another stage is valid, and would get into the label without doing anything."""
    specs = [(stage, spec) for chain in chains for stage, spec in chain.systems.items()]
    used = {
        key
        for stage, spec in specs
        for name in setting_names(load_system(spec).settings_classes.get(stage))
        for key in {name, f"{stage}.{name}"} & spec.options.keys()
    }
    for key in sorted({key for _, spec in specs for key in spec.options} - used):
        warn(f"the setting {key} has no effect: it belongs to a stage that is not in this run")


def _warn_of_tokenized_text(gold: Document) -> None:
    # A few short sentences may well have no punctuation.
    if gold.word_count > 200 and all(all(s.space_after or ()) for s in gold):
        warn(
            "the data's text has a space after every token, so it seems to be tokenized already, "
            "and scores from raw text are too high"
        )


def check_chain(chain: Chain, gold: Document) -> None:
    tokenizer = chain.sources.get(Stage.TOKENIZATION)
    if tokenizer is not Given.GOLD:
        if not has_stage(gold, Stage.TOKENIZATION):
            raise InputError(f"cannot start from raw text: {NO_RAW_TEXT}")
        if chain.autodel:
            raise InputError("autodel compares arcs with gold, so it needs gold tokenization")
    available = {"forms", "multiwords", "space_after"}
    for stage, source in chain.sources.items():
        if isinstance(source, SystemSpec):
            _check_system(chain, stage, source, available)
            available.update(stage.layers)
        elif stage is not Stage.TOKENIZATION and tokenizer is not Given.GOLD:
            raise InputError(
                f"{source} {stage} does not fit predicted words. Let a system predict it, "
                f"with --from {stage} or --with {stage}=SYSTEM"
            )
        elif source is Given.GOLD:
            available.update(filter(gold.has, stage.layers))
        else:
            automatic = Document(s.automatic for s in gold if s.automatic is not None)
            if stage is Stage.TOKENIZATION or not has_stage(automatic, stage):
                raise InputError(
                    f"the data has no automatic columns for {stage}. "
                    "CoNLL-2009 files have them for pos, lemma and dependency"
                )
            available.update(filter(automatic.has, stage.layers))


def _check_system(chain: Chain, stage: Stage, spec: SystemSpec, available: set[str]) -> None:
    system = load_system(spec)
    if stage not in system.stages:
        raise _lacks(spec.name, stage, list(system.stages))
    check_installed(system, spec.name)
    if chain.is_oracle(stage):
        system.check_partial_trees(stage)
    providers = {layer: other for other in Stage for layer in other.layers}
    with blaming(f"{spec.name} ({stage})"):
        system.trains(stage)
        _check_names("reads", system.reads(stage), "stage", list(Stage))
        _check_names("requires", system.requires(stage), "layer", providers)
    for layer in system.requires(stage):
        if layer not in available:
            raise InputError(
                f"{spec.name} ({stage}) needs {layer}, which nothing in this run provides. "
                f"Name a source with --with {providers[layer]}=SYSTEM"
            )


def _check_names(method: str, names: Collection[str], kind: str, known: Collection[str]) -> None:
    if isinstance(names, str):
        raise InputError(f"`{method}` must return a collection, such as {{{str(names)!r}}}")
    for name in names:
        if name not in known:
            raise unknown_name(f"{kind} in `{method}`", name, known)


def own_stages(request: Request) -> tuple[SystemSpec | str, dict[Stage, Source]]:
    """The system or the pipeline's name, and what it runs at each stage."""
    system, options = request.system, dict(request.options)
    if system == Given.FILE:
        return "file", dict.fromkeys((Stage.POS, Stage.LEMMA, Stage.DEPENDENCY), Given.FILE)
    if is_pipeline_file(system):
        if options or request.model or request.preset != "default":
            raise InputError(f"{system} sets its own presets, settings and models; edit it")
        pipeline = read_pipeline(Path(str(system)))
        return pipeline.name, dict(pipeline.stages)
    if request.model is not None:
        options["model"] = str(request.model)
    spec = SystemSpec.parse(system, preset=request.preset, seed=request.seed).with_options(options)
    stages = stages_of(spec)
    # A model that Stagewise trained serves one stage; any other may serve them all.
    if spec.model and (manifest := models.read_manifest(Path(spec.model).expanduser())):
        served = Stage.named(request.stage or manifest["stage"])
        if request.stage is None and request.start is None:
            stages = [served]
        return spec, {s: spec if s is served else replace(spec, model=None) for s in stages}
    return spec, dict.fromkeys(stages, spec)


def _lacks(name: str, stage: Stage, stages: list[Stage]) -> InputError:
    return InputError(f"{name} has no {stage} stage. It has: {', '.join(stages)}")


def _requested_stage(stage: Stage, own: Mapping[Stage, Source], gold: Document, name: str) -> Stage:
    if stage not in own:
        raise _lacks(name, stage, list(own))
    if not has_stage(gold, stage):
        reason = NO_RAW_TEXT if stage is Stage.TOKENIZATION else "the data has no gold for it"
        raise InputError(f"cannot evaluate {stage}: {reason}")
    return stage


def _common_stages(own: Mapping[Stage, Source], gold: Document, name: str) -> list[Stage]:
    if Stage.TOKENIZATION in own and not has_stage(gold, Stage.TOKENIZATION):
        warn(f"skipping tokenization: {NO_RAW_TEXT}")
    stages = [stage for stage in own if has_stage(gold, stage)]
    if not stages:
        raise InputError(f"the data has gold for none of {name}'s stages: {', '.join(own)}")
    return stages


def _pipeline(
    request: Request,
    start: Stage,
    last: Stage,
    own: Mapping[Stage, Source],
    gold: Document,
    name: str,
    label_parts: dict[str, str],
) -> Chain:
    """The one chain that --from and --with describe. Adds its sources to `label_parts`."""
    if start.position > last.position:
        raise InputError(f"--from {start} comes after {last}, the stage to evaluate")
    usable = {stage: source for stage, source in own.items() if has_stage(gold, stage)}
    chain = Chain.starting_at(start, usable).up_to(last)
    run_seed = request.seed if chain.seed is None else chain.seed
    for stage_name, text in request.sources.items():
        stage = Stage.named(stage_name)
        if stage not in last.upstream:
            raise InputError(f"--with {stage}=… must name a stage before {last}")
        source, autodel = parse_source(stage, text, preset=request.preset, seed=request.seed)
        if source != chain.sources.get(stage) or autodel:
            label_parts[stage] = "autodel:" * autodel + _source_label(source, run_seed)
        chain = replace(chain.with_source(stage, source), autodel=chain.autodel or autodel)
    if start not in chain.sources and start not in own:
        raise InputError(
            f"{name} has no {start} stage to start from. Name a source with --with {start}=SYSTEM"
        )
    if Stage.TOKENIZATION not in chain.sources:
        raise InputError(f"cannot start from raw text: {NO_RAW_TEXT}")
    # To start at a stage that the data lacks is to start at the next one.
    for stage in last.upstream:
        if stage is chain.starts_at and stage not in chain.sources and not has_stage(gold, stage):
            chain = chain.with_source(stage, Given.GOLD)
    # Gold that the data lacks is no input, and must not set this run apart from its equals.
    sources = {
        stage: source
        for stage, source in chain.sources.items()
        if source is not Given.GOLD
        or stage.position < chain.starts_at.position
        or has_stage(gold, stage)
    }
    return replace(chain, sources=sources)


def _source_label(source: Source, run_seed: int | None) -> str:
    if isinstance(source, Given):
        return source
    # The `seed` column holds only the run's own seed.
    return system_label(source, {} if source.seed == run_seed else {"seed": str(source.seed)})
