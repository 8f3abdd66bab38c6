from stagewise import run
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import COUNT, Flag, Section
from stagewise.cli.printing.output import Format
from stagewise.cli.printing.planned_work import print_work
from stagewise.cli.printing.summary import print_results


@command_for(
    run,
    examples=[
        "stagewise run UD_Chinese-GSD udpipe dependency",
        "stagewise run UD_English-EWT biaffine dependency --with pos=udpipe --preset quick",
    ],
    flags={
        "limit": Flag(
            "Try a sample of this many sentences, kept apart from whole runs.",
            "N",
            Section.DATA,
            kind=COUNT,
        )
    },
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Evaluate a system and store its scores. Trains first if there is no model."""
    if arguments["dry_run"]:
        print_work(run(**arguments), output_format)
    else:
        print_results(run(**arguments), output_format, arguments["by"])
