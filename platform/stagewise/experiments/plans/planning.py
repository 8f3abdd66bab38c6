"""Turns what the user asked for into chains, and refuses what cannot work before any training."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from stagewise.core.document import Document
from stagewise.core.layers import has_stage
from stagewise.core.stages import Stage
from stagewise.datasets.gold import CV
from stagewise.datasets.training_data import Training, TrainingSets
from stagewise.experiments.plans.chain import Chain, Given, Source
from stagewise.experiments.plans.requests import Provider, Request, Subject, source_of, subject_of
from stagewise.models.parts import Part
from stagewise.registry.resolved import lacks_stage
from stagewise.registry.resolver import Resolver
from stagewise.runtime.allow_list import NO_RAW_TEXT
from stagewise.support.errors import InputError, warn
from stagewise.support.limits import JACKKNIFE_FOLDS


@dataclass(frozen=True)
class Plan:
    label: str
    chains: list[Chain]


def evaluated_split(split: str, training: Training) -> str:
    """The split to evaluate: `cv` with folds, and otherwise the user's `split`."""
    if training.folds is None and split == CV:
        raise InputError("--split cv is all the sentences, so it needs --folds, as in --folds 5")
    if training.folds is not None and split not in ("test", CV):
        raise InputError(
            f"--folds takes all the sentences, so it cannot go with --split {split}. "
            "To cross-validate on one split, name its file as the data"
        )
    return split if training.folds is None else CV


def plan(
    systems: Resolver, request: Request, gold: Document, trainings: TrainingSets | None = None
) -> Plan:
    """The chains and the name of a run. `trainings` is needed if the request has a `training`."""
    if request.jackknife is not None and not 2 <= request.jackknife <= JACKKNIFE_FOLDS:
        raise InputError(f"--jackknife needs at least 2 folds, and at most {JACKKNIFE_FOLDS}")
    subject = subject_of(systems, request)
    if subject.system is None and request.seed != 1 and not request.sources:
        warn(f"--seed has no effect on {request.system}")
    if request.stage is not None:
        stages = [_requested_stage(Stage.named(request.stage), subject, gold)]
    else:
        stages = _common_stages(subject, gold)
    extra: dict[str, str] = {}
    if request.stage is None and request.start is None and not request.sources:
        own = {stage: _source(subject.stages[stage], stage) for stage in stages}
        chains = [Chain.starting_at(stage, own).up_to(stage) for stage in stages]
        if len(stages) > 1:
            chains.append(Chain.starting_at(stages[0], own))
    else:
        start = stages[0] if request.start is None else Stage.named(request.start)
        chains = [_pipeline(systems, request, subject, start, stages, gold, extra)]
    chains = [replace(chain, jackknife=request.jackknife) for chain in chains]
    for chain in chains:
        check_chain(chain, gold)
    if subject.system is not None:
        _warn_of_idle_options(chains)
    if request.jackknife is not None:
        if any(chain.parts.keys() & s.upstream[1:] for chain in chains for s in chain.sources):
            extra["jackknife"] = str(request.jackknife)
        else:
            warn("--jackknife has no effect: no stage of this run reads predicted tags or trees")
    if trainings is not None:
        chains = _with_training(chains, request.training, trainings, extra)
    return Plan(subject.label(extra), chains)


def _with_training(
    chains: list[Chain], training: Training, trainings: TrainingSets, label_parts: dict[str, str]
) -> list[Chain]:
    """The chains with `training`, which joins `label_parts` if anything is trained."""
    trainings.data(training)  # refuses what cannot be made
    if any(chain.learns for chain in chains):
        label_parts |= trainings.label(training)
    else:
        for flag, value in {"--train-on": training.train_on, "--train-size": training.size}.items():
            if value:
                warn(f"{flag} has no effect: nothing in this run is trained")
        training = Training(folds=training.folds)
    return [replace(chain, training=training) for chain in chains]


def _source(provider: Provider, stage: Stage) -> Source:
    return provider if isinstance(provider, Given) else Part.of(provider, stage)


def _warn_of_idle_options(chains: list[Chain]) -> None:
    """Warns of each setting that belongs only to stages outside the run."""
    parts = [part for chain in chains for part in chain.parts.values()]
    used = {
        key
        for part in parts
        for stage in (part.system.shared if part.is_shared else [part.stage])
        for name in part.system.stages[stage].settings
        for key in {name, f"{stage}.{name}"} & part.system.spec.options.keys()
    }
    for key in sorted({key for part in parts for key in part.system.spec.options} - used):
        warn(f"the setting {key} has no effect: it belongs to a stage that is not in this run")


def check_chain(chain: Chain, gold: Document) -> None:
    tokenizer = chain.sources.get(Stage.TOKENIZATION)
    if tokenizer is not Given.GOLD:
        if not has_stage(gold, Stage.TOKENIZATION):
            raise InputError(f"cannot start from raw text: {NO_RAW_TEXT}")
        if chain.autodel:
            raise InputError("autodel compares arcs with gold, so it needs gold tokenization")
    available = set(Stage.TOKENIZATION.layers)
    for stage, source in chain.sources.items():
        if isinstance(source, Part):
            _check_part(chain, source, available)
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


def _check_part(chain: Chain, part: Part, available: set[str]) -> None:
    part.check_installed()
    if chain.is_oracle(part.stage):
        part.system.ask("check_partial_trees", part.stage)
    providers = {layer: stage for stage in Stage for layer in stage.layers}
    for layer in part.declared.requires:
        if layer not in available:
            raise InputError(
                f"{part.name} needs {layer}, which nothing in this run provides. "
                f"Name a source with --with {providers[layer]}=SYSTEM"
            )


def _requested_stage(stage: Stage, subject: Subject, gold: Document) -> Stage:
    if stage not in subject.stages:
        raise lacks_stage(subject.name, stage, list(subject.stages))
    if not has_stage(gold, stage):
        reason = NO_RAW_TEXT if stage is Stage.TOKENIZATION else "the data has no gold for it"
        raise InputError(f"cannot evaluate {stage}: {reason}")
    return stage


def _common_stages(subject: Subject, gold: Document) -> list[Stage]:
    own = subject.stages
    if Stage.TOKENIZATION in own and not has_stage(gold, Stage.TOKENIZATION):
        warn(f"skipping tokenization: {NO_RAW_TEXT}")
    stages = [stage for stage in own if has_stage(gold, stage)]
    if not stages:
        raise InputError(f"the data has gold for none of {subject.name}'s stages: {', '.join(own)}")
    return stages


def _pipeline(
    systems: Resolver,
    request: Request,
    subject: Subject,
    start: Stage,
    wanted: Sequence[Stage],
    gold: Document,
    label_parts: dict[str, str],
) -> Chain:
    """The one chain that --from and --with describe. Adds its sources to `label_parts`."""
    last = wanted[-1]
    leading = [stage for stage in Stage if any(stage in one.with_upstream for one in wanted)]
    if last not in start.onward:
        raise InputError(f"--from {start} comes after {last}, the stage to evaluate")
    # For entities, --from pos is gold words, as it is for any other stage.
    start = next(stage for stage in start.onward if stage in leading)
    providers: dict[Stage, Provider] = dict.fromkeys(start.upstream, Given.GOLD)
    for stage in (one for one in leading if one in start.onward):
        if stage in subject.stages and has_stage(gold, stage):
            providers[stage] = subject.stages[stage]
    own = providers.get(last)
    run_seed = request.seed if own is None or isinstance(own, Given) else own.spec.seed
    prunes = False
    for stage_name, text in request.sources.items():
        stage = Stage.named(stage_name)
        if not any(stage in one.upstream for one in wanted):
            raise InputError(
                f"--with {stage}=… must name a stage before {last}, on which it depends"
            )
        provider, autodel = source_of(systems, request, stage, text)
        if provider is not providers.get(stage) or autodel:
            label = _provider_label(provider, run_seed)
            label_parts[stage] = f"autodel:{label}" if autodel else label
        providers[stage], prunes = provider, prunes or autodel
    if start not in providers and start not in subject.stages:
        raise InputError(
            f"{subject.name} has no {start} stage to start from. "
            f"Name a source with --with {start}=SYSTEM"
        )
    if Stage.TOKENIZATION not in providers:
        raise InputError(f"cannot start from raw text: {NO_RAW_TEXT}")
    chain = Chain({stage: _source(one, stage) for stage, one in providers.items()}, autodel=prunes)
    asked_for = {start, *wanted, *request.scored, *map(Stage.named, request.sources)}
    return _with_usual_gold(_without_unread(chain, asked_for), gold)


def _without_unread(chain: Chain, asked_for: Collection[Stage]) -> Chain:
    """The chain without the stages that would train a model for output that nothing uses."""
    needed, unread = set(asked_for), set()
    for stage, part in reversed(chain.parts.items()):
        if stage in needed or not stage.upstream or part.is_shared or not part.learners:
            needed |= part.reads
        else:
            unread.add(stage)
    return chain.only(chain.sources.keys() - unread)


def _with_usual_gold(chain: Chain, gold: Document) -> Chain:
    """The chain in one canonical form where the data lacks a stage, so equal runs get one key."""
    # To start at such a stage is to start at the next one.
    for stage in (s for s in Stage if any(s in one.upstream for one in chain.sources)):
        if stage is chain.starts_at and stage not in chain.sources and not has_stage(gold, stage):
            chain = chain.with_source(stage, Given.GOLD)
    # After the start, gold that the data lacks is no input.
    sources: Mapping[Stage, Source] = {
        stage: source
        for stage, source in chain.sources.items()
        if source is not Given.GOLD or stage in chain.starts_at.upstream or has_stage(gold, stage)
    }
    return replace(chain, sources=sources)


def _provider_label(provider: Provider, run_seed: int) -> str:
    if isinstance(provider, Given):
        return provider
    # The `seed` column holds only the run's own seed.
    seed = provider.spec.seed
    return provider.label({} if seed == run_seed else {"seed": str(seed)})
