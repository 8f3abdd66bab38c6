"""Warns of what is odd in a pair of documents, and refuses a broken gold tree."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from stagewise.core.trees import check_gold_trees, list_faults
from stagewise.scoring.alignment.labels import UD_V1_RELATIONS, main_label
from stagewise.scoring.alignment.sides import Side
from stagewise.scoring.alignment.units import Units
from stagewise.scoring.conventions.suggested_mappings import (
    LEAST_WORDS,
    advice,
    label_pairs,
    upos_advice,
)
from stagewise.scoring.metrics.tag_sets import (
    UNKNOWN_LABELS,
    case_variants,
    count_labels,
    foreign_labels,
)
from stagewise.support.errors import first_few, warn

# The metric that compares a layer, with the layer and what to call its values.
_TAG_SETS = {
    "UPOS": ("upos", "UPOS tags"),
    "XPOS": ("xpos", "XPOS tags"),
    "UFeats": ("feats", "features"),
    "LA": ("deprels", "dependency labels"),
    "Arguments": ("arguments", "roles"),
}


def check(units: Units, metrics: Collection[str]) -> None:
    """Runs the checks that concern the scored `metrics`."""
    if "UAS" in metrics:
        _check_trees(units.gold, units.system)
    if "Tokens" in metrics:
        _check_blank_tokens(units)
    for name, (layer, kind) in _TAG_SETS.items():
        if name in metrics:
            _check_tag_set(units, layer, kind)
    if "CLAS" in metrics:
        _check_version(units)
    if "ELAS" in metrics:
        _check_graphs(units)
    if "senses" in units.gold.columns.layers:  # so that plain CoNLL-U stays in columns
        _check_automatic_columns(units.gold, units.system)


def check_upos(units: Units) -> None:
    """Warns of a tagger that writes only XPOS, and suggests a mapping that derives UPOS."""
    gold, system = units.sides
    if gold.has("upos") and system.has("xpos") and not system.has("upos"):
        warn(
            f"{system.source} has no UPOS, so the scores that need it are absent. "
            + upos_advice(count_labels(system.document, "xpos"))
        )


def _check_trees(gold: Side, system: Side) -> None:
    # `gold.trees` has no heads where the gold has placeholders, which would look like a fault.
    check_gold_trees(gold.document, gold.trees if gold.unscored("heads") is None else None)
    # Several roots are normal in some data, such as CoNLL-2009.
    several = len(gold.trees.extra_roots) > 0
    if faults := list_faults(system.trees, system.columns, system.source, several_roots=several):
        heading = "the system's trees are not well formed; each word is scored by its own head"
        warn("\n  ".join([heading, *faults]))


def _check_blank_tokens(units: Units) -> None:
    surface = units.system.surface
    blank = np.diff(surface.offsets) == 0
    blank[units.alignment.tokens.system] = False
    if blank.any():
        places = units.system.list_places(surface.first_words[blank])
        warn(f"a token of only whitespace or invisible characters counts as wrong: {places}")


def _check_tag_set(units: Units, layer: str, kind: str) -> None:
    gold, system = (_label_counts(units, side, layer) for side in units.sides)
    # Systems differ freely in the features that they write, and only some are scored.
    is_set = layer != "feats"
    variants = case_variants(gold, system) if is_set else {}
    foreign = foreign_labels(gold, system) if is_set else []
    may_be_renamed = all(
        any(count >= LEAST_WORDS and label not in other for label, count in own.items())
        for own, other in ((gold, system), (system, gold))
    )
    if not (variants or foreign or may_be_renamed):
        return
    pairs = label_pairs(units, layer, gold, system)
    # The gold's label never occurs in the output, and one that the gold lacks stands for it.
    renamed = [
        pair.system
        for pair in pairs
        if pair.is_usual and pair.total >= LEAST_WORDS and pair.gold not in system
        if pair.system not in (*variants, *UNKNOWN_LABELS)
    ]
    is_foreign = bool(set(foreign) - set(variants))
    if variants:
        listed = first_few([f"{label} for {spelling}" for label, spelling in variants.items()])
        place = _first_place(units, units.system, layer, next(iter(variants)))
        more = "" if is_foreign or renamed else advice(layer, pairs)
        warn(
            f"{place}: {kind} that differ from the gold's only in case count as wrong: {listed}"
            + (f".{more}" if more else "")
        )
    if is_foreign:
        share = sum(system[label] for label in foreign) / system.total()
        unused = [label for label, _ in gold.most_common() if label not in system]
        warn(
            f"{_first_place(units, units.system, layer, foreign[0])}: the system's {kind} barely "
            f"overlap with the gold's, so it seems to follow another scheme and its scores say "
            f"little. {share:.0%} of them never occur in the gold: {first_few(foreign)}."
            + (f" Only the gold has: {first_few(unused)}." if unused else "")
            + advice(layer, pairs)
        )
    elif renamed:
        warn(
            f"{_first_place(units, units.system, layer, renamed[0])}: the system seems to have "
            f"other names for some of the gold's {kind}, which count as wrong."
            + advice(layer, pairs)
        )


def _label_counts(units: Units, side: Side, layer: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for label, count in count_labels(side.document, layer).items():
        counts[units.text_key(label)] += count
    return counts


def _first_place(units: Units, side: Side, layer: str, label: str) -> str:
    if layer == "arguments":
        _, words, column = units.semantics.arguments[side is units.system]
    else:
        words, column = np.arange(side.size), side.column(layer)
    values = map(main_label, column.values) if layer == "deprels" else column.values
    held = ((value or "").split("|") if layer == "feats" else [value] for value in values)
    found = words[np.array([label in own for own in held], bool)[column.codes]]
    return side.place(int(found[0])) if len(found) else side.source


def _check_version(units: Units) -> None:
    used = [sorted(UD_V1_RELATIONS & set(count_labels(s.document, "deprels"))) for s in units.sides]
    if any(used):
        side, labels = (units.gold, used[0]) if used[0] else (units.system, used[1])
        # `remnant` has no rule, and is still there after the mapping.
        would_help = not used[0] and labels != ["remnant"]
        warn(
            f"{_first_place(units, side, 'deprels', labels[0])}: UD v1 labels "
            f"({', '.join(labels)}) are not on the official lists of content and function "
            "relations, so CLAS, MLAS and BLEX leave those words out, as the official scorer does"
            + (". Try --mapping ud-v1-to-v2" if would_help else "")
        )


def _check_graphs(units: Units) -> None:
    skipped = []
    for side, edges in zip(units.sides, units.graphs.edges, strict=True):
        if edges.broken.any():
            places = side.list_places(edges.words[edges.broken])
            warn(f"an enhanced edge whose head is not in the sentence counts as wrong: {places}")
        if len(edges.under_empty_nodes):
            skipped.append(side.list_places(edges.under_empty_nodes))
    if skipped:
        heading = (
            "ELAS and EULAS leave out the edges of empty nodes, as the official scorer does; "
            "collapse the empty nodes to score them"
        )
        warn("\n  ".join([heading, *dict.fromkeys(skipped)]))


def _check_automatic_columns(gold: Side, system: Side) -> None:
    """Warns if a CoNLL-2009 parser wrote its trees to PHEAD, and left HEAD blank or gold."""

    def heads(side: Side) -> tuple[list[object], list[object]]:
        sentences = side.document
        return [s.heads for s in sentences], [s.automatic and s.automatic.heads for s in sentences]

    (answers, given), (scored, written) = heads(gold), heads(system)
    if any(written) and written not in (given, scored) and (scored == answers or not any(scored)):
        warn(
            f"{system.place(0)}: the system's trees seem to be in PHEAD and PDEPREL, but HEAD and "
            "DEPREL are scored, as by the official scorer. Copy them there"
        )
