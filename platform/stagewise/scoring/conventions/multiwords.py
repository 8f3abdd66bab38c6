"""What a system loses by not splitting the gold's multiword tokens, such as "du" into "de le"."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stagewise.core.columns import Mask
from stagewise.core.document import Document
from stagewise.scoring.alignment.arrays import UNALIGNED, Both, marked, runs
from stagewise.scoring.alignment.labels import FUNCTION_RELATIONS
from stagewise.scoring.alignment.units import Units
from stagewise.scoring.alignment.word_comparison import has_relation
from stagewise.scoring.metrics.definitions import Metric
from stagewise.scoring.metrics.factors import Buckets, Factor, View
from stagewise.scoring.metrics.outcomes import Outcomes
from stagewise.support.short_hash import short_hash

_BUCKETS = ("outside", "inside")
# A system that misses less than this share of the gold's words gets no note.
_ORDINARY_LOSS = 0.001


class MultiwordLoss(NamedTuple):
    """`loss` is 100 less `f1`, and `multiword_loss` is the part of it that unsplit tokens cause."""

    metric: str
    f1: float
    loss: float
    multiword_loss: float
    # That part as a percentage of the loss.
    share: float
    # The gold's words inside multiword tokens that the system does not have.
    lost_words: int


class MultiwordFactor:
    """Inside or outside a gold multiword token. It is scored only when `--by` names it."""

    kind, name, source = "factor", "multiword", ""

    def __init__(self) -> None:
        about = "Whether the word lies in the text of one of the gold's multiword tokens."
        self.scorer = Factor(self.name, "word", lambda view: True, self._buckets, about)
        self.code = short_hash(self.name)

    def check(self, gold: Document) -> str:
        return self.code  # its answers follow from the gold's hash

    def buckets(self, gold: Document) -> list[str]:
        return list(_BUCKETS if len(gold.columns.multiword_starts) else _BUCKETS[:1])

    def _buckets(self, view: View) -> Buckets:
        inside = _inside(view.units)[view.side is view.units.system]
        return Buckets(inside.astype(np.int32), _BUCKETS, range(len(_BUCKETS)))


def unsplit_words(units: Units) -> int:
    """How many gold words a system without multiword tokens lacks; 0 if too few to matter."""
    if len(units.system.columns.multiword_starts) or not len(units.gold.columns.multiword_starts):
        return 0
    count = int(_lost_words(units).gold.sum())
    return count if count >= _ORDINARY_LOSS * units.gold.size else 0


def describe_loss(units: Units, losses: Sequence[MultiwordLoss]) -> str:
    costs = (f"{one.multiword_loss:.2f} of {one.loss:.2f} in {one.metric}" for one in losses)
    # `compare` reads several files.
    where = "" if units.system.columns.lines is None else f" in {units.system.source}"
    return (
        f"the system writes no multiword tokens{where}, and so misses {losses[0].lost_words:,} of "
        f"the gold's {units.gold.size:,} words. Of the F1 points that it loses, that explains "
        f"{', '.join(costs)}. To compare systems without it, run them from gold words "
        "(--from pos), or pass --by multiword and read the bucket outside"
    )


def _lost_words(units: Units) -> Both[Mask]:
    """The words of each side that lie in a gold multiword token and have no partner."""
    inside, alignment = _inside(units), units.alignment
    return Both(
        inside.gold & (alignment.gold_to_system == UNALIGNED),
        inside.system & (alignment.system_to_gold == UNALIGNED),
    )


def _blamed_words(units: Units, metric: Metric, lost: Both[Mask]) -> Both[Mask]:
    """The lost words, and those that the metric cannot count as right without them."""
    if "heads" not in metric.needs:
        return lost
    gold, system = units.gold.trees, units.system.trees
    partners = units.alignment.system_to_gold
    spoilt = np.append(lost.gold, False)[gold.parents] & ~gold.is_root
    if metric.name == "Branch":
        spoilt |= gold.path_sums(lost.gold) > 0
    elif metric.name == "MLAS":
        functional = has_relation(units, FUNCTION_RELATIONS)
        spoilt |= gold.count_children(lost.gold & functional.gold) > 0
        hosts = system.count_children(lost.system & functional.system) > 0
        spoilt[partners[hosts & (partners != UNALIGNED)]] = True
    return Both(lost.gold | spoilt, lost.system | np.append(spoilt, False)[partners])


def loss_of(units: Units, metric: Metric, outcomes: Both[Outcomes]) -> MultiwordLoss:
    lost = _lost_words(units)
    blamed = _blamed_words(units, metric, lost)
    wrong = [side.eligible & ~side.correct for side in outcomes]
    # F1 falls short of 100 by the share of both sides' units that are wrong.
    point = 100 / max(sum(int(side.eligible.sum()) for side in outcomes), 1)
    errors = sum(int(side.sum()) for side in wrong)
    caused = sum(int((side & own).sum()) for side, own in zip(wrong, blamed, strict=True))
    share = 100 * caused / max(errors, 1)
    loss, words = errors * point, int(lost.gold.sum())
    return MultiwordLoss(metric.name, 100 - loss, loss, caused * point, share, words)


def _inside(units: Units) -> Both[Mask]:
    columns = units.gold.columns
    starts, ends = columns.multiword_starts, columns.multiword_ends
    gold = marked(runs(starts, ends - starts), units.gold.size)
    partners = units.alignment.system_to_gold
    unaligned = np.repeat(units.alignment.overlaps_multiword, units.system.surface.word_counts)
    return Both(gold, np.where(partners == UNALIGNED, unaligned, gold[partners]))
