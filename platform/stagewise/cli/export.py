from pathlib import Path
from typing import Annotated

import typer

from stagewise.deploy.exporting import export


def command(
    pipeline: Annotated[str, typer.Argument(metavar="PIPELINE", help="A pipeline file.")],
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new or empty folder.")],
) -> None:
    """Copy a pipeline and its models into a folder that works on another machine."""
    needs = export(pipeline, folder)
    print(f"Wrote {folder / 'pipeline.toml'}. The other machine needs the whole folder, and:")
    for need in needs:
        print(f"- {need}")
