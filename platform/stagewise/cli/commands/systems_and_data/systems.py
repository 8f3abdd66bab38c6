from stagewise import systems
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import like
from stagewise.cli.printing.output import Format, print_frame


@command_for(
    systems,
    examples=["stagewise systems", "stagewise systems udpipe"],
    flags={"system": like("system", "List this system's settings.")},
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """List the registered systems, or one system's settings."""
    print_frame(systems(**arguments), output_format)
