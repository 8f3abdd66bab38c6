"""Scores a system's document against the gold one."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from stagewise.core.columns import Indices, Mask
from stagewise.core.document import Document
from stagewise.core.score_rows import Cell, ScoreRow
from stagewise.core.stages import SPAN_LAYERS, Stage
from stagewise.scoring.alignment.arrays import Both
from stagewise.scoring.alignment.labels import LABELS
from stagewise.scoring.alignment.units import Places, Unit, Units
from stagewise.scoring.alignment.word_alignment import Alignment
from stagewise.scoring.alignment.word_comparison import AlignedWords, has_relation
from stagewise.scoring.conventions import sanity_checks
from stagewise.scoring.conventions.multiwords import (
    MultiwordLoss,
    describe_loss,
    loss_of,
    unsplit_words,
)
from stagewise.scoring.conventions.suggested_mappings import LEAST_WORDS
from stagewise.scoring.metrics import unanswered
from stagewise.scoring.metrics.aggregation import Slices, score_rows
from stagewise.scoring.metrics.bucket_limits import shown_buckets, warn_of_buckets
from stagewise.scoring.metrics.confusions import role_confusions, span_confusions, word_confusions
from stagewise.scoring.metrics.definitions import (
    METRICS,
    Metric,
)
from stagewise.scoring.metrics.factors import BASES, FACTORS, View
from stagewise.scoring.metrics.missing_layers import absent_metrics, unwritten_layers
from stagewise.scoring.metrics.outcomes import Confusion, Grouping, Outcomes, merge_buckets
from stagewise.scoring.metrics.scorers import BUILT_IN, Scorers
from stagewise.support.errors import InputError, unknown_name, warn

# Raise it whenever the same two documents would get different scores. Stored runs of an earlier
# version are then scored again, by `experiments/outdated_scores.py`.
SCORING_VERSION = "2"

CONFUSION_LAYERS = {
    kind: layer.name
    for stage in Stage
    for layer in stage.spec.layers
    for kind in stage.spec.confusions
    if kind in (layer.item, f"{layer.item}_type")
}


class _Variant(NamedTuple):
    """A metric under main or full labels, and which of its eligible units are wrong."""

    metric: Metric
    labels: str
    wrong: Both[Indices]


class Evaluation:
    """Aligns two documents once, and works out each score when it is first asked for.

    `stages` are those that were predicted (None: all). The others get no rows, but their layers
    still feed metrics such as MLAS. `frequencies` maps a form to its count in the training split.
    """

    def __init__(
        self,
        gold: Document,
        system: Document,
        *,
        stages: Iterable[Stage | str] | None = None,
        frequencies: Mapping[str, int] | None = None,
        allow_text_mismatch: bool = False,
        scorers: Scorers = BUILT_IN,
    ) -> None:
        predicted = _stages(stages)
        self.gold, self.system, self.scorers = gold, system, scorers
        # The aligned documents, which metrics and factors read.
        self.units = units = Units(
            gold, system, frequencies=frequencies, allow_text_mismatch=allow_text_mismatch
        )
        shared = cache(lambda layer: units.gold.has(layer) and units.system.has(layer))
        self._known = known = scorers.metrics
        self._places: dict[str, Both[Places]] = {}
        possible = [
            metric
            for metric in known.values()
            if metric.stage in predicted
            and all(map(shared, metric.needs))
            and not (metric.reads and unwritten_layers(metric, *units.sides))
            and metric.scorable(units)
        ]
        self._foreign = unanswered.foreign_layers(units.gold)
        # The metrics that have no rows only because of the gold's scheme, each with the reason.
        self.inapplicable = {m.name: why for m in possible if (why := self._why_inapplicable(m))}
        # The metrics and the stages that have rows.
        self.metrics = tuple(
            metric.name
            for metric in possible
            if metric.name not in self.inapplicable and not self._is_unanswered(metric)
        )
        self.stages: tuple[Stage, ...] = tuple(
            dict.fromkeys(known[name].stage for name in self.metrics)
        )
        self._predicted = predicted
        self._outcomes: dict[tuple[str, str], Both[Outcomes]] = {}
        self._groupings: dict[tuple[str, str, str], Grouping | None] = {}
        self._crowded_factors: set[str] = set()
        sanity_checks.check(units, self.metrics)
        scored = map(known.__getitem__, self.metrics)
        # What the metrics leave out, where the gold has no answer.
        self.unfinished_notes = unanswered.describe_unfinished(units.gold, scored)
        for note in self.unfinished_notes:
            warn(note)
        if Stage.POS in predicted:
            sanity_checks.check_upos(units)
        # What the system loses by writing no multiword tokens, and by its entities' boundaries.
        self.loss_notes: list[str] = []
        if "Words" in self.metrics and (lost := unsplit_words(units)):
            losses = self.multiword_loss(["Words", "UPOS", "Lemmas", "LAS"])
            self._note_loss(describe_loss(units, losses), lost >= LEAST_WORDS)
        if "Entities" in self.metrics:
            from stagewise.scoring.conventions.entity_conventions import boundary_note, check_types

            check_types(units)
            if boundaries := boundary_note(units):
                self._note_loss(*boundaries)

    def rows(
        self,
        *,
        stages: Iterable[Stage | str] | None = None,
        metrics: Iterable[str] | None = None,
        bases: Iterable[str] | None = ("token",),
        factors: Iterable[str] | None = ("all",),
        labels: Iterable[str] | None = ("main",),
    ) -> list[ScoreRow]:
        """The rows that exist among those asked for, where None asks for all.

        A metric that ignores labels appears once, as "main", whichever labels are asked for.
        """
        wanted = _stages(stages)
        names = self._names("metric", metrics, self._known)
        base_names = self._names("base", bases, BASES)
        factor_names = self._names("factor", factors, ("all", *self.scorers.factors))
        label_names = self._names("labels", labels, LABELS)
        variants = [
            self._variant(self._known[name], label)
            for name in names
            if name in self.metrics and self._known[name].stage in wanted
            for label in (label_names if self._known[name].labelled else ["main"])
        ]
        found: dict[Cell, list[ScoreRow]] = {}
        for factor in factor_names:
            found |= self._factor_rows(factor, variants, base_names)
        return [
            row
            for metric, label, _ in variants
            for base in base_names
            for factor in factor_names
            for row in found.get(Cell(metric.name, base, factor, label), ())
        ]

    def cube(self, stage: Stage | str | None = None) -> list[ScoreRow]:
        """Every row of the built-in metrics and factors, for a stage or for all stages."""
        stages = None if stage is None else [stage]
        factors = ("all", *FACTORS)
        return self.rows(stages=stages, metrics=METRICS, bases=None, factors=factors, labels=None)

    @property
    def alignment(self) -> Alignment:
        """Which tokens, sentences and words of the two sides correspond."""
        return self.units.alignment

    def outcomes(self, metric: str, labels: str = "main") -> Both[Outcomes]:
        """Which units count and which are right, as `.gold` and `.system`. Do not change them."""
        found = self.scorers.check_cell(Cell(metric, labels=labels))
        if metric not in self.metrics:
            raise InputError(self.why_absent(metric))
        if (metric, labels) not in self._outcomes:
            correct = found.judge(self.units, labels)
            eligible: Iterable[Mask] = (np.ones(len(side), bool) for side in correct)
            if found.relations is not None:
                eligible = has_relation(self.units, found.relations)
            elif found.eligible is not None:
                eligible = found.eligible(self.units, labels)
            if (left_out := self._left_out(found)) is not None:
                eligible = (counts & ~out for counts, out in zip(eligible, left_out, strict=True))
            self._outcomes[metric, labels] = Both(
                *(
                    Outcomes(counts, right & counts, places.sentences, places.words)
                    for counts, right, places in zip(
                        eligible, correct, self._unit_places(found.unit), strict=True
                    )
                )
            )
        return self._outcomes[metric, labels]

    def grouping(self, metric: str, name: str, labels: str = "main") -> Grouping | None:
        """The groups of a base, or the buckets of a factor, for the units of `outcomes`.

        None if the gold lacks the layer. "token" and "all" have the single group "all", and
        "sentence" names its groups by the gold sentence's number, from 1.
        """
        cell = Cell(metric, name, "all", labels) if name in BASES else Cell(metric, factor=name)
        found = self.scorers.check_cell(cell._replace(labels=labels))
        if metric not in self.metrics:
            raise InputError(self.why_absent(metric))
        return self._grouping(found.unit, name, labels)

    def confusions(self, kind: str, labels: str = "main") -> list[Confusion]:
        """Gold and system values of a kind such as "upos" or "role", commonest pair first.

        Agreements are included. Tags and labels are those of aligned words. Empty if either
        side lacks the layer.
        """
        if kind not in CONFUSION_LAYERS:
            raise unknown_name("kind of value", kind, CONFUSION_LAYERS)
        self.scorers.check_name("labels", labels)
        layer = CONFUSION_LAYERS[kind]
        if not all(side.has(layer) for side in self.units.sides):
            return []
        if kind == "role":
            return role_confusions(self.units.semantics)
        if layer in SPAN_LAYERS:
            return span_confusions(self.units.spans[SPAN_LAYERS[layer].item])
        return word_confusions(AlignedWords(self.units, labels), layer)

    @property
    def absent(self) -> dict[str, list[str]]:
        """The metrics that have no rows only because the system lacks these layers."""
        absent = absent_metrics(*self.units.sides, self._predicted)
        return {
            name: own for name, own in absent.items() if not self._why_inapplicable(METRICS[name])
        }

    def multiword_loss(self, metrics: Iterable[str] | None = None) -> list[MultiwordLoss]:
        """The loss to unsplit multiword tokens, for each of these word metrics (None: all)."""
        found = (self._known[name] for name in metrics or self.metrics if name in self.metrics)
        of_words = (one for one in found if one.unit is Unit.WORD)
        return [loss_of(self.units, one, self.outcomes(one.name)) for one in of_words]

    def why_absent(self, metric: str) -> str:
        """A sentence for the user on why a metric that is not in `metrics` has no rows."""
        return f"there is no {metric} score: {self._why_unscored(self.scorers.metric(metric))}"

    def _why_unscored(self, metric: Metric) -> str:
        gold, system = self.units.sides
        if why := self._why_inapplicable(metric):
            return why
        if "heads" in metric.needs and gold.document.has("heads") and not gold.has("heads"):
            return f"the heads of {gold.source} are placeholders"
        for side in (gold, system):
            if lacking := [layer for layer in metric.needs if not side.has(layer)]:
                return f"{side.source} has no {' or '.join(lacking)}"
        if lacking := unwritten_layers(metric, gold, system):
            return f"{system.source} has no {' or '.join(lacking)}"
        if not metric.scorable(self.units):
            return f"{system.source} lacks a layer it reads"
        if metric.stage in self._predicted:
            return f"{gold.source} has no answer for any {metric.unit}"
        return f"the {metric.stage} stage was not predicted"

    def _note_loss(self, note: str, is_convention: bool) -> None:
        self.loss_notes.append(note)
        if is_convention:
            warn(note)

    def _names(self, kind: str, asked: Iterable[str] | None, known: Iterable[str]) -> list[str]:
        listed = [asked] if isinstance(asked, str) else known if asked is None else asked
        names = list(dict.fromkeys(listed))
        for name in names:
            self.scorers.check_name(kind, name)
        return names

    def _why_inapplicable(self, metric: Metric) -> str | None:
        layers = unanswered.layers_limited_to_ud(metric)
        return next((self._foreign[layer] for layer in layers if layer in self._foreign), None)

    def _left_out(self, metric: Metric) -> Both[Mask] | None:
        if not unanswered.unfinished_layers(self.units.gold, metric):
            return None
        return unanswered.left_out(self.units, metric, self._unit_places(metric.unit))

    def _is_unanswered(self, metric: Metric) -> bool:
        left_out = self._left_out(metric)
        return left_out is not None and bool(left_out.gold.all())

    def _unit_places(self, unit: str) -> Both[Places]:
        if unit not in self._places:
            self._places[unit] = self.units.places(unit)
        return self._places[unit]

    def _grouping(self, unit: str, name: str, labels: str) -> Grouping | None:
        key = unit, name, labels if name == "deprel" else "main"
        if key not in self._groupings:
            self._groupings[key] = self._group(*key)
        return self._groupings[key]

    def _group(self, unit: str, name: str, labels: str) -> Grouping | None:
        gold, system = self._unit_places(unit)
        if name in ("token", "all"):
            zeros = (np.zeros(len(side.words), np.int32) for side in (gold, system))
            return Grouping(["all"], [0], *zeros)
        if name == "sentence":
            numbers = range(1, len(self.gold) + 1)
            return Grouping(list(map(str, numbers)), numbers, gold.sentences, system.sentences)
        factor = self.scorers.factor(name)
        gold_view, system_view = (View(self.units, side, labels) for side in self.units.sides)
        if not factor.computable(gold_view):
            return None
        gold_buckets = factor.function(gold_view)
        system_buckets = None
        if factor.computable(system_view):
            is_shared = factor.scope == "sentence"  # both sides go by the gold's sentences
            system_buckets = gold_buckets if is_shared else factor.function(system_view)
        merged = merge_buckets(gold_buckets, system_buckets)
        return Grouping(
            merged.names,
            merged.orders,
            factor.pick(merged.gold, gold),
            None if merged.system is None else factor.pick(merged.system, system),
        )

    def _variant(self, metric: Metric, labels: str) -> _Variant:
        outcomes = self.outcomes(metric.name, labels)
        wrong = Both(*(np.flatnonzero(side.eligible & ~side.correct) for side in outcomes))
        return _Variant(metric, labels, wrong)

    def _shown(self, factor: str, buckets: Grouping) -> Mask:
        size = len(buckets.names)
        gold = np.bincount(buckets.gold, minlength=size)
        system = gold * 0 if buckets.system is None else np.bincount(buckets.system, minlength=size)
        shown = shown_buckets(factor, gold, system)
        count = int(np.count_nonzero(gold + system))
        if shown.sum() < count and factor not in self._crowded_factors:
            self._crowded_factors.add(factor)
            warn_of_buckets(factor, [side.source for side in self.units.sides], count)
        return shown

    def _factor_rows(
        self, factor: str, variants: list[_Variant], base_names: list[str]
    ) -> dict[Cell, list[ScoreRow]]:
        """One factor's rows. Metrics that count the same units share the work of slicing them."""
        found = {}
        slices: dict[tuple[Grouping, object], Both[Slices]] = {}
        shown = cache(self._shown)
        for metric, labels, wrong in variants:
            if factor != "all" and not self.scorers.factor(factor).applies_to(metric.unit):
                continue
            buckets = self._grouping(metric.unit, factor, labels)
            if buckets is None:
                continue
            bases = {
                base: groups
                for base in base_names
                if base in metric.bases and (groups := self._grouping(metric.unit, base, labels))
            }
            outcomes = self.outcomes(metric.name, labels)
            is_own = metric.eligible or unanswered.unfinished_layers(self.units.gold, metric)
            key = buckets, (metric.name, labels) if is_own else metric.relations
            if key not in slices:
                slices[key] = Both(
                    *(Slices(buckets, i, o.eligible) for i, o in enumerate(outcomes))
                )
            averaged = [None if base == "token" else groups for base, groups in bases.items()]
            gold = slices[key].gold.tally(wrong.gold, averaged)
            system = slices[key].system.tally(wrong.system, averaged)
            for (base, groups), tallies in zip(bases.items(), map(Both, gold, system), strict=True):
                cell = Cell(metric.name, base, factor, labels)
                known = buckets.system is not None and groups.system is not None
                found[cell] = score_rows(cell, buckets, shown(factor, buckets), tallies, known)
        return found


def _stages(stages: Iterable[Stage | str] | None) -> set[Stage]:
    if stages is None:
        return set(Stage)
    return set(map(Stage.named, [stages] if isinstance(stages, str) else stages))
