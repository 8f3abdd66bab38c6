import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from stagewise.cli import options as shared
from stagewise.core.document import Document
from stagewise.core.errors import InputError, warn
from stagewise.core.files import write_atomically
from stagewise.core.progress import say
from stagewise.core.stages import Stage
from stagewise.deploy.annotator import Annotator
from stagewise.deploy.inputs import open_input
from stagewise.deploy.loading import deployed_pipeline
from stagewise.formats.conllu import to_conllu
from stagewise.hosting.process import Resources, default_threads


class Semantics(StrEnum):
    MISC = "misc"
    COLUMNS = "columns"


def command(
    pipeline: Annotated[
        str, typer.Argument(metavar="PIPELINE", help="A pipeline file or an exported folder.")
    ],
    file: Annotated[
        Path,
        typer.Argument(metavar="[TEXT_FILE]", help="Raw text or CoNLL-U; - is standard input."),
    ] = Path("-"),
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Default: standard output.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="STAGE", help="Keep the input's layers before this stage."),
    ] = None,
    input_format: Annotated[str, typer.Option(help="auto, text or conllu.")] = "auto",
    semantics: Annotated[
        Semantics,
        typer.Option(help="Where senses and roles go: MISC, or Universal Propositions columns."),
    ] = Semantics.MISC,
    encoding: shared.Encoding = None,
    device: shared.Device = "auto",
    threads: shared.Threads = None,
    timeout: shared.Timeout = None,
) -> None:
    """Stream raw text or CoNLL-U through a pipeline, and write CoNLL-U."""
    first = Stage.named(start) if start else None
    if output is not None and output.is_dir():
        raise InputError(f"{output} is a folder; -o needs the name of a file")
    resources = Resources(device, threads or default_threads(), timeout)
    with closing(Annotator(deployed_pipeline(pipeline), resources)) as annotator:
        is_piped = file == Path("-")
        if is_piped and sys.stdin.isatty():
            say("Reading standard input; end it with Ctrl-D")
        given = open_input(sys.stdin.buffer if is_piped else file, input_format, encoding)
        chunks = _written(annotator.batches(given, first), semantics)
        if output is None or output == Path("-"):
            _print(chunks)
        else:
            write_atomically(output, chunks)


def _written(batches: Iterable[Document], semantics: Semantics) -> Iterator[bytes]:
    is_empty = True
    for batch in batches:
        is_empty = False
        yield to_conllu(batch, semantics=semantics.value).encode()
    if is_empty:
        warn("the input is empty")


def _print(chunks: Iterable[bytes]) -> None:
    try:
        for chunk in chunks:
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python would complain as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
