"""Applies a mapping to a system's output. The gold is never changed, nor is gold input."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from stagewise.core.columns import Column, SpanColumn
from stagewise.core.document import Document
from stagewise.core.sentence import Sentence
from stagewise.core.stages import Stage
from stagewise.scoring.alignment.labels import main_label
from stagewise.scoring.conventions.mappings import TABLES, LabelMapping, Rules
from stagewise.scoring.metrics.tag_sets import count_labels
from stagewise.support.errors import warn

Table = Mapping[str, str]


def relabelled(
    output: Document,
    mapping: LabelMapping | None,
    gold: Document,
    stages: Collection[Stage] = tuple(Stage),
) -> Document:
    """The output with its predicted `stages` mapped. `output` itself, if nothing changes."""
    if mapping is None or mapping.stages.isdisjoint(stages):
        return output
    mapped = output
    for rules in mapping.steps:
        mapped = _applied(mapped, {t: table for t, table in rules.items() if TABLES[t] in stages})
    if mapped is output:
        source = output.source or "the system's output"
        warn(f"the mapping {mapping.label} changes nothing in {source}")
    else:
        _check_direction(mapping, gold, output, mapped)
    return mapped


def usable(mapping: LabelMapping | None, stages: Collection[Stage]) -> LabelMapping | None:
    """The mapping, or None with a warning if it has no rule for these stages."""
    if mapping is not None and mapping.stages.isdisjoint(stages):
        warn(f"--mapping has no effect: {mapping.label} has no rule for a stage that is scored")
        return None
    return mapping


def renamed_label(table: Table, label: str) -> str:
    """The mapped label. A rule for a main label keeps the subtype, unless it gives its own."""
    main, colon, subtype = label.partition(":")
    if label in table or main not in table:
        return table.get(label, label)
    return table[main] if ":" in table[main] else table[main] + colon + subtype


def renamed_features(table: Table, features: str) -> str:
    found: list[str] = []
    given = features.split("|")
    for feature in given:
        name, equals, value = feature.partition("=")
        if feature in table:
            found += filter(None, table[feature].split("|"))
        elif new_name := table.get(name, name):
            found.append(new_name + equals + value)
    return features if found == given else "|".join(sorted(set(found), key=str.lower))


def _renamed_edges(table: Table, edges: str) -> str:
    parts = (edge.partition(":") for edge in edges.split("|"))
    return "|".join(head + colon + renamed_label(table, label) for head, colon, label in parts)


def _renamed_tag(table: Table, tag: str) -> str:
    return table.get(tag, tag)


# Each layer's table, and how that is applied to a value.
_RENAMERS = {
    "upos": ("upos", _renamed_tag),
    "xpos": ("xpos", _renamed_tag),
    "feats": ("feats", renamed_features),
    "deprels": ("deprel", renamed_label),
    "deps": ("deprel", _renamed_edges),
}


def _applied(document: Document, rules: Rules) -> Document:
    """The mapped document. It stays in columns, which is quicker and keeps line numbers."""
    columns = document.columns
    changed = {}
    for layer, (table, rename) in _RENAMERS.items():
        if table in rules and layer in columns.layers:
            column = _recoded(columns.layers[layer], partial(rename, rules[table]))
            if column is not columns.layers[layer]:
                changed[layer] = column
    if "xpos_to_upos" in rules and (xpos := columns.layers.get("xpos")):
        upos = (columns.layers | changed).get("upos")
        if filled := _filled(upos, xpos, rules["xpos_to_upos"]):
            changed["upos"] = filled
    roles = rules.get("role", {})
    if roles and roles.keys().isdisjoint(count_labels(document, "arguments")):
        roles = {}
    types, spans = rules.get("entities", {}), columns.spans
    if types and not types.keys().isdisjoint(count_labels(document, "entities")):
        spans = spans | {"entities": _retyped_column(spans["entities"], types)}
    else:
        types = {}
    if not changed and not roles and not types:
        return document
    layers = {n: c for n, c in (columns.layers | changed).items() if n == "forms" or any(c.values)}
    build = partial(_sentences, document, changed, roles, types)
    columns = replace(columns, layers=layers, spans=spans)
    return Document.from_columns(columns, build, document.source)


def _retyped_column(spans: SpanColumn, table: Table) -> SpanColumn:
    types = _recoded(spans.types, partial(_renamed_tag, table)).decoded()
    kept = np.array([kind is not None for kind in types])
    named = Column.of(filter(None, types))
    return SpanColumn(spans.starts[kept], spans.ends[kept], named, spans.annotated)


def _retyped(sentence: Sentence, table: Table) -> dict[str, object]:
    """The sentence's entities under their new types, with their confidences, less those dropped."""
    entities = [one._replace(type=table.get(one.type, one.type)) for one in sentence.entities or ()]
    kept, chances = [bool(one.type) for one in entities], sentence.entity_confidences
    return {
        "entities": compress(entities, kept),
        "entity_confidences": chances and compress(chances, kept),
    }


def _recoded(column: Column, rename: Callable[[str], str]) -> Column:
    values = [(value and rename(value)) or None for value in column.values]
    if values == list(column.values):
        return column
    distinct = Column.of(values)
    return Column(distinct.codes[column.codes], distinct.values)


def _filled(upos: Column | None, xpos: Column, table: Table) -> Column | None:
    """UPOS, with its blanks derived from XPOS. None if no word gains a tag."""
    derived = _recoded(xpos, lambda tag: table.get(tag, "")).decoded().tolist()
    own = upos.decoded().tolist() if upos else [None] * len(derived)
    tags = [ours or theirs for ours, theirs in zip(own, derived, strict=True)]
    return None if tags == own else Column.of(tags)


def _sentences(
    document: Document, changed: Mapping[str, Column], roles: Table, types: Table
) -> Iterator[Sentence]:
    items = {layer: column.decoded().tolist() for layer, column in changed.items()}
    for start, sentence in zip(document.columns.sentence_starts.tolist(), document, strict=False):
        layers: dict[str, object] = {}
        for layer, values in items.items():
            own = values[start : start + len(sentence)]
            if any(own) or getattr(sentence, layer) is not None:
                layers[layer] = own
        if roles and sentence.arguments:
            layers["arguments"] = [
                one._replace(role="|".join(roles.get(role, role) for role in one.role.split("|")))
                for one in sentence.arguments
            ]
        if types and sentence.entities is not None:
            layers |= _retyped(sentence, types)
        yield sentence.replace(**layers)


def _check_direction(
    mapping: LabelMapping, gold: Document, before: Document, after: Document
) -> None:
    """Warns if the mapping turns the gold's labels into ones that the gold lacks."""
    tables = {"upos": "upos", "xpos": "xpos", "deprels": "deprel", "entities": "entities"}
    for layer, table in tables.items():
        known, old, new = (count_labels(side, layer) for side in (gold, before, after))
        lost = [
            label
            for rules in mapping.steps
            for label, target in rules.get(table, {}).items()
            if label in known and new[label] < old[label] and main_label(target) not in known
            if target not in known
        ]
        if lost:
            warn(
                f"the mapping {mapping.label} turns {', '.join(lost)}, which the gold has, into "
                "what the gold lacks. It applies to the system alone, and never to the gold"
            )
