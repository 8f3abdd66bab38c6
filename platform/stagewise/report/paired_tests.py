"""The order, intervals and paired tests of one stage's leaderboards, as `compare` gives them."""

from collections.abc import Sequence
from typing import NamedTuple

from stagewise.analysis.compare.compare_tables import Comparison
from stagewise.analysis.compare.ranked_scores import Ranking, Resampling
from stagewise.analysis.runs.comparable_runs import ComparableRuns
from stagewise.analysis.statistics.significance import Difference
from stagewise.report.leaderboards import Json, Leaderboard


class PairedTests(NamedTuple):
    """The order and paired tests of one leaderboard."""

    # By system, best first: its `interval`, `rank` and `deciding` score on unseen sentences.
    # A system in which a seed has no score is missing.
    places: dict[str, Json]
    pairs: list[Json]
    notes: list[str]


def paired_tests(boards: Sequence[Leaderboard]) -> list[PairedTests]:
    """Tests the leaderboards of one stage together, as `compare --metric` does."""
    comparison = Comparison([Ranking.of(_with_scores(one.runs), Resampling()) for one in boards])
    return [
        PairedTests(_places(one), list(map(_pair, comparison.tests(one))), one.unseen_notes())
        for one in comparison.rankings
    ]


def _with_scores(runs: ComparableRuns) -> ComparableRuns:
    metrics = [runs.cell.metric]
    return runs.where(
        lambda entry: all(
            any(row.f1 is not None for row in seed.rows(metrics=metrics))
            for seed in entry.evaluations()
        )
    )


def _places(ranking: Ranking) -> dict[str, Json]:
    scores = {e.system: round(e.score, 2) for e in ranking.deciding.estimates}
    places = {}
    for row in ranking.scores():
        own = scores.get(row["system"])
        places[row["system"]] = {
            "interval": [round(row["ci_low"], 2), round(row["ci_high"], 2)],
            "deciding": own,
            "rank": None if own is None else 1 + sum(other > own for other in scores.values()),
        }
    return places


def _pair(difference: Difference) -> Json:
    """A paired test as JSON, with the higher score first."""
    d = difference.flipped() if difference.delta < 0 else difference
    return {
        "systems": [d.a.system, d.b.system],
        "lead": round(d.delta, 2),
        "interval": [round(d.ci_low, 2), round(d.ci_high, 2)],
        "p_value": d.p_value,
        "p_adjusted": d.p_adjusted,
        "significant": d.winner is not None,
        "scope": d.scope,
    }
