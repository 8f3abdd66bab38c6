"""Joining a file's parsed blocks into columns and, only when they are asked for, sentences."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np

from stagewise.core.columns import NO_HEAD, Column, Columns, Indices, Integers
from stagewise.core.sentence import Argument, Multiword, OtherColumn, Sentence
from stagewise.core.stages import SPAN_LAYERS
from stagewise.formats.reader.codebook import Codebook
from stagewise.formats.reader.frames import Frames
from stagewise.formats.reader.layouts import CONLLU_FIELDS, ROLES_KEY, SENSE_KEY, Layout
from stagewise.formats.reader.outline import Outline
from stagewise.formats.reader.spacing import NO_SPACE, has_space, spaces_from_marks, with_spacing
from stagewise.formats.span_tags import (
    OTHER_ENTITY_KEYS,
    ill_formed_note,
    spans_from_tags,
    tag_in_misc,
    unreadable_note,
)


class ParsedBlock:
    """What is kept of a block. Its words and sentences count from 0.

    `codes` and `automatic` hold each layer's codebook codes, except that heads are themselves.
    """

    def __init__(
        self,
        outline: Outline,
        layout: Layout,
        codes: dict[str, Integers],
        automatic: dict[str, Integers],
        frames: Frames | None,
    ) -> None:
        self.layout, self.codes, self.automatic, self.frames = layout, codes, automatic, frames
        table, form = outline.table, layout.layers["forms"]
        self.lengths = outline.lengths
        self.lines = (outline.words + table.first_line).astype(np.int32)
        # A column that no row has reads as empty.
        misc = layout.layers.get("misc", int(table.widths.max()))
        self.misc = table.cells(outline.words, misc)
        self.comments, self.sentence_of_comment = outline.comments, outline.sentence_of_comment
        self.empty_nodes = outline.lines[outline.empty_nodes]
        self.sentence_of_node = outline.sentence_of(outline.empty_nodes)

        self.range_starts, self.range_ends = outline.range_starts, outline.range_ends
        self.range_forms = table.cells(outline.ranges, form).texts()
        self.range_misc = table.cells(outline.ranges, misc)
        # False for a range that only repeats its one word.
        self.is_multiword = self.range_ends - self.range_starts > 1
        for index in np.flatnonzero(~self.is_multiword & (self.range_starts < len(outline.words))):
            word = outline.words[self.range_starts[index]]
            self.is_multiword[index] = self.range_forms[index] != outline.cell(word, form)

        # The rows of words, ranges and empty nodes, if the layout has other columns.
        kinds = [outline.words, outline.ranges, outline.empty_nodes]
        rows = np.concatenate(kinds) if layout.others else outline.words[:0]
        self.rows, self.sentence_of_row = outline.lines[rows], outline.sentence_of(rows)


def build_columns(parts: Sequence[ParsedBlock], codebooks: Mapping[str, Codebook]) -> Columns:
    """The columns of the whole file. The codes leave the parts, so as not to be held twice."""
    codes = {name: _joined(part.codes.pop(name) for part in parts) for name in [*parts[0].codes]}
    heads = codes.pop("heads", None)
    layers = {name: codebooks[name].column(layer) for name, layer in codes.items()}
    if parts[0].frames is not None:
        layers["senses"] = Column.of(chain(*(part.frames.senses for part in parts if part.frames)))
    placed = list(zip(np.cumsum([0, *(len(part.lines) for part in parts)]), parts, strict=False))
    starts = np.cumsum(np.concatenate([[0], *(p.lengths for p in parts)]), dtype=np.int32)
    return Columns(
        sentence_starts=starts,
        layers={name: layer for name, layer in layers.items() if list(layer.values) != [None]},
        heads=heads if heads is not None and (heads != NO_HEAD).any() else None,
        multiword_starts=_joined(start + p.range_starts[p.is_multiword] for start, p in placed),
        multiword_ends=_joined(start + p.range_ends[p.is_multiword] for start, p in placed),
        multiword_forms=Column.of(
            form
            for part in parts
            for form, is_kept in zip(part.range_forms, part.is_multiword.tolist(), strict=True)
            if is_kept
        ),
        lines=_joined(part.lines for part in parts),
    )


def with_spans(
    parts: Sequence[ParsedBlock], columns: Columns, source: str
) -> tuple[Columns, list[str]]:
    """The columns with the span layers that MISC holds, and messages on how those were read."""
    spans, notes = {}, []
    for name, layer in SPAN_LAYERS.items():
        if layer.column and (found := _values_in_misc(parts, layer.column)):
            if unreadable := unreadable_note(layer.column, found[0], columns, source):
                notes += unreadable
                continue
            spans[name] = spans_from_tags(found[0], columns.sentence_starts)
            notes += ill_formed_note(found[0], spans[name], columns, source)
    # This comment declares that the brackets are coreference mentions.
    keys = OTHER_ENTITY_KEYS[:-1] if b"global.Entity" in parts[0].misc.data else OTHER_ENTITY_KEYS
    if "entities" not in spans and any(_may_have(parts, key) for key in keys):
        from stagewise.formats.misc_entities import read_entities

        entities, more = read_entities(partial(_values_in_misc, parts), keys, columns, source)
        notes += more
        if entities is not None and entities.annotated.any():
            spans["entities"] = entities
    return replace(columns, spans=spans), notes


def _may_have(parts: Sequence[ParsedBlock], key: str) -> bool:
    # Searching the bytes is far quicker than reading MISC, which most files can do without.
    marks = f"\t{key}=".encode(), f"|{key}=".encode()
    held = (part.misc.data for part in parts if marks[0][1:] in part.misc.data)
    return any(mark in data for data in held for mark in marks)


def _values_in_misc(
    parts: Sequence[ParsedBlock], key: str
) -> tuple[Column, list[str | None]] | None:
    """Each word's and each multiword token's value for a key of MISC. None if no word has one."""
    if not _may_have(parts, key):
        return None
    codebook = Codebook(partial(tag_in_misc, key))
    words = codebook.column(_joined(codebook.encode(part.misc) for part in parts))
    ranges = (misc for part in parts for misc in part.range_misc[part.is_multiword].texts())
    tokens = [tag_in_misc(key, misc) for misc in ranges]
    return (words, tokens) if any(words.values) else None


def build_sentences(
    parts: Sequence[ParsedBlock],
    columns: Columns,
    automatic_values: Mapping[str, Sequence[str | None]],
) -> list[Sentence]:
    layers = {name: _decoded(column) for name, column in columns.layers.items()}
    if columns.heads is not None:
        layers["heads"] = _decoded_heads(columns.heads)
    span_keys = tuple(f"{SPAN_LAYERS[name].column}=" for name in columns.spans)
    misc = tuple(chain.from_iterable(_misc(part, span_keys) for part in parts))
    if any(misc):
        layers["misc"] = misc
    automatic = _automatic_layers(parts, automatic_values)
    extras = list(chain.from_iterable(map(_extras, parts)))
    if "entities" in columns.spans and not _may_have(parts, SPAN_LAYERS["entities"].column or ""):
        extras = [extra | {"entities_in_misc": True} for extra in extras]
    for name, column in columns.spans.items():
        for extra, spans in zip(extras, column.by_sentence(columns.sentence_starts), strict=True):
            extra[name] = spans
    has_arguments = any(extra.get("arguments") for extra in extras)
    marks = chain(misc, (m.misc for extra in extras for m in extra.get("multiwords", ())))
    has_marks = any("SpaceAfter=" in value for value in marks if value)

    sentences = []
    for (start, end), extra in zip(pairwise(columns.sentence_starts.tolist()), extras, strict=True):
        fields: dict[str, Any] = {name: layer[start:end] for name, layer in layers.items()} | extra
        if "senses" in layers and "arguments" not in extra:  # the sentence is not annotated
            fields["senses"] = None
        elif "senses" not in layers or not has_arguments:
            fields["arguments"] = None
        if has_marks:
            fields["space_after"] = spaces_from_marks(misc[start:end], extra.get("multiwords", ()))
        if automatic:
            predicted: dict[str, Any] = {
                name: layer[start:end] for name, layer in automatic.items()
            }
            fields["automatic"] = Sentence(fields["forms"], **predicted)
        sentences.append(Sentence(**fields))
    return with_spacing(sentences)


def _joined(arrays: Iterable[Integers | Indices]) -> Integers:
    return np.concatenate(list(arrays), dtype=np.int32)


def _decoded(column: Column) -> tuple[Any, ...]:
    return tuple(column.decoded().tolist())


def _decoded_heads(heads: Integers) -> tuple[Any, ...]:
    values = heads.astype(object)
    values[heads == NO_HEAD] = None
    return tuple(values.tolist())


def _automatic_layers(
    parts: Sequence[ParsedBlock], values: Mapping[str, Sequence[str | None]]
) -> dict[str, tuple[Any, ...]]:
    layers = {}
    for name in parts[0].automatic:
        codes = _joined(part.automatic[name] for part in parts)
        layer = _decoded_heads(codes) if name == "heads" else _decoded(Column(codes, values[name]))
        if any(value is not None for value in layer):
            layers[name] = layer
    return layers


def _misc(part: ParsedBlock, keys: tuple[str, ...]) -> list[str | None]:
    """Each word's MISC, less the items that are layers of their own: these keys, and semantics."""
    if part.layout.semantics_in_misc:
        keys += (SENSE_KEY, ROLES_KEY)
    codebook = Codebook(partial(_without_items, keys) if keys else _plain)
    misc = list(_decoded(codebook.column(codebook.encode(part.misc))))
    # A range that is dropped leaves its spacing to its word.
    for index in np.flatnonzero(~part.is_multiword).tolist():
        word = part.range_starts[index]
        if not has_space(part.range_misc.text(index)) and has_space(misc[word]):
            misc[word] = f"{misc[word]}|{NO_SPACE}" if misc[word] else NO_SPACE
    return misc


def _plain(misc: str) -> str | None:
    misc = misc.strip(" ")
    return None if misc in ("", "_") else misc


def _without_items(keys: tuple[str, ...], misc: str) -> str | None:
    items = (item for item in misc.split("|") if not item.startswith(keys))
    return _plain("|".join(items))


def _extras(part: ParsedBlock) -> list[dict[str, Any]]:
    """For each sentence, its fields that are not layers."""
    extras: list[dict[str, Any]] = [defaultdict(list) for _ in part.lengths]
    for sentence, text in zip(
        part.sentence_of_comment.tolist(), part.comments.texts(), strict=True
    ):
        extras[sentence]["comments"].append(text)
    for sentence, line in zip(
        part.sentence_of_node.tolist(), part.empty_nodes.texts(), strict=True
    ):
        extras[sentence]["empty_nodes"].append(_ten_fields(line.split("\t"), part.layout))
    rows = defaultdict(list)
    for sentence, line in zip(part.sentence_of_row.tolist(), part.rows.texts(), strict=True):
        rows[sentence].append(line.split("\t"))
    for sentence, own in rows.items():
        for name, column in part.layout.others.items():
            cells = tuple((row[0].strip(), row[column]) for row in own if column < len(row))
            extras[sentence]["other_columns"].append(OtherColumn(name, cells))
    ends = np.cumsum(part.lengths)
    for index in np.flatnonzero(part.is_multiword).tolist():
        sentence = int(np.searchsorted(ends, part.range_starts[index], side="right"))
        start = ends[sentence] - part.lengths[sentence]
        first, last = int(part.range_starts[index] - start + 1), int(part.range_ends[index] - start)
        misc = _plain(part.range_misc.text(index))
        extras[sentence]["multiwords"].append(Multiword(first, last, part.range_forms[index], misc))
    if part.frames is not None:
        for sentence in np.flatnonzero(part.frames.annotated).tolist():
            extras[sentence]["arguments"] = []
        for sentence, predicate, word, role in sorted(set(part.frames.arguments)):
            if part.frames.annotated[sentence]:
                extras[sentence]["arguments"].append(Argument(predicate, word, role))
    return [{name: tuple(items) for name, items in extra.items()} for extra in extras]


def _ten_fields(cells: list[str], layout: Layout) -> tuple[str, ...]:
    columns = [0, *(layout.layers.get(layer, len(cells)) for layer in CONLLU_FIELDS.values())]
    return tuple((cells[column] if column < len(cells) else "") or "_" for column in columns)
