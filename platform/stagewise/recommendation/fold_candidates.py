"""Systems on a sample: trained on public data, on the sample and on both, and scored in folds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from stagewise.core.errors import StagewiseError, warn
from stagewise.core.stages import Stage
from stagewise.datasets.derived import Training
from stagewise.datasets.gold import CV
from stagewise.experiments.planning import check_chain
from stagewise.experiments.scheduling import cross_validation_step, fold_chains, train_steps
from stagewise.experiments.session import Session
from stagewise.experiments.training import trained_chain
from stagewise.hosting.parts import Part
from stagewise.recommendation.candidates import Candidate, candidate
from stagewise.recommendation.entrants import Entrant
from stagewise.recommendation.objective import Objective
from stagewise.registry.hashing import digest

PUBLIC, SAMPLE, BOTH = "public", "sample", "both"


@dataclass(frozen=True, kw_only=True)
class FoldCandidate(Candidate):
    """Its `part` is the first fold's."""

    entrant: Entrant
    fold_parts: Sequence[Part]
    # PUBLIC, SAMPLE or BOTH. None for a system that is not trained here.
    source: str | None
    training: Training

    @property
    def key(self) -> str:
        return digest([part.key for part in self.fold_parts])

    @property
    def label(self) -> str:
        """Its stored name is too long for a table's column."""
        name = self.with_seed(self.entrant.name)
        return f"{name} ({self.source})" if self.source else name

    def deployed_name(self, session: Session) -> str:
        """What `run` would call `deployed` on other data."""
        names = session.trainings.names(self.training)
        return self.entrant.name_with({"train_on": "+".join(names)} if self.source else {})

    def deployed(self, session: Session) -> Part:
        """With a model that has learnt from every fold, if the folds' models learnt from any."""
        chain = self.entrant.alone(self.stage, self.training)
        trains = train_steps(session, chain)
        for step in trains[self.stage].values():
            step.do(session)
        return trained_chain(chain, trains, session).parts[self.stage]


def trainings_to_weigh(session: Session, asked: Training) -> dict[str, Training]:
    own = {SAMPLE: Training(folds=asked.folds)}
    if not (public := session.trainings.without_own(asked)):
        return own
    return {PUBLIC: Training(public), **own, BOTH: asked}


def fold_candidates(
    session: Session,
    entrants: Sequence[Entrant],
    stage: Stage,
    objective: Objective,
    asked: Training,
) -> Iterator[FoldCandidate]:
    """Makes the runs that are missing. One system's failure does not stop the others."""
    for entrant in (entrant for entrant in entrants if stage in entrant.stages):
        untrained: dict[str | None, Training] = {None: Training()}
        trainings = trainings_to_weigh(session, asked) if entrant.learns else untrained
        for source, training in trainings.items():
            name = entrant.name_with(session.trainings.label(training))
            try:
                chain = entrant.alone(stage, training)
                check_chain(chain, session.data.read(CV))
                chains = fold_chains(chain) or [chain] * (asked.folds or 0)
                step = replace(cross_validation_step(session, chains, name), timed_here=True)
                prepared = step.prepare(session)
            except StagewiseError as error:
                warn(f"{name} is left out of {stage}: {error}")
                continue
            run = step.finish(session, prepared).run
            parts = [trained.parts[stage] for trained in step.trained_chains(session)]
            if (found := candidate(session.database, run, stage, parts[0], objective)) is None:
                warn(f"{name} is left out: it has no {objective.for_stage(stage).name}")
            else:
                yield FoldCandidate(
                    **vars(found),
                    entrant=entrant,
                    fold_parts=parts,
                    source=source,
                    training=training,
                )
