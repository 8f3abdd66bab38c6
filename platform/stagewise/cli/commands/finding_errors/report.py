from stagewise import write_report
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import STORED_FLAGS
from stagewise.cli.printing.output import Format, print_rows
from stagewise.support.progress import say


@command_for(
    write_report,
    examples=["stagewise report UD_Chinese-GSD -o chinese.html"],
    flags=STORED_FLAGS,
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Write one HTML file that shows the stored runs on a data set, and opens offline."""
    path = write_report(**arguments)
    say(f"Wrote {path}")
    if output_format is not Format.TABLE:
        print_rows(["file"], [[str(path)]], output_format)
