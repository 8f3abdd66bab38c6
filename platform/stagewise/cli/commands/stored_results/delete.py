from stagewise import delete
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import Flag
from stagewise.cli.printing.output import Format, print_frame
from stagewise.storage.history.latest import name_runs
from stagewise.support.progress import say


@command_for(
    delete,
    examples=[
        "stagewise delete --run 12 --run 13",
        "stagewise delete --system 'udpipe[preset=quick]' --dataset sample-ud --yes",
    ],
    flags={
        "run": Flag("A run's number.", "ID", kind=int, repeats=True),
        "system": Flag("The runs of this system.", "NAME"),
        "dataset": Flag("The runs on this data set.", "NAME"),
    },
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Delete stored runs, and the recommendations that used them."""
    deleted = delete(**arguments)
    say(f"Deleted {name_runs(deleted['run_id'])}")
    if output_format is not Format.TABLE:
        print_frame(deleted, output_format)
