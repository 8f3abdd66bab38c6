"""Reading a word and its entity tag a line, as in Universal NER, WNUT and CoNLL-2002 and 2003."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import pairwise

import numpy as np

from stagewise.core.columns import Column, Columns, Indices, Integers, Mask
from stagewise.core.document import Document
from stagewise.core.sentence import Sentence
from stagewise.formats.entities.tag_column import check_tags, holds_tags, tag_column
from stagewise.formats.io.decoding import count_lines, line_too_long
from stagewise.formats.reader.blocks import Block, without_file_marks
from stagewise.formats.reader.cells import CellIndex, Cells
from stagewise.formats.reader.codebook import Codebook, cell_value
from stagewise.formats.reader.parsing import no_sentences
from stagewise.formats.reader.problems import Problems, quoted
from stagewise.formats.reader.size_limits import Tally
from stagewise.formats.reader.spacing import with_spacing
from stagewise.formats.reader.spreadsheets import Unquoter
from stagewise.formats.span_tags import ENTITY_TAG, ill_formed_note, spans_from_tags
from stagewise.support import limits
from stagewise.support.errors import warn

_KEYED_COMMENT = re.compile(r"#\s*[\w:.-]+(\s[\w:.-]+)?\s=(\s|$)")
_DOCUMENT_START = "-DOCSTART-"
# Universal NER has the ID, the word, the tag, an older annotation's tag and the annotator.
_UNER_WIDTH, _UNER_TAGS = 5, 2
_MOST_COLUMNS = 20
_CELLS_AT_ONCE = 20_000


def read_column_file(chunks: Iterable[bytes], source: str) -> Document:
    """Reads the output of `utf8_chunks`."""
    tally, problems = Tally(source), Problems(source)
    table = CellIndex(Block(_whole_text(chunks, tally), 1))
    lines = table.lines()
    if len(too_long := np.flatnonzero(lines.lengths > limits.LINE_BYTES)):
        raise line_too_long(source, too_long[0] + 1)
    is_comment = _comments(table, lines)
    is_break = _blank(table, lines) | lines.start_with(_DOCUMENT_START)
    rows = np.flatnonzero(~is_break & ~is_comment)
    if not len(rows):
        raise no_sentences(source)
    if (table.widths[rows] == 1).any():
        table = _split_at_spaces(table)
    width = int(np.bincount(table.widths[rows]).argmax())
    opens = np.diff(np.cumsum(is_break | is_comment)[rows], prepend=-1) > 0
    ids = _ids(table, rows) if width > 2 else None
    if ids is not None:
        opens = _check_ids(ids, opens, table, rows, problems)
    starts = np.append(np.flatnonzero(opens), len(rows)).astype(np.int32)
    tally.add_text(len(rows), len(starts) - 1)

    numbers = (rows + 1).astype(np.int32)
    word_column = 0 if ids is None else 1
    forms = table.cells(rows, word_column)
    tally.add(int(forms.lengths.sum()), "bytes of word forms", limits.FILE_FORM_BYTES)
    words = _column(forms, Codebook(str.strip))
    column, tags = _tags(table, rows, range(word_column + 1, width), source)
    _check_rows(table.widths[rows], width, column, words, starts, numbers, problems)
    problems.raise_if_any()
    check_tags(tags, numbers, problems)
    problems.raise_if_any()

    nothing = np.zeros(0, np.int32)
    spans = {"entities": spans_from_tags(tags, starts)}
    columns = Columns(
        starts, {"forms": words}, None, nothing, nothing, Column.of(()), numbers, spans
    )
    for note in ill_formed_note(tags, spans["entities"], columns, source):
        warn(note)
    comments = np.flatnonzero(is_comment)
    owners = np.searchsorted(rows[starts[:-1]], comments)
    return Document.from_columns(
        columns, partial(_sentences, columns, lines[comments], owners), source
    )


def _whole_text(chunks: Iterable[bytes], tally: Tally) -> bytes:
    pieces = []
    for chunk in chunks:
        tally.add(count_lines(chunk), "lines", limits.FILE_LINES)
        pieces.append(chunk)
    return Unquoter()(without_file_marks(b"".join(pieces).removesuffix(b"\x1a") + b"\n"))


def _blank(table: CellIndex, lines: Cells) -> Mask:
    """The lines that hold only white space, of which the index has stripped spaces and tabs."""
    is_blank: Mask = lines.lengths == 0
    short = np.flatnonzero((table.widths == 1) & (lines.lengths > 0) & (lines.lengths <= 3))
    is_blank[short] = [text.isspace() for text in lines[short].texts()]
    return is_blank


def _comments(table: CellIndex, lines: Cells) -> Mask:
    """The lines that start with # and are no row: a hashtag or a number sign is a word."""
    is_comment: Mask = lines.start_with("# sent_id = ") | lines.start_with("# text = ")
    others = np.flatnonzero(lines.start_with("#") & ~is_comment & (table.widths == 1))
    is_comment[others] = [
        bool(_KEYED_COMMENT.match(text))
        or (text.startswith("# ") and not ENTITY_TAG.fullmatch(text.split()[-1]))
        for text in lines[others].texts()
    ]
    return is_comment


def _split_at_spaces(table: CellIndex) -> CellIndex:
    """The table with spaces as the separator in each line that has no tab."""
    lines = table.data.rstrip(b"\0").split(b"\n")
    tabbed = [line if b"\t" in line else b"\t".join(line.split()) for line in lines]
    return CellIndex(Block(b"\n".join(tabbed), 1))


def _column(cells: Cells, codebook: Codebook) -> Column:
    # In pieces, so that the later ones find their values in the codebook's cache.
    pieces = np.array_split(np.arange(len(cells)), len(cells) // _CELLS_AT_ONCE + 1)
    return codebook.column(np.concatenate([codebook.encode(cells[piece]) for piece in pieces]))


def _ids(table: CellIndex, rows: Indices) -> Integers | None:
    """The first column as numbers, with -1 for other text. None if it holds the words."""
    sample = table.cells(rows[:200], 0).texts()
    if 2 * sum(text.strip().isdecimal() for text in sample) <= len(sample):
        return None
    column = _column(table.cells(rows, 0), Codebook(str.strip))
    numbers = [int(v) if v and v.isdecimal() and len(v) < 10 else -1 for v in column.values]
    return np.array(numbers, np.int32)[column.codes]


def _check_ids(
    ids: Integers, opens: Mask, table: CellIndex, rows: Indices, problems: Problems
) -> Mask:
    """Reports IDs out of order. Returns the rows that open a sentence: a blank may be missing."""
    restarts: Mask = ids == ids[0]
    expected = np.where(opens | restarts, ids[0], np.roll(ids, 1) + 1)
    wrong = np.flatnonzero(ids != expected)

    def describe(index: int) -> str:
        found = quoted(table.cells(rows[wrong], 0).text(index))
        return f"word ID {found} where {expected[wrong[index]]} should come"

    problems.add_all("ID out of order", rows[wrong] + 1, describe)
    return restarts


def _tags(table: CellIndex, rows: Indices, after_word: range, source: str) -> tuple[int, Column]:
    """The number of the tag column, from 0, and its values."""

    def read(column: int) -> Column:
        return _column(table.cells(rows, column), Codebook(cell_value))

    is_uner = after_word == range(_UNER_TAGS, _UNER_WIDTH) and not holds_tags(read(after_word[-1]))
    if is_uner and holds_tags(tags := read(_UNER_TAGS)):
        return _UNER_TAGS, tags
    columns: Mapping[int, Column] = {i: read(i) for i in after_word[-_MOST_COLUMNS:]}
    column = tag_column(columns, source, (rows + 1).astype(np.int32))
    return column, columns[column]


def _check_rows(
    widths: Indices,
    width: int,
    tag_column: int,
    words: Column,
    starts: Integers,
    lines: Integers,
    problems: Problems,
) -> None:
    usual = f"most rows have {width} columns, with the tag in column {tag_column + 1}"
    problems.add_all("no tag", lines[widths <= tag_column], f"the row has no tag: {usual}")
    too_wide = lines[widths > width]
    problems.add_all("column count", too_wide, f"the row has too many columns: {usual}")
    problems.add_all("empty word", lines[~words.where(bool)], "the word is empty")
    problems.add_all(
        "sentence too long",
        lines[starts[:-1][np.diff(starts) > limits.SENTENCE_WORDS]],
        f"the sentence is over the limit of {limits.SENTENCE_WORDS:,} words. "
        "A blank line ends a sentence",
    )


def _sentences(columns: Columns, comments: Cells, owners: Indices) -> list[Sentence]:
    own_comments = defaultdict(list)
    for owner, comment in zip(owners.tolist(), comments.texts(), strict=True):
        own_comments[owner].append(comment)
    forms, starts = tuple(columns.layers["forms"].decoded().tolist()), columns.sentence_starts
    entities = columns.spans["entities"].by_sentence(starts)
    sentences = [
        Sentence(forms[start:end], comments=tuple(own_comments[index])).replace(entities=spans)
        for index, ((start, end), spans) in enumerate(
            zip(pairwise(starts.tolist()), entities, strict=True)
        )
    ]
    return with_spacing(sentences)
