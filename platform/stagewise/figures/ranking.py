"""`plot ranking`: the macro averages of `rank`, with each treebank's score behind them."""

from stagewise.analysis.compare.rank_tables import MACRO, MacroRanking
from stagewise.analysis.runs.comparable_runs import Treebanks, ranked_names, system_names
from stagewise.analysis.runs.name_consistency import with_consistent_names
from stagewise.analysis.runs.run_selection import chosen_systems
from stagewise.analysis.runs.table_notes import warn_about
from stagewise.figures.canvas import (
    GREY,
    Canvas,
    Drawing,
    legend_entry,
    name_rows,
    series_style,
    wrapped,
)
from stagewise.figures.points import FigureOptions, check_count, with_seeds
from stagewise.support.errors import InputError

# More treebanks than this cannot be told apart by their markers, and are all drawn alike.
_NAMED_TREEBANKS = 6


def draw(treebanks: Treebanks, options: FigureOptions) -> Drawing:
    treebanks = with_consistent_names(treebanks)
    systems = chosen_systems(options.systems, system_names(treebanks))
    check_count(len(set(systems) & set(ranked_names(treebanks))), "systems")
    ranking = MacroRanking(treebanks, systems, options.method)
    treebanks = ranking.treebanks
    warn_about(treebanks, ranking.notes())
    averages = [row for row in ranking.scores() if row["dataset"] == MACRO]
    if not averages:
        raise InputError("no system is ranked on every treebank, so there is no average to draw")
    ranked = [row["system"] for row in averages]
    rows = [row for row in ranking.scores() if row["system"] in ranked]
    names, shared = options.display.of_systems(ranked)
    if ranking.average.seen_sentences:
        shared.append("ranked on unseen sentences")
    labels = []
    for system, average in zip(ranked, averages, strict=True):
        own = [row for row in rows if row["system"] == system and row is not average]
        labels.append(wrapped(f"{average['rank']}. {with_seeds(names[system], own, rows)}", 1.4))
    lines = max(2, *(label.count("\n") + 1 for label in labels))
    canvas = Canvas(options.width, height=0.15 * lines * len(ranked) + 0.5)
    (axes,), mean = canvas.panels, {"color": "black", "marker": "o", "markersize": 4}
    datasets = ranking.datasets if len(treebanks) > 1 else []
    heights = [y - (0.15 if datasets else 0) for y in range(len(ranked))]
    options.draw_dots(axes, heights, averages, **mean)
    legend = {}
    if datasets:
        legend["macro average, 95% interval"] = legend_entry(**mean, linewidth=0.7)
    for number, treebank in enumerate(datasets):
        is_named = len(datasets) <= _NAMED_TREEBANKS
        style = series_style(number + 1) if is_named else {"color": GREY, "marker": "|"}
        style |= {"linestyle": "none", "markerfacecolor": "none"}
        scores = [row[options.relevance] for row in rows if row["dataset"] == treebank]
        axes.plot(scores, [y + 0.2 for y in range(len(ranked))], **style)
        name = options.display.shown(treebank) if is_named else "one treebank"
        legend[name] = legend_entry(**style)
    name_rows(axes, labels)
    canvas.label(options.measure(treebanks), "")
    return canvas.finish(options.title(treebanks, *shared), legend, rows=rows)
