"""`plot ranking`: the macro averages of `rank`, with each treebank's score behind them."""

from stagewise.comparison.league import MACRO, League
from stagewise.comparison.namesakes import short_names, with_steady_names
from stagewise.comparison.studies import Study, chosen_systems
from stagewise.core.errors import InputError, warn
from stagewise.figures.canvas import GREY, Canvas, look, name_rows, sample, wrapped
from stagewise.figures.points import Drawing, Order, check_count, title

# More treebanks than this cannot be told apart by their markers, and are all drawn alike.
_NAMED_TREEBANKS = 6


def draw(study: Study, order: Order) -> Drawing:
    study = with_steady_names(study)
    systems = chosen_systems(order.systems, study.systems)
    check_count(len(systems), "systems")
    league = League(study, systems, order.relevance, order.resamples, order.seed)
    for note in league.cautions():
        warn(note)
    averages = [row for row in league.scores() if row["dataset"] == MACRO]
    if not averages:
        raise InputError("no system has a score on every treebank, so there is no average to draw")
    ranked = [row["system"] for row in averages]
    rows = [row for row in league.scores() if row["system"] in ranked]
    names, shared = short_names(ranked)
    labels = [wrapped(f"{row['rank']}. {names[row['system']]}", 1.4) for row in averages]
    lines = max(2, *(label.count("\n") + 1 for label in labels))
    canvas = Canvas(order.width, height=0.15 * lines * len(ranked) + 0.5)
    (axes,), mean = canvas.panels, {"color": "black", "marker": "o", "markersize": 4}
    treebanks = list(study.entries) if len(study.entries) > 1 else []
    order.draw_dots(
        axes, [y - 0.15 * bool(treebanks) for y in range(len(ranked))], averages, **mean
    )
    legend = {"macro average, 95% interval": sample(**mean, linewidth=0.7)} if treebanks else {}
    for number, treebank in enumerate(treebanks):
        is_named = len(treebanks) <= _NAMED_TREEBANKS
        style = look(number + 1) if is_named else {"color": GREY, "marker": "|"}
        style |= {"linestyle": "none", "markerfacecolor": "none"}
        scores = [row[order.relevance] for row in rows if row["dataset"] == treebank]
        axes.plot(scores, [y + 0.2 for y in range(len(ranked))], **style)
        legend[treebank if is_named else "one treebank"] = sample(**style)
    name_rows(axes, labels)
    canvas.label(order.measure(study), "")
    return Drawing(canvas.finish(title(study, *shared), legend), rows)
