"""Locks that keep a stored model from being pruned while a command trains or uses it."""

import contextlib
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

import filelock

from stagewise.models.contents import is_listed
from stagewise.models.manifest import Model
from stagewise.support.progress import say


class Claims:
    """The models that one command has in use, until `close` or its death."""

    def __init__(self) -> None:
        # A claim is an empty file, which counts while its owner holds the lock of its name in the
        # same folder. A lock for each would use up the open files of a grid with many models.
        self._name = uuid.uuid4().hex[:8]
        self._locks: dict[Path, filelock.BaseFileLock] = {}
        self._claims: set[Path] = set()

    def add(self, folder: Path) -> None:
        """Claims a folder of the store, which need not exist yet."""
        claim = folder.with_name(f".{folder.name}.{self._name}.claim")
        with contextlib.suppress(OSError):  # the home may be read-only
            parent = folder.parent.resolve()
            self._locks.setdefault(parent, _claimant_lock(parent, self._name)).acquire()
            claim.touch()
            self._claims.add(claim)

    def add_given(self, models: Iterable[Model]) -> None:
        """Claims each of the models that lies in a model store, this home's or another's."""
        for model in models:
            path = model.path.resolve()
            for folder in filter(is_listed, (path, *path.parents[:-1])):
                self.add(folder)

    def close(self) -> None:
        while self._claims:
            self._claims.pop().unlink(missing_ok=True)
        while self._locks:
            _, lock = self._locks.popitem()
            if lock.is_locked:
                lock.release(force=True)
                Path(lock.lock_file).unlink(missing_ok=True)


def training_lock(folder: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(folder.with_name(f".{folder.name}.lock"))


def in_turn(lock: filelock.BaseFileLock, work: str) -> contextlib.AbstractContextManager[object]:
    """Takes the lock for a `with` block. If it must wait, it says that another is at `work`."""
    try:
        return lock.acquire(timeout=0)
    except filelock.Timeout:
        say(f"Waiting for another process that is {work}")
        return lock.acquire(poll_interval=0.2)


@contextlib.contextmanager
def unless_in_use(folder: Path) -> Iterator[bool]:
    """Yields whether no command trains or uses the model. Meanwhile none starts to train it."""
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(training_lock(folder).acquire(timeout=0))
            for path in folder.parent.glob(f".{folder.name}.*.claim"):
                claimant = _claimant_lock(folder.parent, path.name.split(".")[-2])
                with claimant.acquire(timeout=0) as lock:
                    path.unlink(missing_ok=True)  # its command was killed
                    Path(lock.lock_file).unlink(missing_ok=True)
        except filelock.Timeout:
            is_free = False
        else:
            is_free = True
        yield is_free


def _claimant_lock(parent: Path, name: str) -> filelock.BaseFileLock:
    return filelock.FileLock(parent / f".{name}.lock", thread_local=False)
