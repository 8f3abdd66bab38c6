"""A run as plain values, ready for the tables or for a file, and the way back from the tables."""

import dataclasses
import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC
from itertools import repeat
from typing import Any

from stagewise.core.score_rows import Reliability, ScoreRow
from stagewise.core.stages import Stage
from stagewise.formats.serialization import pack
from stagewise.storage.engine.values import storable_json, storable_number, storable_text
from stagewise.storage.history.run_records import NewRun, RunInfo, Speed, StageInfo, StoredRun
from stagewise.support.errors import InputError
from stagewise.support.passwords import mask_settings

_SPEED_COLUMNS = [field.name for field in dataclasses.fields(Speed)]
_RUN_COLUMNS = [f.name for f in dataclasses.fields(RunInfo) if f.name not in ("stages", "warnings")]
_IDENTITY = ("key", "dataset", "system", "split", "attempt")
TRAINING_COLUMNS = ("train_size", "train_on", "folds", "sample_size")
# What a stage's result came from.
ORIGIN = ("trained_on", "train_words", "train_hash", "system_hash")
# What else is known of a stage's chain without running it, and so can be added to an earlier run.
CHAIN_FACTS = ("seen", "seen_share", "published", "version_hash", "sources", "stage_warnings")
# The fields of `StageInfo` that the table holds as they are.
_PLAIN = ("mode", "model_hash", "chain_words_per_second", "seen_share", "version_hash", *ORIGIN)


@dataclasses.dataclass(frozen=True, kw_only=True)
class PackedRun:
    run: dict[str, Any]
    stages: list[dict[str, Any]]
    # The stage, then the fields of a ScoreRow.
    scores: Sequence[Sequence[Any]]
    gold: bytes
    predictions: bytes
    frequencies: bytes | None = None

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.run)


def fingerprint(run: Mapping[Any, Any]) -> str:
    """A run's unique key. It is a hash, since Postgres cannot index a long system name."""
    return hashlib.sha256(json.dumps([run[column] for column in _IDENTITY]).encode()).hexdigest()


def run_columns(info: RunInfo) -> dict[str, Any]:
    columns = {column: getattr(info, column) for column in _RUN_COLUMNS}
    return dict(storable_json(columns | {"warnings": _lines(info.warnings)}))


def _lines(texts: Iterable[str]) -> str:
    return "\n".join(dict.fromkeys(" ".join(text.split()) for text in texts))


def pack_run(new: NewRun) -> PackedRun:
    if new.info.seed is not None and abs(new.info.seed) >= 2**63:
        raise InputError(f"the seed {new.info.seed} is too large to store; the limit is 2^63 - 1")
    return PackedRun(
        run=run_columns(new.info) | {"attempt": storable_text(new.attempt)},
        stages=[stage_columns(stage) for stage in new.info.stages],
        scores=pack_scores(new.scores),
        gold=pack(new.gold),
        predictions=pack(new.predictions),
        frequencies=None if new.frequencies is None else _pack_frequencies(new.frequencies),
    )


def pack_scores(scores: Mapping[Stage, Sequence[ScoreRow]]) -> list[tuple[Any, ...]]:
    return [row for stage, rows in scores.items() if rows for row in _storable(stage, rows)]


def stored_run(run: Mapping[Any, Any], stages: Sequence[Mapping[Any, Any]]) -> StoredRun:
    columns = {column: run[column] for column in _RUN_COLUMNS}
    columns["choices"] = run["choices"] or {}
    warnings = tuple((run["warnings"] or "").splitlines())
    return StoredRun(
        run_id=run["run_id"],
        created_at=run["created_at"].astimezone(UTC),
        info=RunInfo(**columns, stages=tuple(map(_stage_info, stages)), warnings=warnings),
        recency=run["recency"],
        outdated_gold=run["outdated_gold"],
        outdated_scoring=run["outdated_scoring"],
        replaced=frozenset(Stage(stage["stage"]) for stage in stages if stage["replaced"]),
    )


def unpack_frequencies(data: bytes) -> dict[str, int]:
    return dict(json.loads(zlib.decompress(data)))


def _pack_frequencies(frequencies: Mapping[str, int]) -> bytes:
    return zlib.compress(json.dumps(dict(frequencies), default=int).encode())


def stage_columns(info: StageInfo) -> dict[str, Any]:
    columns = {
        "stage": info.stage,
        "starts_at": info.starts_at,
        "gold_inputs": ",".join(stage for stage in Stage if stage in info.gold_inputs),
        "oracle": bool(info.oracle),
        "options": mask_settings(info.options),
        "recipe": mask_settings(info.recipe),
        **{column: getattr(info.speed, column, None) for column in _SPEED_COLUMNS},
        **{column: getattr(info, column) for column in _PLAIN},
        **{column: getattr(info.reliability, column, None) for column in Reliability._fields},
        "counts": info.counts or None,
        "seen": info.seen,
        "published": _lines(info.published) or None,
        "sources": info.sources or None,
        "stage_warnings": _lines(info.warnings) or None,
    }
    return dict(storable_json(columns))


def _stage_info(row: Mapping[str, Any]) -> StageInfo:
    speed = {column: row[column] for column in _SPEED_COLUMNS}
    reliability = Reliability(*(row[column] for column in Reliability._fields))
    return StageInfo(
        stage=Stage(row["stage"]),
        starts_at=Stage(row["starts_at"]),
        gold_inputs=tuple(Stage(name) for name in row["gold_inputs"].split(",") if name),
        oracle=row["oracle"],
        options=dict(sorted(row["options"].items())),
        recipe=row["recipe"],
        speed=None if row["device"] is None else Speed(**speed),
        reliability=None if None in reliability else reliability,
        counts=dict(sorted((row["counts"] or {}).items())),
        seen=None if row["seen"] is None else tuple(row["seen"]),
        published=tuple((row["published"] or "").splitlines()),
        sources=row["sources"] or {},
        warnings=tuple((row["stage_warnings"] or "").splitlines()),
        **{column: row[column] for column in _PLAIN},
    )


def _storable(stage: Stage, rows: Sequence[ScoreRow]) -> Iterator[tuple[Any, ...]]:
    """The rows as the table holds them. Each distinct name or ratio is converted once."""
    columns = list(zip(*rows, strict=True))
    names, order, ratios, counts = columns[:5], columns[5], columns[6:9], columns[9:]
    texts = {name: storable_text(name) for column in names for name in set(column)}
    numbers = {ratio: storable_number(ratio) for column in ratios for ratio in set(column)}
    return zip(
        repeat(str(stage)),
        *(map(texts.__getitem__, column) for column in names),
        map(int, order),
        *(map(numbers.__getitem__, column) for column in ratios),
        *(map(int, column) for column in counts),
    )
