"""Says which of a command's models is in training, and how long the rest will take."""

import time
from collections.abc import Iterable
from contextlib import suppress
from statistics import fmean

from stagewise.experiments.costs.stored_times import StoredTimes, scaled, timing_of, with_needs
from stagewise.experiments.session import Session
from stagewise.experiments.steps.step import Step
from stagewise.experiments.steps.training import Train
from stagewise.support.errors import StagewiseError, withheld_warnings
from stagewise.support.progress import duration

_LEAST_SECONDS = 10


class ModelProgress:
    def __init__(self) -> None:
        self._models: dict[str, Train] = {}
        self._threads: int | None = None
        self._finished: set[str] = set()
        self._times: StoredTimes | None = None
        self._seconds: dict[str, float | None] = {}
        self._start: float | None = None
        self._slowness = 1.0
        # The key of the model in training, and when it started.
        self._current: tuple[str, float] | None = None

    @classmethod
    def follow(cls, session: Session, steps: Iterable[Step]) -> None:
        """Makes the session say the number of each model, and the time left as it trains."""
        progress = cls()
        progress.expect(session, steps)
        session.place_of, session.outlook = progress._starting, progress._outlook

    def expect(self, session: Session, steps: Iterable[Step]) -> None:
        """Counts the models that the steps have yet to train."""
        self._threads = session.resources.threads
        for step in with_needs(steps):
            # A step that cannot be looked up says why when its turn comes.
            with suppress(StagewiseError), withheld_warnings():
                if isinstance(step, Train) and not step.is_done(session):
                    self._models.setdefault(step.key, step)

    def start(self) -> None:
        self._start = self._start or time.monotonic()

    def finished(self, steps: Iterable[Step]) -> str:
        """Notes that the steps are over. Returns the progress, if they trained a model."""
        new = {step.key for step in with_needs(steps)} & self._models.keys() - self._finished
        self._finished |= new
        return self._status(len(self._finished)) if new else ""

    def _starting(self, key: str) -> str:
        if key not in self._models:
            self._current = None
            return ""
        self.start()
        status = self._status(len(self._finished) + 1)
        self._finished.add(key)  # by the time that the next one starts
        self._current = key, time.monotonic()
        return status

    def _status(self, number: int) -> str:
        times = self._times = self._times or StoredTimes()
        times.refresh()
        self._seconds = {k: times.stored_seconds(s, self._threads) for k, s in self._models.items()}
        done = [self._seconds[key] for key in self._finished]
        if any(done):
            # The pace so far covers evaluation, other workers and a busy machine.
            usual = fmean(filter(None, done))
            self._slowness = (time.monotonic() - (self._start or 0)) / (usual * len(done))
        count = len(self._models)
        place = f"model {number} of {count}" if count > 1 else ""
        return ", ".join(filter(None, [place, _in_all(self._later().values())]))

    def _later(self) -> dict[str, float | None]:
        """The seconds of each model that has not started, where stored times tell them."""
        later = ((key, self._seconds[key]) for key in self._models.keys() - self._finished)
        return {key: seconds and seconds * self._slowness for key, seconds in later}

    def _outlook(self, left: float) -> str:
        """The time for the whole command, given what is left of the model in training."""
        if self._current is None or not (later := self._later()):
            return ""
        key, start = self._current
        timing = timing_of(self._models[key], time.monotonic() - start + left)
        rest = (scaled([timing], self._models[one]) or later[one] for one in later)
        return _in_all([left, *rest])


def _in_all(seconds: Iterable[float | None]) -> str:
    """Their sum in words. Systems differ a hundredfold, so an unknown time is not guessed."""
    seconds = list(seconds)
    if (total := sum(filter(None, seconds))) < _LEAST_SECONDS:
        return ""
    return f"{'at least' if None in seconds else 'about'} {duration(total)} left in all"
