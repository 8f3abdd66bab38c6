"""`plot transfer`: for each system, a matrix of training data × test data."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from stagewise.analysis.compare.ranked_scores import Row
from stagewise.analysis.runs.comparable_runs import Treebanks
from stagewise.analysis.runs.run_selection import chosen_systems
from stagewise.analysis.runs.table_notes import warn_about
from stagewise.core.system_names import SystemName
from stagewise.figures.canvas import GREY, Canvas, Drawing, panel_columns, text_width, wrapped
from stagewise.figures.points import FigureOptions, check_count
from stagewise.support.errors import InputError

# What an interval needs, in inches, and the room for the names of the rows.
_CELL, _MARGIN = 0.58, 0.9


def draw(treebanks: Treebanks, options: FigureOptions) -> Drawing:
    treebanks = _transferred(treebanks, options)
    warn_about(treebanks, notes=())
    rows = options.points(treebanks)
    names, shared = options.display.of_systems(_plain(row["system"]) for row in rows)
    tested = [runs.dataset for runs in treebanks]
    if seeds_differ := len({row["seeds"] for row in rows}) > 1:
        shared.append("with the number of seeds in brackets")
    # So that the runs within one treebank lie on the diagonal.
    trained = list(dict.fromkeys(row["trained_on"] for row in rows))
    trained.sort(key=lambda name: tested.index(name) if name in tested else len(tested))
    for count, what in ((len(names), "systems"), (max(len(tested), len(trained)), "treebanks")):
        check_count(count, what)
    scores = [row[options.relevance] for row in rows]
    shades = Normalize(min(scores) - 0.01, max(scores) + 0.01)
    needed = _MARGIN + _CELL * len(tested)
    panel_width = options.width / panel_columns(options.width, len(names), needed)
    cell = (panel_width - _MARGIN) / len(tested)
    across, down = map(options.display.of_datasets, (tested, trained))
    # Names that do not fit beneath their columns stand on end.
    is_level = all(text_width(name) <= cell * 1.15 for name in across)
    height = 0.36 * len(trained) + (0.55 if is_level else 1.3)
    canvas = Canvas(options.width, len(names), height, narrowest=needed)
    for axes, system in zip(canvas.panels, sorted(names), strict=True):
        own = [row for row in rows if _plain(row["system"]) == system]
        detail = {"roomy": cell >= _CELL, "with_counts": seeds_differ}
        _draw_matrix(axes, own, trained, tested, options.relevance, shades, **detail)
        axes.set_title(wrapped(names[system], canvas.panel_width - _MARGIN))
        columns = [name if is_level else wrapped(name, 1) for name in across]
        axes.set_xticks(range(len(tested)), columns, rotation=0 if is_level else 90)
        axes.set_yticks(range(len(trained)), [wrapped(name, 0.8) for name in down])
    canvas.label("Tested on", "Trained on")
    heading = f"{options.measure(treebanks)}. {options.title(treebanks, *shared)}"
    return canvas.finish(heading, rows=rows)


def _plain(system: str) -> str:
    return SystemName.of(system).without(["train_on"])


def _transferred(treebanks: Treebanks, options: FigureOptions) -> Treebanks:
    """The systems that were trained on another treebank: those named, or those with a matrix."""
    sources: dict[str, dict[tuple[str, str], str]] = {}
    for runs in treebanks:
        treebank = runs.dataset
        for system, origin in runs.origins.items():
            if trained_on := origin.trained_on:
                own = sources.setdefault(_plain(system), {})
                if (rival := own.setdefault((trained_on, treebank), system)) != system:
                    raise InputError(
                        f"{rival} and {system} on {treebank} were both trained on data named "
                        f"{trained_on}. Delete or rename one"
                    )
    crossed = [name for name, cells in sources.items() if any(a != b for a, b in cells)]
    if not crossed:
        raise InputError(
            "no system has been trained on one treebank and tested on another. "
            "Use `stagewise run DATA SYSTEM --train-on OTHER`, without --name"
        )
    matrices = [name for name in crossed if len({a for a, _ in sources[name]}) > 1]
    chosen = chosen_systems(options.systems, sources) if options.systems else matrices or crossed
    kept = {(b, system) for name in chosen for (_, b), system in sources[name].items()}
    return [runs.only(n for n in runs.entries if (runs.dataset, n) in kept) for runs in treebanks]


def _draw_matrix(
    axes: Axes,
    rows: Sequence[Row],
    trained: Sequence[str],
    tested: Sequence[str],
    relevance: str,
    shades: Normalize,
    *,
    roomy: bool,
    with_counts: bool,
) -> None:
    scores = np.full((len(trained), len(tested)), np.nan)
    for row in rows:
        y, x, score = trained.index(row["trained_on"]), tested.index(row["dataset"]), row[relevance]
        scores[y, x] = score
        ink = "white" if shades(score) > 0.65 else "black"
        low, high = row["ci_low"], row["ci_high"]
        spread = f"{low:.1f}–{high:.1f}" if roomy else f"±{(high - low) / 2:.1f}"
        text = f"{score:.1f} ({row['seeds']})" if with_counts else f"{score:.1f}"
        axes.text(x, y, text, va="bottom", fontsize=8 if roomy else 7, ha="center", color=ink)
        axes.text(x, y + 0.08, spread, va="top", fontsize=6, ha="center", color=ink)
    for y, x in np.argwhere(np.isnan(scores)):
        axes.text(x, y, "n/a", color=GREY, ha="center", va="center", fontsize=7)
    edges = [np.arange(len(names) + 1) - 0.5 for names in (tested, trained)]
    axes.pcolormesh(*edges, scores, cmap="Blues", norm=shades, edgecolors="white", linewidth=1)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
