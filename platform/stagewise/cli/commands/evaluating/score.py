"""`stagewise score`: two files in, scores out, and no database."""

import gc
from collections import defaultdict
from operator import attrgetter
from pathlib import Path

from stagewise import score
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import Flag, Section, like
from stagewise.cli.printing.output import Format, Table, bucket_table, print_rows, print_tables
from stagewise.core.score_rows import ScoreRow
from stagewise.scoring.conventions.mappings import read_mapping
from stagewise.scoring.metrics.factors import BASES, FACTORS
from stagewise.scoring.metrics.missing_layers import describe_absence
from stagewise.scoring.metrics.outcomes import Confusion
from stagewise.scoring.plugins.plugin_loading import load_scorers
from stagewise.scoring.row_selection import Selection
from stagewise.scoring.score_files import confusion_cells, evaluate
from stagewise.support.errors import collected_warnings


@command_for(
    score,
    examples=[
        "stagewise score gold.conllu parsed.conllu",
        "stagewise score gold.conllu parsed.conllu --metric LAS --by distance",
    ],
    flags={
        "gold": Flag("The gold file.", "GOLD", kind=Path),
        "system": Flag("The system's output.", "SYSTEM", kind=Path),
        "metric": Flag("Only this metric.", "METRIC", Section.SCORE, repeats=True),
        "by": Flag(
            f"Break down by: {', '.join(FACTORS)}, multiword, meta:KEY[~REGEX].",
            "FACTOR",
            Section.SCORE,
            repeats=True,
        ),
        "base": like("base", f"Average over: {', '.join(BASES)}.", repeats=True),
        "labels": like(
            "labels", "main scores nsubj:pass as nsubj; full keeps the subtype.", repeats=True
        ),
        "all": Flag("Every base, factor and kind of label.", section=Section.SCORE),
        "confusions": Flag(
            "A confusion matrix instead, of upos, xpos, deprel, role or entity_type.",
            "KIND",
            Section.SCORE,
        ),
        "train": Flag("The training split, for --by frequency.", "FILE", Section.DATA, kind=Path),
    },
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Score a system's output against a gold file. Nothing is stored."""
    # `score` itself returns a frame, and pandas takes longer to import than a file to score.
    metric, base, by, labels = (arguments.pop(n) or () for n in ("metric", "base", "by", "labels"))
    scorers = load_scorers(arguments.pop("plugin"), by)
    selection = Selection(scorers, metric, base, by, labels, arguments.pop("all"))
    confused = arguments.pop("confusions")
    # The cube's rows hold no cycles, and searching them for some takes a tenth of the time.
    gc.disable()
    try:
        with collected_warnings() as warned:
            evaluation = evaluate(scorers=scorers, **arguments)
        notes = [f"{n[0].upper()}{n[1:]}." for n in evaluation.loss_notes if n not in warned]
        if mapping := read_mapping(arguments["mapping"]):
            notes.append(f"Scored with the mapping {mapping.label}.")
        if confused:
            cells = confusion_cells(evaluation, confused, selection)
            _print_matrix(cells, confused, output_format, notes)
            return
        if not metric and (absent := evaluation.absent):
            notes.append(f"Not scored: {describe_absence(absent)}.")
        if not metric:
            notes += _scheme_notes(evaluation.inapplicable)
        _print_scores(selection.rows(evaluation), output_format, notes)
    finally:
        gc.enable()


def _scheme_notes(inapplicable: dict[str, str]) -> list[str]:
    names = defaultdict(list)
    for name, reason in inapplicable.items():
        names[reason].append(name)
    return [f"No {', '.join(own)}, since {reason}." for reason, own in names.items()]


def _print_matrix(
    cells: list[Confusion], kind: str, output_format: Format, notes: list[str]
) -> None:
    if not output_format.for_people:
        print_rows(Confusion._fields, cells, output_format, exact=True)
        return
    counts = {(gold or "(spurious)", system or "(missed)"): n for gold, system, n in cells}
    rows, columns = (
        sorted({cell[side] for cell in counts}, key=lambda name: (name.startswith("("), name))
        for side in (0, 1)
    )
    body = [[gold, *(counts.get((gold, system), 0) for system in columns)] for gold in rows]
    title = f"{kind}: the gold's in rows, the system's in columns"
    print_tables([Table(title, ["gold", *columns], body, notes)], output_format, exact=True)


def _print_scores(rows: list[ScoreRow], output_format: Format, notes: list[str]) -> None:
    if not output_format.for_people:
        print_rows(ScoreRow._fields, rows, output_format, exact=True)
    elif _fits_a_grid(rows):
        _print_grid(rows, output_format, notes)
    else:
        _print_list(rows, output_format, notes)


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


def _print_grid(rows: list[ScoreRow], output_format: Format, notes: list[str]) -> None:
    counted = "Words" if any(row.metric == "Words" for row in rows) else rows[0].metric
    title = f"F1 by {rows[0].factor}, {_settings(rows)}"
    table = bucket_table(title, [row._asdict() for row in rows], counted)
    note = f"gold: the units of {counted}. Add --metric for precision, recall and counts."
    table.notes.extend([note, *notes])
    print_tables([table], output_format, exact=True)


def _print_list(rows: list[ScoreRow], output_format: Format, notes: list[str]) -> None:
    """Leaves out the columns that would say the same in every row."""
    variants = set(map(attrgetter("metric", "labels"), rows))
    columns = {"metric": "metric"}
    if len(variants) > len({metric for metric, _ in variants}):
        columns["labels"] = "labels"
    for field in ("base", "factor"):
        if any(getattr(row, field) != getattr(rows[0], field) for row in rows):
            columns[field] = field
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
        notes=notes,
        exact=True,
    )


def _settings(rows: list[ScoreRow]) -> str:
    labels = "full" if any(row.labels == "full" for row in rows) else "main"
    return f"{rows[0].base} base, {labels} labels"
