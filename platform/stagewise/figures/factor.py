"""`plot factor`: each system's score in the buckets of one factor."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from stagewise.analysis.compare.gaps import SMALL_BUCKET
from stagewise.analysis.compare.ranked_scores import Row
from stagewise.analysis.runs.comparable_runs import Treebanks, ranked_names, system_names
from stagewise.analysis.runs.run_selection import chosen_systems
from stagewise.analysis.runs.table_notes import warn_about
from stagewise.figures.canvas import Canvas, Drawing, legend_entry, name_rows, series_style, wrapped
from stagewise.figures.points import FigureOptions, check_count, with_seeds
from stagewise.support import limits
from stagewise.support.errors import warn

# Sentences are what an interval draws, so one long sentence would look perfectly certain.
_FEWEST_SENTENCES = 5


def draw(treebanks: Treebanks, options: FigureOptions) -> Drawing:
    chosen = chosen_systems(options.systems, system_names(treebanks))
    treebanks, factor = [runs.only(chosen) for runs in treebanks], treebanks[0].cell.factor
    systems = [name for name in chosen if name in ranked_names(treebanks)]
    check_count(len(systems), "systems")
    warn_about(treebanks)
    every = options.points(treebanks)
    datasets = list(dict.fromkeys(row["dataset"] for row in every))
    panels = [_shown([row for row in every if row["dataset"] == name]) for name in datasets]
    buckets = [list(dict.fromkeys(row["bucket"] for row in rows)) for rows in panels]
    # Numbers run along the page and are joined. Names need a row each, and have no order.
    is_scale = all(_is_number(name) or name == "root" for names in buckets for name in names)
    tallest = max(map(len, buckets)) * max(0.16, 0.06 * len(systems) + 0.04) + 0.6
    canvas = Canvas(options.width, len(panels), 2.0 if is_scale else tallest)
    for axes, rows in zip(canvas.panels, panels, strict=True):
        if len(treebanks) > 1:
            axes.set_title(
                wrapped(options.display.shown(rows[0]["dataset"]), canvas.panel_width * 0.6)
            )
        (_draw_scale if is_scale else _draw_names)(axes, rows, systems, options)
    if is_scale:
        canvas.label(factor, options.measure(treebanks))
    else:
        canvas.label(options.measure(treebanks), f"{factor} (gold units)")
    names, shared = options.display.of_systems(systems)
    joined = {} if is_scale else {"linestyle": "none"}
    legend = {}
    for number, system in enumerate(systems):
        own = {row["dataset"]: row for row in every if row["system"] == system}
        label = with_seeds(names[system], list(own.values()), every)
        legend[label] = legend_entry(**series_style(number) | joined)
    drawn = [row for rows in panels for row in rows]
    return canvas.finish(options.title(treebanks, *shared), legend, rows=drawn)


def _is_number(bucket: str) -> bool:
    return bucket.replace("-", "").rstrip("+").isdecimal()


def _shown(rows: list[Row]) -> list[Row]:
    """The rows of the largest buckets, without those too small for a useful interval."""
    sizes = {row["bucket"]: row["gold_total"] for row in rows}
    spread = {row["bucket"] for row in rows if row["sentences"] >= _FEWEST_SENTENCES}
    large = [bucket for bucket, size in sizes.items() if size >= SMALL_BUCKET and bucket in spread]
    found = large or [bucket for bucket, size in sizes.items() if size]
    kept = sorted(found, key=lambda bucket: -sizes[bucket])[: limits.PLOTTED_BUCKETS]
    if left := [bucket for bucket in sizes if sizes[bucket] and bucket not in kept]:
        share = sum(sizes[bucket] for bucket in left) / sum(sizes.values())
        warn(
            f"{rows[0]['dataset']}: the smallest buckets are not drawn: {len(left):,} of "
            f"{len(left) + len(kept):,}, with {share:.1%} of the gold units"
        )
    return [row for row in rows if row["bucket"] in kept]


def _offset(number: int, count: int, spread: float) -> float:
    """A system's offset within a bucket, which sets the systems side by side."""
    return (number - (count - 1) / 2) * spread / count


def _draw_scale(
    axes: Axes, rows: list[Row], systems: Sequence[str], options: FigureOptions
) -> None:
    buckets = list(dict.fromkeys(row["bucket"] for row in rows))
    for number, system in enumerate(systems):
        own = [row for row in rows if row["system"] == system]
        places = [buckets.index(row["bucket"]) + _offset(number, len(systems), 0.4) for row in own]
        options.draw_series(axes, places, own, **series_style(number))
    is_crowded = sum(len(bucket) + 1 for bucket in buckets) > 42
    axes.set_xticks(range(len(buckets)), buckets, rotation=90 if is_crowded else 0)
    axes.grid(axis="y")


def _draw_names(
    axes: Axes, rows: list[Row], systems: Sequence[str], options: FigureOptions
) -> None:
    sizes = {row["bucket"]: row["gold_total"] for row in rows}
    buckets = sorted(sizes, key=lambda bucket: -sizes[bucket])
    for number, system in enumerate(systems):
        own = [row for row in rows if row["system"] == system]
        places = [buckets.index(row["bucket"]) + _offset(number, len(systems), 0.75) for row in own]
        options.draw_dots(axes, places, own, **series_style(number))
    labels = [wrapped(f"{bucket} ({sizes[bucket]:,})", 1.3) for bucket in buckets]
    name_rows(axes, labels)
