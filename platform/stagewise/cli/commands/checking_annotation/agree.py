from stagewise import agree
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import Flag
from stagewise.cli.printing.output import Format, print_frame


@command_for(
    agree,
    examples=[
        "stagewise agree first.conllu second.conllu",
        "stagewise agree first.conllu second.conllu --disagreements --format csv",
    ],
    flags={
        "first": Flag("An annotated file.", "FILE"),
        "second": Flag("Another annotation of the same sentences, in any order.", "FILE"),
        "per_label": Flag("A row for each tag and label, with a 95% interval."),
        "disagreements": Flag("A row for each difference. `correct` applies them to the first."),
    },
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Measure how far two annotations of the same text agree, with kappa for each layer."""
    frame = agree(**arguments)

    def for_each_file(name: str) -> str:
        first, second = frame.attrs[name]
        return f"{first:,} of {arguments['first']} and {second:,} of {arguments['second']}."

    notes = [
        f"Sentences in common: {frame.attrs['sentences']:,}. Left out: {for_each_file('left_out')}"
    ]
    if any(frame.attrs["broken_trees"]):
        notes.append(f"Broken trees: {for_each_file('broken_trees')}")
    if arguments["labels"] == "full":
        notes.append("Labels are compared in full.")
    if output_format.for_people and "kappa" in frame:
        # Two decimals would show 0.996 as perfect.
        frame["kappa"] = frame["kappa"].map("{:.3f}".format, na_action="ignore")
    if output_format.for_people and arguments["disagreements"]:
        frame = frame.drop(columns=["sentence", "place", "accept"])
    print_frame(frame, output_format, notes=notes, exact=True)
