"""Checks on a block's columns and on its gold trees."""

import numpy as np

from stagewise.core.columns import Integers
from stagewise.core.trees import Trees
from stagewise.formats.reader.layouts import Layout
from stagewise.formats.reader.outline import Outline
from stagewise.formats.reader.problems import quoted

MISSING_HEAD = "missing head"

_SEPARATORS = {" ": "spaces", ",": "commas", ";": "semicolons"}


def check_widths(outline: Outline, layout: Layout) -> None:
    table, rows = outline.table, outline.rows
    widths = table.widths[rows]
    outline.report("no tabs", rows[widths == 1], lambda row: _no_tabs(outline, row))
    # Only the very last cell may be left empty: more than that is a short row with padding.
    is_wrong = (widths < layout.width - 1) | (table.padded_widths[rows] < layout.width)
    if layout.sense is None:
        is_wrong |= widths > layout.width
    outline.report("column count", rows[is_wrong], lambda row: _wrong_width(outline, layout, row))


def check_trees(outline: Outline, heads: Integers, *, several_roots: bool) -> None:
    """Reports whatever keeps a sentence's heads from being a tree, except that some are `_`."""
    words, trees = outline.words, Trees(heads, outline.lengths)

    def outside(row: int) -> str:
        word = np.searchsorted(words, row)
        length = outline.lengths[outline.sentence_of_word[word]]
        return f"head {heads[word]} is outside the sentence, which has {length} words"

    outline.report("head out of range", words[trees.head_out_of_range], outside)
    if not several_roots:
        outline.report(
            "several roots",
            words[trees.extra_roots],
            "a second root: in a gold tree only one word may have head 0",
        )
    outline.report(
        "cycle",
        words[trees.in_cycle],
        lambda row: f"the gold tree has a cycle: word {outline.cell(row, 0)} is its own ancestor",
    )


def _no_tabs(outline: Outline, row: int) -> str:
    line = outline.lines.text(row)
    for separator, name in _SEPARATORS.items():
        if line.lstrip('" ')[:1].isdigit() and line.count(separator) >= 7:
            return f"the columns are separated by {name}, but they must be separated by tabs"
    return f"{quoted(line)} has no tabs: it is not a word's columns, a # comment or a blank line"


def _wrong_width(outline: Outline, layout: Layout, row: int) -> str:
    width, line = outline.table.widths[row], outline.lines.text(row)
    cause = f"{width - layout.added} columns, but {layout.name} has {layout.width - layout.added}"
    if layout.sense is not None:
        cause += " or more"
    if width < layout.width <= len(line.split()):
        return f"{cause}. Some seem to be separated by spaces instead of tabs"
    return cause
