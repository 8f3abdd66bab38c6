"""`plot curve`: scores against the size of the training data."""

from collections import Counter

from stagewise.analysis.compare.ranked_scores import Row
from stagewise.analysis.runs.comparable_runs import Treebanks
from stagewise.analysis.runs.run_selection import chosen_systems
from stagewise.analysis.runs.table_notes import warn_about
from stagewise.core.system_names import SystemName
from stagewise.figures.canvas import Canvas, Drawing, legend_entry, log_x, series_style, wrapped
from stagewise.figures.points import FigureOptions, check_count, with_seeds
from stagewise.support.errors import InputError

_VARIED = ("train_on", "train_size")


def draw(treebanks: Treebanks, options: FigureOptions) -> Drawing:
    """Draws a curve for each system that was trained on several sizes of one data set."""
    treebanks = _on_curves(treebanks, options)
    warn_about(treebanks, notes=())
    rows = options.points(treebanks)
    sources = {row["trained_on"] for row in rows}
    names, shared = options.display.of_systems(_series(row["system"]) for row in rows)
    for row in rows:
        is_plain = len(sources) == 1 or row["trained_on"] == row["dataset"]
        row["curve"] = names[_series(row["system"])] + (
            "" if is_plain else f" trained on {options.display.shown(row['trained_on'])}"
        )
    curves = sorted({row["curve"] for row in rows})
    check_count(len(curves), "curves")
    datasets = list(dict.fromkeys(row["dataset"] for row in rows))
    canvas = Canvas(options.width, len(datasets), 1.9 if len(datasets) == 1 else 1.7)
    styles = {curve: series_style(number) for number, curve in enumerate(curves)}
    drawn: dict[str, list[Row]] = {curve: [] for curve in curves}
    for axes, treebank in zip(canvas.panels, datasets, strict=True):
        for curve, style in styles.items():
            own = [row for row in rows if (row["dataset"], row["curve"]) == (treebank, curve)]
            own.sort(key=lambda row: row["train_words"])
            drawn[curve] += own
            x, lows, highs = ([row[k] for row in own] for k in ("train_words", "ci_low", "ci_high"))
            options.draw_series(axes, x, own, **style)
            # The bars of one size hide each other.
            axes.fill_between(x, lows, highs, color=style["color"], alpha=0.12, linewidth=0)
        log_x(axes)
        axes.grid(axis="y")
        if len(treebanks) > 1:
            axes.set_title(wrapped(options.display.shown(treebank), canvas.panel_width * 0.7))
    canvas.label("Training words (log scale)", options.measure(treebanks))
    if len(sources) == 1 and sources != set(datasets):
        shared = [f"trained on {sources.pop()}", *shared]
    legend = {with_seeds(c, drawn[c], rows): legend_entry(**styles[c]) for c in curves}
    return canvas.finish(options.title(treebanks, *shared), legend, rows=rows)


def _series(system: str) -> str:
    return SystemName.of(system).without(_VARIED)


def _on_curves(treebanks: Treebanks, options: FigureOptions) -> Treebanks:
    """The systems that were run with two sizes or more."""
    places = {
        (runs.dataset, system): (runs.dataset, _series(system), origin.trained_on)
        for runs in treebanks
        for system, origin in runs.origins.items()
        if origin.train_words
    }
    lengths = Counter(places.values())
    kept = {key: place[1] for key, place in places.items() if lengths[place] > 1}
    if not kept:
        raise InputError(
            "no system has been run with two sizes of training data. Repeat `stagewise run` with "
            "--train-size 100, 200 and so on, and without --name"
        )
    chosen = chosen_systems(options.systems, kept.values())
    return [
        runs.only(name for name in runs.entries if kept.get((runs.dataset, name)) in chosen)
        for runs in treebanks
    ]
