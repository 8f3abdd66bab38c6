"""Sets systems against a baseline at each of its stages, and says whether any is worse."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stagewise.analysis.compare.compare_tables import Comparison
from stagewise.analysis.compare.ranked_scores import Ranking, Resampling, Row
from stagewise.analysis.runs.comparable_runs import ComparableRuns
from stagewise.analysis.statistics.significance import Difference, resample
from stagewise.support.errors import InputError, StagewiseError, withheld_warnings

# With fewer sentences, no gap can be significant.
_FEWEST_SENTENCES = 6
_WORSE, _NOT_COMPARED = "worse", "not compared"


class Pairing(NamedTuple):
    """A system and the baseline on one metric and input."""

    system: str
    # Its entries are the system's and then the baseline's, unless there is an obstacle.
    runs: ComparableRuns
    # Why the two cannot be compared.
    obstacle: str | None = None


@dataclass(frozen=True)
class Gate:
    baseline: str
    rows: list[Row]
    signatures: list[str]
    fails_if_worse: bool

    @property
    def verdict(self) -> str:
        failed = [row for row in self.rows if not row["passed"]]
        if not failed:
            metrics = ", ".join(dict.fromkeys(row["metric"] for row in self.rows))
            beyond = f", by more than {m:g} points," if (m := self.rows[0]["margin"]) else ""
            return f"No system is significantly worse than {self.baseline}{beyond} on {metrics}."
        sentences = []
        for outcome, words in ((_WORSE, "is worse than"), (_NOT_COMPARED, "was not compared with")):
            places: dict[str, list[str]] = {}
            for row in (row for row in failed if row["verdict"] == outcome):
                places.setdefault(row["system"], []).append(row["metric"])
            sentences += [
                f"{system} {words} {self.baseline} on {', '.join(dict.fromkeys(metrics))}."
                for system, metrics in places.items()
            ]
        return " ".join([*sentences, *self.reasons])

    @property
    def reasons(self) -> list[str]:
        return list(dict.fromkeys(f"{row['reason']}." for row in self.rows if row["reason"]))

    def enforce(self) -> None:
        """Raises if it was asked to fail, and a system is worse or was not compared."""
        if self.fails_if_worse and not all(row["passed"] for row in self.rows):
            raise StagewiseError(self.verdict)


def gate(
    pairings: Sequence[Pairing], baseline: str, method: Resampling, margin: float, fails: bool
) -> Gate:
    """Tests each pairing. Holm's correction is within a system, so others cannot excuse it."""
    if not pairings:
        raise InputError(f"there is nothing to compare with the baseline {baseline}")
    rows, signatures = [], list[str]()
    for system in dict.fromkeys(pairing.system for pairing in pairings):
        own = [_tested(pairing, method) for pairing in pairings if pairing.system == system]
        family = Comparison([ranking for _, ranking in own if ranking])
        for pairing, ranking in own:
            made = family.tests(ranking) if ranking else []
            rows += [{"baseline": baseline} | row for row in _rows(pairing, ranking, made, margin)]
        signatures += map(family.signature, family.rankings)
    return Gate(baseline, rows, list(dict.fromkeys(signatures)), fails)


def _tested(pairing: Pairing, method: Resampling) -> tuple[Pairing, Ranking | None]:
    """The pairing with its ranking, or else with the obstacle to one."""
    if pairing.obstacle:
        return pairing, None
    runs, obstacles = pairing.runs, []
    for name, entry in runs.entries.items():
        if entry.unranked:
            obstacles.append(f"{name} may not be ranked: {entry.unranked}")
        elif any(runs.cell.metric not in one.metrics for one in entry.evaluations()):
            obstacles.append(f"{name} has no {runs.cell.metric} score")
    if obstacles:
        return pairing._replace(obstacle=obstacles[0]), None
    try:
        with withheld_warnings():
            return pairing, Ranking.of(runs, method)
    except InputError as error:
        return pairing._replace(obstacle=f"{pairing.system}: {error}"), None


def _rows(
    pairing: Pairing, ranking: Ranking | None, tests: Sequence[Difference], margin: float
) -> Iterator[Row]:
    """A row for each bucket in which the baseline has a score, and at least one."""
    runs, by_bucket = pairing.runs, {test.a.bucket: test for test in tests}
    estimates = ranking.official.estimates if ranking else []
    official = {(one.system, one.bucket): one.score for one in estimates}
    buckets = [one.bucket for one in estimates if one.system == list(runs.entries)[-1]]
    for bucket in buckets or [runs.cell.bucket]:
        test, outcome = by_bucket.get(bucket), _NOT_COMPARED
        reason: str | None = pairing.obstacle or f"{runs.cell.metric} is undefined for one of them"
        if ranking and test:
            outcome, reason = _judged(ranking, test, margin)
        yield {
            "system": pairing.system,
            "stage": runs.stage.value,
            "input": None if runs.gold_inputs is None else runs.inputs,
            **runs.cell._replace(bucket=bucket)._asdict(),
            "score": test and official[test.a.system, bucket],
            "baseline_score": test and official[test.b.system, bucket],
            **{n: test and getattr(test, n) for n in ("delta", "ci_low", "ci_high", "p_adjusted")},
            "seen_sentences": ranking.seen_sentences if ranking else None,
            "margin": margin,
            "verdict": outcome,
            "passed": outcome not in (_WORSE, _NOT_COMPARED),
            "reason": reason,
        }


def _judged(ranking: Ranking, test: Difference, margin: float) -> tuple[str, str | None]:
    """The verdict on the system less the baseline, and a reason if the figures do not show it."""
    if test.winner is test.a:
        return "better", None
    if test.delta >= -margin - 1e-9:
        return "within the margin" if test.winner else "too close to call", None
    if test.winner:
        return _WORSE, None
    if max(test.a.seeds, test.b.seeds) > 1 and _is_worse_in_every_seed(ranking, test):
        return _WORSE, f"Each seed of {test.a.system} is worse than each of the baseline's"
    evaluation = ranking.runs.entries[test.a.system].evaluations()[0]
    sentences = len(evaluation.gold) - ranking.seen_sentences
    if sentences < _FEWEST_SENTENCES or test.ci_high - test.ci_low >= 200:
        return _NOT_COMPARED, f"{test.a.system} scores lower, on too little data to test that"
    return "too close to call", None


def _is_worse_in_every_seed(ranking: Ranking, test: Difference) -> bool:
    """Two seeds give so wide an interval that a second bad model could excuse the first."""
    runs = ranking.runs
    cell = runs.cell._replace(bucket=test.a.bucket)
    ours, theirs = (entry.evaluations() for entry in runs.entries.values())
    for pair in ({"a": [a], "b": [b]} for a in ours for b in theirs):
        found = resample(pair, cell, ranking.method.relevance, resamples=1, only=ranking.unseen)
        if not any(one.winner is one.b for one in found.differences):
            return False
    return True
