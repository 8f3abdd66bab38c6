"""`stagewise score`: two files in, scores out, and no database."""

from collections import defaultdict
from operator import attrgetter
from pathlib import Path
from typing import Annotated

import typer

from stagewise.cli.options import AllowTextMismatch, Encoding, OutputFormat
from stagewise.cli.output import Format, print_rows
from stagewise.core.rows import ScoreRow
from stagewise.scoring.factors import BASES, FACTORS
from stagewise.scoring.files import evaluate
from stagewise.scoring.selection import Selection


def command(
    gold: Annotated[Path, typer.Argument(metavar="GOLD", help="The gold file.")],
    system: Annotated[Path, typer.Argument(metavar="SYSTEM", help="The system's output.")],
    metric: Annotated[
        list[str] | None, typer.Option("--metric", metavar="METRIC", help="Only this metric.")
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option("--by", metavar="FACTOR", help=f"Slice by: {', '.join(FACTORS)}."),
    ] = None,
    base: Annotated[
        list[str] | None,
        typer.Option("--base", metavar="BASE", help=f"Average over: {', '.join(BASES)}."),
    ] = None,
    labels: Annotated[
        list[str] | None,
        typer.Option("--labels", metavar="main|full", help="main cuts labels at the colon."),
    ] = None,
    whole_cube: Annotated[
        bool, typer.Option("--all", help="Every base, factor and kind of label.")
    ] = False,
    train: Annotated[
        Path | None,
        typer.Option("--train", metavar="FILE", help="The training split, for --by frequency."),
    ] = None,
    allow_text_mismatch: AllowTextMismatch = False,
    encoding: Encoding = None,
    output_format: OutputFormat = Format.TABLE,
) -> None:
    """Score a system's output against a gold file. Nothing is stored."""
    selection = Selection(metric or (), base or (), by or (), labels or (), whole_cube)
    evaluation = evaluate(
        gold, system, train=train, allow_text_mismatch=allow_text_mismatch, encoding=encoding
    )
    rows = selection.rows(evaluation)
    if not output_format.for_people:
        print_rows(ScoreRow._fields, rows, output_format)
    elif _fits_a_grid(rows):
        _print_grid(rows, output_format)
    else:
        _print_list(rows, output_format)


def _fits_a_grid(rows: list[ScoreRow]) -> bool:
    """Whether the rows are several metrics' F1 in the buckets of one factor."""
    cells = set(map(attrgetter("metric", "base", "factor", "labels"), rows))
    metrics, bases, factors, _ = (set(names) for names in zip(*cells, strict=True))
    return (
        len(cells) == len(metrics) > 1
        and len(bases) == len(factors) == 1
        and factors != {"all"}
        and all(row.f1 is not None for row in rows)
    )


def _print_grid(rows: list[ScoreRow], output_format: Format) -> None:
    metrics = list(dict.fromkeys(row.metric for row in rows))
    buckets: dict[tuple[int, str], dict[str, ScoreRow]] = defaultdict(dict)
    for row in rows:
        buckets[row.bucket_order, row.bucket][row.metric] = row
    counted = "Words" if "Words" in metrics else metrics[0]
    lines = [
        [
            bucket,
            found[counted].gold_total if counted in found else 0,
            *(found[metric].f1 if metric in found else None for metric in metrics),
        ]
        for (_, bucket), found in sorted(buckets.items(), key=lambda item: item[0])
    ]
    print_rows(
        [rows[0].factor, "gold", *metrics],
        lines,
        output_format,
        title=f"F1 by {rows[0].factor}, {_settings(rows)}",
        notes=[f"gold: the units of {counted}. Add --metric for precision, recall and counts."],
    )


def _print_list(rows: list[ScoreRow], output_format: Format) -> None:
    """Leaves out the columns that would say the same in every row."""

    def varies(*fields: str) -> bool:
        return len(set(map(attrgetter(*fields), rows))) > 1

    columns = {"metric": "metric"}
    if len({(row.metric, row.labels) for row in rows}) > len({row.metric for row in rows}):
        columns["labels"] = "labels"
    columns |= {field: field for field in ("base", "factor") if varies(field)}
    if "factor" in columns or rows[0].factor != "all":
        columns["bucket"] = "bucket" if "factor" in columns else rows[0].factor
    columns |= {"precision": "precision", "recall": "recall", "f1": "F1"}
    columns |= {"gold_total": "gold", "system_total": "system"}
    if all(row.gold_correct == row.system_correct for row in rows):
        columns["gold_correct"] = "correct"
    else:
        columns |= {"gold_correct": "gold correct", "system_correct": "system correct"}
    print_rows(
        list(columns.values()),
        map(attrgetter(*columns), rows),
        output_format,
        title=None if {"base", "labels"} & set(columns) else _settings(rows),
    )


def _settings(rows: list[ScoreRow]) -> str:
    labels = "full" if any(row.labels == "full" for row in rows) else "main"
    return f"{rows[0].base} base, {labels} labels"
