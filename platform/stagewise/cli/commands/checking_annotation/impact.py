from stagewise import impact
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import STORED_FLAGS, Flag, like
from stagewise.cli.printing.output import Format, print_frame


@command_for(
    impact,
    examples=[
        "stagewise impact UD_French-ParTUT corrected.conllu",
        "stagewise impact UD_French-ParTUT --metric UAS --metric LAS",
    ],
    flags={
        **STORED_FLAGS,
        "data": like("data", "The data that the systems were run on, or its stored name."),
        "corrected": Flag("Its corrected file or folder. Default: DATA as it is today.", "NEW"),
        "metric": like(
            "metric", "Default: each stage's headline metric, such as LAS.", repeats=True
        ),
    },
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Show each system's score before and after a correction of the gold."""
    frame = impact(**arguments)
    title = f"F1 on {frame.attrs['data']}, before and after the correction"
    if output_format.for_people:
        frame["change"] = frame["change"].map("{:+.2f}".format, na_action="ignore")
        frame = frame.dropna(axis="columns", how="all")
    notes = ["Both scores are of the same stored predictions."]
    print_frame(frame, output_format, title=title, notes=notes, exact=True)
