"""Reading a file or a stream in any of the formats."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO

from stagewise.core.document import Document
from stagewise.core.sentence import Sentence
from stagewise.formats.io.decoding import utf8_chunks
from stagewise.formats.io.decompression import stream_chunks
from stagewise.formats.reader import standoff
from stagewise.formats.reader.blocks import Block, read_blocks
from stagewise.formats.reader.conllu_plus import as_read, declared_columns, with_columns_in_misc
from stagewise.formats.reader.layouts import is_column_file
from stagewise.formats.reader.parsing import Parser, no_sentences, parse_blocks
from stagewise.formats.reader.size_limits import limited_chunks


def read_document(path: str | Path, *, gold: bool = True, encoding: str | None = None) -> Document:
    """Reads CoNLL-U, CoNLL-X, CoNLL-2009, Universal Propositions or a column file of entities.

    The content tells them apart.
    Gold must have sound trees, or none. With `gold=False`, broken ones are kept for the scorer.
    The file is read as `encoding`, else as its byte order mark says, else as UTF-8.
    """
    path, source = Path(path), str(path)
    chunks = utf8_chunks(limited_chunks(path), source, encoding)
    start = list(islice(chunks, 1))
    if start and is_column_file(start[0], path.name):
        from stagewise.formats.entities.column_files import read_column_file

        return read_column_file(chain(start, chunks), source)
    rest = read_blocks(chain(start, chunks), source)
    first = list(islice(rest, 1))
    names = as_read(declared_columns(first[0].data)) if first else []
    if standoff.SENSE_COLUMN not in names:
        return parse_blocks(chain(first, rest), source, gold=gold)
    blocks = [*first, *rest]
    if "FORM" in names:
        treebank = parse_blocks(blocks, source, gold=gold)
    else:
        beside = standoff.find_treebank(path, first[0].data)
        treebank = parse_blocks(file_blocks(beside, encoding), str(beside), gold=gold)
    return standoff.join(treebank, blocks, names, source)


def stream_sentences(
    stream: IO[bytes], *, source: str, encoding: str | None = None
) -> Iterator[Sentence]:
    """Reads in bounded memory, as `gold=False` does.

    A stream cannot look ahead, so whether a layer is absent is judged a megabyte at a time.
    The P-columns of CoNLL-X and CoNLL-2009 go into MISC, so that CoNLL-U output keeps them.
    """
    layout = None
    for block in read_blocks(utf8_chunks(stream_chunks(stream, source), source, encoding), source):
        parser = Parser(source, gold=False, layout=layout, keep_p_columns=True)
        parser.add(block)
        sentences, layout = parser.finish() or (), parser.layout
        yield from (
            map(with_columns_in_misc, sentences) if layout and layout.p_columns else sentences
        )
    if layout is None:
        raise no_sentences(source)


def file_blocks(path: Path, encoding: str | None) -> Iterator[Block]:
    return read_blocks(utf8_chunks(limited_chunks(path), str(path), encoding), str(path))
