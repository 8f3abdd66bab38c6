from pathlib import Path

from stagewise import correct
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import Flag, like
from stagewise.cli.printing.output import Format, print_frame


@command_for(
    correct,
    examples=["stagewise correct corpus.conllu decisions.csv -o corrected.conllu"],
    flags={
        "file": Flag("The annotated file to correct.", "FILE", kind=Path),
        "decisions": Flag(
            "The CSV of `audit` or `agree --disagreements`, with yes under `accept`.",
            "DECISIONS.csv",
            kind=Path,
        ),
        "output": like("output", "The corrected file."),
    },
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Apply the accepted suggestions to a treebank file, and change nothing else."""
    changes = correct(**arguments)
    note = f"Wrote {arguments['output']}. `stagewise impact` shows the scores before and after."
    print_frame(changes, output_format, notes=[note], exact=True)
