"""Spans as a tag on each word, such as B-PER, and those tags in MISC."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from stagewise.core.columns import Column, Columns, Indices, Integers, Mask, SpanColumn
from stagewise.core.sentence import Entity, Sentence
from stagewise.core.stages import SPAN_LAYERS

OUTSIDE = "O"
ENTITY_TAG = re.compile(r"O|[BIESLUM](?:-\S.*)?")
TAG_EXAMPLE = "such as B-PER, I-PER or O"
_MISSPELT = re.compile(r"[biesluBIESLU][-_.:].*|.*[-_][BIES]|[o0]")
# Where entities may be in MISC besides NER: Stanza's key, the Norwegian treebanks', and brackets.
OTHER_ENTITY_KEYS = ("ner", "name", "Entity")
# The type of the spans in a file whose tags are only B, I and O.
_UNTYPED = "ENTITY"
_OTHER_ITEM = re.compile(r"(ner|name|Entity)=(O|[BIESLUM]-.+)|Entity=(?=.*[()])\D+")


def spans_from_tags(tags: Column, sentence_starts: Integers) -> SpanColumn:
    """Reads IOB1, IOB2, BIOES and BILOU. As in conlleval, an I that continues nothing is a B.

    Where O is written at all, a sentence without any tag is not annotated.
    """
    prefixes, types = zip(*map(_split, tags.values), strict=True)
    kinds = Column.of(types)
    kind = kinds.codes[tags.codes]

    def has_prefix(*wanted: str | None) -> Mask:
        return Column(tags.codes, prefixes).where(wanted.__contains__)

    # A break lies before each word that does not continue a span, and after the last word.
    breaks = np.append(has_prefix("B", "S", "U"), True)
    breaks[1:-1] |= (kind[1:] != kind[:-1]) | has_prefix("E", "L", "S", "U")[:-1]
    breaks[sentence_starts] = True
    inside = ~has_prefix(OUTSIDE, None)
    starts, ends = np.flatnonzero(inside & breaks[:-1]), np.flatnonzero(inside & breaks[1:]) + 1
    annotated = np.logical_or.reduceat(~has_prefix(None), sentence_starts[:-1])
    annotated |= OUTSIDE not in prefixes
    return SpanColumn(starts, ends, Column(kind[starts], kinds.values), annotated)


def entities_from_tags(tags: Sequence[str]) -> list[Entity]:
    """The entities that one sentence's tags mark, in IOB1, IOB2, BIOES or BILOU, or as bare types.

    As in conlleval, a tag that continues nothing starts an entity.
    """
    if not tags:
        return []
    spans = spans_from_tags(Column.of(tags), np.array([0, len(tags)]))
    types = (str(spans.types.values[code]) for code in spans.types.codes)
    return list(map(Entity, spans.starts.tolist(), spans.ends.tolist(), types))


def unreadable_tags(tags: Column) -> Indices:
    """The words whose values are no tags. Bare types, such as PER, pass where none has a prefix."""
    has_prefixes = any(tag != OUTSIDE and ENTITY_TAG.fullmatch(tag) for tag in tags.values if tag)

    def is_bad(tag: str | None) -> bool:
        if tag is None or "|" in tag:
            return tag is not None
        return not ENTITY_TAG.fullmatch(tag) and (has_prefixes or bool(_MISSPELT.fullmatch(tag)))

    return np.flatnonzero(tags.where(is_bad))


def unreadable_note(key: str, tags: Column, columns: Columns, source: str) -> list[str]:
    """A message on the values of a key of MISC that are no tags, if there are any."""
    if not len(words := unreadable_tags(tags)):
        return []
    first = tags.values[tags.codes[words[0]]]
    return [
        f"{key}= in MISC is not read: {first!r:.40} is not a tag {TAG_EXAMPLE} "
        f"({columns.list_places(source, words)})"
    ]


def ill_formed_note(tags: Column, spans: SpanColumn, columns: Columns, source: str) -> list[str]:
    """A message on the tags, which gave these spans, that break their scheme's rules, if any do."""
    prefixes = np.array([_split(tag)[0] for tag in tags.values], object)
    first, last = prefixes[tags.codes[spans.starts]], prefixes[tags.codes[spans.ends - 1]]
    opens_badly = (first == "I") | (first == "E") | (first == "L")
    if {"E", "L", "S", "U"} & set(prefixes):
        scheme = "BILOU" if {"L", "U"} & set(prefixes) else "BIOES"
        words = np.union1d(spans.starts[opens_badly], spans.ends[(last == "B") | (last == "I")] - 1)
    else:
        # IOB1 has a B only between two spans of one type, and starts the others with I.
        touches = np.append(False, spans.starts[1:] == spans.ends[:-1])[: len(first)]
        if not ((first == "B") & ~touches).any():
            return []
        scheme, words = "IOB2", spans.starts[opens_badly]
    if not len(words):
        return []
    return [
        f"{len(words):,} {'tag is' if len(words) == 1 else 'tags are'} ill-formed in {scheme} "
        f"({columns.list_places(source, words)}). "
        "As in conlleval, a tag that continues nothing starts a span"
    ]


def _split(tag: str | None) -> tuple[str | None, str | None]:
    """The prefix and the type. A bare type, as in the IO scheme, has the prefix I."""
    if tag is None or tag == OUTSIDE:
        return tag, None
    prefix, _, kind = tag.partition("-")
    if prefix not in ("B", "I", "E", "S", "L", "U", "M"):
        return "I", tag
    return "I" if prefix == "M" else prefix, kind or _UNTYPED


def iob2_tags(spans: Iterable[Entity], length: int) -> list[str]:
    tags = [OUTSIDE] * length
    for start, end, kind in spans:
        tags[start:end] = [f"B-{kind}"] + [f"I-{kind}"] * (end - start - 1)
    return tags


def tag_in_misc(key: str, misc: str) -> str | None:
    """The value of `key` in a MISC cell. None if it is absent or blank."""
    pairs = (item.partition("=") for item in misc.strip(" ").split("|"))
    return next((value for name, _, value in pairs if name == key and value not in ("", "_")), None)


def misc_with_tags(sentence: Sentence) -> Sequence[str | None]:
    """Each word's MISC, with an IOB2 tag for each of the sentence's span layers."""
    misc: Sequence[str | None] = sentence.misc or [None] * len(sentence)
    for layer, spans in sentence.span_layers:
        if layer == "entities" and _is_as_read(sentence):
            continue
        key, tags = SPAN_LAYERS[layer].column, iob2_tags(spans, len(sentence))
        pairs = zip(misc, tags, strict=True)
        misc = [_with_item(cell, f"{key}=", tag) for cell, tag in pairs]
    return misc


def without_entity_marks(sentence: Sentence) -> Sentence:
    """The sentence, less the entities that its MISC holds under another tool's key."""
    return sentence.replace(
        misc=sentence.misc and map(_unmarked, sentence.misc),
        multiwords=tuple(one._replace(misc=_unmarked(one.misc)) for one in sentence.multiwords),
    )


def _unmarked(misc: str | None) -> str | None:
    if misc is None:
        return None
    return "|".join(item for item in misc.split("|") if not _OTHER_ITEM.fullmatch(item)) or None


def _is_as_read(sentence: Sentence) -> bool:
    """Whether MISC still spells the entities, in the notation of the file that they came from."""
    return sentence.entities_in_misc and (
        not sentence.entities or without_entity_marks(sentence) != sentence
    )


def _with_item(misc: str | None, key: str, value: str) -> str:
    others = (item for item in (misc or "").split("|") if item and not item.startswith(key))
    return "|".join([*others, key + value])
