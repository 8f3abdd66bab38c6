"""Gives stored runs the scores of a later scoring version. The caller holds the write lock.

No score is lost: a metric that is replaced keeps its rows as `NAME@scoringVERSION`.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from stagewise.core.score_rows import Reliability, ScoreRow
from stagewise.core.stages import Stage
from stagewise.storage.access.leaderboard import refresh
from stagewise.storage.access.packed_run import pack_scores, run_columns, stage_columns
from stagewise.storage.access.plugin_scores import SCORING_MARK, add_scores
from stagewise.storage.access.write_runs import update_stage
from stagewise.storage.engine import schema as tables
from stagewise.storage.history.run_records import RunInfo, StoredRun


@dataclass(frozen=True)
class Rescored:
    run: StoredRun
    # The run's, with the later scoring version and its warnings and measures of confidence.
    info: RunInfo
    # The metrics whose stored rows no longer hold, and the rows that take their place.
    replaced: Collection[str]
    scores: Mapping[Stage, Sequence[ScoreRow]]


def store_rescored(connection: Connection, runs: Iterable[Rescored]) -> None:
    for one in runs:
        run_id, old = one.run.run_id, one.run.info.scoring_version
        columns = run_columns(one.info)
        changes = {"scoring_version": columns["scoring_version"]}
        if one.info.warnings != one.run.info.warnings:
            changes["warnings"] = columns["warnings"]
        row = tables.runs.c.run_id == run_id, tables.runs.c.scoring_version == old
        # Another process may have been quicker.
        is_ours = connection.execute(tables.runs.update().where(*row).values(changes)).rowcount
        if is_ours and one.replaced:
            _replace_scores(connection, one)
    refresh(connection)


def _replace_scores(connection: Connection, one: Rescored) -> None:
    run_id, scores = one.run.run_id, tables.scores.c
    connection.execute(
        tables.scores.update()
        .where(scores.run_id == run_id, scores.metric.in_(one.replaced))
        .values(metric=scores.metric + f"{SCORING_MARK}{one.run.info.scoring_version}")
    )
    add_scores(connection, run_id, pack_scores(one.scores), ())
    for stage in map(stage_columns, one.info.stages):
        findings = {name: stage[name] for name in (*Reliability._fields, "stage_warnings")}
        update_stage(connection, run_id, stage["stage"], findings)
