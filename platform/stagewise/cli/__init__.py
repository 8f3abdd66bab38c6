"""The `stagewise` command. Each subcommand is the function `command` of a module here."""

import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import TextIO

import typer

from stagewise import __version__
from stagewise.core.errors import InputError, StagewiseError, StagewiseWarning, unknown_name

COMMANDS = (
    "run",
    "train",
    "score",
    "import",
    "compare",
    "recommend",
    "annotate",
    "export",
    "report",
    "grid",
    "sql",
    "runs",
    "systems",
    "check",
    "download",
)


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    for stream in (sys.stdout, sys.stderr):
        # Results hold words of any script, whatever the locale says.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        warnings.simplefilter("once", StagewiseWarning)
        try:
            _application(arguments)(arguments, prog_name="stagewise")
        except StagewiseError as error:
            print(f"error: {error}", file=sys.stderr)
            sys.exit(2 if isinstance(error, InputError) else 1)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            print(f"error: {place}{error.strerror or error}", file=sys.stderr)
            sys.exit(1)


def _application(arguments: Sequence[str]) -> typer.Typer:
    """Imports only the command that was asked for, so that `score` starts at once."""
    application = typer.Typer(
        no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    application.callback()(_stagewise)
    first = arguments[0] if arguments else "--help"
    if not first.startswith("-") and first not in COMMANDS:
        raise unknown_name("command", first, COMMANDS)
    for name in [first] if first in COMMANDS else COMMANDS:
        module = import_module(f"stagewise.cli.{'import_' if name == 'import' else name}")
        application.command(name)(module.command)
    return application


def _print_version(asked: bool) -> None:
    if asked:
        print(f"stagewise {__version__}")
        raise typer.Exit


def _stagewise(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    """Evaluate NLP systems stage by stage, and build the best hybrid pipeline."""


def _show_warning(
    message: Warning | str,
    category: type[Warning],
    filename: str,
    lineno: int,
    file: TextIO | None = None,
    line: str | None = None,
) -> None:
    print(f"warning: {message}", file=sys.stderr)
