"""A paper's table of systems and scores, as `rank` and `grid --results` print it."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from stagewise.analysis.runs.table_notes import count_seeds
from stagewise.analysis.statistics.significance import SIGNIFICANCE
from stagewise.cli.printing.output import Format, Table
from stagewise.cli.printing.tables import Bold

_MISSING = "n/a"
_WORSE = "†"


class Score(NamedTuple):
    # The mean over seeds, and their sample standard deviation. NaN where there is none.
    mean: float = math.nan
    spread: float = math.nan
    # None for an average over treebanks, which has no seeds of its own.
    seeds: int | None = None
    # How many systems are significantly better. None if it was tested against none.
    beaten_by: int | None = None
    # How many seeds it will have, if some have not run.
    planned: int | None = None


# Each row's leading cells, with its score in each column. A column that it lacks stays empty.
ScoreRows = Mapping[tuple[str, ...], Mapping[str, Score]]


def score_table(title: str, lead: Sequence[str], rows: ScoreRows, output_format: Format) -> Table:
    """The table with the notes that explain its marks. `lead` names the leading columns."""
    columns = list(dict.fromkeys(name for own in rows.values() for name in own))
    scores = [score for own in rows.values() for score in own.values()]
    counts = {key: {s.seeds for s in own.values() if s.seeds} for key, own in rows.items()}
    has_seeds = any(max(own, default=1) > 1 for own in counts.values())
    # The number of seeds has a column, unless it varies within a row.
    in_cells = any(len(own) > 1 for own in counts.values())
    has_marks = any(score.beaten_by for score in scores)
    is_terminal = output_format is Format.TABLE

    def text(score: Score | None) -> str:
        if score is None or math.isnan(score.mean):
            return "" if score is None else _MISSING
        shown = f"{score.mean:.2f}"
        if not math.isnan(score.spread):
            shown += f" ± {score.spread:.2f}"
        if score.planned:
            shown += f" ({score.seeds} of {score.planned} seeds)"
        elif in_cells and score.seeds:
            shown += f" ({count_seeds(score.seeds)})"
        if score.beaten_by:
            return shown + _WORSE
        if is_terminal:  # a blank in place of the mark keeps the digits in line
            return f"{shown} " if has_marks else shown
        return Bold(shown) if score.beaten_by == 0 else shown

    seeds = ["seeds"] if has_seeds and not in_cells else []
    body = [
        [*key, *(max(counts[key], default=None) for _ in seeds)]
        + [text(own.get(name)) for name in columns]
        for key, own in rows.items()
    ]
    notes = ["Scores are means over seeds, and ± is their standard deviation."] if has_seeds else []
    if not is_terminal and any(score.beaten_by == 0 for score in scores):
        notes.append("Bold: no system is significantly better there.")
    if has_marks:
        test = f"Holm p < {SIGNIFICANCE}, by column"
        notes.append(f"{_WORSE}: another system is significantly better ({test}).")
    return Table(title, [*lead, *seeds, *columns], body, notes)
