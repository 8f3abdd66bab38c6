"""Which stored runs may be ranked together, and their evaluations from the database alone."""

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING

from stagewise.core.document import Document
from stagewise.core.errors import StagewiseWarning
from stagewise.scoring.evaluation import Evaluation
from stagewise.storage.latest import standings
from stagewise.storage.records import StoredRun
from stagewise.storage.results import Condition, Result

__all__ = ["Condition", "Result", "StoredEvaluations", "comparable_results"]

if TYPE_CHECKING:
    from stagewise.storage.database import Database


def comparable_results(runs: Iterable[StoredRun]) -> dict[Condition, dict[str, list[Result]]]:
    """For each condition and system, the seeds that `leaderboard` shows. Oracles are left out.

    Conditions come in stage order, with the most gold first.
    """
    found: dict[Condition, dict[str, list[Result]]] = {}
    for place, standing in standings(runs).items():
        if not place.oracle:
            found.setdefault(place.condition, {})[place.system] = standing.seeds
    ordered = sorted(found, key=lambda c: (c.stage.position, -len(c.gold_inputs)))
    return {condition: found[condition] for condition in ordered}


class StoredEvaluations:
    """Scores stored predictions again, each once."""

    def __init__(self, database: "Database") -> None:
        self._database = database
        self._gold: dict[str, Document] = {}
        self._evaluations: dict[int, Evaluation] = {}

    def of(self, run: StoredRun) -> Evaluation:
        if run.run_id not in self._evaluations:
            gold_hash = run.info.gold_hash
            if gold_hash not in self._gold:
                self._gold[gold_hash] = self._database.gold(gold_hash)
            # Whatever is odd about this run was said, and accepted, when it was stored.
            with warnings.catch_warnings(action="ignore", category=StagewiseWarning):
                self._evaluations[run.run_id] = Evaluation(
                    self._gold[gold_hash],
                    self._database.predictions(run.run_id),
                    stages=[info.stage for info in run.info.stages],
                    frequencies=self._database.frequencies(run.run_id),
                    allow_text_mismatch=True,
                )
        return self._evaluations[run.run_id]
