from typing import Annotated

import typer

from stagewise.cli import options as shared
from stagewise.cli.output import Format, print_frame
from stagewise.experiments.commands import systems


def command(
    system: Annotated[
        str | None, typer.Argument(metavar="[SYSTEM]", help="List this system's settings.")
    ] = None,
    output_format: shared.OutputFormat = Format.TABLE,
) -> None:
    """List the registered systems, or one system's settings."""
    print_frame(systems(system), output_format)
