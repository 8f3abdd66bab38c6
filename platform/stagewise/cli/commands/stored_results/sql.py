import sys

from stagewise import sql
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import Flag
from stagewise.cli.printing.output import Format, print_rows
from stagewise.storage.database import Database


@command_for(
    sql,
    examples=['''stagewise sql "SELECT system, f1 FROM leaderboard WHERE metric = 'LAS'"'''],
    flags={"query": Flag("One statement, or - to read standard input.", "QUERY")},
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Query the views, such as runs, results, leaderboard and recommendations. Read-only."""
    if (query := arguments["query"]) == "-":
        query = sys.stdin.buffer.read().decode("utf-8-sig", errors="surrogateescape")
    # A frame would make floats of whole numbers beside a NULL.
    database = Database.open(arguments["db"], read_only=True)
    columns, rows = database.answer(query)
    print_rows(columns, rows, output_format, exact=True)
