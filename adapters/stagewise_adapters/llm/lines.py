"""The tables in which sentences are shown and answers come back."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from stagewise import MALFORMED, Sentence

NOTHING = "NONE"
COLUMNS = {
    "lemmas": "LEMMA",
    "upos": "UPOS",
    "xpos": "XPOS",
    "feats": "FEATS",
    "heads": "HEAD",
    "deprels": "DEPREL",
    "senses": "SENSE",
    "entities": "TYPE",
}

_NUMBER = re.compile(r"[0-9]{1,6}")
_ROW = re.compile(r"[0-9]+\.?\s")
# An item of a numbered list.
_ITEM = re.compile(r"[0-9]+\. ")
_REASONING_START = re.compile(r"(?i)\s*[<\[](think|thinking|thought|reasoning)[>\]]")
_REASONING_END = re.compile(
    r"(?i)[<\[]/(?:think|thinking|thought|reasoning)[>\]]|<\|channel\|>final<\|message\|>"
)
_NOTHING = re.compile(rf"(?im)^\W*{NOTHING}\W*$")


class Malformed(Exception):
    """An answer cannot be read. The message never quotes it, since it may go to a server's log."""


def table(rows: Iterable[Iterable[object]]) -> str:
    lines = ("\t".join("_" if cell in (None, "") else str(cell) for cell in row) for row in rows)
    return "\n".join(lines) or NOTHING


def word_rows(sentence: Sentence, layers: Sequence[str]) -> Iterator[tuple[object, ...]]:
    """Each word's number, form and values."""
    columns = (getattr(sentence, layer) or [None] * len(sentence) for layer in layers)
    return zip(range(1, len(sentence) + 1), sentence.forms, *columns, strict=True)


def has_layer(sentence: Sentence, layer: str) -> bool:
    """Whether the layer has values to show. One that an earlier stage failed on has none."""
    values = getattr(sentence, "deprels" if layer == "heads" else layer) or ()
    return MALFORMED not in values and any(v is not None for v in getattr(sentence, layer) or ())


def answer_lines(
    answer: str, sentence: Sentence, value_count: int, *, numbers: int = 1, count: int | None = None
) -> list[str]:
    """The rows of the answer's last table, or of the last that has `count` rows, if any has.

    Reasoning, drafts, headings, fences and remarks are passed over.
    """
    answer = _REASONING_END.split(answer)[-1]
    if _REASONING_START.match(answer):
        raise Malformed("reasoning without an end")
    lines = [_without_bars(line.strip()) for line in answer.split("\n") if line.strip()]
    # Rows may be numbered as a list's items are, but not beside rows that are plainly a table's.
    has_table = any(_ROW.match(line) and "\t" in line for line in lines)

    def is_row(line: str) -> bool:
        if not _ROW.match(line) or (has_table and _ITEM.match(line) and "\t" not in line):
            return False
        try:
            read_line(line, sentence, value_count, numbers=numbers)
        except Malformed:  # a faulty row, unless it looks like prose
            is_prose = _ITEM.match(line) or len(line.split()) > numbers + value_count + 3
            return "\t" in line or not is_prose
        return True

    tables: list[list[str]] = [[]]
    for block in (list(group) for are_rows, group in groupby(lines, is_row) if are_rows):
        # After other text, rows go on with the table, unless they start it over.
        if block[0].split()[:numbers] in (row.split()[:numbers] for row in tables[-1]):
            tables.append([])
        tables[-1] += block
    if not tables[-1] and not _NOTHING.search(answer):
        raise Malformed("no numbered lines")
    return next((rows for rows in reversed(tables) if len(rows) == count), tables[-1])


def _without_bars(line: str) -> str:
    """A row of a Markdown table, with tabs between its cells."""
    is_barred = line.startswith("| ") and line.endswith(" |")
    return re.sub(r" \| ", "\t", line[2:-2]).strip() if is_barred else line


def read_line(
    line: str, sentence: Sentence, value_count: int, *, numbers: int = 1
) -> tuple[list[int], list[str]]:
    """A line has word numbers, the form of the last of those words, and values."""
    *leading, rest = line.split(maxsplit=numbers)
    if len(leading) < numbers:
        raise Malformed("the wrong columns")
    words = [read_number(cell.removesuffix("."), 1, len(sentence)) for cell in leading]
    form = sentence.forms[words[-1] - 1]
    if "\t" in rest:
        written, *values = (cell.strip() for cell in rest.split("\t"))
    else:
        pieces, width = rest.split(), len(form.split())
        written, values = "".join(pieces[:width]), pieces[width:]
    if len(values) != value_count or not all(values):
        raise Malformed("the wrong columns")
    if _letters(written) != _letters(form):
        raise Malformed("other words")
    if any(unicodedata.category(c) in ("Cc", "Cs") for value in values for c in value):
        raise Malformed("control characters")
    return words, values


def read_number(cell: str, least: int, most: int) -> int:
    if not _NUMBER.fullmatch(cell) or not least <= int(cell) <= most:
        raise Malformed("a number that is no word's")
    return int(cell)


def _letters(form: str) -> str:
    """The form's letters and digits in lower case, since a model may respell quotes or case."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", form).casefold()))
