"""The tables in which sentences are shown and answers come back."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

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
}

_NUMBER = re.compile(r"[0-9]{1,6}")
_ROW = re.compile(r"[0-9]+\.?\s")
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
    """What an earlier stage failed to give is not shown."""
    values = getattr(sentence, "deprels" if layer == "heads" else layer) or ()
    return MALFORMED not in values and any(v is not None for v in getattr(sentence, layer) or ())


def answer_lines(answer: str) -> list[str]:
    """Those that start with a number. Reasoning, headings, fences and remarks are passed over."""
    answer = answer.rpartition("</think>")[2]
    if answer.lstrip().startswith("<think>"):
        raise Malformed("reasoning without an end")
    lines = [line.strip() for line in answer.split("\n") if _ROW.match(line.lstrip())]
    if not lines and not _NOTHING.search(answer):
        raise Malformed("no numbered lines")
    return lines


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
    """A model may respell quotes or case without losing its place."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", form).casefold()))
