"""The page that every figure is drawn on: its size, panels, colours and legend."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, cast

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from rich.cells import cell_len, chop_cells

from stagewise.figures.fonts import set_as_text
from stagewise.support.terminal import printable_line

# Okabe and Ito's colours, less the yellow, which is too pale on white. There are seven of these
# and eight markers, so every system has a look of its own, also in grey.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^DvPX<"
_DASHES = ("-", "--", "-.", ":")
GREY = "#777777"

# Of 7-point text, with room to spare.
_LETTERS_PER_INCH = 17

_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.titlesize": 8,
    "figure.labelsize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "legend.title_fontsize": 7,
    "legend.frameon": False,
    "legend.labelspacing": 0.3,
    "legend.columnspacing": 1.0,
    "legend.handletextpad": 0.5,
    "legend.borderaxespad": 0.2,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.use_mathtext": False,
    "grid.color": "#E4E4E4",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "text.parse_math": False,
    "text.usetex": False,
}


@contextmanager
def styled() -> Iterator[None]:
    """Applies the figures' style, and restores the user's matplotlib settings afterwards."""
    with mpl.rc_context(_STYLE):
        yield


def series_style(number: int) -> dict[str, Any]:
    """The colour, marker and line style of the series with this number."""
    return {
        "color": _COLOURS[number % len(_COLOURS)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "linestyle": _DASHES[number % len(_DASHES)],
    }


def legend_entry(**style: Any) -> Line2D:
    """A legend entry with this style."""
    return Line2D([], [], **style)


def text_width(text: str) -> float:
    """An upper estimate of the text's width, in inches."""
    return cell_len(text) / _LETTERS_PER_INCH


def wrapped(text: str, inches: float) -> str:
    """The text wrapped to this width. A long name may break at a bracket, comma or equals sign."""
    most, lines = max(8, int(inches * _LETTERS_PER_INCH)), [""]
    for word in re.findall(r"\S+ ?", printable_line(text)):
        parts = re.split(r"(?<=[,=+])(?! )|(?=\[)", word) if cell_len(word) > most else [word]
        for piece in (p for part in parts for p in chop_cells(part, most + part.endswith(" "))):
            if lines[-1] and cell_len(lines[-1] + piece.rstrip()) > most:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Makes the panel a list, from the top down, with every other row shaded."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    for row in range(0, len(names), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#F4F4F4", linewidth=0, zorder=0)
    axes.grid(axis="x")


def log_x(axes: Axes) -> None:
    """Gives the x axis a log scale with plain numbers. Call it after drawing."""
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    steps = (1,) if high / low > 200 else (1, 2, 5) if high / low > 5 else None
    axes.xaxis.set_major_locator(LogLocator(subs=steps) if steps else MaxNLocator(4))
    axes.xaxis.set_major_formatter(FuncFormatter(_short_number))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.tick_params(axis="x", which="minor", bottom=steps is not None)


def _short_number(value: float, position: object) -> str:
    size, unit = next(((s, u) for s, u in ((1e6, "M"), (1e3, "k")) if value >= s), (1, ""))
    return f"{value / size:g}{unit}"


def panel_columns(width: float, panels: int, narrowest: float) -> int:
    return max(1, min(panels, int(width / narrowest)))


class Drawing(Figure):
    """A figure that keeps the numbers in it, for `plot --format`."""

    rows: Sequence[Mapping[str, Any]] = ()


class Canvas:
    """A figure whose panels stand side by side as far as `width` allows. Sizes are in inches."""

    def __init__(
        self, width: float, panels: int = 1, height: float = 1.9, narrowest: float = 2.0
    ) -> None:
        columns = panel_columns(width, panels, narrowest)
        rows = math.ceil(panels / columns)
        self.width, self.panel_width, self._panel_height = width, width / columns, height
        self.figure = Drawing(figsize=(width, rows * height), dpi=200, layout="constrained")
        FigureCanvasAgg(self.figure)
        self.panels = [self.figure.add_subplot(rows, columns, n + 1) for n in range(panels)]
        # The panels along the bottom edge and the left one, which get the axes' labels.
        self.bottom, self.left = self.panels[-columns:], self.panels[::columns]

    def label(self, x: str, y: str) -> None:
        for axes in self.bottom:
            axes.set_xlabel(wrapped(x, self.panel_width * 0.8))
        for axes in self.left:
            axes.set_ylabel(wrapped(y, max(1.3, self._panel_height * 0.65)))

    def finish(
        self,
        title: str,
        legend: Mapping[str, Artist] | None = None,
        key: Sequence[str] = (),
        *,
        rows: Sequence[Mapping[str, Any]] = (),
    ) -> Drawing:
        """Adds the title, and the legend with `key` as its heading. Returns the figure.

        The figure grows to hold all this, so that long names never squeeze the panels.
        """
        figure = self.figure
        figure.rows = rows
        added: list[Artist] = [figure.suptitle(wrapped(title, self.width * 0.9))]
        if legend:
            added.append(self._legend(list(legend), list(legend.values()), key))
        set_as_text(figure)
        extra = sum(artist.get_window_extent().height for artist in added) / figure.dpi
        figure.set_figheight(figure.get_figheight() + extra + 0.1)
        return figure

    def _legend(
        self, labels: Sequence[str], handles: Sequence[Artist], key: Sequence[str]
    ) -> Artist:
        widest = max(map(text_width, labels)) + 0.42
        columns = max(1, min(len(labels), int(self.width / widest)))
        texts = [wrapped(label, self.width - 0.5) for label in labels]
        place = cast(Any, "outside lower center")
        heading = "\n".join(wrapped(line, self.width) for line in key)
        return self.figure.legend(handles, texts, loc=place, ncols=columns, title=heading)
