"""The systems that could fill each stage, and their isolated scores on dev."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from stagewise.core.errors import StagewiseError, warn
from stagewise.core.rows import Cell
from stagewise.core.stages import Stage
from stagewise.experiments.chain import Chain
from stagewise.experiments.planning import check_chain
from stagewise.experiments.recording import Recorder
from stagewise.hosting.gpus import can_use_gpu, local_gpus
from stagewise.hosting.hardware import processor_name
from stagewise.hosting.process import Resources
from stagewise.recommendation.entrants import Entrant
from stagewise.recommendation.objective import Objective
from stagewise.registry.identity import spec_key
from stagewise.registry.spec import SystemSpec
from stagewise.storage.database import Database
from stagewise.storage.records import Speed, StoredRun


@dataclass(frozen=True)
class Candidate:
    """One stage of an entrant, with its model, as it did alone on dev."""

    name: str
    stage: Stage
    # None for predictions that were imported.
    spec: SystemSpec | None
    run: StoredRun
    # What `score` measures.
    measure: str
    score: float
    speed: Speed | None

    @property
    def words_per_second(self) -> float | None:
        return self.speed.words_per_second if self.speed else None

    @cached_property
    def key(self) -> str:
        """Equal for candidates that must give equal output."""
        return spec_key(self.spec, self.stage) if self.spec else self.run.info.key

    @property
    def label(self) -> str:
        seed = self.run.info.seed
        return self.name if seed in (None, 1) else f"{self.name} (seed {seed})"


def run_candidates(
    recorder: Recorder, entrants: Sequence[Entrant], stage: Stage, objective: Objective
) -> Iterator[Candidate]:
    """Makes the dev runs that are missing. One system's failure does not stop the others."""
    for entrant in (entrant for entrant in entrants if stage in entrant.stages):
        try:
            chain = Chain.starting_at(stage, {stage: entrant.stages[stage]})
            check_chain(chain, recorder.runner.gold("dev"))
            chain = recorder.runner.resolve(chain)
            run = recorder.find(chain, "dev", entrant.name)
            if run is None or not _was_timed_here(run, chain, recorder.runner.resources):
                run = recorder.record(chain, "dev", entrant.name, again=run is not None)
        except StagewiseError as error:
            warn(f"{entrant.name} is left out of {stage}: {error}")
            continue
        found = candidate(recorder.database, run, stage, chain.systems[stage], objective)
        if found is None:
            warn(f"{entrant.name} is left out: it has no {objective.for_stage(stage).name} on dev")
        else:
            yield found


def candidate(
    database: Database, run: StoredRun, stage: Stage, spec: SystemSpec | None, objective: Objective
) -> Candidate | None:
    own = objective.for_stage(stage)
    # Data without UPOS, such as CoNLL-2009, ranks its taggers by XPOS.
    fallback = [Objective(Cell("XPOS"))] if stage is Stage.POS and own is not objective else []
    for judge in (own, *fallback):
        rows = database.scores(run.run_id, metric=judge.cell.metric, factor=judge.cell.factor)
        if (score := judge.value(row for _, row in rows)) is not None:
            speed = next(info.speed for info in run.info.stages if info.stage is stage)
            return Candidate(run.info.system, stage, spec, run, judge.name, score, speed)
    return None


def _was_timed_here(run: StoredRun, chain: Chain, resources: Resources) -> bool:
    """Whether the stored speed is from the processor, threads and device that a run gets now."""
    speed, stage = run.info.stages[0].speed, chain.last
    if speed is None or (speed.processor, speed.threads) != (processor_name(), resources.threads):
        return False
    if not can_use_gpu(chain.systems[stage], stage):
        return True
    on_gpu = bool(local_gpus()) if resources.device == "auto" else resources.device != "cpu"
    return on_gpu == (speed.device != "cpu")
