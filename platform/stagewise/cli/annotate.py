import os
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import click

from stagewise import Sentence, annotate
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import Flag, Section, like
from stagewise.core.errors import InputError, warn
from stagewise.core.files import write_atomically
from stagewise.core.progress import say
from stagewise.core.terminal import escape_controls
from stagewise.formats.conllu import Semantics, to_conllu

_STANDARD_STREAM = Path("-")


@command_for(
    annotate,
    examples=[
        "stagewise annotate pipeline.toml article.txt -o article.conllu",
        "stagewise annotate pipeline.toml tagged.conllu --from dependency",
    ],
    flags={
        "source": Flag("Raw text or CoNLL-U; - is standard input.", "TEXT_FILE", kind=Path),
        "start": like("start", "Keep the input's layers before this stage."),
        "input_format": Flag("auto, text, lines or conllu.", "FORMAT", Section.DATA),
        "offsets": Flag("Write each word's place in the text.", section=Section.RESULTS),
        "output": like("output", "Default: standard output."),
        "semantics": Flag(
            "Where senses and roles go: MISC, or Universal Propositions columns.",
            "misc|columns",
            Section.RESULTS,
            kind=click.Choice(["misc", "columns"]),
        ),
    },
)
def command(
    arguments: Arguments,
    source: Path = _STANDARD_STREAM,
    output: Path | None = None,
    semantics: Semantics = "misc",
) -> None:
    """Stream raw text or CoNLL-U through a pipeline, and write CoNLL-U."""
    if output is not None and output.is_dir():
        raise InputError(f"{output} is a folder; -o needs the name of a file")
    is_piped = source == _STANDARD_STREAM
    if is_piped and sys.stdin.isatty():
        say("Reading standard input; end it with Ctrl-D")
    sentences = annotate(source=sys.stdin.buffer if is_piped else source, **arguments)
    chunks = _written(sentences, semantics)
    if output is None or output == _STANDARD_STREAM:
        _print(chunks)
    else:
        write_atomically(output, chunks)


def _written(sentences: Iterator[Sentence], semantics: Semantics) -> Iterator[bytes]:
    is_empty = True
    # Whether a sentence without senses gets their columns depends on its neighbours.
    while group := list(islice(sentences, 1000 if semantics == "columns" else 1)):
        is_empty = False
        yield to_conllu(group, semantics=semantics).encode()
    if is_empty:
        warn("the input is empty")


def _print(chunks: Iterable[bytes]) -> None:
    if sys.stdout.isatty():
        chunks = (escape_controls(chunk.decode()).encode() for chunk in chunks)
    try:
        for chunk in chunks:
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python would complain as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
