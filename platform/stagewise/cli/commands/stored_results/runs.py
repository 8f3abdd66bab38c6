from typing import Any

from stagewise import runs
from stagewise.analysis.runs.short_names import terminal_names
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import Flag
from stagewise.cli.printing.output import Format, Table, print_rows, print_tables
from stagewise.cli.printing.summary import describe_input, unranked_notes, warning_notes
from stagewise.storage.database import Database
from stagewise.storage.history.run_records import StoredRun
from stagewise.storage.listing import list_runs
from stagewise.support.progress import say

_SAID_ONCE = {
    "dataset": "on {}",
    "split": "{} split",
    "trained on": "trained on {}",
    "seed": "seed {}",
    "stored": "stored {}",
}


@command_for(
    runs,
    examples=["stagewise runs", "stagewise runs --system udpipe --stage dependency"],
    flags={
        "dataset": Flag("Only this data set.", "LABEL"),
        "system": Flag("Only this system, whatever its settings.", "NAME"),
        "stage": Flag("Only this stage.", "STAGE"),
    },
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """List the stored runs, with one score for each stage, such as LAS."""
    database = Database.open(arguments.pop("db"), read_only=True)
    columns, rows = list_runs(database, **arguments)
    stored = database.runs() if output_format.for_people else []
    if not rows:
        say(f"no runs to list in {database.label}")
    if not output_format.for_people:
        print_rows(columns, rows, output_format)
    elif listed := [dict(zip(columns, row, strict=True)) for row in rows]:
        print_tables([_table(listed, stored)], output_format)


def _table(rows: list[dict[str, Any]], stored: list[StoredRun]) -> Table:
    """The summaries. What is the same in every row is said once, in the title."""
    ids = {row["run_id"] for row in rows}
    runs: dict[str, StoredRun] = {run.info.name: run for run in stored if run.run_id in ids}
    names = terminal_names(runs, [run.info.name for run in stored])
    summaries = [_summary(row, names.shown.get(row["system"], row["system"])) for row in rows]
    values = {key: {row[key] for row in summaries} for key in summaries[0]}
    values = {key: own for key, own in values.items() if own - {None, ""}}
    same = {key: phrase for key, phrase in _SAID_ONCE.items() if len(values.get(key, ())) == 1}
    columns = [key for key in values if key not in same]
    facts = [*(phrase.format(*values[key]) for key, phrase in same.items()), *names.shared]
    notes = [f"{names.shown[name]} is {name}" for name in names.numbered]
    return Table(
        f"Runs: {', '.join(facts)}" if facts else "Runs",
        columns,
        [[row[key] for key in columns] for row in summaries],
        [*notes, *_notes(rows)],
    )


def _notes(rows: list[dict[str, Any]]) -> list[str]:
    notes = [*unranked_notes(rows), *warning_notes(rows)]
    if any(not (row["latest"] or row["unranked"]) for row in rows):
        return ["Replaced: other tables show a later run of that stage instead.", *notes]
    return notes


def _note(row: dict[str, Any]) -> str:
    marks = {
        "replaced": not row["latest"],
        "not ranked": row["latest"] and row["unranked"],
        "warning": row["warnings"],
    }
    return ", ".join(mark for mark, applies in marks.items() if applies)


def _summary(row: dict[str, Any], name: str) -> dict[str, Any]:
    speed = row["words_per_second"]
    return {
        "run": row["run_id"],
        "stored": f"{row['created_at']:%Y-%m-%d}",
        "dataset": row["dataset"],
        "split": row["split"],
        "system": name,
        "seed": row["seed"],
        "trained on": row["trained_on"],
        "stage": row["stage"],
        "input": describe_input(row),
        "metric": row["metric"],
        "F1": row["f1"],
        "words/s": None if speed is None else f"{speed:,.0f}",
        "note": _note(row),
    }
