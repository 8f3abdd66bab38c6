"""`plot frontier`: accuracy against speed, with the best at each speed marked."""

from collections.abc import Sequence
from itertools import groupby
from string import ascii_uppercase
from typing import Any, NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from stagewise.analysis.compare.ranked_scores import Row
from stagewise.analysis.runs.comparable_runs import Treebanks, system_names
from stagewise.analysis.runs.run_selection import chosen_systems
from stagewise.analysis.runs.speeds import chain_speed
from stagewise.analysis.runs.table_notes import warn_about
from stagewise.core.stages import Stage
from stagewise.figures.canvas import GREY, Canvas, Drawing, legend_entry, log_x, series_style
from stagewise.figures.points import FigureOptions, check_count, with_seeds
from stagewise.recommendation.objective import frontier
from stagewise.storage.history.run_records import StoredRecommendation
from stagewise.support.errors import InputError, warn

_DOT: dict[str, Any] = {"color": GREY, "marker": "o", "markersize": 2.5, "linestyle": "none"}
_STEPS: dict[str, Any] = {"color": "black", "linewidth": 0.7, "zorder": 1}
_RING: dict[str, Any] = {"color": "black", "marker": "o", "markersize": 10, "linestyle": "none"}
_RING |= {"markerfacecolor": "none", "markeredgewidth": 0.7}


class Point(NamedTuple):
    system: str
    # What the legend calls it. `recommend`'s tables tell seeds and training sets apart by it.
    label: str
    score: float
    ci_low: float | None
    ci_high: float | None
    words_per_second: float | None
    # The system of each stage, if it is a hybrid that `recommend` tried.
    hybrid: dict[str, str] | None = None
    recommended: bool = False
    # The score that decides the frontier, if some sentences were seen in training.
    unseen: float | None = None


def draw(
    treebanks: Treebanks, options: FigureOptions, recommendation: StoredRecommendation | None = None
) -> Drawing:
    """Draws the stored runs, and the chains of a recommendation on the same split and cell."""
    chains = recommendation.content["chains"] if recommendation else ()
    points = list(map(_chain_point, chains))
    # The chains were timed together, so they take the place of stored runs with their names.
    taken = {point.system for point in points}
    points += [one for one in _stored_points(treebanks, options) if one.system not in taken]
    names = chosen_systems(options.systems, (point.system for point in points))
    chosen = [point for name in names for point in points if point.system == name]
    if untimed := [point.system for point in chosen if not point.words_per_second]:
        warn(f"no speed is stored for {', '.join(untimed)}, so the figure leaves that out")
    if not (timed := [point for point in chosen if point.words_per_second]):
        raise InputError("no run has a speed. Imported predictions have none; use `stagewise run`")
    deciding = [p if p.unseen is None else p._replace(score=p.unseen) for p in timed]
    best = [timed[deciding.index(point)] for point in frontier(deciding)]
    canvas = Canvas(options.width, height=min(3.2, max(2.1, options.width * 0.55)))
    (axes,) = canvas.panels
    legend, key, shared = _draw_points(axes, timed, best, system_names(treebanks), options)
    log_x(axes)
    axes.grid(axis="y")
    canvas.label("Words per second (log scale)", options.measure(treebanks))
    rows = [_row(point, options.relevance) | {"frontier": point in best} for point in timed]
    return canvas.finish(options.title(treebanks, *shared), legend, key, rows=rows)


def _stored_points(treebanks: Treebanks, options: FigureOptions) -> list[Point]:
    (runs,) = treebanks
    warn_about(treebanks)
    if not runs.ranked:
        return []
    points, setups, rows = [], {}, options.points(treebanks)
    for row in rows:
        entry = runs.entries[name := row["system"]]
        speed = chain_speed(entry.seeds, entry.evaluations()[-1].system)
        if speed:
            setups[f"{speed['hardware']} with {speed['threads']} threads"] = name
        rate = speed["words_per_second"] if speed else None
        label, score = with_seeds(name, [row], rows), row[options.relevance]
        point = Point(name, label, score, row["ci_low"], row["ci_high"], rate)
        points.append(point._replace(unseen=row[f"unseen_{options.relevance}"]))
    if len(setups) > 1:
        listed = "; ".join(f"{system} on {setup}" for setup, system in setups.items())
        warn(f"the speeds were not measured alike: {listed}")
    return points


def _chain_point(chain: Row) -> Point:
    first, *others = dict.fromkeys(chain["pipeline"].values())
    label, hybrid = (chain["name"], chain["pipeline"]) if others else (first, None)
    scores = (chain[key] for key in ("score", "ci_low", "ci_high", "words_per_second"))
    point = Point(chain["name"], label, *scores)
    return point._replace(hybrid=hybrid, recommended=chain["winner"], unseen=chain["unseen_score"])


def _row(point: Point, relevance: str) -> Row:
    kept = {key: value for key, value in point._asdict().items() if key not in ("hybrid", "unseen")}
    return {relevance if key == "score" else key: value for key, value in kept.items()}


def _draw_points(
    axes: Axes,
    points: Sequence[Point],
    best: Sequence[Point],
    stored: Sequence[str],
    options: FigureOptions,
) -> tuple[dict[str, Artist], list[str], list[str]]:
    """Returns the legend, the key to the letters, and what the title must add to the names."""
    singles = [point for point in points if not point.hybrid]
    check_count(len(singles), "systems")
    parts = (name for p in points for name in (p.hybrid.values() if p.hybrid else [p.label]))
    # A recommendation holds plain text, and a stored run's name knows its parts.
    known = {name: name for name in stored}
    names, shared = options.display.of_systems(known.get(part, part) for part in parts)
    legend: dict[str, Artist] = {}
    for number, point in enumerate(singles):
        style = series_style(number) | {"linestyle": "none", "markersize": 5, "zorder": 3}
        _draw_point(axes, point, style)
        legend[names[point.label]] = legend_entry(**style)
    hybrids = sorted((p for p in points if p.hybrid), key=lambda point: -point.score)
    lettered = [p for p in hybrids if p in best or p.recommended][: len(ascii_uppercase)]
    for point in hybrids:
        _draw_point(axes, point, _DOT | ({"color": "black"} if point in lettered else {}))
    if len(hybrids) > len(lettered):
        legend["other hybrids"] = legend_entry(**_DOT)
    # A point is the best for every floor on speed between its slower neighbour's and its own.
    speeds = [point.words_per_second or 0 for point in best]
    slowest = min(point.words_per_second or 0 for point in points) / 1.3
    scores = [point.score for point in best]
    axes.step([*speeds, slowest], [*scores, scores[-1]], where="post", **_STEPS)
    legend["best at each speed"] = legend_entry(**_STEPS)
    for point in (point for point in points if point.recommended):
        axes.plot(point.words_per_second or 0, point.score, **_RING)
        legend["recommended"] = legend_entry(**_RING | {"markersize": 8})
    key = []
    above: tuple[float, float] | None = None
    line = (max(p.score for p in points) - min(p.score for p in points)) / 25
    for letter, point in zip(ascii_uppercase, lettered, strict=False):
        place = (point.words_per_second or 0, point.score)
        # A letter that would cover the one before it goes beneath its point.
        is_crowded = above and place[0] < 1.15 * above[0] and above[1] - place[1] < line
        offset, above = ((4, -8), None) if is_crowded else ((4, 4), place)
        axes.annotate(letter, place, offset, textcoords="offset points", fontsize=7)
        key.append(f"{letter}: {_described(point, names)}")
    axes.margins(x=0.08, y=0.1)
    return legend, key, shared


def _draw_point(axes: Axes, point: Point, style: dict[str, Any]) -> None:
    speed = point.words_per_second or 0
    if point.ci_low is not None and point.ci_high is not None:
        faint = 0.4 if style["color"] == GREY else 1
        axes.vlines(speed, point.ci_low, point.ci_high, style["color"], linewidth=0.7, alpha=faint)
    axes.plot(speed, point.score, **style)


def _described(point: Point, names: dict[str, str]) -> str:
    """As "udpipe (words, tags), biaffine (trees)"."""
    runs = groupby((point.hybrid or {}).items(), key=lambda item: item[1])
    return ", ".join(
        f"{names[system]} ({', '.join(Stage(s).spec.output for s, _ in own)})"
        for system, own in runs
    )
