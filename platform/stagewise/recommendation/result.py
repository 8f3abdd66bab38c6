"""A recommendation: what was chosen and why, as it is returned, printed and stored."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from stagewise.core.errors import unknown_name

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

FORMAT_VERSION = 1
TABLES = ("stages", "chains", "rejected", "costs", "confirmation", "trainings", "leaders")


@dataclass(frozen=True, kw_only=True)
class Recommendation:
    dataset: str
    # Such as "LAS F1", with its cell, relevance and floor.
    objective: str
    settings: Row
    # The name that the winner's runs are stored under, and its system for each stage.
    name: str
    pipeline: dict[str, str]
    starts_at: str
    # One sentence on the outcome.
    verdict: str
    # Whether it was run on the test split.
    confirmed: bool = False
    # Each candidate alone on dev: stage, system, measure, score, words_per_second, threads, chosen,
    # trained_on, run_id.
    stages: list[Row]
    # Each chain on dev: name, pipeline, score, words_per_second, frontier, winner, best_single,
    # ci_low, ci_high.
    chains: list[Row] = field(default_factory=list)
    # The chains that were not run: pipeline, reason.
    rejected: list[Row] = field(default_factory=list)
    # The winner on dev with gold up to each stage: gold_through, score, gain.
    costs: list[Row] = field(default_factory=list)
    # On test: role (winner, best single or gain), name, run_id, score, ci_low, ci_high, p_value.
    confirmation: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # The rest is for a choice by cross-validation, where folds stand in for both dev and test.
    folds: int | None = None
    # The best single system for each of public, sample and both: training, name, score, ci_low,
    # ci_high.
    trainings: list[Row] = field(default_factory=list)
    # The two leading chains: best, rival, delta, ci_low, ci_high, p_value, sentences, and
    # sentences_needed if those are too few.
    leaders: list[Row] = field(default_factory=list)
    # The winner's stored models. No run names one that has learnt from every fold.
    models: list[str] = field(default_factory=list)

    def table(self, name: str = "chains") -> pd.DataFrame:
        """One of stages, chains, rejected, costs, confirmation, trainings and leaders."""
        import pandas as pd

        if name not in TABLES:
            raise unknown_name("table", name, TABLES)
        return pd.DataFrame(getattr(self, name))

    def content(self) -> Row:
        return {"format_version": FORMAT_VERSION, **asdict(self)}
