"""Reading predicates and their arguments from a block's semantic columns."""

import re
from typing import NamedTuple

import numpy as np

from stagewise.core.columns import Indices, Mask
from stagewise.formats.reader.layouts import NO_SENSE, ROLES_KEY, SENSE_KEY, Layout, unannotated
from stagewise.formats.reader.outline import Outline
from stagewise.formats.reader.problems import quoted
from stagewise.formats.reader.size_limits import Tally, too_many_frames
from stagewise.support import limits
from stagewise.support.errors import InputError

_ROLE_IN_MISC = re.compile(r"([0-9]{1,9}):(.+)")


class Frames(NamedTuple):
    """A block's senses and arguments. Words and sentences count from 0 within it."""

    annotated: Mask
    senses: list[str | None]
    # The sentence, and then the fields of an `Argument`.
    arguments: list[tuple[int, int, int, str]]


def read_frames(outline: Outline, layout: Layout, tally: Tally) -> Frames | None:
    if layout.semantics_in_misc:
        return _from_misc(outline, layout.layers["misc"], tally)
    return None if layout.sense is None else _from_columns(outline, layout, layout.sense, tally)


def _from_columns(outline: Outline, layout: Layout, sense_column: int, tally: Tally) -> Frames:
    table, words, sentences = outline.table, outline.words, outline.sentence_of_word
    annotated = ~unannotated(outline)
    sense_cells = table.cells(words, sense_column)
    role_counts = np.maximum(table.widths[words] - sense_column - 1, 0) * annotated[sentences]
    is_predicate = sense_cells.filled & annotated[sentences]
    if layout.flag is not None:
        flags = table.cells(words, layout.flag)
        outline.report(
            "bad predicate mark",
            words[flags.filled & ~flags.are("Y")],
            f"column {sense_column} must be Y or _ in {layout.name}",
        )
        is_marked = flags.are("Y") & annotated[sentences]
        if layout.has_roles:
            # A system may leave a marked predicate out, with no sense and no column of roles.
            is_marked &= role_counts > _count(outline, is_predicate)[sentences]
        is_predicate |= is_marked
    predicates = np.flatnonzero(is_predicate)
    counts = _count(outline, is_predicate)

    cell_counts = np.bincount(sentences, role_counts, outline.count).astype(np.intp)
    _check_size(outline, np.maximum(cell_counts, counts * outline.lengths), tally.source)
    owners = np.repeat(np.arange(len(words)), role_counts)
    ordinals = np.arange(len(owners)) - (np.cumsum(role_counts) - role_counts)[owners]
    role_cells = table.cells(words[owners], sense_column + 1 + ordinals)
    has_predicate = ordinals < counts[sentences[owners]]
    is_wrong = (role_counts < counts[sentences]) & layout.has_roles
    is_wrong[owners[role_cells.filled & ~has_predicate]] = True

    def wrong_width(row: int) -> str:
        count = int(counts[outline.sentence_of(np.array([row]))[0]])
        return (
            f"{table.widths[row]} columns, but {layout.name} has {sense_column + 1 + count} in a "
            f"sentence with {count} {'predicate' if count == 1 else 'predicates'}"
        )

    outline.report("role columns", words[is_wrong], wrong_width)

    senses: list[str | None] = [None] * len(words)
    for word, sense in zip(predicates.tolist(), sense_cells[predicates].texts(), strict=True):
        senses[word] = "" if sense.strip() in ("_", NO_SENSE) else sense.strip()
    kept = role_cells.filled & has_predicate
    sentence = sentences[owners[kept]]
    predicate = predicates[(np.cumsum(counts) - counts)[sentence] + ordinals[kept]]
    before = outline.starts[sentence] - 1
    roles = role_cells[kept].texts()
    tally.add_arguments(len(roles) + "".join(roles).count("|"))
    places = np.stack([sentence, predicate - before, owners[kept] - before], axis=1).tolist()
    arguments = [
        (place[0], place[1], place[2], role)
        for place, cell in zip(places, roles, strict=True)
        for role in map(str.strip, cell.split("|"))
        if role not in layout.not_roles and role not in ("", "_")
    ]
    return Frames(annotated, senses, arguments)


def _check_size(outline: Outline, role_cells: Indices, source: str) -> None:
    is_over = (role_cells > limits.SENTENCE_ROLE_CELLS)[outline.sentence_of_word]
    if is_over.any():
        line = outline.table.first_line + outline.words[is_over][0]
        raise InputError(f"{source}:{line}: {too_many_frames()}")


def _count(outline: Outline, mask: Mask) -> Indices:
    return np.bincount(outline.sentence_of_word[mask], minlength=outline.count)


def _from_misc(outline: Outline, column: int, tally: Tally) -> Frames:
    annotated = ~unannotated(outline)
    cells = outline.table.cells(outline.words, column).texts()
    senses = [_value(cell, SENSE_KEY) for cell in cells]
    senses = ["" if sense == NO_SENSE else sense for sense in senses]
    is_predicate = np.array([sense is not None for sense in senses], bool)
    _check_size(outline, _count(outline, is_predicate) * outline.lengths, tally.source)
    arguments, wrong = [], []
    for word, cell in enumerate(cells):
        if (roles := _value(cell, ROLES_KEY)) is None:
            continue
        tally.add_arguments(roles.count(",") + 1)
        sentence = int(outline.sentence_of_word[word])
        before = int(outline.starts[sentence]) - 1
        for role in map(_ROLE_IN_MISC.fullmatch, roles.split(",")):
            predicate = int(role[1]) if role else 0
            is_inside = 0 < predicate <= outline.lengths[sentence]
            if role and is_inside and senses[before + predicate] is not None:
                arguments.append((sentence, predicate, word - before, role[2]))
            else:
                wrong.append(word)
    outline.report(
        "bad roles",
        outline.words[wrong],
        lambda row: (
            f"{quoted(outline.cell(row, column))} must give each role as PREDICATE:ROLE, "
            f"where PREDICATE is the ID of a word with {SENSE_KEY}"
        ),
    )
    return Frames(annotated, senses, arguments)


def _value(misc: str, key: str) -> str | None:
    if key not in misc:
        return None
    return next((item[len(key) :] for item in misc.split("|") if item.startswith(key)), None)
