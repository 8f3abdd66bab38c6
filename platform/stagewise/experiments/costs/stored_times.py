"""The time that a training will take, going by the models that were trained alike."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

from stagewise.experiments.steps.step import Step, in_order
from stagewise.experiments.steps.training import Fold, Train
from stagewise.models.manifest import Model, models_folder, read_manifest, recorded_settings
from stagewise.registry.hashing import digest
from stagewise.support.errors import InputError

# Some trainers' time grows with the data and some make a fixed number of updates, so a time says
# little about data that is more than this many times larger or smaller.
_SIMILAR_SIZE = 1.5


class Timing(NamedTuple):
    # A hash of the system's name and of the settings of each stage that it learns.
    kind: str
    words: int
    seconds: float


def with_needs(steps: Iterable[Step]) -> list[Step]:
    """The steps and all that they need, in order, with the training that a fold does itself."""
    return in_order(
        one
        for step in in_order(steps)
        for one in (*(step.trains.values() if isinstance(step, Fold) else ()), step)
    )


class StoredTimes:
    """The timings of the stored models."""

    def __init__(self) -> None:
        self._models: dict[Path, Model | None] = {}
        self.refresh()

    def refresh(self) -> None:
        """Reads the models that have been stored since."""
        for folder in set(models_folder().glob("*/[!.]*")) - self._models.keys():
            with suppress(InputError, OSError):  # a broken model is reported where it is used
                self._models[folder] = read_manifest(folder)

    def stored_seconds(self, step: Train, threads: int | None) -> float | None:
        """An estimate from the stored models with the same settings, and `threads` if given."""
        timings = [
            Timing(digest(model.system, model.stages), model.words, model.pace[0])
            for model in self._models.values()
            if model and model.words and model.pace
            if threads in (None, model.pace[1])
        ]
        return scaled(timings, step)


def timing_of(step: Train, seconds: float) -> Timing:
    system = step.part.system
    return Timing(digest(system.name, recorded_settings(system, step.stages)), step.words, seconds)


def scaled(timings: Iterable[Timing], step: Train) -> float | None:
    """The step's seconds, by the timings of its kind and size. None if there are none."""
    kind, words, _ = timing_of(step, 0)
    alike = [
        one.seconds * words / one.words
        for one in timings
        if one.kind == kind and 1 / _SIMILAR_SIZE <= words / one.words <= _SIMILAR_SIZE
    ]
    return median(alike) if alike else None
