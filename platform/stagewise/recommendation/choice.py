"""Chooses the winning chain and the best single system. Nothing here reads the test split."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from stagewise.core.document import Document
from stagewise.core.errors import InputError, StagewiseError, unknown_name, withheld_warnings
from stagewise.core.layers import has_stage
from stagewise.core.progress import say
from stagewise.core.stages import Stage
from stagewise.datasets.derived import Training
from stagewise.experiments.chain import Chain
from stagewise.experiments.recording import Frequencies
from stagewise.experiments.session import Session
from stagewise.recommendation.candidates import Candidate, comparable, run_candidates, speed_limit
from stagewise.recommendation.entrants import Entrant
from stagewise.recommendation.fit import Fit
from stagewise.recommendation.objective import Objective
from stagewise.scoring.evaluation import Evaluation

Parts = tuple[Candidate, ...]
# A chain's score, its words per second, and what its systems warned of.
Measured = tuple[float, float | None, tuple[str, ...]]


@dataclass(frozen=True)
class Trial:
    """A chain of candidates, with its score and speed on dev."""

    parts: Parts
    chain: Chain
    score: float
    words_per_second: float | None
    warnings: tuple[str, ...] = ()

    @property
    def is_single(self) -> bool:
        return len({part.label for part in self.parts}) == 1

    @property
    def name(self) -> str:
        if self.is_single:
            return self.parts[0].name
        return hybrid_name({part.stage: part.with_seed(part.name) for part in self.parts})

    @property
    def key(self) -> tuple[str, ...]:
        return tuple(part.key for part in self.parts)


def hybrid_name(names: Mapping[Stage, str]) -> str:
    return f"hybrid[{','.join(f'{stage}={name}' for stage, name in names.items())}]"


@dataclass(frozen=True)
class Choice:
    candidates: Mapping[Stage, Sequence[Candidate]]
    trials: Sequence[Trial]
    rejected: Sequence[tuple[Parts, str]]
    winner: Trial
    # None if no one system covers the chain.
    single: Trial | None


def choose(
    session: Session,
    entrants: Sequence[Entrant],
    objective: Objective,
    start: Stage | None,
    shortlist: int,
    training: Training,
) -> Choice:
    run = partial(run_candidates, session, entrants, objective=objective, training=training)
    frequencies = session.trainings.data(training).training_counts
    candidates = find_candidates(session, entrants, objective, start, "dev", frequencies, run)
    listed = [candidate for options in candidates.values() for candidate in options]

    def measure(trial: Trial, place: str) -> Measured:
        say(f"Chain {place} on dev: {trial.name}")
        return on_dev(session, trial.chain, objective, training)

    fit = Fit(session, session.data.read("dev"), listed)
    return best_chain(candidates, objective, shortlist, fit, measure)


def find_candidates(
    session: Session,
    entrants: Sequence[Entrant],
    objective: Objective,
    start: Stage | None,
    split: str,
    frequencies: Frequencies,
    run: Callable[[Stage], Iterable[Candidate]],
) -> dict[Stage, list[Candidate]]:
    """`run` scores the entrants' stage alone on `split`."""
    gold = session.data.read(split)
    stages = [s for s in (*objective.stage.upstream, objective.stage) if has_stage(gold, s)]
    _check_aim(gold, split, frequencies, entrants, objective, start)
    found = {
        stage: list(run(stage))
        for stage in stages
        if start is None or stage.position >= start.position
    }
    candidates = {stage: options for stage, options in found.items() if options}
    for stage in (objective.stage, start or objective.stage):
        if stage not in candidates:
            wanted = objective.for_stage(stage).name
            raise InputError(f"no system has a score for {stage} ({wanted}) on the {split} split")
    return candidates


def best_chain(
    candidates: Mapping[Stage, Sequence[Candidate]],
    objective: Objective,
    shortlist: int,
    fit: Fit,
    measure: Callable[[Trial, str], Measured],
) -> Choice:
    """`measure` runs a trial, and is told its place, as in "1 of 8"."""
    first = next(iter(candidates))
    singles = list(_single_systems(candidates))
    proposals = [*singles, *itertools.product(*_shortlists(candidates, objective, shortlist))]
    # Single systems come first, so that one is never passed off as a hybrid of its own parts.
    distinct: dict[tuple[str, ...], Parts] = {}
    for parts in proposals:
        distinct.setdefault(tuple(part.key for part in parts), parts)
    trials, rejected = [], []
    for number, parts in enumerate(distinct.values(), 1):
        chain = Chain.starting_at(first, {c.stage: c.part for c in parts if c.part})
        reason = fit.objection(chain, parts)
        trial = Trial(parts, chain, 0, speed_limit(parts))
        if reason is None and not trial.is_single and not objective.is_fast_enough(trial):
            reason = f"at {trial.words_per_second or 0:,.0f} words/s it is below the floor"
        if reason is None:
            try:
                trials.append(Trial(parts, chain, *measure(trial, f"{number} of {len(distinct)}")))
            except StagewiseError as error:
                reason = str(error)
        if reason is not None:
            rejected.append((parts, reason))
    eligible = [trial for trial in trials if objective.is_fast_enough(trial)]
    if not eligible:
        raise InputError(_nothing_works(trials, rejected))
    # The baseline meets the floor too, if any single system does.
    alone = [t for t in eligible if t.is_single] or [t for t in trials if t.is_single]
    # A tolerance would make it the fastest of the nearly best, which flatters the gain.
    single = replace(objective, tolerance=0).best(alone) if alone else None
    return Choice(candidates, trials, rejected, objective.best(eligible), single)


def _check_aim(
    gold: Document,
    split: str,
    frequencies: Frequencies,
    entrants: Sequence[Entrant],
    objective: Objective,
    start: Stage | None,
) -> None:
    """Refuses what cannot work before the earlier stages train, which may take hours."""
    metric, base, factor, labels, bucket = objective.cell
    objective.check_start(start)
    for stage in (objective.stage, start or objective.stage):
        if not any(stage in entrant.stages for entrant in entrants):
            names = ", ".join(entrant.name for entrant in entrants)
            raise InputError(f"none of the systems has a {stage} stage: {names}")
        if not has_stage(gold, stage):
            raise InputError(f"the {split} split has no gold for {stage}")
    with withheld_warnings():
        perfect = Evaluation(gold, gold, frequencies=frequencies)
    if metric not in perfect.metrics:
        raise InputError(perfect.why_absent(metric))
    rows = perfect.rows(metrics=[metric], bases=[base], factors=[factor], labels=[labels])
    if not rows:
        raise InputError(f"the data lacks a layer or a training split that {objective.name} needs")
    if bucket not in (buckets := [row.bucket for row in rows]):
        raise unknown_name(f"{factor} bucket on {split}", bucket, buckets)


def on_dev(session: Session, chain: Chain, objective: Objective, training: Training) -> Measured:
    # The isolated runs have said most of it, and the recommendation's notes say the rest.
    with withheld_warnings():
        prediction = session.chains.predict(chain, session.data.read("dev"), timed=False)
    evaluation = dev_evaluation(session, chain, objective, training)
    objective.check_scored(evaluation)
    score = objective.score(evaluation) or 0.0
    return score, prediction.chain_speeds[chain.last], prediction.warnings


def dev_evaluation(
    session: Session, chain: Chain, objective: Objective, training: Training
) -> Evaluation:
    """The session keeps a chain's output, so this runs no system a second time."""
    gold, counts = session.data.read("dev"), session.trainings.data(training).training_counts
    with withheld_warnings():
        output = session.chains.output(chain, gold)
        return Evaluation(gold, output, stages=[objective.stage], frequencies=counts)


def _single_systems(candidates: Mapping[Stage, Sequence[Candidate]]) -> Iterator[Parts]:
    """Each system that has the first and last stages, with whatever it has between them."""
    by_label: dict[str, list[Candidate]] = {}
    for candidate in itertools.chain(*candidates.values()):
        by_label.setdefault(candidate.label, []).append(candidate)
    first, *_, last = *candidates, list(candidates)[-1]
    for parts in by_label.values():
        if (parts[0].stage, parts[-1].stage) == (first, last):
            yield tuple(parts)


def _shortlists(
    candidates: Mapping[Stage, Sequence[Candidate]], objective: Objective, size: int
) -> Iterator[list[Candidate]]:
    for stage, options in candidates.items():
        # A chain is slower than each of its parts.
        usable = [c for c in options if objective.is_fast_enough(c)] or list(options)
        ranked = sorted(usable, key=lambda c: (-round(c.score, 9), -(c.words_per_second or 0)))
        alike = comparable(options)
        ranked.sort(key=lambda c: all(c is not other for other in alike))
        # Seeds of the best system, or variants that share its model, would crowd the others out.
        unlike: list[Candidate] = []
        for option in ranked:
            if all(option.name != other.name and option.key != other.key for other in unlike):
                unlike.append(option)
        kept = unlike[: size if _matters(stage, candidates, objective) else 1]
        fastest = max(usable, key=lambda c: c.words_per_second or 0)
        if (objective.min_speed or objective.tolerance) and fastest not in kept:
            kept.append(fastest)
        yield kept


def _matters(
    stage: Stage, candidates: Mapping[Stage, Sequence[Candidate]], objective: Objective
) -> bool:
    """False for lemmas that nothing reads or scores: trying several would only repeat chains."""
    if stage is not Stage.LEMMA or objective.may_read_lemmas:
        return True
    parts = (c.part for options in candidates.values() for c in options if c.part)
    return any(
        stage in one.declared.reads for part in parts for one in part.walk() if not one.members
    )


def _nothing_works(trials: Sequence[Trial], rejected: Sequence[tuple[Parts, str]]) -> str:
    reasons = [reason for _, reason in rejected]
    reasons += [f"{t.name} runs at {t.words_per_second or 0:,.0f} words/s" for t in trials]
    return "\n  ".join(["no chain fits and is fast enough", *list(dict.fromkeys(reasons))[:6]])
