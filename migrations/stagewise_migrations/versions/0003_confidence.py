"""How far each parser's confidences can be trusted. NULL for earlier runs, which had none."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

NUMBER = sa.Float().with_variant(sa.Numeric(), "postgresql")
NEW_COLUMNS = ("calibration_error", "accuracy_at_50", "accuracy_at_80", "accuracy_at_90")

RUNS = f"""
    SELECT r.run_id, r.created_at, r.dataset, r.split, r.gold_hash, r.system,
        t.stage, t.mode, t.starts_at, t.gold_inputs, t.oracle, r.seed,
        t.options, t.model_hash, r.scoring_version, t.device, t.processor, t.threads,
        t.words_per_second, t.sentences_per_second, t.load_seconds, t.peak_memory_mb,
        t.trained_on, t.train_words, t.system_hash, r.warnings, t.chain_words_per_second,
        {", ".join(f"t.{name}" for name in NEW_COLUMNS)}
    FROM stagewise_runs r JOIN stagewise_stages t ON t.run_id = r.run_id"""


def upgrade() -> None:
    for name in NEW_COLUMNS:
        op.add_column("stagewise_stages", sa.Column(name, NUMBER))
    if op.get_bind().dialect.name == "postgresql":
        # Replacing keeps the view's grants, and the users' own views that read it.
        op.execute(f"CREATE OR REPLACE VIEW runs AS {RUNS}")
    else:
        op.execute("DROP VIEW IF EXISTS runs")
        op.execute(f"CREATE VIEW runs AS {RUNS}")
