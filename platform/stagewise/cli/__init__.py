"""The `stagewise` command. Each subcommand is the `command` of a module in `commands`."""

import atexit
import gc
import keyword
import sys
import traceback
import warnings
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import NoReturn

import click

from stagewise import __version__
from stagewise.support.errors import InputError, StagewiseError, StagewiseWarning, unknown_name
from stagewise.support.invocation import command_line, invoked_as
from stagewise.support.progress import say

# In the order of the work: each package of `commands`, its heading in `--help`, and its commands.
JOBS = {
    "evaluating": ("Evaluate systems", "run train score import grid rescore"),
    "comparing": ("Compare them", "compare rank plot"),
    "finding_errors": ("Find their errors", "report find predictions"),
    "checking_annotation": ("Check and correct annotation", "audit agree correct impact"),
    "deploying": ("Choose and deploy a pipeline", "recommend distill annotate export serve"),
    "sharing": ("Share a study", "bundle verify"),
    "stored_results": ("Manage stored results", "runs sql rename delete merge models"),
    "systems_and_data": ("Get systems and data", "systems check download"),
}
COMMANDS = {name: package for package, (_, names) in JOBS.items() for name in names.split()}


class _Commands(click.Group):
    """Imports only the command that was asked for, so that `score` starts at once."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            raise unknown_name("command", cmd_name, COMMANDS)
        return load_command(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        # Click would cut each summary short at the end of the line.
        width = max(map(len, COMMANDS))
        for heading, names in JOBS.values():
            helps = {name: load_command(name).get_short_help_str(200) for name in names.split()}
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), text) for name, text in helps.items()])


def load_command(name: str) -> click.Command:
    module = f"{COMMANDS[name]}.{name}{'_' if keyword.iskeyword(name) else ''}"
    command: click.Command = import_module(f"stagewise.cli.commands.{module}").command
    command.name = name
    return command


@click.group(
    cls=_Commands,
    context_settings={"max_content_width": 100},
    epilog="`stagewise COMMAND --help` lists a command's options, with examples.",
)
@click.version_option(__version__, message="stagewise %(version)s", help="Print the version.")
def _stagewise() -> None:
    """Evaluate NLP systems stage by stage, and build the best hybrid pipeline."""


def main(arguments: Sequence[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        # Results hold words of any script, whatever the locale says.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    sys.excepthook = _show_traceback
    # Commands make many small objects and few cycles, so the usual 700 collects far too often.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    invocation = command_line(sys.argv[1:] if arguments is None else arguments)
    with warnings.catch_warnings(), invoked_as(invocation):
        # The filter "once" repeats a text that another module raises, or after any filter changes.
        warnings.showwarning = partial(_show_warning, set())
        warnings.simplefilter("always", StagewiseWarning)
        try:
            sys.exit(_stagewise.main(arguments, "stagewise", standalone_mode=False) or 0)
        except click.exceptions.NoArgsIsHelpError as error:
            print(error.format_message())
            sys.exit(2)
        except click.UsageError as error:
            path = error.ctx.command_path if error.ctx else "stagewise"
            _fail(f"{error.format_message()}\nSee `{path} --help`.", 2)
        except click.Abort as error:
            if isinstance(error.__cause__, EOFError):
                _fail(f"the input ended too soon: {error.__cause__}")
            sys.exit(130)
        except StagewiseError as error:
            _fail(str(error), 2 if isinstance(error, InputError) else 1)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            _fail(f"{place}{error.strerror or error}")
        except MemoryError as error:
            # The frames hold what filled the memory, and printing needs some.
            error.__traceback__ = error.__context__ = None
            _fail("out of memory. Use a smaller input, or a machine with more memory")


def _fail(message: str, status: int = 1) -> NoReturn:
    say(f"error: {message}")
    sys.exit(status)


def _show_traceback(kind: object, error: BaseException, frames: object) -> None:
    """Prints a traceback without passwords or controls, since it may quote users' data."""
    say("".join(traceback.format_exception(error)).rstrip())


def _show_warning(shown: set[str], message: Warning | str, *_: object, **__: object) -> None:
    if str(message) not in shown:
        shown.add(str(message))
        say(f"warning: {message}")


__all__: list[str] = []
