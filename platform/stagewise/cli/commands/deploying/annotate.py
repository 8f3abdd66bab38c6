import os
import sys
from collections.abc import Iterable
from contextlib import closing
from dataclasses import fields
from pathlib import Path

import click

from stagewise import Pipeline, annotate_files
from stagewise.annotation.corpora.annotating_files import record_workers
from stagewise.annotation.corpora.in_place import only_adds_to
from stagewise.annotation.outputs import Conversion
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import COUNT, Flag, Section, like
from stagewise.cli.printing.output import Format, print_frame, print_text
from stagewise.runtime.resources import Resources
from stagewise.support.errors import InputError, StagewiseError
from stagewise.support.output_files import HomeReceipts, OutputFile
from stagewise.support.progress import say
from stagewise.support.terminal import escape_controls

_STANDARD_STREAM = Path("-")
_LISTED_FAILURES = 20


@command_for(
    annotate_files,
    examples=[
        "stagewise annotate pipeline.toml article.txt -o article.conllu",
        "stagewise annotate pipeline.toml tagged.conllu --from dependency",
        "stagewise annotate pipeline.toml --input-format lines --output-format jsonl",
        "stagewise annotate pipeline.toml notes.csv --text-field body --output-format jsonl",
        "stagewise annotate pipeline.toml articles -o parsed --workers 4",
    ],
    flags={
        "source": Flag(
            "Raw text, CoNLL-U, records or a folder; - is standard input.", "INPUT", kind=Path
        ),
        "more": Flag("Further files or folders.", "MORE", kind=Path, repeats=True),
        "start": like("start", "Keep the input's layers before this stage."),
        "input_format": Flag(
            "auto, text, lines (a sentence each), conllu, iob2, jsonl, csv or parquet.",
            "FORMAT",
            Section.DATA,
        ),
        "output": like(
            "output",
            "A file, or a folder for many files. Default: standard output.",
            value="PATH",
            kind=str,
        ),
        "output_format": Flag("conllu, jsonl or iob2 (entities).", "FORMAT", Section.RESULTS),
        "offsets": Flag("Write each word's place in the text.", section=Section.RESULTS),
        "semantics": Flag(
            "Where senses and roles go: MISC, or Universal Propositions columns.",
            "misc|columns",
            Section.RESULTS,
            kind=click.Choice(["misc", "columns"]),
        ),
        "workers": Flag(
            "Annotate this many files, or parts of a file of records, at once.",
            "N",
            Section.RESOURCES,
            kind=COUNT,
        ),
        "scheduler": Flag("Share the work out on this Dask cluster.", "ADDRESS", Section.RESOURCES),
        "threads": like("threads", "CPU threads a worker. Default: its share of the cores."),
        "report_format": like(
            "output_format", "The report on many files: table, json, csv, markdown or latex."
        ),
    },
)
def command(
    arguments: Arguments,
    source: Path = _STANDARD_STREAM,
    output: str | None = None,
    report_format: Format = Format.TABLE,
) -> None:
    """Stream raw text, CoNLL-U or records through a pipeline, and write CoNLL-U or JSON lines."""
    sources = [source, *arguments.pop("more")]
    target = None if output is None or Path(output) == _STANDARD_STREAM else Path(output)
    is_folder = target is not None and (target.is_dir() or str(output).endswith(os.sep))
    if len(sources) == 1 and not source.is_dir() and not is_folder:
        if report_format is not Format.TABLE:
            raise InputError(
                "--format is for the report that -o FOLDER prints. "
                "For sentences as JSON, pass --output-format jsonl"
            )
        _annotate_one(arguments, source, target)
    elif _STANDARD_STREAM in sources:
        raise InputError("standard input is annotated on its own, to a file or standard output")
    elif target is None:
        raise InputError("each input gets a file of its own, so name their folder with -o")
    else:
        _annotate_files(arguments, sources, target, report_format)


def _annotate_one(arguments: Arguments, source: Path, target: Path | None) -> None:
    conversion = Conversion(**{field.name: arguments[field.name] for field in fields(Conversion)})
    is_piped = source == _STANDARD_STREAM
    if is_piped and sys.stdin.isatty():
        say("Reading standard input; end it with Ctrl-D")
    resources = {name: arguments[name] for name in ("device", "threads", "timeout")}
    with Pipeline(arguments["pipeline"], **resources) as pipeline:
        given, file = Path("/dev/stdin") if is_piped else source, None
        if target is not None:
            is_extended = not is_piped and only_adds_to(source, target, pipeline, conversion)
            inputs = [] if is_extended and HomeReceipts(target).hashes() else [given]
            inputs.append(Path(arguments["pipeline"]).expanduser())
            file = OutputFile(target, overwrite=arguments["overwrite"], inputs=inputs)
        count, scheduler, workers = arguments["workers"], arguments["scheduler"], None
        if count > 1 or scheduler:
            path, given_resources = arguments["pipeline"], Resources(**resources)
            workers = record_workers(path, pipeline, conversion, given_resources, count, scheduler)
        chunks = conversion.output(pipeline, sys.stdin.buffer if is_piped else source, workers)
        write = _print if file is None else file.write
        with closing(chunks):  # so that the workers end, however the writing does
            write(chunk.content for chunk in chunks)


def _annotate_files(arguments: Arguments, sources: list[Path], folder: Path, shown: Format) -> None:
    files = annotate_files(source=sources, output=folder, **arguments)
    if shown is Format.TABLE:  # a corpus has too many files to list
        counts = ", ".join(
            f"{n:,} {status}" for status, n in files.groupby("status").size().items()
        )
        sizes = f"{files['sentences'].sum():,} sentences, {files['words'].sum():,} words"
        print_text(f"Files: {counts}. Their output in {folder} has {sizes}.")
    else:
        print_frame(files, shown)
    if errors := [error.replace("\n", "\n    ") for error in files["error"].dropna()]:
        lines = [f"{len(errors):,} of {len(files):,} files failed", *errors[:_LISTED_FAILURES]]
        if len(errors) > _LISTED_FAILURES:
            lines.append("… --format csv lists them all")
        raise StagewiseError("\n  ".join(lines))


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
