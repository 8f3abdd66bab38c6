"""From bytes in any encoding, with any line ends, to UTF-8 with LF."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO

import numpy as np

from stagewise.core.errors import InputError
from stagewise.formats.encodings import advice, choose_encoding
from stagewise.formats.unpacking import stream_chunks


def stream_text(stream: IO[bytes], *, source: str, encoding: str | None = None) -> Iterator[str]:
    """The stream's text in pieces of bounded size, which may end in the middle of a word."""
    for chunk in utf8_chunks(stream_chunks(stream, source), source, encoding):
        yield chunk.decode()


def utf8_chunks(chunks: Iterable[bytes], source: str, encoding: str | None) -> Iterator[bytes]:
    """Chunks of whole characters, without a byte order mark or carriage returns."""
    line = 1
    held = b""
    try:
        for chunk in _transcoded(iter(chunks), source, encoding):
            chunk, held = held + chunk, b""
            if b"\r" in chunk:
                # The LF that completes a line end may be in the next chunk.
                end = len(chunk) - chunk.endswith(b"\r") - chunk.endswith(b"\r\r")
                chunk, held = _with_line_feeds(chunk[:end]), chunk[end:]
            if (zero := chunk.find(b"\0")) >= 0:
                raise InputError(
                    f"{source}:{line + count_lines(chunk[:zero])}: a NUL byte: this is not text, "
                    "or it is partly UTF-16. Save it as UTF-8, or name its --encoding"
                )
            line += count_lines(chunk)
            if chunk:
                yield chunk
    except _Undecodable as error:
        line += count_lines(_with_line_feeds(held + error.before))
        raise InputError(f"{source}:{line}: {error}") from None
    if held:
        yield _with_line_feeds(held)


def count_lines(data: bytes) -> int:
    # Several times as fast as bytes.count.
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


class _Undecodable(Exception):
    def __init__(self, cause: str, before: bytes = b"") -> None:
        super().__init__(cause)
        self.before = before


def _transcoded(chunks: Iterator[bytes], source: str, asked: str | None) -> Iterator[bytes]:
    start = next(chunks, b"")
    encoding = choose_encoding(start, asked, source)
    decoder = codecs.getincrementaldecoder(encoding)()
    for number, chunk in enumerate(chain([start], chunks, [b""])):
        data = decoder.getstate()[0] + chunk
        try:
            text = decoder.decode(chunk, final=not chunk)
            if encoding == "utf-8":
                data = data[: len(data) - len(decoder.getstate()[0])]
            else:
                data = text.encode()
        except UnicodeDecodeError as error:
            raise _undecodable(error, encoding, is_last=not chunk) from None
        except UnicodeError as error:
            raise _Undecodable(f"not valid {encoding} ({error}). {advice(data)}") from None
        yield data.removeprefix(codecs.BOM_UTF8) if number == 0 else data


def _undecodable(error: UnicodeDecodeError, encoding: str, *, is_last: bool) -> _Undecodable:
    data = error.object
    if is_last:
        hint = "The file is cut short, or it needs another --encoding"
    else:
        hint = advice(data[data.rfind(b"\n", 0, error.start) + 1 :])
    return _Undecodable(
        f"byte 0x{data[error.start]:02X} is not valid {encoding.upper()}. {hint}",
        data[: error.start].decode(encoding, "replace").encode(errors="replace"),
    )


def _with_line_feeds(data: bytes) -> bytes:
    # CR CR LF is what CRLF becomes when Windows writes it in text mode.
    return data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
