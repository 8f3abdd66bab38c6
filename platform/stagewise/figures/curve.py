"""`plot curve`: scores against the size of the training data."""

from collections import Counter

from stagewise.comparison.namesakes import short_names, without
from stagewise.comparison.origins import Origin
from stagewise.comparison.studies import Study, chosen_systems
from stagewise.core.errors import InputError, warn
from stagewise.figures.canvas import Canvas, log_x, look, sample, wrapped
from stagewise.figures.points import Drawing, Order, check_count, title

_VARIED = ("train_on", "train_size")


def draw(study: Study, order: Order) -> Drawing:
    """A curve is one system, trained on more and more of one data set."""
    study = _on_curves(study, order)
    for note in study.cautions(training=False):
        warn(note)
    rows = order.points(study)
    sources = {row["trained_on"] for row in rows}
    names, shared = short_names(without(row["system"], _VARIED) for row in rows)
    for row in rows:
        is_plain = len(sources) == 1 or row["trained_on"] == row["dataset"]
        row["curve"] = names[without(row["system"], _VARIED)]
        row["curve"] += "" if is_plain else f" trained on {row['trained_on']}"
    curves = sorted({row["curve"] for row in rows})
    check_count(len(curves), "curves")
    treebanks = list(dict.fromkeys(row["dataset"] for row in rows))
    canvas = Canvas(order.width, len(treebanks), 1.9 if len(treebanks) == 1 else 1.7)
    for axes, treebank in zip(canvas.panels, treebanks, strict=True):
        for number, curve in enumerate(curves):
            own = [row for row in rows if (row["dataset"], row["curve"]) == (treebank, curve)]
            own.sort(key=lambda row: row["train_words"])
            x, lows, highs = ([row[k] for row in own] for k in ("train_words", "ci_low", "ci_high"))
            order.draw_series(axes, x, own, **look(number))
            # The bars of one size hide each other.
            axes.fill_between(x, lows, highs, color=look(number)["color"], alpha=0.12, linewidth=0)
        log_x(axes)
        axes.grid(axis="y")
        if len(study.entries) > 1:
            axes.set_title(wrapped(treebank, canvas.panel_width * 0.7))
    canvas.label("Training words", order.measure(study))
    if len(sources) == 1 and sources != set(treebanks):
        shared = [f"trained on {sources.pop()}", *shared]
    legend = {curve: sample(**look(number)) for number, curve in enumerate(curves)}
    return Drawing(canvas.finish(title(study, *shared), legend), rows)


def _on_curves(study: Study, order: Order) -> Study:
    """The systems that were run with two sizes or more."""
    places = {
        (treebank, system): (treebank, without(system, _VARIED), origin.trained_on)
        for treebank, entries in study.entries.items()
        for system, seeds in entries.items()
        if (origin := Origin.of(seeds)).train_words
    }
    lengths = Counter(places.values())
    kept = {key: place[1] for key, place in places.items() if lengths[place] > 1}
    if not kept:
        raise InputError(
            "no system has been run with two sizes of training data. Repeat `stagewise run` with "
            "--train-size 100, 200 and so on, and without --name"
        )
    chosen = chosen_systems(order.systems, kept.values())
    return study.where(lambda treebank, system: kept.get((treebank, system)) in chosen)
