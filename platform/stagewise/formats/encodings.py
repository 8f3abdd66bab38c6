"""Choosing a file's encoding, and advising on one that is not Unicode."""

from __future__ import annotations

import codecs
import re

from stagewise.core.errors import InputError, warn

# A byte order mark, or else the zero bytes around a first character that is ASCII.
_SIGNATURES = (
    (rb"\xff\xfe\0\0|[^\0]\0\0\0[^\0]", "utf-32-le"),
    (rb"\0\0\xfe\xff|\0\0\0[^\0]", "utf-32-be"),
    (rb"\xff\xfe|[^\0]\0[^\0]\0", "utf-16-le"),
    (rb"\xfe\xff|\0[^\0]\0[^\0]", "utf-16-be"),
    (rb"\xef\xbb\xbf", "utf-8"),
)
_CHINESE = ("big5", "gbk", "cp950", "gb18030", "big5hkscs", "gb2312")
_SAMPLE_BYTES = 1 << 16


def choose_encoding(start: bytes, asked: str | None, source: str) -> str:
    """Unicode is recognised by itself, so one `--encoding` can serve files of mixed origin."""
    name = "utf-8" if asked is None else _codec_name(asked)
    for signature, encoding in _SIGNATURES:
        if re.match(signature, start):
            return encoding
    if name.startswith("utf") or start.isascii():
        return name
    if _decoded(start, "utf-8") is not None:
        warn(f"{source} is valid UTF-8, so it was read as that and not as {asked}")
        return "utf-8"
    if name in _CHINESE and _plausibility(start, name) < 0.8 and (guess := _guess(start)):
        warn(f"{source} was read as {asked}, but it looks like {guess}: try --encoding {guess}")
    return name


def advice(sample: bytes) -> str:
    """What to do about bytes that could not be decoded."""
    if guess := _guess(sample):
        return f"It looks like {guess}: pass --encoding {guess}"
    return "Name the file's encoding with --encoding, such as cp1252, big5 or gbk"


def _codec_name(asked: str) -> str:
    try:
        "a".encode(asked)
    except (LookupError, ValueError):
        raise InputError(
            f"unknown encoding {asked!r}. Use a name such as utf-8, cp1252, latin-1, big5 or gbk"
        ) from None
    name = codecs.lookup(asked).name
    return "utf-8" if name == "utf-8-sig" else name


def _decoded(sample: bytes, encoding: str) -> str | None:
    try:
        # The sample may end in the middle of a character.
        return codecs.getincrementaldecoder(encoding)().decode(sample)
    except UnicodeError:
        return None


def _guess(sample: bytes) -> str | None:
    scores = {encoding: _plausibility(sample, encoding) for encoding in _CHINESE}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] > 0.9 else None


def _plausibility(sample: bytes, encoding: str) -> float:
    """Big5 and GBK each decode most of the other's bytes, but into rare characters."""
    text = _decoded(sample[:_SAMPLE_BYTES], encoding) or ""
    characters = [character for character in text if not character.isascii()]
    return sum(map(_is_common, characters)) / len(characters) if characters else 0.0


def _is_common(character: str) -> bool:
    # Both standards put their few thousand everyday characters in one range.
    return (
        character in "，。、；：？！（）《》「」“”‘’—…·"
        or b"\xb0\xa1" <= character.encode("gb2312", "ignore") <= b"\xd7\xf9"
        or b"\xa4\x40" <= character.encode("big5", "ignore") <= b"\xc6\x7e"
    )
