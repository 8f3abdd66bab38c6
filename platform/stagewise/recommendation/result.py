"""A recommendation: what was chosen and why, as it is returned, printed and stored."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any

from stagewise.analysis.runs.short_names import candidate_names
from stagewise.support.errors import unknown_name

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

FORMAT_VERSION = 1
TABLES = (
    "stages", "unranked", "chains", "rejected", "costs", "confirmation", "worse_layers",
    "trainings", "leaders", "work",
)  # fmt: skip
_STAGE_KEYS = ("stage", "system", "measure")


@dataclass(frozen=True, kw_only=True, repr=False)
class Recommendation:
    """Printed or shown in a notebook, it gives its verdict and the candidates' scores."""

    dataset: str
    # Such as "LAS F1", with its cell, relevance and floor.
    objective: str
    settings: Row
    # The name that the winner's runs are stored under, and its system for each stage.
    name: str
    pipeline: dict[str, str]
    starts_at: str
    # The outcome, in a few sentences.
    verdict: str
    # Whether it was scored on held-out sentences.
    confirmed: bool = False
    # The system that was to be beaten, if any, and whether it is the recommended one.
    baseline: str | None = None
    kept_baseline: bool = False
    # Each candidate alone on dev: stage, system, measure, score, trained_on, run_id, unseen_score,
    # words_per_second, threads, chosen. `score` is on all the sentences. Where a candidate has
    # learnt from some, `unseen_score` is on the others and decides; otherwise it is None.
    stages: list[Row]
    # The candidates that may not be chosen: stage, system, measure, score, trained_on, run_id,
    # reason.
    unranked: list[Row] = field(default_factory=list)
    # Each chain on dev: name, pipeline, score, ci_low, ci_high, unseen_score, words_per_second,
    # frontier, winner, baseline, rival (the best one, of a baseline that is kept), best_single.
    chains: list[Row] = field(default_factory=list)
    # The chains that were not run: pipeline, reason.
    rejected: list[Row] = field(default_factory=list)
    # The winner on dev with gold up to each stage: gold_through, score, gain.
    costs: list[Row] = field(default_factory=list)
    # On test: role, name, run_id, score, ci_low, ci_high, p_value. The roles are winner, then best
    # single, baseline or rival, and the gain of the first over the second.
    confirmation: list[Row] = field(default_factory=list)
    # Where the winner is significantly worse than the baseline or the best single system: metric,
    # delta, ci_low, ci_high, p_value.
    worse_layers: list[Row] = field(default_factory=list)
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
    # After a dry run, which chooses nothing, the steps: step, dataset, system, stage, seed, detail,
    # status, seconds, basis.
    work: list[Row] = field(default_factory=list)

    def table(self, name: str = "chains") -> pd.DataFrame:
        """One of `TABLES`, as a DataFrame."""
        import pandas as pd

        if name not in TABLES:
            raise unknown_name("table", name, TABLES)
        return pd.DataFrame(getattr(self, name))

    @property
    def leading_chains(self) -> list[Row]:
        """The rows of `chains` for single systems, and for hybrids on the frontier or marked."""
        return [
            row
            for row in self.chains
            if len(set(row["pipeline"].values())) == 1 or any(v is True for v in row.values())
        ]

    def content(self) -> Row:
        return {"format_version": FORMAT_VERSION, **asdict(self)}

    def __repr__(self) -> str:
        table = self._summary().to_string(index=False)
        notes = [f"Read its `notes` too: it has {len(self.notes)}."] if self.notes else []
        return "\n".join([self.verdict, self._caption(), table, *notes])

    def _repr_html_(self) -> str:
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        folded = f"<details><summary>Notes ({len(self.notes)})</summary><ul>{notes}</ul></details>"
        return (
            f"<p><strong>{escape(self.verdict)}</strong></p><p>{escape(self._caption())}</p>"
            f"{self._summary().to_html(index=False)}{folded if notes else ''}"
        )

    def _caption(self) -> str:
        if self.work:
            return f"The work for {self.objective} on {self.dataset}:"
        where = f"in {self.folds} folds" if self.folds else "on dev"
        _, legend = candidate_names(row["system"] for row in self.stages)
        return " ".join([*legend, f"Candidates for {self.objective} on {self.dataset}, {where}:"])

    def _summary(self) -> pd.DataFrame:
        """The chains, or else each stage's systems, as text for a reader."""
        import pandas as pd

        if self.work:
            return self.table("work")
        rows, (short, _) = [], candidate_names(row["system"] for row in self.stages)
        for row in self.leading_chains or self.stages:
            if self.chains:
                names = {stage: short.get(name, name) for stage, name in row["pipeline"].items()}
                shown = {"pipeline": pipeline_words(names)}
            else:
                shown = {key: row[key] for key in _STAGE_KEYS}
            shown["score"] = _number(row["score"], ".2f")
            shown["on unseen"] = _number(row.get("unseen_score"), ".2f")
            shown["words/s"] = _number(row["words_per_second"], ",.0f")
            marks = (mark for mark, value in row.items() if value is True and mark != "frontier")
            rows.append(shown | {"": ", ".join(mark.replace("_", " ") for mark in marks)})
        frame = pd.DataFrame(rows)
        return frame.loc[:, (frame != "").any()]


def pipeline_words(systems: Mapping[str, str]) -> str:
    """A pipeline in words, given each stage's system: "udpipe, with pos and lemma by Tagger"."""
    stages: dict[str, list[str]] = {}
    for stage, system in systems.items():
        stages.setdefault(system, []).append(stage)
    main = max(reversed(stages), key=lambda system: len(stages[system]))
    others = [f"{' and '.join(own)} by {name}" for name, own in stages.items() if name != main]
    return f"{main}, with {', '.join(others)}" if others else main


def _number(value: float | None, style: str) -> str:
    return "" if value is None else format(value, style)
