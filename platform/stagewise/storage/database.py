"""The database of runs, on SQLite or Postgres."""

import os
import shutil
import tempfile
import time
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from sqlalchemy import Column, ColumnElement, Connection, Table, select

from stagewise.core.document import Document
from stagewise.core.score_rows import ScoreRow
from stagewise.core.stages import Stage
from stagewise.formats.gold_hashes import parts_of
from stagewise.formats.serialization import pack, unpack
from stagewise.storage.access import plugin_scores, rescored
from stagewise.storage.access.leaderboard import make_latest
from stagewise.storage.access.model_use import models_of_runs
from stagewise.storage.access.packed_run import PackedRun, pack_run, pack_scores, unpack_frequencies
from stagewise.storage.access.read_runs import read_runs
from stagewise.storage.access.spool import read_spooled, spool_run, spooled_files
from stagewise.storage.access.stored_recommendations import read_recommendations
from stagewise.storage.access.write_runs import insert_run, reuse_run
from stagewise.storage.engine import schema as tables
from stagewise.storage.engine.connections import ConnectionLost, Connections
from stagewise.storage.engine.location import Location
from stagewise.storage.engine.read_only import Answer, ask
from stagewise.storage.engine.values import storable_json, storable_name
from stagewise.storage.history.latest import lateness
from stagewise.storage.history.run_records import NewRun, RunInfo, StoredRecommendation, StoredRun
from stagewise.storage.migration import CannotUpgrade, check_writable, migrate
from stagewise.support.errors import InputError, StagewiseError, warn
from stagewise.support.model_users import ModelUser

if TYPE_CHECKING:
    import pandas as pd

# Seconds between tries to store: together, time for Postgres to restart.
RECONNECT_DELAYS: tuple[float, ...] = (0.1, 0.5, 1, 2, 4)

_RESULTS = """
    SELECT r.run_id, created_at, dataset, split, gold_hash, system,
        t.stage, mode, starts_at, gold_inputs, oracle, seed, {scores},
        trained_on, train_words, system_hash
    FROM stagewise_runs r
    JOIN stagewise_stages t ON t.run_id = r.run_id
    JOIN stagewise_scores s ON s.run_id = t.run_id AND s.stage = t.stage
    WHERE r.run_id IN ({run_ids})
    ORDER BY s.run_id, s.position
"""


class Database:
    """The stored runs. It holds no connection between calls, which may be hours apart."""

    def __init__(self, location: Location) -> None:
        self._location = location
        self.connections = Connections(location)
        self.model_user = ModelUser("database", location.label, location.identity)
        self._gold: dict[str, Document] = {}

    @classmethod
    def open(cls, url: str | os.PathLike[str] | None = None, *, read_only: bool = False) -> Self:
        """Migrates, checks that runs can be stored, and stores any that were kept in files.

        `read_only` skips the check, for commands that store nothing.
        """
        location = Location.of(url)
        database = cls(location)
        if read_only and url and location.path and not location.path.exists():
            warn(f"there was no database at {location.label}; starting an empty one")
        try:
            migrate(database.connections)
        except CannotUpgrade:
            if not read_only or location.path is None:
                raise
            return cls._upgraded_copy(location.path, location.label)
        if not read_only:
            check_writable(database.connections)
        database._store_spooled_runs()
        return database

    @classmethod
    def _upgraded_copy(cls, path: Path, label: str) -> Self:
        """A migrated copy of a read-only SQLite file. It is deleted with the object."""
        folder = tempfile.mkdtemp(prefix="stagewise-")
        database = cls(replace(Location.of(Path(folder, "copy.db")), label=label))
        weakref.finalize(database, shutil.rmtree, folder, ignore_errors=True)
        shutil.copyfile(path, Path(folder, "copy.db"))
        migrate(database.connections)
        return database

    def __repr__(self) -> str:
        return f"<Database: {self.label}>"

    @property
    def label(self) -> str:
        """The path, or the URL without its password."""
        return self._location.label

    def store(self, run: NewRun) -> StoredRun:
        """Stores the run whole, or else keeps it in a file for the next `open`, and raises.

        It becomes the latest, also if it was there already.
        """
        packed = pack_run(run)
        self.model_user.note(models_of_runs([run.info]))
        try:
            return _with_retries(lambda: self._store(packed))
        except StagewiseError as error:
            try:
                path = spool_run(self._location, packed)
            except StagewiseError as fault:
                outcome = f"Nor could the run be kept in a file: {fault}."
            else:
                outcome = (
                    f"The run is kept in {path}. The next command that opens this database "
                    "will store it, so nothing needs to be computed again."
                )
            raise StagewiseError(f"{error}\n{outcome}") from None

    def reuse(self, run: StoredRun, info: RunInfo) -> StoredRun:
        """Makes a stored run the latest, and fills what it lacks from `info`.

        Other code or training data may give the very same model, and so find the same run. That
        is another system all the same, and gets a copy of the run.
        """
        self.model_user.note(models_of_runs([run.info, info]))
        return _with_retries(
            lambda: self._make_latest(lambda connection: reuse_run(connection, run.run_id, info))
        )

    def scored_pairs(
        self, run_id: int, scorers: Sequence[plugin_scores.ScorerVersion]
    ) -> set[tuple[str, str]]:
        with self.connections.reading() as connection:
            return plugin_scores.stored_pairs(connection, run_id, scorers)

    def add_scores(
        self,
        run: StoredRun,
        scores: Mapping[Stage, Sequence[ScoreRow]],
        scorers: Sequence[plugin_scores.ScorerVersion],
        gold: Document,
    ) -> int:
        """Adds the scores that the run lacks, and counts them. `scorers` get the plain names."""
        rows, document = pack_scores(scores), pack(gold) if scorers else None
        with self.connections.writing() as connection:
            displaced = plugin_scores.claim_names(connection, scorers, run.run_id)
            count = plugin_scores.add_scores(connection, run.run_id, rows, scorers)
            if document is not None:
                plugin_scores.replace_gold(connection, run.info.gold_hash, document)
        for message in displaced:
            warn(message)
        return count

    def store_rescored(self, runs: Iterable[rescored.Rescored]) -> None:
        """Stores the new scores of all these runs, or of none."""
        with self.connections.writing() as connection:
            rescored.store_rescored(connection, runs)

    def find_runs(self, key: str, dataset: str, system: str) -> list[StoredRun]:
        """The runs with this key that were stored under these names, the latest first."""
        found = self._runs(*_equal(tables.runs, key=key, dataset=dataset, system=system))
        return sorted(found, key=lateness, reverse=True)

    def find_run(self, key: str, dataset: str, system: str) -> StoredRun | None:
        return next(iter(self.find_runs(key, dataset, system)), None)

    def runs(
        self,
        *,
        dataset: str | None = None,
        split: str | None = None,
        gold_hash: str | None = None,
        system: str | None = None,
    ) -> list[StoredRun]:
        """Oldest first. `gold_hash` also finds runs that left some of its span layers unused."""
        given = _equal(tables.runs, dataset=dataset, split=split, system=system)
        if gold_hash is not None:
            given.append(tables.runs.c.gold_hash.in_(parts_of(gold_hash)))
        return self._runs(*given)

    def scores(
        self,
        run_id: int,
        *,
        stage: Stage | None = None,
        metric: str | None = None,
        base: str | None = None,
        factor: str | None = None,
        labels: str | None = None,
    ) -> list[tuple[Stage, ScoreRow]]:
        """The run's scores that fit all that is given, in the order of storing."""
        table = tables.scores
        cell = _equal(table, stage=stage, metric=metric, base=base, factor=factor, labels=labels)
        query = (
            select(table.c.stage, *(table.c[name] for name in ScoreRow._fields))
            .where(table.c.run_id == int(run_id), *cell)
            .order_by(table.c.position)
        )
        with self.connections.reading() as connection:
            return [(Stage(name), ScoreRow(*row)) for name, *row in connection.execute(query)]

    def results(self, run_ids: Iterable[int]) -> "pd.DataFrame":
        """These runs' rows of the `results` view, in the order in which they were stored."""
        listed = ", ".join(str(int(run_id)) for run_id in run_ids) or "NULL"
        frame = self.query(_RESULTS.format(scores=", ".join(ScoreRow._fields), run_ids=listed))
        return frame.astype(dict.fromkeys(("precision", "recall", "f1"), float))

    def gold(self, gold_hash: str) -> Document:
        if gold_hash not in self._gold:
            columns = tables.gold.c
            self._gold[gold_hash] = unpack(
                self._value(columns.document, columns.gold_hash, gold_hash)
            )
        return self._gold[gold_hash]

    def prefer_gold(self, gold_hash: str, document: Document) -> None:
        """Makes `gold` return this document, whose comments may be newer than the stored."""
        self._gold |= dict.fromkeys(parts_of(gold_hash), document)

    def predictions(self, run_id: int) -> Document:
        columns = tables.predictions.c
        return unpack(self._value(columns.document, columns.run_id, int(run_id)))

    def frequencies(self, run_id: int) -> dict[str, int] | None:
        """Each form's count in the run's training split. None if there was no such split."""
        columns = tables.predictions.c
        data = self._value(columns.frequencies, columns.run_id, int(run_id))
        return None if data is None else unpack_frequencies(data)

    def store_recommendation(
        self, dataset: str, gold_hash: str, content: Mapping[str, Any]
    ) -> None:
        row = storable_json({"dataset": dataset, "gold_hash": gold_hash, "content": content})
        row["created_at"] = datetime.now(UTC)
        with self.connections.writing() as connection:
            connection.execute(tables.recommendations.insert(), row)

    def recommendations(self) -> list[StoredRecommendation]:
        """The stored recommendations, oldest first."""
        with self.connections.reading() as connection:
            return read_recommendations(connection)

    def query(self, sql: str) -> "pd.DataFrame":
        """Answers one read-only statement. It takes no parameters: `%` and `:` are plain text."""
        return self.answer(sql).frame()

    def answer(self, sql: str) -> Answer:
        """The same as `query`, without loading pandas."""
        return ask(self.connections, sql)

    def _runs(self, *conditions: ColumnElement[bool]) -> list[StoredRun]:
        with self.connections.reading() as connection:
            return read_runs(connection, *conditions)

    def _value(self, column: Column[Any], key: Column[Any], wanted: object) -> Any:
        with self.connections.reading() as connection:
            row = connection.execute(select(column).where(key == wanted)).first()
        if row is None:
            raise InputError(f"the database {self.label} has no run with {key.name} {wanted}")
        return row[0]

    def _make_latest(self, write: Callable[[Connection], int]) -> StoredRun:
        """Calls `write` in a transaction, and makes the run whose id it returns the latest."""
        # Since `open`, a newer release may have migrated the database, or a restart emptied it.
        migrate(self.connections)
        with self.connections.writing() as connection:
            run_id = write(connection)
            displaced = make_latest(connection, run_id)
            (run,) = read_runs(connection, tables.runs.c.run_id == run_id)
        for message in displaced:
            warn(message)
        return run

    def _store(self, packed: PackedRun) -> StoredRun:
        return self._make_latest(lambda connection: insert_run(connection, packed))

    def _store_spooled_runs(self) -> None:
        for path in spooled_files(self._location):
            try:
                self._store(read_spooled(path))
                path.unlink(missing_ok=True)
            except FileNotFoundError:  # Another process has just stored it.
                continue
            except (StagewiseError, OSError) as error:
                warn(f"the run kept in {path} could not be stored: {error}")


def _with_retries(write: Callable[[], StoredRun]) -> StoredRun:
    for delay in RECONNECT_DELAYS:
        try:
            return write()
        except ConnectionLost:
            time.sleep(delay)
    return write()


def _equal(table: Table, **values: str | None) -> list[ColumnElement[bool]]:
    """A condition for each value that is given."""
    given = {name: value for name, value in values.items() if value is not None}
    return [table.c[name] == storable_name(value) for name, value in given.items()]
