"""Scores of users' metrics and factors, kept so that a name has one meaning in a database.

A run's `versions` has an entry for each: "factor shape" -> "CODE.ANSWERS SOURCE". ANSWERS is a hash
of what it says of the run's gold. When a name passes to another version, the earlier one's scores
stay as `NAME@CODE.ANSWERS`. The caller of a function that writes holds the write lock.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection, func, select

from stagewise.storage.access.packed_run import PackedRun
from stagewise.storage.access.read_runs import read_run
from stagewise.storage.access.write_runs import insert_scores, update_run
from stagewise.storage.engine import schema as tables
from stagewise.storage.engine.values import storable_text
from stagewise.storage.history.latest import name_runs

# The stage, then the fields of a ScoreRow.
Score = Sequence[Any]
_COLUMNS = {"metric": 1, "factor": 3}
# Between a metric's name and the scoring version under which these rows of it were made.
SCORING_MARK = "@scoring"
_EARLIER = re.compile(rf"(@[0-9a-f]{{8}}\.[0-9a-f]{{8}}|{SCORING_MARK}[0-9]+)$")


@dataclass(frozen=True)
class ScorerVersion:
    """Which version of a metric or factor made some of a run's scores."""

    kind: str
    name: str
    version: str
    source: str
    gold_hash: str
    # Whether its scores go by the plain name.
    is_current: bool = True

    @property
    def label(self) -> str:
        return storable_text(self.name if self.is_current else f"{self.name}@{self.version}")

    def differs_from(self, other: "ScorerVersion") -> bool:
        """Whether the two must not share their name."""
        if (self.kind, storable_text(self.name)) != (other.kind, storable_text(other.name)):
            return False
        if self.gold_hash == other.gold_hash:
            return self.version != other.version
        return self.version.partition(".")[0] != other.version.partition(".")[0]

    def is_same_as(self, other: "ScorerVersion") -> bool:
        fields = attrgetter("kind", "name", "version", "gold_hash")
        return bool(fields(self) == fields(other))


def is_earlier(label: str) -> bool:
    """Whether a score's metric or factor is a version whose name has passed to another."""
    return bool(_EARLIER.search(label))


def scorer_versions(versions: Mapping[str, str], gold_hash: str) -> list[ScorerVersion]:
    """The added metrics and factors that a run's `versions` record."""
    scorers = []
    for key, value in versions.items():
        (kind, _, label), (version, _, source) = key.partition(" "), value.partition(" ")
        # An adapter may be called `metric`.
        if kind in _COLUMNS and is_earlier(f"@{version}"):
            name = _EARLIER.sub("", label)
            scorers.append(ScorerVersion(kind, name, version, source, gold_hash, name == label))
    return scorers


def stored_versions(connection: Connection) -> dict[int, list[ScorerVersion]]:
    """The added metrics and factors of each run that has any, by its id."""
    runs = tables.runs.c
    rows = connection.execute(select(runs.run_id, runs.versions, runs.gold_hash))
    return {run_id: scorers for run_id, *rest in rows if (scorers := scorer_versions(*rest))}


def claim_names(connection: Connection, scorers: Sequence[ScorerVersion], scored: int) -> list[str]:
    """Gives each scorer its plain name, and returns a warning if another version had it.

    `scored` is the run that is about to get these versions' scores.
    """
    losers: dict[ScorerVersion, list[int]] = defaultdict(list)
    for run_id, stored in stored_versions(connection).items() if scorers else ():
        for scorer in scorers:
            for old in stored:
                if old.is_current and old.differs_from(scorer):
                    _rename(connection, run_id, old, replace(old, is_current=False))
                    losers[scorer].append(run_id)
            for old in stored:
                if not old.is_current and old.is_same_as(scorer):
                    _rename(connection, run_id, old, scorer)
    advice = ". `stagewise rescore` adds the new ones to stored runs"
    return [
        f"the {one.kind} {one.name} {'has changed' if one.source else 'reads other comments'} "
        f"since it scored {name_runs(ids)}. Those scores are now called {one.name}@VERSION"
        + ("" if ids == [scored] else advice)
        for one, ids in losers.items()
    ]


def add_scores(
    connection: Connection, run_id: int, scores: Iterable[Score], scorers: Iterable[ScorerVersion]
) -> int:
    """Adds the scores of each metric and factor that the run lacks, and returns their number."""
    versions = read_run(connection, run_id).info.versions
    update_run(connection, run_id, {"versions": {**_entries(scorers), **versions}})
    present, table = stored_pairs(connection, run_id), tables.scores.c
    new = [score for score in scores if (score[1], score[3]) not in present]
    last = connection.scalar(select(func.max(table.position)).where(table.run_id == run_id))
    first = 0 if last is None else last + 1
    insert_scores(connection, [(run_id, i, *score) for i, score in enumerate(new, first)])
    return len(new)


def stored_pairs(
    connection: Connection, run_id: int, scorers: Sequence[ScorerVersion] = ()
) -> set[tuple[str, str]]:
    """The run's stored (metric, factor) pairs, less those of other versions of `scorers`."""
    table, info = tables.scores.c, read_run(connection, run_id).info
    pairs = select(table.metric, table.factor).where(table.run_id == run_id).distinct()
    for old in scorer_versions(info.versions, info.gold_hash):
        if any(map(old.differs_from, scorers)):
            pairs = pairs.where(table[old.kind] != old.label)
    return {(metric, factor) for metric, factor in connection.execute(pairs)}


def replace_gold(connection: Connection, gold_hash: str, document: bytes) -> None:
    """Updates the stored gold's comments and MISC, which factors read and no hash covers."""
    gold = tables.gold
    other = gold.update().where(gold.c.gold_hash == gold_hash, gold.c.document != document)
    connection.execute(other.values(document=document))


def as_named_here(
    packed: PackedRun, holders: Collection[ScorerVersion]
) -> tuple[PackedRun, list[ScorerVersion]]:
    """Renames a merged run's scores so that `holders`, the versions here, keep their names.

    Returns the run, and those of its versions that lose their plain name.
    """
    versions, labels, lost = dict(packed.run["versions"]), {}, []
    for scorer in scorer_versions(versions, packed.run["gold_hash"]):
        is_taken = any(scorer.differs_from(holder) for holder in holders)
        is_held = any(scorer.is_same_as(holder) for holder in holders)
        here = replace(scorer, is_current=is_held or (scorer.is_current and not is_taken))
        if here != scorer:
            labels[scorer] = here
            if scorer.is_current:
                lost.append(here)
    if not labels:
        return packed, []
    kept = {key: value for key, value in versions.items() if key not in _entries(labels)}
    names = {(_COLUMNS[old.kind], old.label): new.label for old, new in labels.items()}
    scores = [[names.get((i, v), v) for i, v in enumerate(score)] for score in packed.scores]
    run = packed.run | {"versions": kept | _entries(labels.values())}
    return replace(packed, run=run, scores=scores), lost


def _entries(scorers: Iterable[ScorerVersion]) -> dict[str, str]:
    return {f"{m.kind} {m.label}": storable_text(f"{m.version} {m.source}") for m in scorers}


def _rename(connection: Connection, run_id: int, old: ScorerVersion, new: ScorerVersion) -> None:
    table = tables.scores
    of_run, column = table.c.run_id == run_id, table.c[old.kind]
    # Any that have the new label are the same version's, from a merge.
    connection.execute(table.delete().where(of_run, column == new.label))
    connection.execute(
        table.update().where(of_run, column == old.label).values({column: new.label})
    )
    versions = read_run(connection, run_id).info.versions
    kept = {key: value for key, value in versions.items() if key not in _entries([old])}
    update_run(connection, run_id, {"versions": kept | _entries([new])})
