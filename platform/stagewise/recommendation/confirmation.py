"""Scores a finished choice on held-out sentences: the test split, or each fold in turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from stagewise.analysis.runs.comparable_runs import why_unranked_rescored
from stagewise.analysis.statistics.sentence_counts import sentence_counts
from stagewise.experiments.checks.leakage import overlap, shared_sentences
from stagewise.experiments.steps.scheduling import run_step
from stagewise.recommendation.candidates.stage_scores import evaluation_of
from stagewise.recommendation.choice import Choice, Search, Trial
from stagewise.recommendation.held_out import HeldOutData, SampleFolds
from stagewise.recommendation.held_out_scores import Scores
from stagewise.recommendation.objective import Objective
from stagewise.scoring.evaluation import Evaluation
from stagewise.storage.history.eligibility import MOST_SEEN, seen_by_any
from stagewise.storage.history.run_records import StoredRun
from stagewise.storage.history.stage_results import Result
from stagewise.support.errors import withheld_warnings

WINNER, REFERENCE = "winner", "reference"


@dataclass(frozen=True)
class Confirmation:
    # By role: WINNER, and REFERENCE if that is another chain. Empty if there is an obstacle.
    evaluations: Mapping[str, Evaluation] = field(default_factory=dict)
    # By role too. Folds have none, since each may have chosen another chain.
    runs: Mapping[str, StoredRun] = field(default_factory=dict)
    # The sentences that a model learnt from or that the choice was made on. They decide nothing.
    seen: frozenset[int] = frozenset()
    # Why the choice is unconfirmed.
    obstacle: str | None = None
    # Why the reference's test score may not be set against the winner's.
    reference_obstacle: str | None = None
    # For each fold, the chain that the other folds chose.
    fold_winners: Sequence[Trial] = ()
    # The words per second on test by role, where the reference is a baseline.
    speeds: Mapping[str, float | None] = field(default_factory=dict)

    @property
    def where(self) -> str:
        return "on held-out folds" if self.fold_winners else "on test"

    def scores(self, objective: Objective) -> tuple[Scores, Scores]:
        """The winner's and the reference's, on the sentences that decide."""
        ours, theirs = self.evaluations[WINNER], self.evaluations[REFERENCE]
        return Scores(ours, objective, self.seen), Scores(theirs, objective, self.seen)

    def swapped(self) -> "Confirmation":
        """A copy in which the reference is the winner."""
        other = {WINNER: REFERENCE, REFERENCE: WINNER}
        evaluations = {role: self.evaluations[other[role]] for role in self.evaluations}
        runs = {role: self.runs[other[role]] for role in self.runs}
        speeds = {role: self.speeds[other[role]] for role in self.speeds}
        return replace(self, evaluations=evaluations, runs=runs, speeds=speeds)


def confirm(search: Search, choice: Choice) -> Confirmation:
    held_out, objective = search.held_out, search.objective
    if isinstance(held_out, SampleFolds):
        found = _in_folds(search, held_out, choice)
    else:
        found = _on_test(held_out, choice)
    if found.evaluations and objective.score(found.evaluations[WINNER]) is None:
        return Confirmation(obstacle=f"the confirming sentences have no {objective.name}")
    return found


def _on_test(dev: HeldOutData, choice: Choice) -> Confirmation:
    session, data = dev.session, dev.session.data
    if "test" not in data.splits:
        return Confirmation(obstacle="there is no test split")
    if (share := overlap(data, "test", "dev")) > MOST_SEEN:
        return Confirmation(
            obstacle=f"{share:.0%} of the words of the test split are in sentences that dev has too"
        )
    trials = {WINNER: choice.winner}
    if choice.reference not in (None, choice.winner):
        trials[REFERENCE] = choice.reference
    evaluations: dict[str, Evaluation] = {}
    runs: dict[str, StoredRun] = {}
    speeds: dict[str, float | None] = {}
    seen = set(shared_sentences(data, "test", "dev"))
    for role, trial in trials.items():
        chain = replace(trial.chains[0], training=dev.training)
        outcome = run_step(session, chain, "test", trial.name).outcome(session)
        results = [Result(outcome.run, info) for info in outcome.run.info.stages]
        if reason := next(filter(None, map(why_unranked_rescored, reversed(results))), None):
            if role == WINNER:
                return Confirmation(obstacle=f"on test, {reason}")
            return Confirmation(evaluations, runs, frozenset(seen), reference_obstacle=reason)
        evaluations[role], runs[role] = evaluation_of(session, outcome), outcome.run
        seen.update(seen_by_any(results))
        if choice.baseline and REFERENCE in trials:
            # A stored run's speed may be from another machine. The session keeps the calls of
            # a run that it has just made, so only a stored one is predicted again.
            with withheld_warnings():
                prediction = session.chains.predict(chain, data.read("test"), timed=False)
            speeds[role] = prediction.chain_speeds[chain.last]
    return Confirmation(evaluations, runs, frozenset(seen), speeds=speeds)


def _in_folds(search: Search, sample: SampleFolds, choice: Choice) -> Confirmation:
    """Scores the way of choosing: each fold is annotated by the chain that the others chose."""
    numbers, seen = np.array(sample.folds.numbers), choice.candidates.seen
    counts = sentence_counts([choice.winner.scores.evaluation], search.objective.cell, "recall")
    in_fold = numbers == np.arange(sample.folds.count)[:, None]
    in_fold[:, list(seen)] = False
    gold_units = counts.totals(in_fold.astype(np.float64))[:, 0, 0].sum(axis=1)
    if np.count_nonzero(gold_units) <= 1:
        # Without that fold every chain would tie.
        return Confirmation(obstacle="all that the objective counts lies in one fold")
    choices = [search.choose(frozenset(np.flatnonzero(own).tolist())) for own in in_fold]
    winners = [one.winner for one in choices]
    references = [one.reference for one in choices if one.reference]
    chosen = {WINNER: winners}
    if len(references) == len(winners) and references != winners:
        chosen[REFERENCE] = references
    evaluations = {
        role: sample.evaluation([trial.chains[number] for number, trial in enumerate(trials)])
        for role, trials in chosen.items()
    }
    return Confirmation(evaluations, seen=seen, fold_winners=winners)
