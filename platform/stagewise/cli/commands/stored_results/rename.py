from stagewise import rename
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import Flag
from stagewise.cli.printing.output import Format, print_frame


@command_for(
    rename,
    examples=[
        "stagewise rename --system 'udpipe[preset=quick]' baseline",
        "stagewise rename --dataset zh_gsd-ud chinese",
        "stagewise rename --run 3 --run 4 tagger-before-the-edit",
    ],
    flags={
        "new": Flag("The new name.", "NEW"),
        "system": Flag("The system to rename.", "OLD"),
        "dataset": Flag("The data set to rename. With --system: only on this data set.", "OLD"),
        "run": Flag("Only this run. Alone, it renames its system.", "ID", kind=int, repeats=True),
    },
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Give a stored system or data set another name."""
    print_frame(rename(**arguments), output_format, title="Renamed")
