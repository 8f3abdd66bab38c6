"""Replaces single cells of a treebank file, and keeps every other byte."""

import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from stagewise.core.document import Document
from stagewise.core.sentence import Sentence
from stagewise.core.stages import LAYERS, SPAN_LAYERS, Kind
from stagewise.formats.io.decoding import encoding_of
from stagewise.formats.reader.layouts import Layout
from stagewise.formats.reader.parsing import Parser
from stagewise.formats.reader.size_limits import limited_chunks
from stagewise.formats.reading import file_blocks, read_document
from stagewise.formats.span_tags import iob2_tags
from stagewise.support.errors import InputError, withheld_warnings

# The line ends that the reader counts. The group keeps them when a text is split.
_LINE_END = re.compile(r"(\r\r\n|\r\n|\r|\n)")


class Edit(NamedTuple):
    """A cell's new text. `sentence` and `word` count from 0."""

    sentence: int
    word: int
    layer: str
    text: str


def editable_layers() -> list[str]:
    """The layers of annotation that have one cell for each word."""
    kinds = (Kind.LABELS, Kind.HEADS, Kind.SPANS)
    return [name for name, layer in LAYERS.items() if layer.column and layer.kind in kinds]


def cell_texts(sentence: Sentence, layer: str) -> list[str]:
    """A layer as a file spells it: `_` for no value, and spans as IOB2 tags."""
    values = getattr(sentence, layer)
    if values is None:
        return ["_"] * len(sentence)
    if layer in SPAN_LAYERS:
        return iob2_tags(values, len(sentence))
    return ["_" if value is None else str(value) for value in values]


def edited_file(
    path: Path, document: Document, edits: Sequence[Edit], encoding: str | None
) -> tuple[bytes, Document]:
    """The file's bytes after the edits, and the document that they hold.

    `document` is the file as it was read. The new bytes are read back, and anything but the wanted
    annotation is an error.
    """
    original = b"".join(limited_chunks(path))
    codec = encoding_of(original, encoding)
    text = original.decode(codec)
    if text.encode(codec) != original:
        raise InputError(f"{path} cannot be written back byte for byte as {codec}")
    pieces, layout = _LINE_END.split(text), _layout(path, encoding)
    for edit in edits:
        index = 2 * (_line(document, edit) - 1)
        old = cell_texts(document[edit.sentence], edit.layer)[edit.word]
        pieces[index] = _edited_line(pieces[index], layout, edit, old)
    try:
        content = "".join(pieces).encode(codec)
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise InputError(f"{path} is in {codec}, which has no {character!r}") from None
    with tempfile.TemporaryDirectory() as folder, withheld_warnings():
        (copy := Path(folder, path.name)).write_bytes(content)
        try:
            result = read_document(copy, gold=False, encoding=encoding)
        except InputError as error:
            cause = str(error).replace(str(copy), str(path))
            raise InputError(f"the corrected file could not be read: {cause}") from None
    _check_result(path, document, result, edits)
    return content, result


def _line(document: Document, edit: Edit) -> int:
    columns = document.columns
    assert columns.lines is not None
    return int(columns.lines[columns.sentence_starts[edit.sentence] + edit.word])


def _layout(path: Path, encoding: str | None) -> Layout | None:
    """Which column holds which layer. None for a file with only words and span tags."""
    parser = Parser(str(path), gold=False)
    try:
        parser.add(next(file_blocks(path, encoding)))
    except InputError:
        return None
    return parser.layout


def _edited_line(line: str, layout: Layout | None, edit: Edit, old: str) -> str:
    """The line with the new text, or unchanged if it has no such cell."""
    if edit.layer in SPAN_LAYERS:
        # A tag is a cell of its own, or the value of a key in MISC.
        found = list(re.finditer(rf"(?<=[\s=]){re.escape(old)}(?![^\s|])", line))
        keyed = [
            one for one in found if line[: one.start()].endswith(f"{LAYERS[edit.layer].column}=")
        ]
        spans = [one.span() for one in (keyed or found)[-1:]]
    elif layout is not None and edit.layer in layout.layers:
        cells = re.finditer(r"(?<![^\t])[^\t]*" if "\t" in line else r"\S+", line)
        spans = [cell.span() for cell in cells][layout.layers[edit.layer] - layout.added :]
    else:
        spans = []
    if not spans:
        return line
    start, end = spans[0]
    # Padding and a spreadsheet's quotes stay.
    cell = line[start:end].replace(old, edit.text, 1) if old in line[start:end] else edit.text
    return line[:start] + cell + line[end:]


def _check_result(path: Path, before: Document, after: Document, edits: Iterable[Edit]) -> None:
    wanted = {(edit.sentence, edit.layer, edit.word): edit.text for edit in edits}
    for index in sorted({sentence for sentence, _, _ in wanted}):
        for layer in ("forms", *editable_layers()):
            pairs = zip(*(cell_texts(one[index], layer) for one in (before, after)), strict=True)
            for word, (old, new) in enumerate(pairs):
                if new != (text := wanted.get((index, layer, word), old)):
                    raise InputError(
                        f"{path}:{_line(before, Edit(index, word, layer, text))}: the "
                        f"{LAYERS[layer].item} should become {text}, but it would be read as {new}"
                    )
