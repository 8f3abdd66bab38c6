from stagewise import merge
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import Flag
from stagewise.cli.printing.output import Format, print_frame
from stagewise.support.progress import say


@command_for(
    merge,
    examples=["stagewise merge colleague.db", "stagewise merge postgresql://me@cluster/stagewise"],
    flags={"other": Flag("A URL or an SQLite file. It is only read.", "OTHER_DATABASE")},
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Bring in the runs and recommendations of another database."""
    runs = merge(**arguments)
    new = runs.loc[runs["new"].astype(bool)]
    say(f"Runs brought in: {len(new):,}. Here already: {len(runs) - len(new):,}.")
    if not output_format.for_people:
        print_frame(runs, output_format)
    elif len(new):
        print_frame(new.drop(columns="new"), output_format)
