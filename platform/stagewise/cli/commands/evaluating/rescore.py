from stagewise import rescore
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import STORED_FLAGS, like
from stagewise.cli.printing.output import Format, print_frame


@command_for(
    rescore,
    examples=[
        "stagewise rescore UD_English-GUM --by meta:genre",
        "stagewise rescore UD_English-EWT --plugin scorers.py",
    ],
    flags={
        **STORED_FLAGS,
        "split": like("split", "Only this split's runs. Default: all."),
    },
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Add new metrics and factors to stored runs, without running a system."""
    print_frame(rescore(**arguments), output_format)
