"""What a recommendation maximises, and how it chooses between scores and speeds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from stagewise.comparison.sentence_counts import check_relevance
from stagewise.core.errors import InputError, unknown_name
from stagewise.core.rows import Cell, ScoreRow
from stagewise.core.stages import Stage
from stagewise.datasets.gold import CV, GoldData
from stagewise.scoring.evaluation import Evaluation
from stagewise.scoring.in_use import added_in, check_added
from stagewise.scoring.metrics import check_cell, metric_named


class Scored(Protocol):
    @property
    def score(self) -> float: ...
    @property
    def words_per_second(self) -> float | None: ...


S = TypeVar("S", bound=Scored)

# Timings vary by this much, and a choice that turned on less would change from run to run.
_AS_FAST = 0.9


@dataclass(frozen=True)
class Objective:
    cell: Cell
    relevance: str = "f1"
    # The floor, in words per second.
    min_speed: float | None = None
    # Scores this close to the best, in points, count as tied with it.
    tolerance: float = 0.0

    def __post_init__(self) -> None:
        check_cell(self.cell)
        check_relevance(self.relevance)
        if (self.cell.factor == "all") != (self.cell.bucket == "all"):
            raise InputError("--by and --bucket go together, as in --by deprel --bucket nsubj")

    @property
    def stage(self) -> Stage:
        return metric_named(self.cell.metric).stage

    @property
    def name(self) -> str:
        return self.cell.measure(self.relevance)

    @property
    def may_read_lemmas(self) -> bool:
        """A plug-in need not say what it reads."""
        is_plugin = any(one.source for one in added_in(self.cell))
        return is_plugin or self.cell.metric in ("Lemmas", "BLEX")

    def for_stage(self, stage: Stage) -> "Objective":
        """An upstream stage is judged by its headline metric."""
        if stage is self.stage:
            return self
        return Objective(Cell(stage.headline), "f1", self.min_speed, self.tolerance)

    def check_start(self, start: Stage | None) -> None:
        if start is not None and start.position > self.stage.position:
            raise InputError(
                f"--from {start} comes after {self.stage}, the stage of {self.cell.metric}"
            )

    def check_data(self, data: GoldData, splits: Iterable[str]) -> None:
        """Refuses, before any training, a plug-in or a comment's bucket that a split fails."""
        for split in (name for name in splits if name in (*data.splits, CV)):
            check_added(gold := data.read(split))
            for one in added_in(self.cell):
                if (buckets := one.buckets(gold)) is not None and self.cell.bucket not in buckets:
                    kind = f"{one.name} bucket in the {split} split"
                    raise unknown_name(kind, self.cell.bucket, buckets)

    def plugin_notes(self) -> list[str]:
        return [
            f"The {one.kind} {one.name} is version {one.code} of {one.source}."
            for one in added_in(self.cell)
            if one.source
        ]

    def value(self, rows: Iterable[ScoreRow]) -> float | None:
        found = (row for row in rows if row[: len(self.cell)] == self.cell)
        return next((getattr(row, self.relevance) for row in found), None)

    def check_scored(self, evaluation: Evaluation) -> None:
        """A chain that lacks a layer has no score, which must not compete as one of 0."""
        if self.cell.metric not in evaluation.metrics:
            raise InputError(evaluation.why_absent(self.cell.metric))

    def score(self, evaluation: Evaluation) -> float | None:
        metric, base, factor, labels, _ = self.cell
        return self.value(
            evaluation.rows(metrics=[metric], bases=[base], factors=[factor], labels=[labels])
        )

    def is_fast_enough(self, option: Scored) -> bool:
        return self.min_speed is None or (option.words_per_second or 0) >= self.min_speed

    def best(self, options: Sequence[S]) -> S:
        """The highest score; among ties the clearly fastest; among equals the first."""
        top = max(option.score for option in options)
        tied = [option for option in options if option.score >= top - self.tolerance - 1e-9]
        if any(option.words_per_second is None for option in tied):
            return max(tied, key=lambda option: option.score)
        least = _AS_FAST * max(option.words_per_second or 0 for option in tied)
        fastest = [option for option in tied if (option.words_per_second or 0) >= least]
        return max(fastest, key=lambda option: round(option.score, 9))


def frontier(options: Sequence[S]) -> list[S]:
    """Those that no other option beats on both score and speed, fastest first."""
    kept: list[S] = []
    timed = [option for option in options if option.words_per_second is not None]
    for option in sorted(timed, key=lambda o: (-(o.words_per_second or 0), -o.score)):
        if not kept or option.score > kept[-1].score + 1e-9:
            kept.append(option)
    return kept
