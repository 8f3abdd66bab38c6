"""The systems that could fill each stage, and how each does alone on held-out sentences."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from stagewise.analysis.runs.comparable_runs import why_unranked_rescored
from stagewise.core.score_rows import Cell
from stagewise.core.stages import Stage
from stagewise.core.system_names import SystemName
from stagewise.datasets.training_data import Training
from stagewise.experiments.plugin_scoring import stored_evaluation
from stagewise.experiments.session import Session
from stagewise.experiments.steps.recording import Outcome
from stagewise.exports.optimizing import SUFFIX, optimized_as, optimized_in_store
from stagewise.models.parts import Part
from stagewise.recommendation.candidates.competitors import Competitor
from stagewise.recommendation.candidates.planning import PlannedCandidate, cannot_run, planned_stage
from stagewise.recommendation.held_out import HeldOutData
from stagewise.recommendation.held_out_scores import RankedByScores, Scores
from stagewise.recommendation.objective import Objective
from stagewise.registry.hashing import digest
from stagewise.runtime.workers.pool import worker_key
from stagewise.scoring.evaluation import Evaluation
from stagewise.storage.history.eligibility import seen_by_any
from stagewise.storage.history.run_records import Speed
from stagewise.storage.history.stage_results import Result
from stagewise.support.errors import InputError, StagewiseError


@dataclass(frozen=True, eq=False)
class Candidate(RankedByScores):
    """One stage of a system, with its models, as it did alone on gold input."""

    result: Result
    scores: Scores
    speed: Speed | None
    # The rest is unknown where only stored scores are read. There is a part for each fold.
    parts: Sequence[Part] = ()
    competitor: Competitor | None = None
    training: Training = field(default_factory=Training)
    # PUBLIC, SAMPLE or BOTH, where folds weigh several training sets.
    training_name: str | None = None
    is_baseline: bool = False

    @property
    def name(self) -> str:
        return self.result.run.info.name

    @property
    def label(self) -> str:
        """Its name in the tables, which includes its seed and training set."""
        if self.competitor and self.training_name:
            return f"{self.with_seed(self.competitor.name)} ({self.training_name})"
        return self.with_seed(self.name)

    @property
    def stage(self) -> Stage:
        return self.result.info.stage

    @property
    def key(self) -> str:
        """Equal for candidates that must give equal output."""
        return digest([part.key for part in self.parts]) if self.parts else self.result.run.info.key

    @property
    def words_per_second(self) -> float | None:
        return self.speed.words_per_second if self.speed else None

    def is_optimized_from(self, other: Candidate) -> bool:
        """Whether it runs the faster form of a model of the other."""
        ours, theirs = ([m for part in one.parts for m in part.models] for one in (self, other))
        return bool({m.converted_from for m in ours} & {m.hash for m in theirs if m.hash})

    def with_seed(self, name: str) -> str:
        # The stages of a pipeline file may differ in their seeds, and are still one candidate.
        seed = self.competitor.seed if self.competitor else self.result.run.info.seed
        return name if seed in (None, 1) else f"{name} (seed {seed})"


class Candidates(NamedTuple):
    """The candidates that may be chosen, by stage, and the others with the reason."""

    by_stage: Mapping[Stage, Sequence[Candidate]]
    unranked: Sequence[tuple[Candidate, str]]
    # The gold sentences that any ranked candidate has learnt from. They decide nothing.
    seen: frozenset[int]

    @classmethod
    def of(cls, found: Iterable[Candidate]) -> Candidates:
        by_stage: dict[Stage, list[Candidate]] = {}
        unranked = []
        for one in found:
            if reason := why_unranked_rescored(one.result):
                unranked.append((one, reason))
            else:
                by_stage.setdefault(one.stage, []).append(one)
        seen = seen_by_any(one.result for options in by_stage.values() for one in options)
        return cls(by_stage, unranked, seen).without(frozenset())

    @property
    def ranked(self) -> list[Candidate]:
        return [one for options in self.by_stage.values() for one in options]

    @property
    def baseline(self) -> tuple[Candidate, ...]:
        """The baseline's chain. Empty if there is none."""
        return tuple(one for one in self.ranked if one.is_baseline)

    def without(self, sentences: frozenset[int]) -> Candidates:
        """The same candidates, scored without the seen sentences and without these."""
        left_out = self.seen | sentences
        by_stage = {
            stage: [replace(one, scores=one.scores.without(left_out)) for one in options]
            for stage, options in self.by_stage.items()
        }
        return self._replace(by_stage=by_stage)

    def require(self, stage: Stage, if_absent: str) -> None:
        """Refuses to go on unless the stage has a candidate that may be chosen."""
        if stage not in self.by_stage:
            reasons = [f"{one.label}: {why}" for one, why in self.unranked if one.stage is stage]
            opening = f"no system may be chosen for {stage}:" if reasons else if_absent
            raise InputError("\n  ".join([opening, *reasons]))


def run_candidates(
    held_out: HeldOutData,
    planned: Sequence[PlannedCandidate],
    objective: Objective,
    start: Stage | None,
) -> Candidates:
    """Scores every stage of every system alone, training and running whatever is not stored."""
    # What trains nothing goes first, and then the baseline: their failures end the command.
    in_turn = sorted(planned, key=lambda one: (bool(one.step.needs), not one.is_baseline))
    found = {one: _run_alone(held_out, one, objective) for one in in_turn}
    candidates = Candidates.of(given := list(filter(None, map(found.get, planned))))
    if faster := list(_optimized(held_out, candidates.ranked, objective)):
        candidates = Candidates.of(sorted([*given, *faster], key=lambda one: one.stage.position))
    for stage in (objective.stage, start or objective.stage):
        wanted = f"{stage} ({objective.for_stage(stage).name})"
        candidates.require(stage, f"no system has a score for {wanted} {held_out.where}")
    return candidates


def _optimized(
    held_out: HeldOutData, ranked: Sequence[Candidate], objective: Objective
) -> Iterator[Candidate]:
    """The faster form of each competitor that has one, unless an export of it competes already."""
    session = held_out.session
    competitors = {id(one.competitor): one.competitor for one in ranked if one.competitor}
    for competitor in () if held_out.training.folds else competitors.values():
        own = [one for one in ranked if one.competitor is competitor]
        parts = [one.parts[0] for one in own]
        has_form = any(
            p.model and p.model.is_own and optimized_as(p) for one in parts for p in one.walk()
        )
        if not has_form or any(other.is_optimized_from(one) for one in own for other in ranked):
            continue
        name = SystemName.of(own[0].name)
        name = SystemName(name.base + SUFFIX, name.choices)
        try:
            specs = {part.stage: optimized_in_store(session, part).spec for part in parts}
        except StagewiseError as error:
            held_out.leave_out(name, f": {error}")
            continue
        faster = Competitor(name, {s: session.systems.resolve(specs[s]) for s in specs})
        for stage in specs:
            for planned in planned_stage(held_out, faster, stage, stage is objective.stage):
                yield from filter(None, [_run_alone(held_out, planned, objective)])


def _run_alone(
    held_out: HeldOutData, planned: PlannedCandidate, objective: Objective
) -> Candidate | None:
    """The candidate, or None if it is left out. A crash in training does not stop the others."""
    session, step, stage = held_out.session, planned.step, planned.stage
    try:
        prepared = step.prepare(session)
    except StagewiseError as error:
        is_fatal = planned.is_baseline or (planned.competitor.is_named and not step.needs)
        cannot_run(held_out, step.name, stage, error, is_fatal=is_fatal)
        return None
    outcome = step.finish(session, prepared)
    result = Result(outcome.run, outcome.run.info.stages[-1])
    found = scored_candidate(result, evaluation_of(session, outcome), objective)
    lack = f"it has no {objective.for_stage(stage).name}"
    if planned.is_baseline and (reason := why_unranked_rescored(result) if found else lack):
        raise InputError(
            f"the baseline {step.name} cannot be compared at {stage}: {reason}. Take other data "
            "or another baseline, or leave out --baseline"
        )
    if found is None:
        held_out.leave_out(step.name, f": {lack}")
        return None
    return replace(
        found,
        parts=[trained.parts[stage] for trained in step.trained_chains(session)],
        competitor=planned.competitor,
        training=planned.training,
        training_name=planned.training_name,
        is_baseline=planned.is_baseline,
    )


def evaluation_of(session: Session, outcome: Outcome) -> Evaluation:
    if outcome.scored:
        return outcome.scored.evaluation
    gold = session.database.gold(outcome.run.info.gold_hash)
    return stored_evaluation(session.database, outcome.run, gold, session.scorers)


def scored_candidate(
    result: Result, evaluation: Evaluation, objective: Objective
) -> Candidate | None:
    """The result as a candidate. None if it lacks the metric that its stage is judged by."""
    judges = [objective.for_stage(result.info.stage)]
    # Data without UPOS, such as CoNLL-2009, ranks its taggers by XPOS.
    if result.info.stage is Stage.POS and objective.stage is not Stage.POS:
        judges.append(Objective(Cell("XPOS")))
    for judge in judges:
        if judge.score(evaluation) is not None:
            speed = result.info.speed if result.run.info.has_own_speeds else None
            return Candidate(result, Scores(evaluation, judge), speed)
    return None


def comparable(options: Sequence[Candidate]) -> list[Candidate]:
    """The candidates without the taggers that are judged by XPOS, unless all are."""
    return [one for one in options if one.scores.objective.cell.metric != "XPOS"] or list(options)


def speed_limit(chain: Sequence[Candidate]) -> float | None:
    """An upper bound on a chain's speed, from its stages' own. None if one is unknown."""
    seconds: dict[object, float] = {}
    for one in chain:
        if not one.words_per_second:
            return None
        # The stages of a shared model take at least as long as the slowest of them.
        model = worker_key(one.parts[0]) if one.parts else one.stage
        seconds[model] = max(seconds.get(model, 0), 1 / one.words_per_second)
    return 1 / sum(seconds.values())
