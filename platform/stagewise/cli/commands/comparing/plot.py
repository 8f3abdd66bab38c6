from pathlib import Path

from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import DRAW_FLAGS, Flag, Section, like
from stagewise.cli.printing.output import Format, print_records
from stagewise.figures.plotting import KINDS, draw
from stagewise.support.progress import say


@command_for(
    draw,
    examples=[
        "stagewise plot factor UD_Chinese-GSD --by distance --metric LAS -o distance.pdf",
        "stagewise plot frontier UD_Chinese-GSD -o frontier.svg",
        "stagewise plot transfer UD_French-ParTUT UD_French-Sequoia -o transfer.png",
    ],
    flags={
        "kind": Flag(f"{', '.join(KINDS[:-1])} or {KINDS[-1]}.", "KIND"),
        "data": like("data", "A treebank, or its stored name.", repeats=True),
        "output": like("output", "The PDF, SVG or PNG file to write."),
        "systems": Flag("Only these stored systems; * stands for any text.", "A,B"),
        "metric": Flag(
            "Default: the last stage's headline metric, such as LAS.", "METRIC", Section.SCORE
        ),
        "by": Flag("The factor to draw, or that of --bucket.", "FACTOR", Section.SCORE),
        "bucket": Flag("Draw the score in this bucket of --by.", "NAME", Section.SCORE),
        "split": like("split", "Default: as in rank; for a frontier, the one that recommend used."),
        "start": like("start", "Only runs in which this is the first stage that is not gold."),
        "width": Flag("The figure's width.", "INCHES", kind=float),
        **DRAW_FLAGS,
    },
)
def command(arguments: Arguments, output: Path, output_format: Format = Format.TABLE) -> None:
    """Draw stored runs for a paper. With --format, also print the numbers that are drawn."""
    rows = draw(**arguments, output=output).rows
    say(f"Wrote {output}")
    if output_format is not Format.TABLE:
        print_records(rows, output_format)
