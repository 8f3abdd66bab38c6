"""The factors that slice a score, and the bases that average it. Each factor is one function."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stagewise.core.columns import ENTITY_MARK, Column, Indices
from stagewise.core.stages import SPAN_LAYERS, Layer
from stagewise.scoring.alignment.characters import is_punctuation, normalised, without_spaces
from stagewise.scoring.alignment.labels import main_label
from stagewise.scoring.alignment.semantics import Arguments
from stagewise.scoring.alignment.sides import Side
from stagewise.scoring.alignment.spans import WordSpans
from stagewise.scoring.alignment.tree_shapes import INVALID
from stagewise.scoring.alignment.units import Places, Unit, Units

# Every base but `token` and `sentence` groups by the factor of the same name.
BASES = ("token", "sentence", "upos", "xpos", "deprel")

INVALID_BUCKET = "invalid"
INVALID_ORDER = 1_000_000_000


class Buckets(NamedTuple):
    """Item `i` lies in the bucket `names[codes[i]]`. Tags have no `orders` of their own."""

    codes: Indices
    names: Sequence[str]
    orders: Sequence[int] | None = None


class View(NamedTuple):
    """What a factor looks at: one side, under main or full labels."""

    units: Units
    side: Side
    labels: str

    @property
    def arguments(self) -> Arguments:
        return self.units.semantics.arguments[self.side is self.units.system]

    def spans(self, unit: str) -> WordSpans:
        return self.units.spans[unit].spans[self.side is self.units.system]


Function = Callable[[View], Buckets]


@dataclass(frozen=True)
class Factor:
    name: str
    # What `function` gives a bucket for: each gold "sentence", each "word", or each unit of a kind.
    scope: str
    # Whether a side has what the factor needs.
    computable: Callable[[View], bool]
    function: Function
    description: str = ""

    def applies_to(self, unit: str) -> bool:
        if self.scope == "word":
            return unit in (Unit.WORD, Unit.PREDICATE, Unit.ARGUMENT)
        return self.scope in ("sentence", unit)

    def pick(self, codes: Indices, places: Places) -> Indices:
        """From a code for each item of the scope to a code for each unit."""
        if self.scope not in ("sentence", "word"):
            return codes
        return codes[places.words if self.scope == "word" else places.sentences]


# The built-in ones.
FACTORS: dict[str, Factor] = {}


def factor(
    name: str, scope: str = "word", needs: str | Callable[[View], bool] = "forms"
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        computable = needs if callable(needs) else lambda view: view.side.has(needs)
        FACTORS[name] = Factor(name, scope, computable, function, function.__doc__ or "")
        return function

    return register


def _numbered(numbers: Indices, name: Callable[[int], str] = str) -> Buckets:
    """A bucket for each number that occurs. INVALID is the only negative one."""
    occurs = np.bincount(numbers + 1) > 0
    found = (np.flatnonzero(occurs) - 1).tolist()
    return Buckets(
        (np.cumsum(occurs) - 1)[numbers + 1],
        [INVALID_BUCKET if number == INVALID else name(number) for number in found],
        [INVALID_ORDER if number == INVALID else number for number in found],
    )


def _tagged(column: Column) -> Buckets:
    return Buckets(column.codes, [INVALID_BUCKET if v is None else v for v in column.values])


def named_buckets(names: Iterable[str | None]) -> Buckets:
    """Names that all start with a different number, as "2" and "10-19" do, are sorted by it."""
    buckets = _tagged(Column.of(names))
    leading = (re.match(r"-?[0-9]{1,9}(?![0-9])", name) for name in buckets.names)
    orders = [
        int(number[0]) if number else INVALID_ORDER
        for name, number in zip(buckets.names, leading, strict=True)
        if number or name == INVALID_BUCKET
    ]
    return buckets._replace(orders=orders) if len(set(orders)) == len(buckets.names) else buckets


def _in_tens(sizes: Indices) -> Buckets:
    return _numbered(np.maximum(sizes - 1, 0) // 10 * 10 + 1, lambda low: f"{low}-{low + 9}")


def _by_form(forms: Column, number: Callable[[str], int], names: Sequence[str]) -> Buckets:
    numbers = np.array([number(form or "") for form in forms.values], np.int32)
    return Buckets(numbers[forms.codes], names, range(len(names)))


@factor("distance", needs="heads")
def distance(view: View) -> Buckets:
    """Words between child and parent, counting one end."""
    trees = view.side.trees
    numbers = np.where((trees.offsets != 0) | trees.is_root, np.abs(trees.offsets), INVALID)
    return _numbered(numbers, lambda number: str(number or "root"))


@factor("direction", needs="heads")
def direction(view: View) -> Buckets:
    """Where the child lies, seen from its parent."""
    trees = view.side.trees
    numbers = np.select([trees.offsets < 0, trees.offsets > 0, trees.is_root], [0, 1, 2], INVALID)
    return _numbered(numbers, ("left", "right", "root").__getitem__)


@factor("children", needs="heads")
def children(view: View) -> Buckets:
    """The number of dependents."""
    return _numbered(view.side.trees.count_children(view.side.trees.offsets != 0))


@factor("sentence_length", "sentence")
def sentence_length(view: View) -> Buckets:
    """Non-space characters in the gold sentence."""
    surface = view.units.gold.surface
    return _in_tens(surface.sentence_sums(lambda form: len(without_spaces(normalised(form)))))


@factor("upos", needs="upos")
def upos(view: View) -> Buckets:
    return _tagged(view.side.column("upos"))


@factor("xpos", needs="xpos")
def xpos(view: View) -> Buckets:
    return _tagged(view.side.column("xpos"))


@factor("deprel", needs="deprels")
def deprel(view: View) -> Buckets:
    column = view.side.column("deprels")
    if view.labels == "main":
        column = Column(column.codes, list(map(main_label, column.values)))
    return _tagged(column)


@factor("sentence_words", "sentence")
def sentence_words(view: View) -> Buckets:
    """Words in the gold sentence."""
    return _in_tens(view.units.gold.sentence_lengths)


@factor("depth", needs="heads")
def depth(view: View) -> Buckets:
    """Arcs from the root word."""
    return _numbered(view.side.trees.depths)


@factor("projectivity", needs="heads")
def projectivity(view: View) -> Buckets:
    """Whether the head dominates every word that the arc spans."""
    trees = view.side.trees
    numbers = np.where(trees.depths == INVALID, INVALID, ~trees.projective())
    return _numbered(numbers, ("projective", "nonprojective").__getitem__)


@factor("punctuation")
def punctuation(view: View) -> Buckets:
    """Whether the form is all Unicode punctuation."""
    return _by_form(view.side.column("forms"), is_punctuation, ("word", "punctuation"))


def training_count(view: View) -> Callable[[str], int]:
    """Gives how often a form occurs in the training split."""
    counts = dict(view.units.frequencies or {})
    if view.side.normalise:
        words = (form for form in counts if not form.startswith(ENTITY_MARK))
        counts = {normalised(form): counts[form] for form in words} | counts

    def count(form: str) -> int:
        # Normalising would drop the mark, and so count the entity's text as a word.
        other = form if form.startswith(ENTITY_MARK) else view.units.text_key(form)
        return counts.get(form) or counts.get(other, 0)

    return count


@factor("frequency", needs=lambda view: view.units.frequencies is not None)
def frequency(view: View) -> Buckets:
    """How often the form occurs in the training split."""
    return _by_count(view, view.side.columns.layers["forms"])


def _by_count(view: View, forms: Column) -> Buckets:
    count_of = training_count(view)

    def band(form: str) -> int:
        count = count_of(form)
        return (count >= 1) + (count >= 2) + (count >= 10) + (count >= 100)

    return _by_form(forms, band, ("0", "1", "2-9", "10-99", "100+"))


@factor("role", "argument")
def role(view: View) -> Buckets:
    return _tagged(view.arguments.roles)


def _tag_layer(view: View) -> str:
    """CoNLL-2009 data has no UPOS."""
    return "upos" if view.units.gold.has("upos") else "xpos"


@factor("predicate_pos", "argument", needs=lambda view: view.side.has(_tag_layer(view)))
def predicate_pos(view: View) -> Buckets:
    """The tag of the argument's predicate."""
    tags = view.side.column(_tag_layer(view))
    return _tagged(Column(tags.codes[view.arguments.predicates], tags.values))


@factor("argument_distance", "argument")
def argument_distance(view: View) -> Buckets:
    """Words from the predicate to the argument."""
    return _numbered(np.abs(view.arguments.words - view.arguments.predicates))


@factor("path_length", "argument", needs="heads")
def path_length(view: View) -> Buckets:
    """Tree arcs from the predicate to the argument."""
    return _numbered(view.side.trees.path_lengths(view.arguments.predicates, view.arguments.words))


def _span_factors(layer: Layer) -> None:
    """Registers `thing_type` and `thing_length` for a span layer whose item is `thing`."""

    @factor(f"{layer.item}_type", layer.item)
    def span_type(view: View) -> Buckets:
        return _tagged(view.spans(layer.item).types)

    @factor(f"{layer.item}_length", layer.item)
    def span_length(view: View) -> Buckets:
        """Words in the span."""
        spans = view.spans(layer.item)
        return _numbered(spans.ends - spans.starts)


for _layer in SPAN_LAYERS.values():
    _span_factors(_layer)


def _has_training_entities(view: View) -> bool:
    return any(key.startswith(ENTITY_MARK) for key in view.units.frequencies or ())


@factor("entity_frequency", "entity", needs=_has_training_entities)
def entity_frequency(view: View) -> Buckets:
    """How often its text is an entity in the training split."""
    spans = view.spans("entity")
    return _by_count(view, Column.of(view.side.columns.entity_keys(spans.starts, spans.ends)))
