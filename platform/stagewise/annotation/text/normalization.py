"""Normalises pasted text for a tokenizer: words, single spaces and paragraph breaks."""

import re
import unicodedata
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import regex

from stagewise.annotation.text.source_offsets import SourceText
from stagewise.support.errors import warn
from stagewise.support.limits import COMBINING_MARKS

ZERO_WIDTH_SPACE = "\u200b"
# Layout hints: soft hyphens, zero-width spaces, word joiners, byte order marks and direction marks.
# The joiners U+200C and U+200D are not among them, since they are part of a spelling.
_DIRECTIONS = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_HINTS = f"\xad\u200b\u2060\ufeff{_DIRECTIONS}"
_HINT = re.compile(f"[{_HINTS}]")
# A line break with the spaces and hints around it. A line that holds only hints is blank.
_BROKEN_GAP = re.compile(f"(?<![ {_HINTS}])[ {_HINTS}]*+\n[ \n{_HINTS}]*")
_SPACES = re.compile(r"[ \n]+")
_LONGEST_HELD_GAP = 1_000
# Chinese and Japanese, with their punctuation. Korean has spaces between its words.
_UNSPACED = r"[\p{Han}\u3001-\u312f\u31f0-\u31ff\uff01-\uff9f\U000e0100-\U000e01ef]"
# Digits, dashes and quotes, which such text uses without spaces.
_SHARED = r"[\d\xb7\u2010-\u2027]"
_WRAPPED = regex.compile(f"{_UNSPACED}(?:{_UNSPACED}|{_SHARED})|{_SHARED}{_UNSPACED}")
# A terminal's colours, which come along with a log.
_COLOUR = re.compile(r"\x1b\[[0-9;:]{0,40}[mK]")
# A colour code or a line end that may continue in the next piece.
_UNFINISHED = re.compile(r"(?:\x1b(?:\[[0-9;:]{0,40})?|\r{0,2})\Z")
# CR CR LF is what CRLF becomes when Windows writes it in text mode.
_LINE_END = re.compile(r"\r\r?\n|[\r\v\x85\u2028]")
# A lone space is left as it is, which is much quicker than replacing it.
_BLANKS = re.compile(r"(?! [!-~])(?:[^\S\n]|[\x00-\x09\x0b-\x1f\x7f-\x9f])+")
SURROGATE = re.compile(r"[\ud800-\udfff]")
_SECOND_SURROGATE = re.compile(r"(?<=[\ud800-\udbff])[\udc00-\udfff]")
_PILED_MARKS = regex.compile(r"\p{M}{8,}")


def normalized(pieces: Iterable[str], source: SourceText) -> Iterator[str]:
    """Yields the text with a line feed between paragraphs, and one space for other whitespace."""
    last, held = "", ""
    for piece in _without_colours(pieces, source):
        text = held + _LINE_END.sub("\n", piece)
        text = _BLANKS.sub(" ", text.replace("\u2029", "\n\n"))
        body = text.rstrip(f" \n{_HINTS}")
        # The gap at the end may continue in the next piece.
        held = _SPACES.sub(lambda run: "\n" * min(run[0].count("\n"), 2) or " ", text[len(body) :])
        if len(held) > _LONGEST_HELD_GAP:
            body = text.rstrip(" \n")
            held = held[len(held.rstrip(" \n")) :]
        yield _BROKEN_GAP.sub(_unwrapped, last + body)[len(last) :]
        last = body[-1:].strip(_HINTS) or last
    yield _BROKEN_GAP.sub(_unwrapped, held).rstrip(" \n")


def _unwrapped(gap: re.Match[str]) -> str:
    """What replaces a line break: a paragraph break, a space, or nothing in Chinese or Japanese."""
    if gap[0].count("\n") > 1:
        return _SPACES.sub("\n", gap[0])
    sides = gap.string[gap.start() - 1 : gap.start()] + gap.string[gap.end() : gap.end() + 1]
    return _SPACES.sub("" if _WRAPPED.fullmatch(sides) else " ", gap[0])


def without_hints(text: str) -> str:
    """The text without layout hints, and with a space for each zero-width space."""
    if not _HINT.search(text):
        return text
    return composed(" ".join(_HINT.sub("", text.replace(ZERO_WIDTH_SPACE, " ")).split()))


def _without_colours(pieces: Iterable[str], source: SourceText) -> Iterator[str]:
    """Yields the text without colour codes, in pieces that cut no line end."""
    held, held_offsets = "", array("q")
    for piece in chain(filter(None, pieces), [""]):
        joined = held + _without_surrogates(piece)
        text = _COLOUR.sub("", joined)
        end = len(text) - len(_UNFINISHED.findall(text[-50:])[0]) if piece else len(text)
        offsets = _outside(_COLOUR, joined, held_offsets + array("q", _offsets(piece, source)))
        source.add(text[:end], offsets[:end])
        held, held_offsets = text[end:], offsets[end:]
        yield text[:end]


def _offsets(piece: str, source: SourceText) -> Sequence[int]:
    """The offset of each character of the next piece. A pair of surrogates is one character."""
    offsets = range(source.position, source.position + len(piece))
    source.position = offsets.stop
    if not SURROGATE.search(piece):
        return offsets
    source.pairs.update(offsets[second.start() - 1] for second in _SECOND_SURROGATE.finditer(piece))
    return _outside(_SECOND_SURROGATE, piece, offsets)


def _outside(pattern: re.Pattern[str], text: str, offsets: Sequence[int]) -> "array[int]":
    """The offsets of the characters that are left when the pattern's matches are removed."""
    kept, start = array("q"), 0
    for match in pattern.finditer(text):
        kept.extend(offsets[start : match.start()])
        start = match.end()
    kept.extend(offsets[start:])
    return kept


def composed(text: str) -> str:
    """The text in NFC. That takes quadratic time in a run of combining marks, so runs are cut."""
    return unicodedata.normalize("NFC", _PILED_MARKS.sub(lambda run: _spaced_out(run[0]), text))


def _spaced_out(marks: str) -> str:
    if len(marks) > COMBINING_MARKS:
        warn(f"runs of over {COMBINING_MARKS:,} combining marks are split by a space")
    return " ".join(marks[i : i + COMBINING_MARKS] for i in range(0, len(marks), COMBINING_MARKS))


def _without_surrogates(text: str) -> str:
    """Joins surrogate pairs and replaces lone ones, which a string can hold but no file can."""
    if not SURROGATE.search(text):
        return text
    warn("the text holds surrogates, which are not characters. Each lone one becomes U+FFFD")
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
