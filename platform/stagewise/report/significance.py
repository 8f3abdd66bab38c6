"""The intervals and paired tests of one stage's leaderboards, as `compare` gives them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from stagewise.comparison.contests import Contest
from stagewise.comparison.rankings import Comparison, Row
from stagewise.comparison.statistics import RESAMPLES, SIGNIFICANCE, Estimate, resample
from stagewise.comparison.stored_runs import StoredEvaluations
from stagewise.core.rows import Cell
from stagewise.report.boards import Board, Json
from stagewise.scoring.evaluation import Evaluation
from stagewise.storage.results import Condition


class Tested(NamedTuple):
    """One board."""

    # By system, and whether it is an oracle. One in which a seed has no score has no interval.
    intervals: dict[tuple[str, bool], list[float]]
    pairs: list[Json]


def tested_boards(
    boards: Mapping[Condition, Board], evaluations: StoredEvaluations
) -> dict[Condition, Tested]:
    """`boards` are those of one stage, since `compare --metric` corrects over all of them."""
    contests = [
        Contest(condition.inputs, [board.headline], systems, condition)
        for condition, board in boards.items()
        if (systems := _scored(board, evaluations, oracle=False))
    ]
    comparison = Comparison(contests, Cell(""), "f1", RESAMPLES, seed=0)
    rankings = {ranking.contest.condition: ranking for ranking in comparison.rankings}
    found = {}
    for condition, board in boards.items():
        tested = found[condition] = Tested({}, [])
        if ranking := rankings.get(condition):
            tested.intervals.update(_intervals(ranking.statistics.estimates, oracle=False))
            tested.pairs.extend(map(_pair, comparison.pairs(ranking)))
        if oracles := _scored(board, evaluations, oracle=True):
            alone = resample(oracles, Cell(board.headline), paired=False)
            tested.intervals.update(_intervals(alone.estimates, oracle=True))
    return found


def _scored(
    board: Board, evaluations: StoredEvaluations, *, oracle: bool
) -> dict[str, list[Evaluation]]:
    seeds = {
        entry.system: [evaluations.of(result.run) for result in entry.results]
        for entry, _ in board.scored
        if entry.oracle == oracle
    }
    return {
        system: own
        for system, own in seeds.items()
        if all(any(row.f1 is not None for row in e.rows(metrics=[board.headline])) for e in own)
    }


def _intervals(
    estimates: Sequence[Estimate], *, oracle: bool
) -> dict[tuple[str, bool], list[float]]:
    return {(e.system, oracle): [round(e.ci_low, 2), round(e.ci_high, 2)] for e in estimates}


def _pair(row: Row) -> Json:
    """With the higher score first."""
    sign = -1 if row["delta"] < 0 else 1
    return {
        "systems": [row["system_a"], row["system_b"]][::sign],
        "lead": round(abs(row["delta"]), 2),
        "interval": [round(sign * row[end], 2) for end in ("ci_low", "ci_high")][::sign],
        "p_value": row["p_value"],
        "p_adjusted": row["p_adjusted"],
        "significant": row["p_adjusted"] < SIGNIFICANCE,
    }
