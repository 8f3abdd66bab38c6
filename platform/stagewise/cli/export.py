from pathlib import Path

from stagewise import export
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import Flag, like
from stagewise.cli.output import Format, print_rows, print_text


@command_for(
    export,
    examples=["stagewise export pipeline.toml exported"],
    flags={
        "pipeline": like("pipeline", "A pipeline file."),
        "folder": Flag("A new or empty folder.", "FOLDER", kind=Path),
    },
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Copy a pipeline and its models into a folder that works on another machine."""
    needs = export(**arguments)
    if output_format is not Format.TABLE:
        print_rows(["need"], [[need] for need in needs], output_format)
        return
    written = arguments["folder"] / "pipeline.toml"
    print_text(f"Wrote {written}. The other machine needs the whole folder, and:")
    for need in needs:
        print_text(f"- {need}")
