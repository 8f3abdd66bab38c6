from pathlib import Path

from stagewise import import_predictions
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import Flag
from stagewise.cli.printing.output import Format
from stagewise.cli.printing.summary import print_results


@command_for(
    import_predictions,
    examples=["stagewise import UD_Chinese-GSD parsed.conllu --name my-parser --from dependency"],
    flags={"file": Flag("The system's output.", "FILE", kind=Path)},
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Score and store predictions made elsewhere. --from says what the system was given."""
    print_results(import_predictions(**arguments), output_format, arguments["by"])
