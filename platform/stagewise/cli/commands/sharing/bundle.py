from pathlib import Path

from stagewise import bundle
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import Flag, like
from stagewise.cli.printing.output import Format, print_frame


@command_for(
    bundle,
    examples=["stagewise bundle UD_French-ParTUT UD_French-Sequoia -o study.zip"],
    flags={
        "data": like("data", "A treebank folder, a file or a stored name.", repeats=True),
        "output": like("output", "The zip file to write."),
        "with_data": Flag("Include the gold, if its licence allows."),
        "with_models": Flag("Include the trained models, which hold words of their data."),
        "include": Flag("Another file to add, such as a plug-in.", "FILE", kind=Path, repeats=True),
    },
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Write a study's runs, predictions, settings and source as one archive for `verify`."""
    runs = bundle(**arguments)
    if output_format.for_people:
        runs = runs[["run_id", "dataset", "split", "system", "seed"]]
    gold = "with" if arguments["with_data"] else "without"
    print_frame(runs, output_format, notes=[f"Wrote {arguments['output']}, {gold} the gold."])
