"""Pasted text as a reader sees it: words, single spaces and paragraph breaks."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

import regex

from stagewise.core.errors import warn
from stagewise.core.limits import COMBINING_MARKS

# Soft hyphens, zero-width spaces, word joiners, byte order marks and marks of direction only steer
# the layout. The joiners U+200C and U+200D are not among them, since they are part of a spelling.
_LAYOUT_HINTS = regex.compile(r"[\xad\u200b\u2060\ufeff\p{Bidi_Control}]+")
# A terminal's colours, which come along with a log.
_COLOUR = re.compile(r"\x1b\[[0-9;:]{0,40}[mK]")
# What may go on in the next piece: a colour, or a line end.
_UNFINISHED = re.compile(r"(?:\x1b(?:\[[0-9;:]{0,40})?|\r{0,2})\Z")
# CR CR LF is what CRLF becomes when Windows writes it in text mode.
_LINE_END = re.compile(r"\r\r?\n|[\r\v\x85\u2028]")
_BLANKS = re.compile(r"(?:[^\S\n]|[\x00-\x09\x0b-\x1f\x7f-\x9f])+")
_LINE_BREAKS = re.compile(r" ?\n[ \n]*")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_PILED_MARKS = regex.compile(r"\p{M}{8,}")


def tidied(pieces: Iterable[str]) -> Iterator[str]:
    """With one line feed between paragraphs, and one space for any other run of whitespace."""
    held = ""
    for piece in pieces:
        text = _COLOUR.sub("", held + _LAYOUT_HINTS.sub("", _without_surrogates(piece)))
        unfinished = _UNFINISHED.findall(text[-50:])[0]
        text = _LINE_END.sub("\n", text.removesuffix(unfinished))
        text = _BLANKS.sub(" ", text.replace("\u2029", "\n\n"))
        body = text.rstrip(" \n")
        # The run at the end may go on too.
        gap = text[len(body) :]
        held = "\n" * min(gap.count("\n"), 2) + " " * gap.endswith(" ") + unfinished
        yield _LINE_BREAKS.sub(lambda run: "\n" if run[0].count("\n") > 1 else " ", body)


def composed(text: str) -> str:
    """In NFC, as CoNLL-U requires. That takes quadratic time in a run of marks, so runs are cut."""
    return unicodedata.normalize("NFC", _PILED_MARKS.sub(lambda run: _spaced_out(run[0]), text))


def _spaced_out(marks: str) -> str:
    if len(marks) > COMBINING_MARKS:
        warn(f"runs of over {COMBINING_MARKS:,} combining marks are split by a space")
    return " ".join(marks[i : i + COMBINING_MARKS] for i in range(0, len(marks), COMBINING_MARKS))


def _without_surrogates(text: str) -> str:
    """A string can hold half an emoji, as JSON does that was cut short. No file can."""
    if not _SURROGATE.search(text):
        return text
    warn("the text holds surrogates, which are not characters. Each lone one becomes U+FFFD")
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
