"""Plans the runs of all the candidates, so that what cannot work shows before any training."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from stagewise.core.layers import has_stage
from stagewise.core.stages import Stage
from stagewise.datasets.training_data import Training
from stagewise.experiments.plans.planning import check_chain
from stagewise.experiments.steps.evaluating import Run
from stagewise.recommendation.candidates.competitors import Competitor
from stagewise.recommendation.held_out import HeldOutData
from stagewise.recommendation.objective import Objective
from stagewise.support.errors import InputError, StagewiseError, warn

# Errors advise the flags of `run`. Here a system's model and settings go in its name.
_ADVICE = {
    r"--model ([\w/-]+(?:\.\w+)*)": r"SYSTEM[model=\1]",
    r"--model\b": "SYSTEM[model=PATH]",
    r"--set ([\w.]+=[\w/+-]+)": r"SYSTEM[\1]",
    r"\. Name a source with --with \S+": "",
}


@dataclass(frozen=True, eq=False)
class PlannedCandidate:
    """One stage of a system with one training set, and the step that scores it alone."""

    competitor: Competitor
    stage: Stage
    training: Training
    training_name: str | None
    step: Run
    is_baseline: bool


def plan_candidates(
    held_out: HeldOutData,
    competitors: Sequence[Competitor],
    objective: Objective,
    start: Stage | None,
    asked_for: Collection[Stage],
) -> list[PlannedCandidate]:
    """The candidates in stage order. Beyond `asked_for`, a stage trains only if it is read."""
    stages = [
        stage
        for stage in objective.stages_from(start)
        if has_stage(held_out.gold, stage) and any(stage in one.stages for one in competitors)
    ]
    planned: list[PlannedCandidate] = []
    for stage in reversed(stages):
        readers = (part for one in planned for part in one.step.chain.walk() if not part.members)
        is_wanted = (
            stage in (*asked_for, stages[0], objective.stage)
            or objective.may_read(stage)
            or any(stage in part.declared.reads for part in readers)
        )
        planned[:0] = [
            one
            for competitor in competitors
            if stage in competitor.stages
            for one in planned_stage(held_out, competitor, stage, stage is objective.stage)
            if is_wanted or not one.step.needs or one.step.parts[-1].is_shared
        ]
    if all(one.stage is not objective.stage for one in planned):
        raise InputError(f"no system can run {objective.stage} {held_out.where}")
    return planned


def planned_stage(
    held_out: HeldOutData, competitor: Competitor, stage: Stage, is_scored: bool
) -> Iterator[PlannedCandidate]:
    """A candidate for each training set. The baseline is the first: the public one, if any."""
    session = held_out.session
    untrained: dict[str | None, Training] = {None: Training()}
    trainings = held_out.trainings() if competitor.learns else untrained
    for number, (training_name, training) in enumerate(trainings.items()):
        name = competitor.name_with(session.trainings.label(training))
        is_baseline, data = competitor.is_baseline and not number, session.trainings.data(training)
        try:
            chain = competitor.alone(stage, training)
            check_chain(chain, held_out.gold)
            step = replace(held_out.run_step(held_out.for_each_fold(chain), name), timed_here=True)
        except StagewiseError as error:
            # Training data without some earlier layer is no fault of the system.
            is_excused = not is_scored and "train" in data.splits and not data.has("train", stage)
            if is_excused and not is_baseline:
                warn(f"{name} is left out of {stage}: {_cause(error)}")
            else:
                cannot_run(
                    held_out, name, stage, error, is_fatal=is_baseline or competitor.is_named
                )
        else:
            yield PlannedCandidate(competitor, stage, training, training_name, step, is_baseline)


def cannot_run(
    held_out: HeldOutData, name: str, stage: Stage, error: StagewiseError, *, is_fatal: bool
) -> None:
    """Leaves the system out of the stage, or stops the command."""
    cause = _cause(error)
    if is_fatal:
        kind = InputError if isinstance(error, InputError) else StagewiseError
        raise kind(f"{name} cannot run {stage}: {cause}\nMend that, or name other systems")
    held_out.leave_out(name, f" of {stage}: {cause}")


def _cause(error: StagewiseError) -> str:
    cause = str(error)
    for flag, spelling in _ADVICE.items():
        cause = re.sub(flag, spelling, cause)
    return cause
