"""The systems that could fill each stage, and their isolated scores on dev."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from stagewise.core.document import Document
from stagewise.core.errors import StagewiseError, warn
from stagewise.core.rows import Cell
from stagewise.core.stages import Stage
from stagewise.datasets.derived import Training
from stagewise.experiments.added_cells import cell_scores
from stagewise.experiments.planning import check_chain
from stagewise.experiments.scheduling import run_step
from stagewise.experiments.session import Session
from stagewise.hosting.parts import Part
from stagewise.hosting.pool import worker_key
from stagewise.recommendation.entrants import Entrant
from stagewise.recommendation.objective import Objective
from stagewise.storage.database import Database
from stagewise.storage.records import Speed, StageInfo, StoredRun


@dataclass(frozen=True)
class Candidate:
    """One stage of an entrant, with its model, as it did alone on dev."""

    name: str
    stage: Stage
    # None if it is known from a stored run alone.
    part: Part | None
    run: StoredRun
    # What `score` measures.
    judge: Objective
    score: float
    speed: Speed | None
    # What it predicted, if it did so just now.
    output: Document | None = None

    @property
    def info(self) -> StageInfo:
        return next(info for info in self.run.info.stages if info.stage is self.stage)

    @property
    def words_per_second(self) -> float | None:
        return self.speed.words_per_second if self.speed else None

    @property
    def key(self) -> str:
        """Equal for candidates that must give equal output."""
        return self.part.key if self.part else self.run.info.key

    @property
    def label(self) -> str:
        return self.with_seed(self.name)

    def with_seed(self, name: str) -> str:
        seed = self.run.info.seed
        return name if seed in (None, 1) else f"{name} (seed {seed})"


def run_candidates(
    session: Session,
    entrants: Sequence[Entrant],
    stage: Stage,
    objective: Objective,
    training: Training,
) -> Iterator[Candidate]:
    """Makes the dev runs that are missing. One system's failure does not stop the others."""
    for entrant in (entrant for entrant in entrants if stage in entrant.stages):
        own = training if entrant.learns else Training()
        name = entrant.name_with(session.trainings.label(own))
        try:
            chain = entrant.alone(stage, own)
            check_chain(chain, session.data.read("dev"))
            step = replace(run_step(session, chain, "dev", name), timed_here=True)
            prepared = step.prepare(session)
        except StagewiseError as error:
            warn(f"{name} is left out of {stage}: {error}")
            continue
        outcome, part = step.finish(session, prepared), step.trained(session).parts[stage]
        found = candidate(session.database, outcome.run, stage, part, objective)
        if found is None:
            warn(f"{name} is left out: it has no {objective.for_stage(stage).name} on dev")
        else:
            yield replace(found, output=outcome.scored.run.predictions if outcome.scored else None)


def candidate(
    database: Database, run: StoredRun, stage: Stage, part: Part | None, objective: Objective
) -> Candidate | None:
    own = objective.for_stage(stage)
    # Data without UPOS, such as CoNLL-2009, ranks its taggers by XPOS.
    fallback = [Objective(Cell("XPOS"))] if stage is Stage.POS and own is not objective else []
    for judge in (own, *fallback):
        if (score := judge.value(cell_scores(database, run, judge.cell))) is not None:
            speed = next(info.speed for info in run.info.stages if info.stage is stage)
            return Candidate(run.info.system, stage, part, run, judge, score, speed)
    return None


def comparable(options: Sequence[Candidate]) -> list[Candidate]:
    """A tagger without UPOS is judged by XPOS, which cannot be set against the others' UPOS."""
    is_by_xpos = [one.judge.cell.metric == "XPOS" for one in options]
    return [one for one, xpos in zip(options, is_by_xpos, strict=True) if xpos == all(is_by_xpos)]


def speed_limit(parts: Sequence[Candidate]) -> float | None:
    """The most that a chain can reach, by its parts' speeds alone. It needs no run."""
    seconds: dict[object, float] = {}
    for one in parts:
        if not one.words_per_second:
            return None
        # The stages of a shared model take at least as long as the slowest of them.
        model = worker_key(one.part) if one.part else one.stage
        seconds[model] = max(seconds.get(model, 0), 1 / one.words_per_second)
    return 1 / sum(seconds.values())
