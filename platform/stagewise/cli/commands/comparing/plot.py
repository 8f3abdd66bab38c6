from pathlib import Path

from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import FLAGS, RANKING_FLAGS, Flag, Section, like
from stagewise.cli.printing.output import Format, print_records
from stagewise.figures.plotting import KINDS, plot
from stagewise.support.progress import say


@command_for(
    plot,
    examples=[
        "stagewise plot factor UD_Chinese-GSD --by distance --metric LAS -o distance.pdf",
        "stagewise plot frontier UD_Chinese-GSD -o frontier.svg",
        "stagewise plot transfer UD_French-ParTUT UD_French-Sequoia -o transfer.png",
    ],
    flags={
        **RANKING_FLAGS,
        "kind": Flag(f"{', '.join(KINDS[:-1])} or {KINDS[-1]}.", "KIND"),
        "output": like("output", "The PDF, SVG or PNG file to write."),
        "metric": FLAGS["metric"],
        "by": Flag("The factor to draw, or that of --bucket.", "FACTOR", Section.SCORE),
        "bucket": Flag("Draw the score in this bucket of --by.", "NAME", Section.SCORE),
        "split": like("split", "Default: as in rank; for a frontier, the one that recommend used."),
        "width": Flag("The figure's width.", "INCHES", kind=float),
    },
)
def command(arguments: Arguments, output: Path, output_format: Format = Format.TABLE) -> None:
    """Draw stored runs for a paper. With --format, also print the numbers that are drawn."""
    rows = plot(arguments.pop("kind"), *arguments.pop("data"), **arguments, output=output).rows
    say(f"Wrote {output}")
    if output_format is not Format.TABLE:
        print_records(rows, output_format)
