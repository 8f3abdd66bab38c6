from pathlib import Path
from typing import Annotated

import typer

from stagewise.cli import options as shared
from stagewise.cli.output import Format
from stagewise.cli.summary import print_results
from stagewise.experiments.commands import import_predictions


def command(
    data: shared.Data,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The system's output.")],
    name: Annotated[str, typer.Option(metavar="LABEL", help="The system's stored name.")],
    start: shared.Start = None,
    split: shared.Split = "test",
    dataset: shared.DatasetName = None,
    again: shared.Again = False,
    allow_text_mismatch: shared.AllowTextMismatch = False,
    encoding: shared.Encoding = None,
    db: shared.DatabaseUrl = None,
    output_format: shared.OutputFormat = Format.TABLE,
) -> None:
    """Score and store predictions made elsewhere, from raw text unless --from says otherwise."""
    results = import_predictions(
        data,
        file,
        name=name,
        start=start,
        split=split,
        dataset=dataset,
        again=again,
        allow_text_mismatch=allow_text_mismatch,
        encoding=encoding,
        db=db,
    )
    print_results(results, output_format)
