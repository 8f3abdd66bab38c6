"""Chooses on a sample: once on all its folds, and once without each, for that fold to judge."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stagewise.comparison.sentence_counts import sentence_counts
from stagewise.comparison.stored_runs import StoredEvaluations
from stagewise.core.document import Document
from stagewise.core.errors import InputError, withheld_warnings
from stagewise.core.progress import say
from stagewise.core.stages import Stage
from stagewise.datasets.folds import Folds
from stagewise.experiments.chain import Chain
from stagewise.experiments.cross_validation import fold_output, out_of_fold
from stagewise.experiments.predicting import Prediction
from stagewise.experiments.session import Session
from stagewise.recommendation.candidates import Candidate
from stagewise.recommendation.choice import Choice, Measured, Parts, Trial, best_chain
from stagewise.recommendation.fit import Fit
from stagewise.recommendation.fold_candidates import FoldCandidate
from stagewise.recommendation.objective import Objective
from stagewise.scoring.evaluation import Evaluation


class _Tried(NamedTuple):
    prediction: Prediction
    evaluation: Evaluation
    # Without each fold in turn, and then on all of them.
    scores: list[float]


class FoldBench:
    """Runs each chain over the folds once. Every choice is then made from those outputs."""

    def __init__(self, session: Session, folds: Folds, objective: Objective) -> None:
        self.session, self.folds, self._objective = session, folds, objective
        self._tried: dict[tuple[str, ...], _Tried] = {}

    def choose(
        self, candidates: Mapping[Stage, Sequence[Candidate]], shortlist: int
    ) -> tuple[Choice, list[Choice]]:
        """The choice on all the sentences, and for each fold the choice on the others."""
        listed = [one for options in candidates.values() for one in options]
        fit, stored = (
            Fit(self.session, self.folds.gold, listed),
            StoredEvaluations(self.session.database),
        )
        scores = {id(one): self._scores(stored.of(one.run), one.judge) for one in listed}

        def without(fold: int) -> Choice:
            # The shortlists are part of the choice, so they must not know the fold either.
            rescored = {
                stage: [replace(one, score=scores[id(one)][fold]) for one in options]
                for stage, options in candidates.items()
            }

            def measure(trial: Trial, _: str) -> Measured:
                prediction, _evaluation, own = self._try(trial.parts, trial.chain)
                return own[fold], prediction.chain_speeds[trial.chain.last], prediction.warnings

            return best_chain(rescored, self._objective, shortlist, fit, measure)

        return without(self.folds.count), [without(fold) for fold in range(self.folds.count)]

    def evaluation(self, trial: Trial) -> Evaluation:
        return self._try(trial.parts, trial.chain).evaluation

    def score(self, parts: Parts, chain: Chain) -> float:
        """On all the sentences."""
        return self._try(parts, chain).scores[-1]

    def scored_folds(self, trial: Trial) -> int:
        """How many have gold units that the objective counts. A genre may lie in one alone."""
        counts = sentence_counts([self.evaluation(trial)], self._objective.cell, "recall")
        within = np.array(self.folds.numbers) == np.arange(self.folds.count)[:, None]
        return int(np.count_nonzero(counts.totals(within.astype(np.float64))[:, 0, 0].sum(axis=1)))

    def held_out(self, trials: Sequence[Trial]) -> Evaluation:
        """Each fold as annotated by its own one of `trials`."""
        outputs = [
            fold_output(self.session, self.chains(t.parts, t.chain)[number], self.folds, number)
            for number, t in enumerate(trials)
        ]
        return self._evaluated(self.folds.merged(outputs))

    def chains(self, parts: Parts, chain: Chain) -> list[Chain]:
        """The chain with each fold's models."""
        own = [one for one in parts if isinstance(one, FoldCandidate) and one.stage in chain.parts]
        return [
            replace(chain, sources={**chain.sources, **{c.stage: c.fold_parts[n] for c in own}})
            for n in range(self.folds.count)
        ]

    def _try(self, parts: Parts, chain: Chain) -> _Tried:
        chains = self.chains(parts, chain)
        if (key := tuple(one.key for one in chains)) not in self._tried:
            labels = (one.label for one in parts if one.stage in chain.parts)
            say(f"Cross-validating {', '.join(labels)}")
            # The isolated runs have said most of it, and the recommendation's notes say the rest.
            with withheld_warnings():
                prediction = out_of_fold(self.session, chains, self.folds, timed=False)
            evaluation = self._evaluated(prediction.document)
            self._objective.check_scored(evaluation)
            scores = self._scores(evaluation, self._objective)
            self._tried[key] = _Tried(prediction, evaluation, scores)
        return self._tried[key]

    def _evaluated(self, output: Document) -> Evaluation:
        with withheld_warnings():
            return Evaluation(self.folds.gold, output, stages=[self._objective.stage])

    def _scores(self, evaluation: Evaluation, judge: Objective) -> list[float]:
        """An undefined score counts as 0, as it does on dev."""
        left_out = np.arange(self.folds.count + 1)[:, None]
        try:
            counts = sentence_counts([evaluation], judge.cell, judge.relevance)
        except InputError:
            return [0.0] * len(left_out)
        weights = (np.array(self.folds.numbers) != left_out).astype(np.float64)
        return [float(x) for x in np.nan_to_num(counts.score(counts.totals(weights))[:, 0, 0])]
