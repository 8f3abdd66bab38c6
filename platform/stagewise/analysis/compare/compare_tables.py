"""The tables of `compare`: rankings on one gold, whose tests are corrected together."""

from collections.abc import Sequence
from itertools import islice

from stagewise.analysis.compare import gaps
from stagewise.analysis.compare.ranked_scores import Ranking, Row
from stagewise.analysis.statistics.significance import Difference, corrected
from stagewise.storage.history.stage_results import trained_differently


class Comparison:
    """The rankings of one `compare`. Each table method returns the rows for one ranking."""

    def __init__(self, rankings: Sequence[Ranking]) -> None:
        self.rankings = rankings
        tests = corrected([d for ranking in self.rankings for d in ranking.deciding.differences])
        self._test_count, remaining = len(tests), iter(tests)
        self._tests = {
            id(ranking): list(islice(remaining, len(ranking.deciding.differences)))
            for ranking in self.rankings
        }

    def tests(self, ranking: Ranking) -> list[Difference]:
        """The ranking's paired tests, after Holm's correction over all the rankings."""
        return self._tests[id(ranking)]

    def systems(self, ranking: Ranking) -> list[Row]:
        return ranking.scores()

    def pairs(self, ranking: Ranking) -> list[Row]:
        rows = ranking.pairs(self.tests(ranking))
        return [row | _origin_columns(ranking, row["system_a"], row["system_b"]) for row in rows]

    def gaps(self, ranking: Ranking, pair: tuple[str, str] | None = None) -> list[Row]:
        """Each bucket's share of the gap between two systems, for `pair` or for all pairs."""
        entries, cell = ranking.runs.entries, ranking.runs.cell
        every = dict.fromkeys((d.a.system, d.b.system) for d in ranking.deciding.differences)
        return [
            {"system_a": a, "system_b": b, "metric": cell.metric}
            | gap._asdict()
            | ranking.condition_columns()
            | _origin_columns(ranking, a, b)
            for a, b in ([pair] if pair else every)
            for gap in gaps.gaps(
                entries[a].evaluations(), entries[b].evaluations(), cell, ranking.unseen
            )
        ]

    def confusions(self, ranking: Ranking) -> list[Row]:
        entries, cell = ranking.runs.entries, ranking.runs.cell
        return [
            {"system": name, "metric": cell.metric, "gold": gold, "predicted": wrong}
            | {"count": count, **ranking.condition_columns(), **ranking.origin_columns(name)}
            for name in ranking.systems
            for gold, wrong, count in gaps.confusions(entries[name].evaluations(), cell)
        ]

    def signature(self, ranking: Ranking) -> str:
        return ranking.signature(self._test_count)


def _origin_columns(ranking: Ranking, a: str, b: str) -> Row:
    ours, theirs = (ranking.runs.entries[name].origin for name in (a, b))
    return {
        **ranking.origin_columns(a, "_a"),
        **ranking.origin_columns(b, "_b"),
        "training_differs": trained_differently(ours, theirs),
    }
