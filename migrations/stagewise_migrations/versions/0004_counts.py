"""What each stage's system counted, such as tokens. NULL for earlier runs."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0004"
down_revision = "0003"

# Unlike json, jsonb can be grouped and compared.
COUNTS = sa.JSON().with_variant(postgresql.JSONB(), "postgresql")
NAMED = ("answers", "malformed_answers", "prompt_tokens", "completion_tokens")

RUNS = """
    SELECT r.run_id, r.created_at, r.dataset, r.split, r.gold_hash, r.system,
        t.stage, t.mode, t.starts_at, t.gold_inputs, t.oracle, r.seed,
        t.options, t.model_hash, r.scoring_version, t.device, t.processor, t.threads,
        t.words_per_second, t.sentences_per_second, t.load_seconds, t.peak_memory_mb,
        t.trained_on, t.train_words, t.system_hash, r.warnings, t.chain_words_per_second,
        t.calibration_error, t.accuracy_at_50, t.accuracy_at_80, t.accuracy_at_90,
        {named}, t.counts
    FROM stagewise_runs r JOIN stagewise_stages t ON t.run_id = r.run_id"""


def upgrade() -> None:
    op.add_column("stagewise_stages", sa.Column("counts", COUNTS))
    if op.get_bind().dialect.name == "postgresql":
        named = ", ".join(f"CAST(t.counts ->> '{name}' AS bigint) AS {name}" for name in NAMED)
        # Replacing keeps the view's grants, and the users' own views that read it.
        op.execute(f"CREATE OR REPLACE VIEW runs AS {RUNS.format(named=named)}")
    else:
        named = ", ".join(f"json_extract(t.counts, '$.{name}') AS {name}" for name in NAMED)
        op.execute("DROP VIEW IF EXISTS runs")
        op.execute(f"CREATE VIEW runs AS {RUNS.format(named=named)}")
