"""From a chain to its steps. Whether a part is trained, and on what, is decided here."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from stagewise.core.stages import Stage
from stagewise.datasets.gold import CV, GoldData
from stagewise.experiments.checks.data_checks import check_evaluation, check_folds
from stagewise.experiments.plans.chain import Chain, Given
from stagewise.experiments.session import Session
from stagewise.experiments.steps.cross_validation import CrossValidation
from stagewise.experiments.steps.evaluating import Run
from stagewise.experiments.steps.step import Step
from stagewise.experiments.steps.training import Fold, HeldOut, Input, Predict, Train
from stagewise.models.parts import Part
from stagewise.models.training_sets import learnt_stages
from stagewise.registry.hashing import digest
from stagewise.support.errors import InputError, collected_warnings, warn


def run_step(session: Session, chain: Chain, split: str, name: str, *, again: bool = False) -> Run:
    """The step that evaluates the chain. The data is checked here, before any training."""
    if split == CV and chain.training.folds:
        return cross_validation_step(session, fold_chains(chain), name, again=again)
    session.scorers.try_on(session.data.read(split))
    with collected_warnings() as warned:
        trains = train_steps(session, chain)
        check_evaluation(session, chain, split)
    return Run(
        key=digest("run", split, name, chain.plan_key, _training_key(session, chain)),
        needs=tuple(train for stage in trains.values() for train in stage.values()),
        chain=chain,
        trains=trains,
        split=split,
        name=name,
        again=again,
        warnings=tuple(warned),
    )


def fold_chains(chain: Chain) -> list[Chain]:
    """For each fold, the chain that learns without it."""
    training = chain.training
    return [replace(chain, training=training.without_fold(n)) for n in range(training.folds or 0)]


def cross_validation_step(
    session: Session, chains: Sequence[Chain], name: str, *, again: bool = False
) -> CrossValidation:
    """The step that evaluates in folds. `chains` has one for each fold."""
    session.scorers.try_on(session.data.read(CV))
    with collected_warnings() as warned:
        folds = [(chain, train_steps(session, chain)) for chain in chains]
        check_folds(session, chains)
    plans = [(chain.plan_key, _training_key(session, chain)) for chain in chains]
    return CrossValidation(
        key=digest("run", CV, name, plans),
        needs=tuple(t for _, trains in folds for stage in trains.values() for t in stage.values()),
        chain=chains[0],
        trains=folds[0][1],
        folds=folds,
        split=CV,
        name=name,
        again=again,
        warnings=tuple(warned),
    )


def _data(session: Session, chain: Chain) -> GoldData:
    return session.trainings.data(chain.training)


def _training_key(session: Session, chain: Chain) -> object:
    return _data(session, chain).training_hashes if chain.learns else None


def train_steps(session: Session, chain: Chain) -> dict[Stage, Mapping[str, Train]]:
    """For each stage, a step for each of its learners, by the learner's `plan_key`."""
    return {stage: _trains(session, chain, part) for stage, part in chain.parts.items()}


def _trains(
    session: Session, chain: Chain, part: Part, held_out: HeldOut | None = None
) -> dict[str, Train]:
    return {one.plan_key: _train(session, chain, one, held_out) for one in part.learners}


def _train(session: Session, chain: Chain, part: Part, held_out: HeldOut | None) -> Train:
    data = _data(session, chain)
    if not data.has("train", part.stage):
        advice = "Pass a trained model with --model PATH"
        if "train" not in data.splits:
            advice += ", train on other data with --train-on DATA, or cross-validate with --folds 5"
        raise InputError(
            f"{part.system.name} needs a model for {part.stage}, and {data.name} has no training "
            f"split with that layer. {advice}"
        )
    stages = learnt_stages(part, lambda stage: data.has("train", stage))
    for omission in data.omissions if Stage.POS in stages else ():
        warn(omission)
    has_dev = any(data.has("dev", stage) for stage in stages)
    if part.is_shared:
        inputs: tuple[Input, ...] = ()
        if any(chain.sources.get(stage) for stage in _not_gold(session, chain, part)):
            warn(f"{part.system.name} trains its stages together, so it learns from gold input")
    else:
        inputs = _inputs(session, chain, part)
    identity, words = part.system.training_identity(stages), data.read("train").word_count
    return Train(
        key=digest("train", stages, identity, _keys(inputs), held_out, data.training_hashes),
        needs=_steps(inputs),
        part=part,
        training=chain.training,
        inputs=inputs,
        stages=stages,
        words=words - words // held_out.folds if held_out else words,
        has_dev=has_dev,
        held_out=held_out,
    )


def _not_gold(session: Session, chain: Chain, part: Part) -> list[Stage]:
    """The stages that the part reads and that are not to be gold in its training data."""

    def differs(stage: Stage) -> bool:
        if stage not in chain.sources:
            return any(_data(session, chain).has(split, stage) for split in ("train", "dev"))
        return chain.sources[stage] is Given.FILE or chain.folds(stage) is not None

    return [s for s in part.stage.upstream[1:] if s in part.declared.reads and differs(s)]


def _inputs(session: Session, chain: Chain, part: Part) -> tuple[Input, ...]:
    inputs = []
    for stage in _not_gold(session, chain, part):
        source = chain.sources.get(stage)
        if isinstance(source, Part):
            inputs.append(_jackknifed(session, chain, source))
        else:
            inputs.append(Input(stage, source, prunes=chain.prunes(stage)))
    return tuple(inputs)


def _jackknifed(session: Session, chain: Chain, part: Part) -> Input:
    data, training = _data(session, chain), chain.training
    count, sentences = chain.folds(part.stage) or 0, len(data.read("train"))
    if count > sentences:
        raise InputError(f"cannot split {sentences} sentences into {count} folds")
    inputs = _inputs(session, chain, part)
    identity = (part.stage, part.plan_key, _keys(inputs), data.training_hashes)
    untrained = _without_own_models(part)
    folds = []
    for held_out in (HeldOut(number, count) for number in range(count)):
        trains = _trains(session, chain, untrained, held_out)
        needs = (*_steps(inputs), *(need for train in trains.values() for need in train.needs))
        key = digest("fold", *identity, held_out)
        folds.append(
            Fold(
                key=key,
                needs=needs,
                part=untrained,
                training=training,
                trains=trains,
                inputs=inputs,
                held_out=held_out,
            )
        )
    dev = None
    if "dev" in data.splits:
        trains = _trains(session, chain, part)
        needs = (*_steps(inputs), *trains.values())
        key = digest("predict", *identity)
        dev = Predict(
            key=key, needs=needs, part=part, training=training, trains=trains, inputs=inputs
        )
    return Input(part.stage, folds=tuple(folds), dev=dev, prunes=chain.prunes(part.stage))


def _without_own_models(part: Part) -> Part:
    """The part without its stored models, so that each fold trains its own."""
    if part.members:
        return replace(part, members=tuple(map(_without_own_models, part.members)))
    if part.model is None or part.model.is_stored:
        spec = replace(part.system.spec, model=None, model_hash=None)
        return Part(replace(part.system, spec=spec), part.stage)
    warn(
        f"{part.model.location} cannot be trained again for each fold. If it has seen the training "
        f"split, later stages learn from better {part.stage} input than they will be given"
    )
    return part


def _keys(inputs: tuple[Input, ...]) -> list[object]:
    return [[one.stage, one.given, one.prunes, [step.key for step in one.steps]] for one in inputs]


def _steps(inputs: tuple[Input, ...]) -> tuple[Step, ...]:
    return tuple(step for one in inputs for step in one.steps)
