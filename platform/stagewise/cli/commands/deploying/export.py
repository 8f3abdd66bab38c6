from pathlib import Path

from stagewise import export
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import Flag, like
from stagewise.cli.printing.output import Format, print_rows, print_text
from stagewise.exports.measuring import SIZE, SPEED, Change
from stagewise.support.progress import say


@command_for(
    export,
    examples=[
        "stagewise export pipeline.toml exported",
        "stagewise export pipeline.toml fast --optimize --data UD_English-EWT",
    ],
    flags={
        "pipeline": like("pipeline", "A pipeline file."),
        "folder": Flag("A new or empty folder.", "FOLDER", kind=Path),
        "optimize": Flag(
            "Convert each model that has a faster form, and compare speed, size and dev scores."
        ),
        "max_loss": Flag(
            "How many points of F1 --optimize may cost a stage.", "POINTS", kind=float
        ),
        "data": like(
            "data", "What --optimize measures on. Default: the dev split of the model's own data."
        ),
    },
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Copy a pipeline and its models into a folder that works on another machine."""
    exported = export(**arguments)
    written = arguments["folder"] / "pipeline.toml"
    lines = [f"Wrote {written}. The other machine needs the whole folder, and:"]
    lines += [f"- {need}" for need in exported]
    if exported.changes and output_format.for_people:
        rows = list(map(_shown, exported.changes))
        print_rows([*Change._fields, "change"], rows, output_format, notes=exported.notes)
    elif exported.changes:
        print_rows(Change._fields, exported.changes, output_format)
        lines = [*exported.notes, *lines]
    elif output_format is not Format.TABLE:
        print_rows(["need"], [[need] for need in exported], output_format)
        return
    for line in lines:
        (print_text if output_format is Format.TABLE else say)(line)


def _shown(change: Change) -> list[object]:
    measure, before, after = change
    is_score = measure not in (SIZE, SPEED)
    return [*change, f"{after - before:+.2f}" if is_score else f"{after / before - 1:+.0%}"]
