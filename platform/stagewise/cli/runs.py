"""`stagewise runs`"""

import sys
from typing import Annotated, Any

import typer

from stagewise.cli.options import DatabaseUrl, OutputFormat
from stagewise.cli.output import Format, print_rows


def command(
    dataset: Annotated[
        str | None, typer.Option("--dataset", metavar="LABEL", help="Only this data set.")
    ] = None,
    system: Annotated[
        str | None,
        typer.Option("--system", metavar="NAME", help="Only this system, with any options."),
    ] = None,
    stage: Annotated[
        str | None, typer.Option("--stage", metavar="STAGE", help="Only this stage.")
    ] = None,
    db: DatabaseUrl = None,
    output_format: OutputFormat = Format.TABLE,
) -> None:
    """List the stored runs, with the headline score of each stage."""
    from stagewise.storage.database import Database
    from stagewise.storage.listing import list_runs

    with Database.open(db, read_only=True) as database:
        columns, rows = list_runs(database, dataset=dataset, system=system, stage=stage)
        if not rows:
            print(f"no runs to list in {database.label}", file=sys.stderr)
    if not output_format.for_people:
        print_rows(columns, rows, output_format)
    elif summaries := [_summary(dict(zip(columns, row, strict=True))) for row in rows]:
        print_rows(list(summaries[0]), [list(row.values()) for row in summaries], output_format)


def _summary(row: dict[str, Any]) -> dict[str, Any]:
    speed = row["words_per_second"]
    mode = "isolated" if row["mode"] == "isolated" else f"from {row['starts_at']}"
    return {
        "run": row["run_id"],
        "stored (UTC)": f"{row['created_at']:%Y-%m-%d %H:%M}",
        "dataset": row["dataset"],
        "split": row["split"],
        "system": row["system"],
        "seed": row["seed"],
        "stage": row["stage"],
        "mode": f"{mode}, oracle" if row["oracle"] else mode,
        "metric": row["metric"],
        "F1": row["f1"],
        "words/s": None if speed is None else round(speed),
    }
