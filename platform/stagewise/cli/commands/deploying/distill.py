from pathlib import Path

from stagewise import distill
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import COUNT, Flag, Section, like
from stagewise.cli.printing.output import Format, print_frame, print_verdicts
from stagewise.cli.printing.planned_work import print_work
from stagewise.support.progress import say


@command_for(
    distill,
    examples=[
        "stagewise distill teacher.toml UD_Chinese-GSD --text wikipedia",
        "stagewise distill exported UD_English-EWT --text news.txt.gz --text mail --workers 4",
    ],
    flags={
        "teacher": Flag("A pipeline file or an exported folder.", "TEACHER"),
        "data": like("data", "A treebank folder or module:Class, with train and dev splits."),
        "text": Flag(
            "Raw text for the teacher to annotate.", "FILE_OR_FOLDER", kind=Path, repeats=True
        ),
        "output": like("output", "The student's pipeline file."),
        "student": Flag("The system to train.", "SYSTEM", Section.SYSTEM),
        "no_gold_only": Flag(
            "Do not also train the student without the text.", section=Section.SYSTEM
        ),
        "workers": Flag("Annotate with this many teachers.", "N", Section.RESOURCES, kind=COUNT),
        "scheduler": Flag("Annotate on this Dask cluster.", "ADDRESS", Section.RESOURCES),
        "name": like("name", "The student's stored name."),
    },
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Train a small, fast student on a teacher's annotation of your raw text."""
    table = distill(**arguments)
    if arguments["dry_run"]:
        # As in the result, a role says more than a student's long name.
        shown = table.drop(columns="system") if output_format.for_people else table
        print_work(shown, output_format)
        return
    verdict, notes = table.attrs["verdict"], table.attrs["notes"]
    if not output_format.for_people:
        say(verdict)
        print_frame(table, output_format)
        return
    shown = table.loc[:, :"megabytes"].rename(
        columns={"role": "", "words_per_second": "words/s", "megabytes": "MB"}
    )
    shown["words/s"] = shown["words/s"].astype(float).round().astype("Int64")
    shown["run"] = table["run_id"]
    if output_format is Format.TABLE:
        print_verdicts([verdict])
    print_frame(
        shown, output_format, notes=notes if output_format is Format.TABLE else [verdict, *notes]
    )
