"""`stagewise sql`"""

import sys
from typing import Annotated

import typer

from stagewise.cli.options import DatabaseUrl, OutputFormat
from stagewise.cli.output import Format, print_rows


def command(
    query: Annotated[
        str, typer.Argument(metavar="QUERY", help="One statement, or - to read standard input.")
    ],
    db: DatabaseUrl = None,
    output_format: OutputFormat = Format.TABLE,
) -> None:
    """Query the views runs, results, results_long and leaderboard. Read-only."""
    from stagewise.storage.database import Database

    if query == "-":
        query = sys.stdin.buffer.read().decode("utf-8-sig", errors="surrogateescape")
    with Database.open(db, read_only=True) as database:
        columns, rows = database.answer(query)
    print_rows(columns, rows, output_format)
