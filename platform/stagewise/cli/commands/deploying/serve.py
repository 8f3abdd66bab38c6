import sys
from collections.abc import Callable

import click

from stagewise import serve
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import COUNT, Flag, Section, like
from stagewise.cli.printing.output import Format, print_rows
from stagewise.support import limits
from stagewise.support.progress import say


@command_for(
    serve,
    examples=[
        "stagewise serve pipeline.toml",
        "stagewise serve exported --host 0.0.0.0 --port 8001 --name english",
    ],
    flags={
        "host": Flag("The address to listen on.", "ADDRESS"),
        "port": Flag("0 takes a free one.", "N", kind=click.IntRange(0, 65535)),
        "allow_host": Flag(
            "A name that clients may call it by, or whose pages may use it.", "NAME", repeats=True
        ),
        "name": Flag("What clients call the model. Default: the pipeline's name.", "LABEL"),
        "max_body": Flag("The largest request.", "BYTES", Section.RESOURCES, kind=COUNT),
        "max_queue": Flag("How many requests may wait.", "N", Section.RESOURCES, kind=COUNT),
        "timeout": like(
            "timeout",
            "Stop a system that is silent for this long. "
            f"Default: {limits.SERVING_SECONDS}, and more for a long text.",
        ),
        "on_ready": None,
    },
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Annotate over HTTP, with JSON, UDPipe's REST protocol and a page that draws trees."""

    def announce(url: str, stop: Callable[[], None]) -> None:
        say(f"Serving on {url}; stop it with Ctrl-C")
        if output_format is not Format.TABLE:
            print_rows(["url"], [[url]], output_format)
            sys.stdout.flush()

    serve(**arguments, on_ready=announce)
