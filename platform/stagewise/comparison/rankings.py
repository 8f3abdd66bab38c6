"""The tables of a comparison."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from stagewise import __version__
from stagewise.comparison import gaps
from stagewise.comparison.contests import Contest, why_unscored
from stagewise.comparison.origins import Origin
from stagewise.comparison.statistics import Statistics, holm, resample, verdict, warn_of_few_draws
from stagewise.core.errors import InputError, warn
from stagewise.core.rows import Cell
from stagewise.scoring.evaluation import SCORING_VERSION
from stagewise.scoring.in_use import added_in
from stagewise.scoring.metrics import check_cell, metric_named
from stagewise.storage.results import trained_differently

Row = dict[str, Any]


@dataclass(frozen=True)
class Ranking:
    """One contest on one cell."""

    contest: Contest
    cell: Cell
    statistics: Statistics

    @property
    def systems(self) -> list[str]:
        """Those of the contest that have a score."""
        return list(dict.fromkeys(estimate.system for estimate in self.statistics.estimates))

    @property
    def origins(self) -> dict[str, Origin]:
        return {name: self.contest.origins.get(name, Origin()) for name in self.systems}

    def origin_columns(self, system: str, suffix: str = "") -> Row:
        origin = self.contest.origins.get(system, Origin())
        return {
            f"trained_on{suffix}": origin.trained_on,
            f"train_words{suffix}": origin.train_words,
            f"warnings{suffix}": "\n".join(origin.warnings),
        }

    def pair_columns(self, a: str, b: str) -> Row:
        ours, theirs = (self.contest.origins.get(name, Origin()) for name in (a, b))
        return {
            **self.origin_columns(a, "_a"),
            **self.origin_columns(b, "_b"),
            "training_differs": trained_differently(ours, theirs),
        }

    def cell_columns(self, bucket: str) -> Row:
        return self.cell._replace(bucket=bucket)._asdict()

    def condition_columns(self) -> Row:
        condition = self.contest.condition
        return {
            "stage": metric_named(self.cell.metric).stage.value,
            "gold_inputs": condition and ",".join(condition.gold_inputs),
        }


class Comparison:
    """Each table is a list of rows, for one ranking."""

    def __init__(
        self, contests: Sequence[Contest], cell: Cell, relevance: str, resamples: int, seed: int
    ) -> None:
        """Each contest's metrics take the place of the cell's."""
        self.relevance, self._resamples, self._seed = relevance, resamples, seed
        self.rankings = [ranking for contest in contests for ranking in self._rank(contest, cell)]
        differences = [d for ranking in self.rankings for d in ranking.statistics.differences]
        self.test_count = len(differences)
        self._adjusted = dict(
            zip(map(id, differences), holm([d.p_value for d in differences]), strict=True)
        )
        warn_of_few_draws(self.test_count, resamples)

    def _rank(self, contest: Contest, cell: Cell) -> Iterator[Ranking]:
        for metric in contest.metrics:
            labels = cell.labels if metric_named(metric).labelled else "main"
            own = cell._replace(metric=metric, labels=labels)
            check_cell(own)
            systems = {}
            for name, runs in contest.systems.items():
                if all(metric in evaluation.metrics for evaluation in runs):
                    systems[name] = runs
                else:
                    warn(f"{name} has no {metric} score{why_unscored(metric, runs)}")
            if not systems:
                raise InputError(f"no system has a {metric} score on {contest.title}")
            statistics = resample(
                systems, own, self.relevance, resamples=self._resamples, seed=self._seed
            )
            yield Ranking(contest, own, statistics)

    def systems(self, ranking: Ranking) -> list[Row]:
        """By bucket, and within it best first."""
        estimates = ranking.statistics.estimates
        places = {bucket: place for place, bucket in enumerate(ranking.statistics.buckets)}
        return [
            {
                "system": e.system,
                **ranking.cell_columns(e.bucket),
                self.relevance: e.score,
                "ci_low": e.ci_low,
                "ci_high": e.ci_high,
                "seeds": e.seeds,
                "spread": e.spread,
                "gold_total": e.gold_total,
                "small": e.gold_total < gaps.SMALL_BUCKET,
                **ranking.condition_columns(),
                **ranking.origin_columns(e.system),
            }
            for e in sorted(estimates, key=lambda e: (places[e.bucket], -e.score))
        ]

    def pairs(self, ranking: Ranking) -> list[Row]:
        return [
            {
                "system_a": d.a.system,
                "system_b": d.b.system,
                **ranking.cell_columns(d.a.bucket),
                f"{self.relevance}_a": d.a.score,
                f"{self.relevance}_b": d.b.score,
                "delta": d.delta,
                "ci_low": d.ci_low,
                "ci_high": d.ci_high,
                "p_value": d.p_value,
                "p_adjusted": self._adjusted[id(d)],
                "verdict": verdict(d, self._adjusted[id(d)]),
                "gold_total": d.a.gold_total,
                "small": d.a.gold_total < gaps.SMALL_BUCKET,
                **ranking.condition_columns(),
                **ranking.pair_columns(d.a.system, d.b.system),
            }
            for d in ranking.statistics.differences
        ]

    def gaps(self, ranking: Ranking, pair: tuple[str, str] | None = None) -> list[Row]:
        """For one pair of systems, or else for all."""
        systems = ranking.contest.systems
        every = dict.fromkeys((d.a.system, d.b.system) for d in ranking.statistics.differences)
        return [
            {"system_a": a, "system_b": b, "metric": ranking.cell.metric}
            | gap._asdict()
            | ranking.condition_columns()
            | ranking.pair_columns(a, b)
            for a, b in ([pair] if pair else every)
            for gap in gaps.gaps(systems[a], systems[b], ranking.cell)
        ]

    def confusions(self, ranking: Ranking) -> list[Row]:
        return [
            {"system": name, "metric": ranking.cell.metric, "gold": gold, "predicted": wrong}
            | {"count": count, **ranking.condition_columns(), **ranking.origin_columns(name)}
            for name in ranking.systems
            for gold, wrong, count in gaps.confusions(ranking.contest.systems[name], ranking.cell)
        ]

    def signature(self, ranking: Ranking) -> str:
        condition = ranking.contest.condition
        return signature(
            ranking.contest.gold_hash[:12],
            condition.gold_inputs if condition else None,
            ranking.cell,
            self.relevance,
            test="paired-permutation",
            resamples=self._resamples,
            seed=self._seed,
            tests=self.test_count,
        )


def signature(
    gold: str,
    gold_inputs: Sequence[str] | None,
    cell: Cell,
    relevance: str,
    *,
    test: str,
    resamples: int,
    seed: int,
    tests: int,
) -> str:
    """Pins all that a reader needs to reproduce a table."""
    parts = {
        "stagewise": __version__,
        "scoring": SCORING_VERSION,
        "gold": gold,
        "gold_inputs": "unrecorded" if gold_inputs is None else "+".join(gold_inputs) or "none",
        "metric": cell.metric,
        "relevance": relevance,
        "base": cell.base,
        "factor": cell.factor,
        **({} if cell.bucket == "all" else {"bucket": cell.bucket}),
        "labels": cell.labels,
        **{f"{one.kind}_code": one.code for one in added_in(cell) if one.source},
        "punctuation": "counted",
        "test": test,
        "ci": "bootstrap-95",
        "resamples": resamples,
        "seed": seed,
        "holm": tests,
    }
    return "|".join(f"{key}:{value}" for key, value in parts.items())
