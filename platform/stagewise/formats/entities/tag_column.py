"""Which column of a column file holds the entity tags, and what is wrong with a tag."""

import re
from collections.abc import Mapping

import numpy as np

from stagewise.core.columns import Column, Integers
from stagewise.formats.reader.problems import Problems, quoted
from stagewise.formats.span_tags import ENTITY_TAG, TAG_EXAMPLE, unreadable_tags
from stagewise.support.errors import InputError

# CoNLL-2003 has syntactic chunks, in the same notation, just before the entities.
_CHUNK = re.compile(r"[BIESLU]-(NP|VP|PP|ADVP|ADJP|SBAR|PRT|CONJP|INTJ|LST|UCP|NC|VC|PC)")


def tag_column(columns: Mapping[int, Column], source: str, lines: Integers) -> int:
    """The one of `columns` that holds entity tags. They count from 0, and words are on `lines`."""
    # A column of blanks is what a file with no annotated sentence has, and not a rival.
    tagged = [i for i, column in columns.items() if holds_tags(column)]
    chunks = [i for i in tagged if _mostly(columns[i], _CHUNK, blanks=(None, "O"))]
    found = [i for i in tagged if i not in chunks]
    if len(found) == 1:
        return found[0]
    if not found:
        cause = "the rows have only a word"
        if chunks:
            cause = f"column {chunks[0] + 1} holds syntactic chunks"
        elif columns:
            last = columns[max(columns)]
            cause = f"the last column has {quoted(last.values[last.codes[0]] or '_')}"
        raise InputError(
            f"{source}:{lines[0]}: no column holds entity tags, {TAG_EXAMPLE}: {cause}. "
            "Columns are separated by tabs or spaces"
        )
    one, other = (columns[i].decoded() for i in found[:2])
    word = int(np.argmax(one != other))
    raise InputError(
        f"{source}:{lines[word]}: the entity tags could be in column {found[0] + 1} "
        f"({quoted(one[word] or '_')}) or column {found[1] + 1} ({quoted(other[word] or '_')}). "
        "Keep one of them. Gold and predictions go in a file each"
    )


def holds_tags(column: Column) -> bool:
    return _mostly(column, ENTITY_TAG, blanks=(None,))


def check_tags(tags: Column, lines: Integers, problems: Problems) -> None:
    """Reports values that are no tags."""
    words = unreadable_tags(tags)

    def describe(index: int) -> str:
        tag = tags.values[tags.codes[words[index]]] or ""
        return f"{quoted(tag)} is not one entity tag, {TAG_EXAMPLE}"

    problems.add_all("unreadable tag", lines[words], describe)


def _mostly(column: Column, pattern: re.Pattern[str], blanks: tuple[str | None, ...]) -> bool:
    """Whether most of the words whose value is not one of `blanks` match the pattern."""
    filled = column.where(lambda value: value not in blanks)
    matches = column.where(lambda value: pattern.fullmatch(value or ""))
    return bool(2 * np.count_nonzero(matches & filled) > np.count_nonzero(filled))
