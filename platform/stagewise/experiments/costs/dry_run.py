"""`--dry-run`: the steps of a command, each with an estimate of its time."""

import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from stagewise.experiments.costs.stored_times import (
    StoredTimes,
    Timing,
    scaled,
    timing_of,
    with_needs,
)
from stagewise.experiments.session import Session
from stagewise.experiments.steps.evaluating import Run
from stagewise.experiments.steps.step import Step
from stagewise.experiments.steps.training import PartStep, Train
from stagewise.runtime.training_trial import trial_seconds
from stagewise.support.errors import withheld_warnings
from stagewise.support.progress import say

# No trial starts once the earlier ones have taken this long.
TRIAL_BUDGET_SECONDS = 180
_TRIAL_SENTENCES = 30


class Estimate(NamedTuple):
    # On an idle machine. None if unknown.
    seconds: float | None = None
    # "stored times" or "trial".
    basis: str | None = None


class Estimator:
    """Estimates from stored times, or else from a trial, which leaves nothing behind."""

    def __init__(self) -> None:
        self._stored = StoredTimes()
        self._trials: list[Timing] = []
        self._deadline = time.monotonic() + TRIAL_BUDGET_SECONDS

    def of(self, session: Session, step: Step) -> Estimate:
        """The time of a step that is still to do, without that of its needs."""
        if isinstance(step, Train):
            return self._training(session, step)
        return self._evaluation(session, step) if isinstance(step, Run) else Estimate()

    def _may_try(self, step: Step) -> bool:
        """False once the time is up, and for a system that would send text to a server."""
        parts = [one for part in step.parts for one in part.walk()]
        return time.monotonic() < self._deadline and not any(
            one.system.is_metered or one.system.ask("privacy_notice", one.stage) for one in parts
        )

    def _training(self, session: Session, step: Train) -> Estimate:
        if (seconds := self._stored.stored_seconds(step, session.resources.threads)) is not None:
            return Estimate(seconds, "stored times")
        if (seconds := scaled(self._trials, step)) is None and self._may_try(step):
            say(f"Timing a short trial of {step.part.system.name} {_stages(step)}")
            if seconds := trial_seconds(session.pool, step.part, step.gold_training_set(session)):
                self._trials.append(timing_of(step, seconds))
        return Estimate(seconds, "trial") if seconds else Estimate()

    def _evaluation(self, session: Session, step: Run) -> Estimate:
        gold = session.data.read(step.split)
        loads = step.chain.training.folds or 1
        results = (r.info.stages for r in session.once("stored runs", session.database.runs))
        speeds = {
            (info.recipe["system"], info.stage, info.recipe.get("preset")): info.speed
            for infos in results
            for info in infos
            if info.recipe and info.speed
        }
        own = [
            speeds.get((p.system.spec.system, p.stage, p.system.spec.preset)) for p in step.parts
        ]
        basis = "stored times"
        if not all(own) and self._may_try(step) and all(n.is_done(session) for n in step.needs):
            sample = gold[:: max(1, len(gold) // _TRIAL_SENTENCES)]
            with withheld_warnings():
                prediction = session.chains.predict(step.trained(session), sample)
            own, basis = list(prediction.speeds.values()), "trial"
        if not own or not all(own):
            return Estimate()
        seconds = (gold.word_count / s.words_per_second + loads * s.load_seconds for s in own if s)
        return Estimate(sum(seconds), basis)


def planned_work(session: Session, steps: Iterable[Step]) -> list[dict[str, Any]]:
    """A row for each of the steps and their needs: what it is, its status and its estimate."""
    estimator, rows = Estimator(), []
    for step in with_needs(steps):
        is_done = step.is_done(session)
        estimate = Estimate() if is_done else estimator.of(session, step)
        row = {"step": step.kind, **describe_step(step, session)._asdict(), "detail": step.detail}
        rows.append(row | {"status": "stored" if is_done else "to do"} | estimate._asdict())
    return rows


class Description(NamedTuple):
    # For a model, what it learns from.
    dataset: str
    system: str
    # For a shared model, each stage that it learns.
    stage: str
    seed: int | None


def describe_step(step: Step, session: Session) -> Description:
    if isinstance(step, Run):
        return Description(session.data.name, step.name, step.chain.last.value, step.chain.seed)
    assert isinstance(step, PartStep)
    part, size = step.part, step.training.size
    label = part.system.label({"train_size": str(size)} if size else {})
    data = session.trainings.data(step.training)
    return Description(data.name, label, _stages(step), part.seed)


def _stages(step: PartStep) -> str:
    return ", ".join(step.stages if isinstance(step, Train) else [step.part.stage])
