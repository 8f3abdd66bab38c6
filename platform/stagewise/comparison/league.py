"""The tables of `rank`: systems on each treebank and on the macro average, and their pairs."""

from stagewise.comparison.macro import Macro, beaten_by, ranks
from stagewise.comparison.namesakes import namesake_notes
from stagewise.comparison.origins import Origin
from stagewise.comparison.rankings import Row, signature
from stagewise.comparison.statistics import (
    Difference,
    Estimate,
    holm,
    resample,
    verdict,
    warn_of_few_draws,
)
from stagewise.comparison.studies import Study
from stagewise.core.errors import InputError
from stagewise.registry.hashing import digest
from stagewise.scoring.metrics import metric_named

MACRO = "macro"


class League:
    def __init__(
        self, study: Study, systems: list[str], relevance: str, resamples: int, seed: int
    ) -> None:
        if MACRO in study.entries:
            raise InputError(
                f"a treebank named {MACRO} would be taken for the average. "
                f"Use `stagewise rename --dataset {MACRO} NEW_NAME`"
            )
        self.study = study = study.only(systems)
        systems = [system for system in systems if system in study.systems]
        self.relevance, self._resamples, self._seed = relevance, resamples, seed
        self._rows: dict[tuple[str, str], Row] = {}
        macro = Macro(systems, resamples, seed)
        for treebank, gold_hash in study.gold_hashes.items():
            evaluations = study.evaluations(treebank)
            if not evaluations:
                macro.add(gold_hash, None)
                continue
            try:
                found = resample(
                    evaluations, study.cell, relevance,
                    resamples=resamples, seed=seed, keep_draws=True,
                )  # fmt: skip
            except InputError as error:
                raise InputError(f"{treebank}: {error}") from None
            macro.add(gold_hash, found)
            self._add_rows(treebank, found.estimates, found.differences)
            warn_of_few_draws(len(found.differences), resamples)
        if not self._rows:
            raise InputError(f"no system has a {study.cell.metric} score")
        self._pairs = macro.pairs()
        self._add_rows(MACRO, list(macro.estimates().values()), [p.difference for p in self._pairs])
        # The best first, and after them those that have no average.
        self.systems = sorted(systems, key=self._macro_score, reverse=True)

    @property
    def measure(self) -> str:
        return self.study.cell.measure(self.relevance)

    def row(self, system: str, dataset: str) -> Row | None:
        return self._rows.get((system, dataset))

    def scores(self) -> list[Row]:
        datasets = [*self.study.entries, MACRO]
        return [row for d in datasets for system in self.systems if (row := self.row(system, d))]

    def pairs(self) -> list[Row]:
        """On the macro average. The first of each pair has the higher score."""
        by_sentences = holm([pair.difference.p_value for pair in self._pairs])
        by_treebanks = holm([pair.p_treebanks for pair in self._pairs])
        rows = []
        for pair, adjusted, across in zip(self._pairs, by_sentences, by_treebanks, strict=True):
            d, wins, losses = pair.difference, pair.wins, pair.losses
            if d.delta < 0:
                d = Difference(d.b, d.a, -d.delta, -d.ci_high, -d.ci_low, d.p_value)
                wins, losses = losses, wins
            rows.append(
                {
                    "system_a": d.a.system,
                    "system_b": d.b.system,
                    f"{self.relevance}_a": d.a.score,
                    f"{self.relevance}_b": d.b.score,
                    "delta": d.delta,
                    "ci_low": d.ci_low,
                    "ci_high": d.ci_high,
                    "p_value": d.p_value,
                    "p_adjusted": adjusted,
                    "verdict": verdict(d, adjusted),
                    "wins": wins,
                    "losses": losses,
                    "p_treebanks": pair.p_treebanks,
                    "p_treebanks_adjusted": across,
                    **self._cell_columns(),
                }
            )
        place = self.systems.index
        return sorted(rows, key=lambda row: (place(row["system_a"]), place(row["system_b"])))

    def cautions(self) -> list[str]:
        """What a reader must know before trusting the tables."""
        notes = []
        for system in self.systems:
            if lacking := [name for name in self.study.entries if not self.row(system, name)]:
                notes.append(f"{system} has no macro average: it lacks {', '.join(lacking)}.")
        return notes + self.study.cautions() + namesake_notes(self.study)

    def signature(self) -> str:
        hashes = sorted(self.study.gold_hashes.values())
        return signature(
            f"{digest(hashes)[:12]}({len(hashes)})",
            self.study.gold_inputs,
            self.study.cell,
            self.relevance,
            test="stratified-paired-permutation",
            resamples=self._resamples,
            seed=self._seed,
            tests=len(self._pairs),
        )

    def _macro_score(self, system: str) -> float:
        row = self.row(system, MACRO)
        return float(row[self.relevance]) if row else -1.0

    def _add_rows(
        self, dataset: str, estimates: list[Estimate], differences: list[Difference]
    ) -> None:
        scores = {e.system: e.score for e in estimates}
        places, beaten = ranks(scores, differences), beaten_by(scores, differences)
        origins = {} if dataset == MACRO else self.study.origins(dataset)
        for e in estimates:
            origin = origins.get(e.system, Origin())
            self._rows[e.system, dataset] = {
                "system": e.system,
                "dataset": dataset,
                self.relevance: e.score,
                "ci_low": e.ci_low,
                "ci_high": e.ci_high,
                "rank": places[e.system],
                "beaten_by": beaten.get(e.system),
                "seeds": e.seeds,
                "spread": e.spread,
                **self._cell_columns(),
                "trained_on": origin.trained_on,
                "train_words": origin.train_words,
                "warnings": "\n".join(origin.warnings),
            }

    def _cell_columns(self) -> Row:
        return self.study.cell._asdict() | {
            "stage": metric_named(self.study.cell.metric).stage.value,
            "gold_inputs": ",".join(self.study.gold_inputs),
        }
