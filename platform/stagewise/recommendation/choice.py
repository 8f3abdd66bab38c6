"""Chooses the winning chain and the best single system. Nothing here reads the test split."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from stagewise.analysis.runs.short_names import candidate_names
from stagewise.core.stages import Stage
from stagewise.core.system_names import SystemName
from stagewise.experiments.checks.leakage import word_share
from stagewise.experiments.plans.chain import Chain
from stagewise.recommendation.candidates.compatibility import Compatibility
from stagewise.recommendation.candidates.stage_scores import (
    Candidate,
    Candidates,
    comparable,
    speed_limit,
)
from stagewise.recommendation.held_out import HeldOutData
from stagewise.recommendation.held_out_scores import Challenge, RankedByScores, Scores
from stagewise.recommendation.objective import NEAREST, Objective, frontier
from stagewise.recommendation.result import pipeline_words
from stagewise.registry.resolved import ResolvedSystem
from stagewise.storage.history.eligibility import seen_by_any, why_seen
from stagewise.support.errors import InputError, StagewiseError, withheld_warnings
from stagewise.support.progress import say

# A chain's candidates, one for each stage.
Parts = tuple[Candidate, ...]


@dataclass(frozen=True, eq=False)
class Trial(RankedByScores):
    """A chain of candidates, as it did on the held-out sentences."""

    parts: Parts
    scores: Scores
    words_per_second: float | None
    warnings: tuple[str, ...]

    @property
    def name(self) -> str:
        return chain_name(self.parts, {part.stage: part.name for part in self.parts})

    @property
    def label(self) -> str:
        """Its name in messages, which has each system once and not for each of its stages."""
        return pipeline_words({part.stage: part.label for part in self.parts})

    @property
    def is_single(self) -> bool:
        return _is_single(self.parts)

    @property
    def key(self) -> tuple[str, ...]:
        return _key(self.parts)

    @property
    def chains(self) -> list[Chain]:
        return _fold_chains(self.parts)

    @property
    def scored_part(self) -> Candidate:
        """Its part for the objective's stage."""
        return next(part for part in self.parts if part.stage is self.scores.objective.stage)

    @property
    def unweighed(self) -> dict[Stage, ResolvedSystem]:
        """For a single system, its stages after the first that this chain leaves out."""
        first, own = self.parts[0], {part.stage for part in self.parts}
        stages = first.competitor.stages if first.competitor else {}
        return {s: stages[s] for s in first.stage.onward if s in stages and s not in own}

    def against(self, baseline: "Trial") -> Challenge:
        ours, theirs = self.words_per_second, baseline.words_per_second
        return Challenge(self.scores, baseline.scores, ours / theirs if ours and theirs else None)


@dataclass(frozen=True)
class Choice:
    candidates: Candidates
    trials: Sequence[Trial]
    # The chains that were not run, each with the reason.
    rejected: Sequence[tuple[Parts, str]]
    # With a baseline, this is its best rival, or the baseline itself if it has none.
    winner: Trial
    # None if no one system covers the chain.
    single: Trial | None
    baseline: Trial | None = None

    @property
    def reference(self) -> Trial | None:
        """What the winner is set against."""
        return self.baseline or self.single


class Search:
    """Runs each chain once, however many choices are made from its output."""

    def __init__(
        self, held_out: HeldOutData, candidates: Candidates, objective: Objective, shortlist: int
    ) -> None:
        self.held_out, self.objective = held_out, objective
        self._candidates, self._shortlist = candidates, shortlist
        self._compatibility = Compatibility(held_out.session.data, held_out.gold, candidates.ranked)
        self._short, _ = candidate_names(one.label for one in candidates.ranked)
        # For each chain's key, its trial or why it has none.
        self._tried: dict[tuple[str, ...], Trial | str] = {}

    def choose(self, without: frozenset[int] = frozenset()) -> Choice:
        """Chooses a chain, ignoring the seen sentences and those in `without`."""
        objective, candidates = self.objective, self._candidates.without(without)
        proposals = _proposals(candidates, objective, self._shortlist)
        outcomes = {parts: self._why_rejected(parts) for parts in proposals}
        fitting = [parts for parts, objection in outcomes.items() if objection is None]
        slow = [parts for parts in fitting if self._is_surely_too_slow(parts)]
        for parts in slow:
            outcomes[parts] = f"at {speed_limit(parts):,.0f} words/s it is below --min-speed"

        def run(chains: Sequence[Parts]) -> Iterator[Trial]:
            for number, parts in enumerate(chains, 1):
                tried = self._try(parts, f"{number} of {len(chains)}")
                outcomes[parts] = tried if isinstance(tried, str) else None
                if isinstance(tried, Trial):
                    scores = tried.scores.without(candidates.seen | without)
                    yield replace(tried, parts=parts, scores=scores)

        trials = list(run([parts for parts in fitting if parts not in slow]))
        if not any(map(objective.is_fast_enough, trials)):
            trials += run(sorted(slow, key=lambda parts: -(speed_limit(parts) or 0))[:NEAREST])
        rejected = [(parts, reason) for parts, reason in outcomes.items() if reason]
        baseline = next((trial for trial in trials if trial.parts == candidates.baseline), None)
        if candidates.baseline and baseline is None:
            raise InputError(f"the baseline cannot run whole: {outcomes[candidates.baseline]}")
        fast = [trial for trial in trials if objective.is_fast_enough(trial)]
        branches = set(objective.branches) & candidates.by_stage.keys()
        whole = [trial for trial in fast if branches <= {part.stage for part in trial.parts}]
        if not whole:
            raise InputError(self._why_no_chain(trials, [reason for _, reason in rejected]))
        # The best single system meets the floor too, if any does.
        singles = [t for t in fast if t.is_single] or [t for t in trials if t.is_single]
        single = objective.ranked(singles)[0] if singles else None
        winner = _best_rival(whole, baseline, objective) if baseline else objective.best(whole)
        return Choice(candidates, trials, rejected, winner, single, baseline)

    def _why_rejected(self, parts: Parts) -> str | None:
        """Why the chain is not run: its stages do not fit, or together have seen too much."""
        seen = seen_by_any(part.result for part in parts if part.result.info.seen_share)
        leak = why_seen(word_share(self.held_out.gold, seen))
        return leak or self._compatibility.why_incompatible(_fold_chains(parts)[0], parts)

    def _is_surely_too_slow(self, parts: Parts) -> bool:
        """Whether a hybrid cannot meet the floor. Single systems are run anyway, to compare."""
        limit, floor = speed_limit(parts), self.objective.min_speed
        return bool(limit and floor and limit < floor and not _is_single(parts))

    def _try(self, parts: Parts, progress: str) -> Trial | str:
        """The chain's trial, or the error that stopped it."""
        if (key := _key(parts)) not in self._tried:
            labels = pipeline_words({part.stage: self._short[part.label] for part in parts})
            say(f"Pipeline {progress} {self.held_out.where}: {labels}")
            chains = _fold_chains(parts)
            try:
                with withheld_warnings():
                    prediction = self.held_out.predict(chains)
                evaluation = self.held_out.evaluation(chains)
                self.objective.check_scored(evaluation)
            except StagewiseError as error:
                self._tried[key] = str(error)
            else:
                speed = prediction.chain_speeds[parts[-1].stage]
                scores = Scores(evaluation, self.objective)
                self._tried[key] = Trial(parts, scores, speed, prediction.warnings)
        return self._tried[key]

    def _why_no_chain(self, trials: Sequence[Trial], reasons: Iterable[str]) -> str:
        if not trials:
            return "\n  ".join(["no pipeline fits", *list(dict.fromkeys(reasons))[:6]])
        untimed = self.objective.ranked([t for t in trials if t.words_per_second is None])
        measure = f"{self.objective.name} {self.held_out.where}"
        return self.objective.floor_missed(
            (trial.label, trial.words_per_second, f"{trial.scores.official:.2f} {measure}")
            for trial in (*frontier(trials)[:NEAREST], *untimed[:NEAREST])
        )


def _best_rival(trials: Sequence[Trial], baseline: Trial, objective: Objective) -> Trial:
    """The chain with the best claim to the baseline's place, or the baseline if it is alone."""
    challenges = {trial: trial.against(baseline) for trial in trials if trial is not baseline}
    claims: Sequence[Callable[[Challenge], bool]] = (
        lambda challenge: challenge.is_better,
        lambda challenge: challenge.is_as_good_and_faster,
        lambda challenge: challenge.scores_higher,
    )
    for has_claim in claims if baseline in trials else ():
        rivals = [trial for trial, challenge in challenges.items() if has_claim(challenge)]
        while rivals:
            if not challenges[best := objective.best(rivals)].losses:
                return best
            rivals.remove(best)
    return objective.best(list(challenges) or [baseline])


def chain_name(parts: Parts, names: Mapping[Stage, str]) -> str:
    """The name that a chain's runs are stored under, given that of each stage's system."""
    if _is_single(parts):
        return names[parts[0].stage]
    return SystemName("hybrid", {p.stage.value: p.with_seed(names[p.stage]) for p in parts})


def _is_single(parts: Parts) -> bool:
    return len({part.label for part in parts}) == 1


def _key(parts: Parts) -> tuple[str, ...]:
    return tuple(part.key for part in parts)


def _fold_chains(parts: Parts) -> list[Chain]:
    """The chain with each fold's models."""
    folds = zip(*(candidate.parts for candidate in parts), strict=True)
    return [Chain.starting_at(parts[0].stage, {one.stage: one for one in own}) for own in folds]


def _proposals(candidates: Candidates, objective: Objective, shortlist: int) -> list[Parts]:
    """The distinct chains to try: the single systems, and each combination of the shortlists."""
    shortlists = list(_shortlists(candidates.by_stage, objective, shortlist))
    branches = [options for options in shortlists if options[0].stage in objective.branches]
    singles = [
        *filter(None, [candidates.baseline]),
        *_single_systems(candidates.by_stage, objective),
    ]
    completed = (
        (*(part for part in single if part.stage not in objective.branches), *others)
        for single in singles
        for others in itertools.product(*branches)
    )
    hybrids = itertools.chain(completed, itertools.product(*shortlists))
    distinct: dict[tuple[str, ...], Parts] = {}
    # Single systems come first, so that one is never passed off as a hybrid of its own parts.
    for parts in itertools.chain(singles, filter(_has_one_form, hybrids)):
        ordered = tuple(sorted(parts, key=lambda part: part.stage.position))
        distinct.setdefault(_key(ordered), ordered)
    return list(distinct.values())


def _has_one_form(parts: Parts) -> bool:
    """False if it would load a model and its optimised form, which could only win by chance."""
    return not any(one.is_optimized_from(other) for one in parts for other in parts)


def _single_systems(
    candidates: Mapping[Stage, Sequence[Candidate]], objective: Objective
) -> Iterator[Parts]:
    """Each system that has the first stage and the objective's, with whatever else it has."""
    by_label: dict[str, list[Candidate]] = {}
    for candidate in itertools.chain(*candidates.values()):
        by_label.setdefault(candidate.label, []).append(candidate)
    for parts in by_label.values():
        if {next(iter(candidates)), objective.stage} <= {part.stage for part in parts}:
            yield tuple(parts)


def _shortlists(
    candidates: Mapping[Stage, Sequence[Candidate]], objective: Objective, size: int
) -> Iterator[list[Candidate]]:
    for stage, options in candidates.items():
        # A chain is slower than each of its parts.
        usable = [one for one in options if objective.is_fast_enough(one)] or options
        alike = comparable(options)
        faster = [one for one in usable if any(map(one.is_optimized_from, usable))]
        # Seeds of the best system, or variants that share its model, would crowd the others out.
        unlike: list[Candidate] = []
        for option in sorted(objective.ranked(usable), key=lambda one: one not in alike):
            is_new = all(option.name != other.name and option.key != other.key for other in unlike)
            if is_new and option not in faster:
                unlike.append(option)
        kept = unlike[: size if _affects_objective(stage, candidates, objective) else 1]
        if objective.min_speed or objective.tolerance:
            kept += [one for one in faster if any(map(one.is_optimized_from, kept))]
            kept += [fastest for fastest in frontier(usable)[:1] if fastest not in kept]
        # The baseline's own part lets a rival change one stage and leave the other layers alone.
        yield kept + [one for one in options if one.is_baseline and one not in kept]


def _affects_objective(
    stage: Stage, candidates: Mapping[Stage, Sequence[Candidate]], objective: Objective
) -> bool:
    """False where trying several would only repeat scores: other branches, and unread lemmas."""
    if stage in objective.branches:
        return False
    if stage is not Stage.LEMMA or objective.may_read(stage):
        return True
    parts = (one.parts[0] for options in candidates.values() for one in options)
    return any(
        stage in one.declared.reads for part in parts for one in part.walk() if not one.members
    )
