"""What a figure is asked to show, and the scores with intervals that it is made of."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stagewise.comparison.rankings import Row
from stagewise.comparison.statistics import resample
from stagewise.comparison.studies import Study
from stagewise.core import limits
from stagewise.core.errors import InputError
from stagewise.core.rows import Cell
from stagewise.scoring.evaluation import Evaluation


class Drawing(NamedTuple):
    figure: Figure
    # The numbers in it.
    rows: list[Row]


@dataclass(frozen=True)
class Order:
    relevance: str
    # What --systems names; None for all.
    systems: str | Sequence[str] | None
    resamples: int
    seed: int
    width: float

    def measure(self, study: Study) -> str:
        return study.cell.measure(self.relevance)

    def points(self, study: Study) -> list[Row]:
        """A row for each treebank, system and bucket."""
        rows = []
        for treebank in study.entries:
            if not (evaluations := study.evaluations(treebank)):
                continue
            found = resample(
                evaluations, study.cell, self.relevance,
                resamples=self.resamples, seed=self.seed, paired=False,
            )  # fmt: skip
            origins, place = study.origins(treebank), found.buckets.index
            spans = {name: _sentences(own[0], study.cell) for name, own in evaluations.items()}
            for e in sorted(found.estimates, key=lambda e: place(e.bucket)):
                origin = origins[e.system]
                rows.append(
                    {"system": e.system, "dataset": treebank, "bucket": e.bucket}
                    | {self.relevance: e.score, "ci_low": e.ci_low, "ci_high": e.ci_high}
                    | {"gold_total": e.gold_total, "seeds": e.seeds}
                    | {"trained_on": origin.trained_on, "train_words": origin.train_words}
                    | {"sentences": spans[e.system][e.bucket]}
                )
        if not rows:
            raise InputError(f"no system has a {study.cell.metric} score")
        return rows

    def draw_series(self, axes: Axes, x: Sequence[float], rows: Sequence[Row], **look: Any) -> None:
        """Scores with their intervals. A bootstrap's interval need not hold its own score."""
        lows, highs = ([row[end] for row in rows] for end in ("ci_low", "ci_high"))
        axes.vlines(x, lows, highs, color=look["color"], linewidth=0.7)
        axes.plot(x, [row[self.relevance] for row in rows], **look)

    def draw_dots(self, axes: Axes, y: Sequence[float], rows: Sequence[Row], **look: Any) -> None:
        """The same lying down, and not joined."""
        lows, highs = ([row[end] for row in rows] for end in ("ci_low", "ci_high"))
        axes.hlines(y, lows, highs, color=look["color"], linewidth=0.7)
        look["linestyle"] = "none"
        axes.plot([row[self.relevance] for row in rows], y, **look)


def _sentences(evaluation: Evaluation, cell: Cell) -> Counter[str]:
    """How many gold sentences each bucket's units lie in."""
    gold, _ = evaluation.outcomes(cell.metric, cell.labels)
    grouping = evaluation.grouping(cell.metric, cell.factor, cell.labels)
    assert grouping is not None
    pairs = np.unique([grouping.gold[gold.eligible], gold.sentences[gold.eligible]], axis=1)
    return Counter(grouping.names[code] for code in pairs[0])


def title(study: Study, *more: str) -> str:
    """Names the treebank unless each panel does."""
    data = [f"{next(iter(study.entries))} ({study.split})"] * (len(study.entries) == 1)
    inputs = f"from {study.inputs}" if data else f"On {study.split}, from {study.inputs}"
    return ", ".join([*data, inputs, *more])


def check_count(count: int, what: str) -> None:
    if count > limits.PLOTTED_SERIES:
        raise InputError(
            f"a figure has room for {limits.PLOTTED_SERIES} {what}, not {count:,}. "
            "Name fewer with --systems, or give fewer treebanks"
        )
