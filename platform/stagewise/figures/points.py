"""What a figure is asked to show, and the scores with intervals that it is made of."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from stagewise.analysis.compare.ranked_scores import Ranking, Resampling, Row
from stagewise.analysis.runs.comparable_runs import Treebanks
from stagewise.analysis.runs.display_names import DisplayNames
from stagewise.analysis.runs.table_notes import count_seeds
from stagewise.core.score_rows import Cell
from stagewise.scoring.evaluation import Evaluation
from stagewise.support import limits
from stagewise.support.errors import InputError

_COLUMNS = ("ci_low", "ci_high", "gold_total", "seeds", "trained_on", "train_words")


@dataclass(frozen=True)
class FigureOptions:
    method: Resampling
    # What --systems names. Empty for all.
    systems: Sequence[str]
    width: float
    display: DisplayNames

    @property
    def relevance(self) -> str:
        return self.method.relevance

    def measure(self, treebanks: Treebanks) -> str:
        return treebanks[0].cell.measure(self.relevance)

    def title(self, treebanks: Treebanks, *more: str) -> str:
        """The figure's title. It names the treebank if there is only one."""
        runs, *others = treebanks
        start = f"On {runs.split}, from {runs.inputs}" if others else runs.title
        return self.display.shown(", ".join([start, *more]))

    def points(self, treebanks: Treebanks) -> list[Row]:
        """A row for each treebank, bucket and system that may be ranked."""
        rows = []
        for every in treebanks:
            runs = every.where_ranked().evaluated()
            found = Ranking.of(runs, self.method, paired=False)
            spans = {
                n: _sentences(runs.entries[n].evaluations()[0], runs.cell) for n in found.systems
            }
            place = found.official.buckets.index
            scores = sorted(
                found.scores(), key=lambda r: (place(r["bucket"]), found.systems.index(r["system"]))
            )
            for row in scores:
                rows.append(
                    {"system": row["system"], "dataset": runs.dataset}
                    | {name: row[name] for name in ("bucket", self.relevance, *_COLUMNS)}
                    | {"sentences": spans[row["system"]][row["bucket"]]}
                    | {f"unseen_{self.relevance}": row[f"unseen_{self.relevance}"]}
                )
        if not rows:
            raise InputError(f"no system that may be ranked has a {treebanks[0].cell.metric} score")
        return rows

    def draw_series(
        self, axes: Axes, x: Sequence[float], rows: Sequence[Row], **style: Any
    ) -> None:
        """Draws scores as a line, with a vertical bar for each interval."""
        lows, highs = ([row[end] for row in rows] for end in ("ci_low", "ci_high"))
        axes.vlines(x, lows, highs, color=style["color"], linewidth=0.7)
        axes.plot(x, [row[self.relevance] for row in rows], **style)

    def draw_dots(self, axes: Axes, y: Sequence[float], rows: Sequence[Row], **style: Any) -> None:
        """Draws scores as dots, with a horizontal bar for each interval."""
        lows, highs = ([row[end] for row in rows] for end in ("ci_low", "ci_high"))
        axes.hlines(y, lows, highs, color=style["color"], linewidth=0.7)
        style["linestyle"] = "none"
        axes.plot([row[self.relevance] for row in rows], y, **style)


def _sentences(evaluation: Evaluation, cell: Cell) -> Counter[str]:
    """How many gold sentences each bucket's units lie in."""
    gold, _ = evaluation.outcomes(cell.metric, cell.labels)
    grouping = evaluation.grouping(cell.metric, cell.factor, cell.labels)
    assert grouping is not None
    pairs = np.unique([grouping.gold[gold.eligible], gold.sentences[gold.eligible]], axis=1)
    return Counter(grouping.names[code] for code in pairs[0])


def with_seeds(label: str, own: Sequence[Row], every: Sequence[Row]) -> str:
    """The label with the seed counts of its `own` points, if the figure's counts differ."""
    if not own or len({row["seeds"] for row in every}) < 2:
        return label
    counts = [row["seeds"] for row in own]
    if len(set(counts)) == 1:
        return f"{label} ({count_seeds(counts[0])})"
    return f"{label} ({', '.join(map(str, counts))} seeds)"


def check_count(count: int, what: str) -> None:
    if count > limits.PLOTTED_SERIES:
        raise InputError(
            f"a figure has room for {limits.PLOTTED_SERIES} {what}, not {count:,}. "
            "Name fewer with --systems, or give fewer treebanks"
        )
