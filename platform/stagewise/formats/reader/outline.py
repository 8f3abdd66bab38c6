"""What each line of a block is, and where the sentences are, as the ID column tells it."""

import re

import numpy as np

from stagewise.core.columns import Indices, Mask
from stagewise.formats.reader.cells import CellIndex, Cells
from stagewise.formats.reader.codebook import Codebook, PerValue
from stagewise.formats.reader.problems import Cause, Problems, quoted
from stagewise.support import limits

_WORD, _RANGE, _EMPTY_NODE, _BLANK, _UNKNOWN = range(5)

_ID = re.compile(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?")
_DATE = re.compile(
    r"\d+[-/. ]+[^\W\d_]{3,9}.*|\d+[月월].*|[^\W\d_]{3,9}[-/. ]+\d+|\d+[-/.]\d+[-/.].*|\d+/\d+"
)
# Spreadsheets count days from 1900, which puts recent years here.
_DAY_NUMBERS = range(36_000, 60_000)
_DATE_HINT = (
    ". A spreadsheet seems to have turned a range such as 2-3 into a date: "
    "import the original again with every column as text"
)


class Ids:
    """Parses IDs, each distinct one once."""

    def __init__(self) -> None:
        self.codebook = Codebook(str.strip)
        self.kinds = PerValue(self.codebook, lambda text: _parse_id(text)[0])
        self.firsts = PerValue(self.codebook, lambda text: _parse_id(text)[1])
        self.lasts = PerValue(self.codebook, lambda text: _parse_id(text)[2])


class Outline:
    """Sentences start where the numbering does, so blank lines may be missing or doubled.

    `rows` are the table's rows that have an ID. `words`, `ranges` and `empty_nodes` are some of
    those. Sentences and words are counted from 0 within the block.
    """

    def __init__(self, table: CellIndex, ids: Ids, problems: Problems) -> None:
        self.table, self._problems = table, problems
        self.lines = table.lines()
        self._is_comment = self.lines.start_with("#")
        rows = np.flatnonzero(~self._is_comment & (self.lines.lengths > 0))
        codes = ids.codebook.encode(table.cells(rows, 0))
        is_blank = (ids.kinds.of(codes) == _BLANK) & (table.widths[rows] == 1)
        self.rows, codes = rows[~is_blank], codes[~is_blank]
        kinds, firsts = ids.kinds.of(codes), ids.firsts.of(codes)

        is_word, is_range = kinds == _WORD, kinds == _RANGE
        is_node = kinds == _EMPTY_NODE
        self._unknown = self.rows[kinds >= _BLANK]
        is_first = is_word & (firsts == 1)
        leads_in = (is_range & (firsts == 1)) | (is_node & (firsts == 0))
        opens = leads_in | is_first
        opens[1:] &= ~leads_in[:-1]
        # A comment, word 1 and word 1 again is a doubled ID, and not a missing blank line.
        has_comment = self._is_comment[self.rows - 1] & (self.rows > 0)
        opens[1:] &= ~((is_first & has_comment)[:-1] & is_first[1:] & (np.diff(self.rows) == 1))
        opens[:1] = True
        self._first_rows = self.rows[opens]
        self.count = len(self._first_rows)
        self._is_sound = np.ones(self.count, bool)
        self._follows_gap = ~opens & (np.diff(self.rows, prepend=-1) > 1)

        self.words, self.ranges = self.rows[is_word], self.rows[is_range]
        self.empty_nodes = self.rows[is_node]
        self.sentence_of_word = (np.cumsum(opens) - 1)[is_word]
        self.lengths = np.bincount(self.sentence_of_word, minlength=self.count)
        self.starts = np.cumsum(self.lengths) - self.lengths
        self._numbers, self._node_numbers = firsts[is_word], firsts[is_node]
        self._range_firsts, self._range_lasts = firsts[is_range], ids.lasts.of(codes[is_range])
        self.range_starts = np.searchsorted(self.words, self.ranges)
        self.range_ends = self.range_starts + (self._range_lasts - self._range_firsts + 1)

        # A comment belongs to the sentence after it, so those that end the file are dropped.
        comments = np.flatnonzero(self._is_comment)
        owners = np.searchsorted(self._first_rows, comments)
        self.comments: Cells = self.lines[comments[owners < self.count]]
        self.sentence_of_comment = owners[owners < self.count]

    def sentence_of(self, rows: Indices) -> Indices:
        return np.searchsorted(self._first_rows, rows, side="right") - 1

    def report(self, kind: str, rows: Indices, cause: Cause) -> None:
        """Records only each sentence's first problem, since the rest tend to follow from it.

        A `cause` that is a function is given the row.
        """
        if not len(rows):
            return
        sentences, firsts = np.unique(self.sentence_of(rows), return_index=True)
        rows = rows[firsts[self._is_sound[sentences]]]
        self._is_sound[sentences] = False
        lines = rows + self.table.first_line
        self._problems.add_all(
            kind, lines, cause if isinstance(cause, str) else lambda index: cause(rows[index])
        )

    def in_multiword(self) -> Mask:
        """Which words belong to a multiword token."""
        positions = np.arange(len(self.words))
        last_range = np.searchsorted(self.range_starts, positions, side="right")
        return positions < np.append(0, self.range_ends)[last_range]

    def cell(self, row: int, column: int) -> str:
        return self.table.cells(np.array([row]), column).text(0)

    def check(self) -> None:
        """Reports IDs that cannot be read, or that are out of order."""
        self.report("unreadable ID", self._unknown, self._unreadable)
        expected = np.ones_like(self._numbers)
        expected[1:] = self._numbers[:-1] + 1
        expected[self.starts[self.lengths > 0]] = 1
        self.report(
            "ID out of order",
            self.words[self._numbers != expected],
            lambda row: self._out_of_order(row, expected[np.searchsorted(self.words, row)]),
        )
        self.report("no words", self._first_rows[self.lengths == 0], "the sentence has no words")
        self.report(
            "sentence too long",
            self._first_rows[self.lengths > limits.SENTENCE_WORDS],
            f"the sentence is over the limit of {limits.SENTENCE_WORDS:,} words",
        )
        self._check_ranges()
        self.report(
            "misplaced empty node",
            self.empty_nodes[self._words_before(self.empty_nodes) != self._node_numbers],
            lambda row: f"empty node {self.cell(row, 0)} is not after the word that its ID names",
        )

    def check_gaps(self, has_one_root: Mask) -> None:
        """Reports a comment inside a sentence, and a blank line unless the tree has one root."""
        after = np.flatnonzero(self._follows_gap)
        if not len(after):
            return
        rows, comments = self.rows[after], np.cumsum(self._is_comment)
        self.report(
            "comment inside a sentence",
            rows[comments[rows] > comments[self.rows[after - 1]]],
            lambda row: f"ID {self.cell(row, 0)} follows a comment, but a sentence starts at 1",
        )
        self.report(
            "blank line inside a sentence",
            rows[~has_one_root[self.sentence_of(rows)]],
            lambda row: f"ID {self.cell(row, 0)} follows a blank line, but a sentence starts at 1",
        )

    def _words_before(self, rows: Indices) -> Indices:
        return np.searchsorted(self.words, rows) - self.starts[self.sentence_of(rows)]

    def _check_ranges(self) -> None:
        firsts, lasts = self._range_firsts, self._range_lasts
        overlaps = np.zeros(len(firsts), bool)
        overlaps[1:] = self.range_starts[1:] < self.range_ends[:-1]
        faults = {
            "runs backwards": lasts < firsts,
            "is not just before its first word": self._words_before(self.ranges) != firsts - 1,
            "runs past the end of the sentence": lasts
            > self.lengths[self.sentence_of(self.ranges)],
            "overlaps the one before it": overlaps,
        }
        for fault, found in faults.items():
            self._report_ranges(self.ranges[found], fault)

    def _report_ranges(self, rows: Indices, fault: str) -> None:
        self.report("bad range", rows, lambda row: f"the range {self.cell(row, 0)} {fault}")

    def _unreadable(self, row: int) -> str:
        text = self.cell(row, 0)
        hint = _DATE_HINT if len(text) < 30 and _DATE.fullmatch(text) else ""
        return f"the ID {quoted(text)} is not a word number, a range or an empty node{hint}"

    def _out_of_order(self, row: int, expected: int) -> str:
        number = int(self.cell(row, 0).strip())
        hint = _DATE_HINT if number in _DAY_NUMBERS else ""
        return f"word ID {number} where {expected} should come{hint}"


def _parse_id(text: str | None) -> tuple[int, int, int]:
    """The kind of line, and the numbers before and after the ID's dash or dot."""
    if not text:
        return _BLANK, 0, 0
    match = _ID.fullmatch(text)
    # "1.0" is a word number that passed through a float, and no empty node.
    if match is None or (match[2] == "." and not int(match[3])):
        return _UNKNOWN, 0, 0
    kind = {None: _WORD, "-": _RANGE, ".": _EMPTY_NODE}[match[2]]
    return kind, int(match[1]), int(match[3] or 0)
