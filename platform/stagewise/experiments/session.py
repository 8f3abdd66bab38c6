"""What one command works with: its data, database, resources, systems and warm workers."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Hashable, Iterable
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

from stagewise.datasets.data_argument import DataLike, in_encoding
from stagewise.datasets.gold import GoldData
from stagewise.datasets.training_data import TrainingSets
from stagewise.experiments.predicting import ChainRunner
from stagewise.models.store import ModelStore
from stagewise.registry.resolver import Resolver
from stagewise.runtime.resources import Resources
from stagewise.runtime.workers.pool import WorkerPool
from stagewise.scoring.metrics.scorers import BUILT_IN, Scorers
from stagewise.support.progress import Outlook

if TYPE_CHECKING:  # `check` and `export` should not wait for SQLAlchemy
    from stagewise.storage.database import Database

T = TypeVar("T")


class Session:
    """Opens data and databases, and starts workers, only when needed. Close it, or use `with`."""

    def __init__(
        self,
        data: DataLike | None = None,
        *,
        dataset: str | None = None,
        encoding: str | None = None,
        device: str = "auto",
        threads: int | None = None,
        timeout: float | None = None,
        allow_text_mismatch: bool = False,
        db: str | os.PathLike[str] | Database | None = None,
        read_only: bool = False,
        again: bool = False,
        scorers: Scorers = BUILT_IN,
    ) -> None:
        self._dataset, self._db, self._read_only = dataset, db, read_only
        self.encoding, self.allow_text_mismatch = encoding, allow_text_mismatch
        self.systems, self.scorers = Resolver(timeout, stored_names=self._stored_names), scorers
        stale = time.time() if again else 0.0
        self._begin(data, Resources(device, threads, timeout, stale_before=stale))

    def on(self, data: DataLike, *, device: str) -> Session:
        """A session for other data, which shares this one's database and systems."""
        other = copy(self)
        other._db = self.database
        for own in ("data", "trainings"):
            vars(other).pop(own, None)
        other._begin(data, replace(self.resources, device=device))
        return other

    def _begin(self, data: DataLike | None, resources: Resources) -> None:
        self._source, self.resources = data, resources
        self._opened: list[tuple[DataLike, GoldData]] = []
        self.pool = WorkerPool(resources)
        self.store = ModelStore(self.pool.claims)
        self.chains = ChainRunner(self.pool, check_text=not self.allow_text_mismatch)
        # Each finished step's result by its key, and whatever `once` has computed.
        self.results: dict[Hashable, Any] = {}
        # Given the key of a training that starts, returns text such as "model 3 of 14".
        self.place_of: Callable[[str], str] = lambda key: ""
        self.outlook: Outlook | None = None

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """What `compute` returns. It is called only the first time that the key is used."""
        if key not in self.results:
            self.results[key] = compute()
        result: T = self.results[key]
        return result

    @cached_property
    def data(self) -> GoldData:
        assert self._source is not None
        return self._open(self._source, self._dataset)

    @cached_property
    def trainings(self) -> TrainingSets:
        return TrainingSets(self.data.whole, self._open)

    def _open(self, data: DataLike, name: str | None = None) -> GoldData:
        self._opened.append((data, gold := GoldData(in_encoding(data, self.encoding), name=name)))
        return gold

    def file_hashes(self, others: Iterable[DataLike], *, own: bool = True) -> dict[str, str]:
        """The SHA-256 of each file that was read of these data sets, and with `own` of its own."""
        wanted = [self._source, *others] if own else list(others)
        opened = (gold for data, gold in self._opened if data in wanted)
        return {path: known for gold in opened for path, known in gold.file_hashes.items()}

    @cached_property
    def database(self) -> Database:
        from stagewise.storage.database import Database

        if isinstance(self._db, Database):
            return self._db
        return Database.open(self._db, read_only=self._read_only)

    def _stored_names(self) -> set[str]:
        return {run.info.system for run in self.database.runs()}

    def close(self) -> None:
        self.pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
