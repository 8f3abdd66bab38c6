"""Which stored runs may be ranked together, and their evaluations from the database alone."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from stagewise.document import Document
from stagewise.errors import StagewiseWarning
from stagewise.scoring.evaluation import Evaluation
from stagewise.stages import Stage
from stagewise.storage.records import StageInfo, StoredRun

if TYPE_CHECKING:
    from stagewise.storage.database import Database


class Condition(NamedTuple):
    """Results are comparable when these agree and neither is an oracle."""

    gold_hash: str
    stage: Stage
    gold_inputs: tuple[Stage, ...]

    @property
    def inputs(self) -> str:
        if not self.gold_inputs:
            return "raw text"
        names = ("words" if stage is Stage.TOKENIZATION else stage for stage in self.gold_inputs)
        return "gold " + ", ".join(names)


@dataclass(frozen=True)
class Result:
    """One evaluated stage of a stored run."""

    run: StoredRun
    info: StageInfo

    @property
    def condition(self) -> Condition:
        return Condition(self.run.info.gold_hash, self.info.stage, self.info.gold_inputs)


def comparable_results(runs: Iterable[StoredRun]) -> dict[Condition, dict[str, list[Result]]]:
    """For each condition and system, the latest result of each seed. Oracles are left out.

    Conditions come in stage order, with the most gold first.
    """
    latest: dict[Condition, dict[str, dict[int | None, Result]]] = {}
    for run in sorted(runs, key=lambda run: run.run_id):
        for result in (Result(run, info) for info in run.info.stages if not info.oracle):
            seeds = latest.setdefault(result.condition, {}).setdefault(run.info.system, {})
            seeds[run.info.seed] = result
    ordered = sorted(latest, key=lambda c: (c.stage.position, -len(c.gold_inputs)))
    return {
        condition: {system: list(seeds.values()) for system, seeds in latest[condition].items()}
        for condition in ordered
    }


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
