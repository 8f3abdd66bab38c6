"""The labels that two annotations of the same sentences give to each item of a layer."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from stagewise.core.columns import Indices, Mask
from stagewise.core.stages import SPAN_LAYERS, Stage
from stagewise.scoring.alignment.arrays import Both, marked
from stagewise.scoring.alignment.labels import sense_key
from stagewise.scoring.alignment.sides import Side
from stagewise.scoring.alignment.units import Units
from stagewise.scoring.alignment.word_comparison import AlignedWords
from stagewise.scoring.metrics.unanswered import foreign_layers

# A category for each item, from each side.
Choices = Both[Sequence[Hashable]]

_TAGS = {"UPOS": "upos", "XPOS": "xpos", "UFeats": "feats", "Lemmas": "lemmas", "LA": "deprels"}


def break_choices(units: Units) -> Choices:
    """Whether a token ends, between each two characters of a sentence."""
    surface = units.gold.surface
    size = int(surface.offsets[-1]) + 1
    inside = ~marked(surface.offsets[surface.sentence_starts], size)
    return Both(*(marked(side.surface.offsets, size)[inside].tolist() for side in units.sides))


def word_choices(units: Units, labels: str) -> Iterator[tuple[str, Choices]]:
    """Each metric's name and choices, on the words that both annotations have."""
    pairs = AlignedWords(units, labels)

    def values(layer: str, kept: Mask) -> Choices:
        codes = pairs.codes(layer)
        sides = (codes.gold, codes.system)
        return Both(*([codes.values[code] for code in side[kept].tolist()] for side in sides))

    yield from ((name, values(layer, _annotated(units, layer))) for name, layer in _TAGS.items())
    heads = Both(*map(_head_offsets, units.sides, units.alignment.words))
    kept = _annotated(units, "heads")
    yield "UAS", Both(*(side[kept].tolist() for side in heads))
    kept &= _annotated(units, "deprels")
    arcs = (
        list(zip(own[kept].tolist(), deprels, strict=True))
        for own, deprels in zip(heads, values("deprels", kept), strict=True)
    )
    yield "LAS", Both(*arcs)


def frame_choices(units: Units) -> Iterator[tuple[str, Choices]]:
    """The choices of predicates, and of senses and roles for the predicates that both mark."""
    if not all(side.document.has("senses") for side in units.sides):
        return
    kept = _annotated(units, "senses")
    senses = units.codes("senses", sense_key)
    words = Both(*(own[kept] for own in units.alignment.words))
    keys = Both(senses.gold[words.gold], senses.system[words.system])
    has_sense = np.array([sense is not None for sense in senses.values])
    yield "Predicates", Both(*(has_sense[own].tolist() for own in keys))
    shared = has_sense[keys.gold] & has_sense[keys.system]
    unknown = units.gold.answers.missing("senses")[words.gold]
    unknown |= units.system.answers.missing("senses")[words.system]
    yield "Senses", Both(*(own[shared & ~unknown].tolist() for own in keys))
    if all(side.document.has("arguments") for side in units.sides):
        yield "Arguments", _roles(units, set(words.gold[shared].tolist()), set(words.gold.tolist()))


def span_choices(units: Units) -> Iterator[tuple[str, Both[set[tuple[int, int, str | None]]]]]:
    """Each span layer's metric and spans, in the sentences that both sides have annotated.

    A span is its first and last word, numbered as on the first side, and its type.
    """
    numbers = np.arange(units.system.size) + units.gold.size  # for words that the first side lacks
    numbers[units.alignment.words.system] = units.alignment.words.gold
    for stage, layer in ((s, x) for s in Stage for x in s.layers if x in SPAN_LAYERS):
        if not all(side.document.has(layer) for side in units.sides):
            continue
        kept = np.logical_and(*(side.columns.spans[layer].annotated for side in units.sides))
        found = []
        for side, own in zip(units.sides, (np.arange(units.gold.size), numbers), strict=True):
            spans = side.columns.spans[layer]
            types = (spans.types.values[code] for code in spans.types.codes)
            listed = zip(
                own[spans.starts].tolist(), own[spans.ends - 1].tolist(), types, strict=True
            )
            found.append(set(compress(listed, kept[side.sentences[spans.starts]])))
        yield stage.headline, Both(*found)


def _annotated(units: Units, layer: str) -> Mask:
    """For each pair of words, whether both sides have an answer in the layer."""

    def has(side: Side) -> Mask:
        if layer == "senses":
            return np.array([s.senses is not None for s in side.document])[side.sentences]
        if layer == "feats" and layer in foreign_layers(side):
            return np.zeros(side.size, bool)
        return ~side.answers.missing(layer) & side.document.has(layer)

    gold, system = units.alignment.words
    return has(units.gold)[gold] & has(units.system)[system]


def _head_offsets(side: Side, words: Indices) -> NDArray[np.object_]:
    """How far off each word's head is, counting only the words that both sides have."""
    ranks = np.full(side.size + 1, -1)
    ranks[words] = np.arange(len(words))
    heads = ranks[side.trees.parents[words]]
    offsets = np.fromiter((heads - ranks[words]).tolist(), object)
    # A head that the other side lacks can agree with nothing.
    offsets[heads < 0] = side.name
    offsets[side.trees.is_root[words]] = "root"
    return offsets


def _roles(units: Units, predicates: set[int], words: set[int]) -> Choices:
    """Each side's set of roles, for each predicate and word that either side links."""
    cells: dict[tuple[int, int], Both[set[str | None]]] = defaultdict(lambda: Both(set(), set()))
    for side, (own, arguments) in enumerate(
        zip(units.semantics.cells, units.semantics.arguments, strict=True)
    ):
        columns = (column.tolist() for column in (*own, arguments.roles.codes))
        for predicate, word, code in zip(*columns, strict=True):
            if predicate in predicates and word in words:
                cells[predicate, word][side].add(arguments.roles.values[code])
    return Both(*([frozenset(roles[side]) for roles in cells.values()] for side in (0, 1)))
