"""Trains a model in a process of its own, and saves it with its manifest."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from stagewise.models import manifest as models
from stagewise.models.labelled_marks import MARKS_FILE, marks_of_text
from stagewise.models.manifest import Model
from stagewise.models.parts import Part
from stagewise.models.store import WantedModel, finish, unfinished_folder
from stagewise.models.training_sets import TrainingSet
from stagewise.runtime.workers.own_time import OutsideTimer
from stagewise.runtime.workers.pool import WorkerPool
from stagewise.support.errors import StagewiseError, collected_warnings, warn
from stagewise.support.progress import Outlook, progress_bar, say


def train_model(
    pool: WorkerPool, wanted: WantedModel, place: str = "", outlook: Outlook | None = None
) -> None:
    """Trains the model into its folder of the store. `place` is such as "model 3 of 14"."""
    folder, data, system = wanted.folder, wanted.data, wanted.part.system
    unfinished = unfinished_folder(folder)
    resumed = unfinished.exists() and any(unfinished.iterdir())
    unfinished.mkdir(exist_ok=True)
    words = data.train.word_count
    occasion = ", after an interruption" if resumed else ""
    text = wanted.part.model_labelled
    shown = f"{words:,} words{' and on model-labelled text' if text else ''}"
    say(f"Training {wanted.title} on {shown}{occasion}{place and f' ({place})'}")
    start = time.monotonic()
    with _recording_marks(text, unfinished), collected_warnings() as warned:
        took, files = train_into(unfinished, wanted.part, data, pool, wanted.title, outlook=outlook)
    wanted.files_read.note(files)
    seconds = time.monotonic() - start
    # If it was resumed, the seconds cover only the last attempt.
    training = took | {"wall_seconds": round(seconds, 1), "resumed": resumed}
    try:
        model = Model(
            location=str(unfinished),
            hash=models.files_hash(unfinished),
            system=system.name,
            stages=models.recorded_settings(system, data.stages),
            seed=system.spec.seed,
            words=words,
            warnings=tuple(warned),
        )
        models.write_manifest(wanted.with_origin(model), system, training)
        finish(folder)
    except OSError as error:
        raise StagewiseError(f"cannot save the model in {folder}: {error.strerror}") from error
    say(f"Trained {wanted.title} in {seconds:.0f} s: {folder}")


@contextmanager
def _recording_marks(text: Path | None, folder: Path) -> Iterator[None]:
    """Leaves the marks of the model-labelled text in the folder, once training has filled that."""
    if text is None:
        yield
        return
    with TemporaryFile(dir=folder.parent) as marks:
        marks.writelines(marks_of_text(text))  # first, so that a broken shard costs no training
        yield
        marks.seek(0)
        with (folder / MARKS_FILE).open("wb") as file:
            shutil.copyfileobj(marks, file)


def train_into(
    folder: Path,
    part: Part,
    data: TrainingSet,
    pool: WorkerPool,
    title: str,
    timeout: float | None = None,
    outlook: Outlook | None = None,
) -> tuple[dict[str, float], list[str]]:
    """Returns the seconds and threads used, and the files that a user's adapter read.

    `timeout` holds unless the user has set one.
    """
    for message in data.warnings:
        warn(message)
    resources = pool.resources.for_training()
    start = time.perf_counter()
    with pool.trainer(part, resources) as host, progress_bar(title, outlook) as report:
        arguments = (data.stages, data.train, data.dev, folder)
        timeout = pool.resources.timeout or timeout
        with (timer := OutsideTimer(host.pid, from_birth=True)).watching(slowness=20):
            cpu_seconds = host.call(part.name, "train", *arguments, timeout=timeout, report=report)
        own_seconds = timer.own_since(start)
        files = host.call(part.name, "files_read")
    if not any(folder.iterdir()):
        warn(
            f"{title} wrote nothing to its model's folder. Prediction runs in another process, "
            "so `train` must save what it learnt, and `load` must read it"
        )
    took = {"cpu_seconds": round(cpu_seconds, 1), "own_seconds": round(own_seconds, 1)}
    return took | {"threads": resources.thread_count}, files
