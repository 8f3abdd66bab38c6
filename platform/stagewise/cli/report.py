from pathlib import Path
from typing import Annotated

import typer

from stagewise.cli import options as shared
from stagewise.core.progress import say
from stagewise.report.writing import write_report


def command(
    data: Annotated[
        str,
        typer.Argument(
            metavar="DATA", help="A treebank folder, a file, module:Class or a stored name."
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")] = Path(
        "report.html"
    ),
    split: shared.Split = "test",
    dataset: shared.DatasetName = None,
    encoding: shared.Encoding = None,
    db: shared.DatabaseUrl = None,
) -> None:
    """Write one HTML file that shows the stored runs on a data set, and opens offline."""
    path = write_report(data, output, split=split, dataset=dataset, encoding=encoding, db=db)
    say(f"Wrote {path}")
