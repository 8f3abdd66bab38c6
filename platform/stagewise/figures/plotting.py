"""`plot` from Python."""

from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from stagewise.analysis.compare.ranked_scores import Resampling
from stagewise.analysis.runs.comparable_runs import Treebanks
from stagewise.analysis.runs.display_names import Display, DisplayNames
from stagewise.analysis.runs.name_consistency import with_same_settings
from stagewise.analysis.runs.run_selection import (
    asked_systems,
    find_treebanks,
    listed,
    runs_on_treebanks,
)
from stagewise.analysis.statistics.sentence_counts import check_one_bucket
from stagewise.analysis.statistics.significance import RESAMPLES
from stagewise.core.score_rows import Cell
from stagewise.datasets.data_argument import DataLike, in_encoding
from stagewise.figures.stored_frontier import find_recommendation
from stagewise.scoring.plugins.plugin_loading import Plugins, load_scorers
from stagewise.storage.database import Database
from stagewise.support import limits
from stagewise.support.errors import InputError, StagewiseError, unknown_name, warn
from stagewise.support.output_files import OutputFile

if TYPE_CHECKING:
    from stagewise.figures.canvas import Drawing

# Each is a module here, with a function `draw`.
KINDS = ("factor", "curve", "frontier", "transfer", "ranking")
SUFFIXES = (".pdf", ".svg", ".png")
# Of an ACL paper's column, in inches.
COLUMN_WIDTH = 3.03


def plot(
    kind: str,
    *data: DataLike | Sequence[DataLike],
    output: str | Path | None = None,
    overwrite: bool = False,
    systems: str | Sequence[str] | None = None,
    metric: str | None = None,
    base: str = "token",
    by: str = "all",
    bucket: str = "all",
    labels: str = "main",
    relevance: str = "f1",
    split: str | None = None,
    start: str | None = None,
    width: float = COLUMN_WIDTH,
    display: Display = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
    plugin: Plugins = None,
    encoding: str | None = None,
    db: str | None = None,
) -> "Drawing":
    """Draws stored runs, and returns the matplotlib figure. It is saved if `output` is given.

    `kind` is factor, curve, frontier, transfer or ranking.

    - `factor` leaves out buckets with under 30 gold units or 5 sentences, unless all are so small,
      and draws the 20 largest. A warning says what share of the units that omits.
    - For `curve` and `transfer`, name a system without what the figure varies, as in
      `udpipe[preset=quick]`.
    - `frontier` shows each pipeline that `recommend` last tried, with the score and speed on which
      it chose. Give it the objective that `recommend` had, or `split="test"` for the stored test
      runs. Imported runs have no speed and are left out.

    `display` maps stored names to those to show, or is a TOML file with a `[display]` table.

    Without `start`, the gold inputs with the most runs are drawn. A result that may not be ranked
    is left out, with a warning. Names are set as plain text, in an installed font that has their
    script. A PDF embeds its fonts as TrueType, or as Type 3 if one of them is OpenType.
    """
    cell, given = Cell(metric or "", base, by, labels, bucket), listed(data)
    _check(kind, given, output, cell, width)
    file = None if output is None else OutputFile(output, overwrite=overwrite)
    method, scorers = Resampling(relevance, resamples, seed), load_scorers(plugin, by)
    if find_spec("matplotlib") is None:
        raise StagewiseError('figures need matplotlib: in a clone, pip install ".[plot]"')
    from stagewise.figures.canvas import styled
    from stagewise.figures.fonts import quiet_glyphs, save
    from stagewise.figures.points import FigureOptions

    given = [in_encoding(one, encoding) for one in given]
    names = DisplayNames.of(display)
    drawer: Callable[..., Drawing] = import_module(f"stagewise.figures.{kind}").draw
    database = Database.open(db, read_only=True)
    with styled(), quiet_glyphs():
        options = FigureOptions(method, asked_systems(database, systems), width, names)
        if kind == "frontier" and (
            found := find_recommendation(database, given[0], cell, relevance, split, start, scorers)
        ):
            drawing = drawer(found[0], options, found[1])
        else:
            treebanks = find_treebanks(database, given, split)
            if kind == "factor" and by == "all":
                cell = cell._replace(factor="sentence_words")
            tables = runs_on_treebanks(database, treebanks, cell, start, scorers)
            drawing = drawer(with_same_settings(_fullest(tables)), options)
        if file is not None:
            save(drawing, file)
    return drawing


def _check(
    kind: str, data: Sequence[DataLike], output: str | Path | None, cell: Cell, width: float
) -> None:
    if kind not in KINDS:
        raise unknown_name("kind of figure", kind, KINDS)
    if output is not None and Path(output).suffix.lower() not in SUFFIXES:
        raise InputError(f"{output} must end in {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}")
    if not limits.NARROWEST_FIGURE <= width <= limits.WIDEST_FIGURE:
        raise InputError(
            f"--width is in inches, from {limits.NARROWEST_FIGURE} to {limits.WIDEST_FIGURE}"
        )
    if kind == "frontier" and len(data) != 1:
        raise InputError("a frontier is drawn for one treebank")
    if kind == "factor" and cell.bucket != "all":
        raise InputError("`plot factor` draws the buckets of --by side by side; leave out --bucket")
    if kind != "factor":
        check_one_bucket(cell)


def _fullest(tables: Sequence[Treebanks]) -> Treebanks:
    """The table with the most ranked systems; among equals, that with the least gold input."""
    chosen = max(reversed(tables), key=lambda table: sum(len(runs.ranked) for runs in table))
    if others := [table[0].inputs for table in tables if table is not chosen]:
        warn(f"this is from {chosen[0].inputs}. --from chooses the runs from {' or '.join(others)}")
    return chosen
