"""Prints results on standard output, in the format that `--format` chose."""

import csv
import io
import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from stagewise.cli.printing.tables import (
    Bold,
    Rows,
    latex_table,
    markdown_table,
    plain_value,
    terminal_table,
)
from stagewise.cli.printing.wrapping import terminal_width, wrapped_prose
from stagewise.support.errors import warn
from stagewise.support.passwords import mask_passwords
from stagewise.support.terminal import CONTROLS, escape_controls, escaped_line, printable

if TYPE_CHECKING:
    import pandas as pd


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"
    LATEX = "latex"

    @property
    def for_people(self) -> bool:
        """Whether a command may print a summary in place of its full rows."""
        return self not in (Format.JSON, Format.CSV)


def print_rows(
    columns: Sequence[str],
    rows: Iterable[Iterable[Any]],
    output_format: Format,
    *,
    title: str | None = None,
    notes: Sequence[str] = (),
    exact: bool = False,
) -> None:
    """Prints one table. JSON and CSV hold the rows alone, at full precision.

    Passwords in cells are masked unless `exact`. That is for a corpus's words and labels, and for
    stored names, which were masked when they were stored.
    """
    title, notes = title and mask_passwords(title), list(map(mask_passwords, notes))
    if not exact:
        columns, rows = list(map(mask_passwords, columns)), (map(_masked, row) for row in rows)
    if output_format is Format.TABLE:
        print(terminal_table(columns, rows, title, notes, terminal_width()))
        return
    listed = [[v if type(v) in (int, str) else plain_value(v) for v in row] for row in rows]
    if output_format is Format.JSON:
        _print_json(columns, listed)
    elif output_format is Format.CSV:
        _print_csv(columns, listed)
    elif output_format is Format.MARKDOWN:
        print(markdown_table(columns, listed, title, notes))
    else:
        print(latex_table(columns, listed, title, notes))


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Rows
    notes: list[str] = field(default_factory=list)


def bucket_table(
    title: str, scores: Sequence[Mapping[Any, Any]], counted: str, relevance: str = "f1"
) -> Table:
    """A row for each bucket of one factor, and a column for each metric.

    The column `gold` has the units of the metric `counted`, or else of the first.
    """
    metrics = list(dict.fromkeys(score["metric"] for score in scores))
    counted = counted if counted in metrics else metrics[0]
    cells = {(score["bucket"], score["metric"]): score for score in scores}
    buckets = dict.fromkeys(s["bucket"] for s in sorted(scores, key=lambda s: s["bucket_order"]))
    rows = [
        [bucket, cells.get((bucket, counted), {}).get("gold_total", 0)]
        + [cells.get((bucket, metric), {}).get(relevance) for metric in metrics]
        for bucket in buckets
    ]
    return Table(title, [scores[0]["factor"], "gold", *metrics], rows)


def print_tables(tables: Iterable[Table], output_format: Format, *, exact: bool = False) -> None:
    for number, table in enumerate(tables):
        if number:
            print()
        title, notes = table.title, table.notes
        print_rows(table.columns, table.rows, output_format, title=title, notes=notes, exact=exact)


def print_records(rows: Sequence[Mapping[str, Any]], output_format: Format) -> None:
    """Prints rows of stored scores, with their keys as the columns."""
    columns = list(rows[0]) if rows else []
    print_rows(columns, (row.values() for row in rows), output_format, exact=True)


def format_interval(row: Mapping[str, Any]) -> str:
    low, high = row["ci_low"], row["ci_high"]
    return "" if low is None or math.isnan(low) else f"[{low:.2f}, {high:.2f}]"


def format_p(p_value: float) -> str:
    return f"{p_value:.4f}" if p_value >= 0.00005 else f"{p_value:.1e}"


def print_frame(
    frame: "pd.DataFrame",
    output_format: Format,
    *,
    title: str | None = None,
    notes: Sequence[str] = (),
    exact: bool = False,
) -> None:
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False)
    columns = [str(name) for name in frame.columns]
    print_rows(columns, rows, output_format, title=title, notes=notes, exact=exact)


def print_text(text: str) -> None:
    """Prints prose, without passwords or controls."""
    print(printable(text))


def print_verdicts(sentences: Sequence[str]) -> None:
    """Prints what the tables that follow come to, each as a paragraph."""
    for text in sentences:
        print(wrapped_prose(escaped_line(mask_passwords(text)), terminal_width()), end="\n\n")


def print_json(content: object) -> None:
    """Prints a result that is not rows, without passwords."""
    _print_encoded(json.dumps(_masked(content), ensure_ascii=False, indent=1))


def _masked(value: Any) -> Any:
    if isinstance(value, str):
        return Bold(mask_passwords(value)) if isinstance(value, Bold) else mask_passwords(value)
    if isinstance(value, dict):
        return {key: _masked(item) for key, item in value.items()}
    return list(map(_masked, value)) if isinstance(value, list | tuple) else value


def _print_encoded(text: str) -> None:
    """Prints JSON with its control characters escaped, which a reader gets back as they were."""
    print(CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text))


def _print_json(columns: Sequence[str], rows: Rows) -> None:
    keys = list(columns)
    for index, name in enumerate(columns):
        if earlier := columns[:index].count(name):
            keys[index] = f"{name}_{earlier + 1}"
            warn(f"two columns are named {name}; the later one is {keys[index]} in JSON")
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    lines = (encode(dict(zip(keys, row, strict=True))) for row in rows)
    _print_encoded("[" + ",\n ".join(lines) + "]")


def _print_csv(columns: Sequence[str], rows: Rows) -> None:
    def cell(value: Any) -> Any:
        if isinstance(value, dict | list):
            return json.dumps(value, ensure_ascii=False)
        # A spreadsheet would run this as a formula; the apostrophe marks it as text.
        if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
            return "'" + value
        return value

    written = io.StringIO()
    csv.writer(written, lineterminator="\n").writerows(map(cell, row) for row in [columns, *rows])
    # CSV has no escapes, so a file or a pipe gets the text as it is.
    text = written.getvalue()
    sys.stdout.write(escape_controls(text) if sys.stdout.isatty() else text)
