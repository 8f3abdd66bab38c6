"""Which stored runs may be ranked together, and their evaluations from the database alone."""

import warnings
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from stagewise.core.document import Document
from stagewise.core.errors import StagewiseWarning, warn
from stagewise.core.stages import Stage
from stagewise.scoring.evaluation import Evaluation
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

    @property
    def adapter(self) -> str:
        """The short name of the system that ran the stage; empty if none did."""
        return str((self.info.recipe or {}).get("system", "")).rpartition(":")[2]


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
        condition: {name: _alike(seeds.values()) for name, seeds in latest[condition].items()}
        for condition in ordered
    }


def _alike(seeds: Collection[Result]) -> list[Result]:
    """Those that differ from the latest in their seed alone: a name may have been reused."""

    def setup(result: Result) -> object:
        version = result.run.info.versions.get(f"{result.adapter} adapter")
        return result.info.options, result.adapter, version

    latest = max(seeds, key=lambda result: result.run.run_id)
    for result in seeds:
        if setup(result) != setup(latest):
            warn(
                f"run {result.run.run_id} is not counted as a seed of {latest.run.info.system}: "
                f"its settings or its version differ from those of run {latest.run.run_id}"
            )
    return [result for result in seeds if setup(result) == setup(latest)]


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
