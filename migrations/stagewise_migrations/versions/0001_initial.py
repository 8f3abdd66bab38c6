"""The tables, and the four public views."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None

# Postgres sorts as SQLite does under the C collation.
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
# Postgres has round(numeric, 2) but no round(float8, 2).
NUMBER = sa.Float().with_variant(sa.Numeric(), "postgresql")
# Unlike json, jsonb can be grouped and compared.
OPTIONS = sa.JSON().with_variant(postgresql.JSONB(), "postgresql")

UNSLICED = "factor = 'all' AND base = 'token' AND labels = 'main'"
RUN = """r.run_id, r.created_at, r.dataset, r.split, r.gold_hash, r.system,
    t.stage, t.mode, t.starts_at, t.gold_inputs, t.oracle, r.seed"""
CELL = "s.metric, s.base, s.factor, s.labels, s.bucket, s.bucket_order"
RATIOS = "s.precision, s.recall, s.f1"
COUNTS = "s.gold_total, s.system_total, s.gold_correct, s.system_correct"
STAGES = "stagewise_runs r JOIN stagewise_stages t ON t.run_id = r.run_id"
SCORES = f"{STAGES} JOIN stagewise_scores s ON s.run_id = t.run_id AND s.stage = t.stage"

VIEWS = {
    "runs": f"""
        SELECT {RUN}, t.options, t.model_hash, r.scoring_version, t.device, t.processor, t.threads,
            t.words_per_second, t.sentences_per_second, t.load_seconds, t.peak_memory_mb
        FROM {STAGES}""",
    "results": f"SELECT {RUN}, {CELL}, {RATIOS}, {COUNTS} FROM {SCORES}",
    "results_long": f"""
        SELECT {RUN}, {CELL}, k.relevance,
            CASE k.relevance WHEN 'precision' THEN s.precision WHEN 'recall' THEN s.recall
                ELSE s.f1 END AS value,
            {COUNTS}
        FROM {SCORES} CROSS JOIN (
            SELECT 'precision' AS relevance UNION ALL SELECT 'recall' UNION ALL SELECT 'f1'
        ) k""",
    # Grouping by `oracle` too keeps an oracle from displacing a fair run of the same name.
    "leaderboard": f"""
        SELECT {RUN}, {CELL}, {RATIOS}, {COUNTS}, t.words_per_second, t.sentences_per_second
        FROM {SCORES}
        WHERE {UNSLICED} AND (t.run_id, t.stage) IN (
            SELECT max(r.run_id), t.stage FROM {STAGES}
            GROUP BY r.dataset, r.gold_hash, r.system, r.seed, t.stage, t.gold_inputs, t.oracle
        )""",
}


def required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def upgrade() -> None:
    op.create_table(
        "stagewise_gold",
        sa.Column("gold_hash", TEXT, primary_key=True),
        *required(sa.LargeBinary, "document"),
    )
    op.create_table(
        "stagewise_runs",
        sa.Column("run_id", sa.Integer, primary_key=True),
        *required(sa.DateTime(timezone=True), "created_at"),
        *required(TEXT, "fingerprint", "key", "attempt", "dataset", "split", "gold_hash", "system"),
        *optional(sa.BigInteger, "seed"),
        *required(TEXT, "scoring_version"),
        *required(sa.JSON, "versions"),
        sa.UniqueConstraint("fingerprint", name="stagewise_runs_fingerprint"),
        sa.ForeignKeyConstraint(["gold_hash"], ["stagewise_gold.gold_hash"]),
    )
    op.create_index("stagewise_runs_key", "stagewise_runs", ["key"])
    op.create_table(
        "stagewise_predictions",
        sa.Column("run_id", sa.Integer, sa.ForeignKey("stagewise_runs.run_id"), primary_key=True),
        *required(sa.LargeBinary, "document"),
        *optional(sa.LargeBinary, "frequencies"),
    )
    op.create_table(
        "stagewise_stages",
        *required(sa.Integer, "run_id", "position"),
        *required(TEXT, "stage", "mode", "starts_at", "gold_inputs"),
        *required(sa.Boolean, "oracle"),
        *required(OPTIONS, "options"),
        *optional(sa.JSON, "recipe"),
        *optional(TEXT, "model_hash", "device", "processor"),
        *optional(sa.Integer, "threads"),
        *optional(NUMBER, "words_per_second", "sentences_per_second"),
        *optional(NUMBER, "load_seconds", "peak_memory_mb"),
        sa.PrimaryKeyConstraint("run_id", "stage"),
        sa.ForeignKeyConstraint(["run_id"], ["stagewise_runs.run_id"]),
    )
    op.create_table(
        "stagewise_scores",
        *required(sa.Integer, "run_id", "position"),
        *required(TEXT, "stage", "metric", "base", "factor", "labels", "bucket"),
        *required(sa.BigInteger, "bucket_order"),
        *optional(NUMBER, "precision", "recall", "f1"),
        *required(sa.Integer, "gold_total", "system_total", "gold_correct", "system_correct"),
        sa.PrimaryKeyConstraint("run_id", "position"),
        sa.ForeignKeyConstraint(
            ["run_id", "stage"], ["stagewise_stages.run_id", "stagewise_stages.stage"]
        ),
        sqlite_with_rowid=False,
    )
    # About one score in a thousand is unsliced, and `leaderboard` reads only those.
    op.create_index(
        "stagewise_scores_unsliced",
        "stagewise_scores",
        ["run_id", "stage"],
        sqlite_where=sa.text(UNSLICED),
        postgresql_where=sa.text(UNSLICED),
    )
    op.create_table(
        "stagewise_recommendations",
        sa.Column("recommendation_id", sa.Integer, primary_key=True),
        *required(sa.DateTime(timezone=True), "created_at"),
        *required(TEXT, "dataset", "gold_hash"),
        *required(sa.JSON, "content"),
    )
    for name, select in VIEWS.items():
        op.execute(f"CREATE VIEW {name} AS {select}")
