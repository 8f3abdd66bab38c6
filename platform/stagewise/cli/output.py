"""Prints rows as a terminal table, JSON, CSV, Markdown or LaTeX."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from itertools import starmap
from typing import TYPE_CHECKING, Any

from stagewise.core.errors import warn

if TYPE_CHECKING:
    import pandas as pd

Rows = Sequence[Sequence[Any]]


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
) -> None:
    """JSON and CSV hold the rows alone, at full precision."""
    if output_format is Format.TABLE:
        print(_table(columns, rows, title, notes))
        return
    listed = [[v if type(v) in (str, int) else _plain(v) for v in row] for row in rows]
    if output_format is Format.JSON:
        _print_json(columns, listed)
    elif output_format is Format.CSV:
        _print_csv(columns, listed)
    elif output_format is Format.MARKDOWN:
        print(_markdown(columns, listed, title, notes))
    else:
        print(_latex(columns, listed, title, notes))


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Rows
    notes: list[str] = field(default_factory=list)


def print_tables(tables: Iterable[Table], output_format: Format) -> None:
    for number, table in enumerate(tables):
        print("\n" * bool(number), end="")
        print_rows(table.columns, table.rows, output_format, title=table.title, notes=table.notes)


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
) -> None:
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False)
    print_rows([str(name) for name in frame.columns], rows, output_format, title=title, notes=notes)


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal):
        value = float(value)
    elif hasattr(value, "item"):  # a NumPy scalar
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _print_json(columns: Sequence[str], rows: Rows) -> None:
    keys = list(columns)
    for index, name in enumerate(columns):
        if earlier := columns[:index].count(name):
            keys[index] = f"{name}_{earlier + 1}"
            warn(f"two columns are named {name}; the later one is {keys[index]} in JSON")
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    print("[" + ",\n ".join(encode(dict(zip(keys, row, strict=True))) for row in rows) + "]")


def _print_csv(columns: Sequence[str], rows: Rows) -> None:
    def cell(value: Any) -> Any:
        if isinstance(value, dict | list):
            return json.dumps(value, ensure_ascii=False)
        # A spreadsheet would run this as a formula; the apostrophe marks it as text.
        if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
            return "'" + value
        return value

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerows([cell(value) for value in row] for row in [columns, *rows])


_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def _text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.2g}" if 0 < abs(value) < 0.005 else f"{value:.2f}"
    if isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False)
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(value))


_NUMERIC_TEXT = re.compile(r"[-+−<\[]?\s?[-+−]?\d[\d.,\s±+−\-\]%]*")
_INTERVAL = re.compile(r"\[-?[\d.]+, -?[\d.]+\]")


def _is_numeric(value: Any) -> bool:
    if isinstance(value, str):
        return not value or bool(_NUMERIC_TEXT.fullmatch(value))
    return value is None or (isinstance(value, int | float) and not isinstance(value, bool))


def _numeric_columns(columns: Sequence[str], rows: Rows) -> list[bool]:
    """Which columns to align on the right."""
    return [bool(rows) and all(_is_numeric(row[i]) for row in rows) for i in range(len(columns))]


def _padded_column(name: str, *values: Any) -> list[str]:
    """The heading, its rule and the cells, all of one width."""
    from rich.cells import cell_len

    # A long column repeats itself, so each value is written once. Mixed types cannot be their own
    # keys, as 1 equals 1.0.
    repeats = set(map(type, values)) - {type(None)} in ({str}, {int}, {float})
    keys = values if repeats else range(len(values))
    distinct = dict(zip(keys, values, strict=True))
    plain = list(map(_plain, distinct.values()))
    right = bool(plain) and all(map(_is_numeric, plain))
    texts = list(map(_text, [name, *plain]))
    lengths = list(map(cell_len, texts))
    width = max(lengths)
    heading, *cells = (
        " " * (width - length) + text if right else text + " " * (width - length)
        for text, length in zip(texts, lengths, strict=True)
    )
    return [heading, "─" * width, *map(dict(zip(distinct, cells, strict=True)).__getitem__, keys)]


def _table(
    columns: Sequence[str], rows: Iterable[Iterable[Any]], title: str | None, notes: Sequence[str]
) -> str:
    """Never cuts or wraps a cell: half a number is a wrong number."""
    padded = starmap(_padded_column, zip(columns, *rows, strict=True))
    lines = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    heading = [_text(title), ""] if title else []
    footer = ["", *map(_text, notes)] if notes else []
    return "\n".join([*heading, *lines, *footer])


def _markdown(columns: Sequence[str], rows: Rows, title: str | None, notes: Sequence[str]) -> str:
    def escape(value: Any) -> str:
        # An interval is no link, and some renderers take `\[` for the start of a formula.
        if _INTERVAL.fullmatch(text := _text(value)):
            return text
        return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text)

    rule = "|".join("--:" if right else "---" for right in _numeric_columns(columns, rows))
    header, *body = ("| " + " | ".join(map(escape, row)) + " |" for row in [columns, *rows])
    blocks = [f"**{escape(title)}**"] if title else []
    blocks += ["\n".join([header, f"|{rule}|", *body]), *map(escape, notes)]
    return "\n\n".join(blocks)


_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After a row's `\\`, a bracket or star would be read as its argument.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "±": r"$\pm$",
        "−": "$-$",
        "→": r"$\rightarrow$",
        "×": r"$\times$",
        "Δ": r"$\Delta$",
    }
)


def _latex(columns: Sequence[str], rows: Rows, title: str | None, notes: Sequence[str]) -> str:
    """A bare tabular that needs no package. The title and notes are comments."""

    def escape(value: Any) -> str:
        if _NUMERIC_TEXT.fullmatch(text := _text(value)):
            text = re.sub(r"(?<!\d)-", "−", text)
        return text.translate(_LATEX_ESCAPES)

    alignment = "".join("r" if right else "l" for right in _numeric_columns(columns, rows))
    header, *body = (" & ".join(map(escape, row)) + r" \\" for row in [columns, *rows])
    return "\n".join(
        [
            *([f"% {_text(title)}"] if title else []),
            rf"\begin{{tabular}}{{{alignment}}}",
            *[r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"],
            *(f"% {_text(note)}" for note in notes),
        ]
    )
