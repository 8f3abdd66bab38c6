import inspect
from pathlib import Path
from typing import Any

import pandas as pd

from stagewise import grid, grid_results
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import COUNT, Flag, Section, like, pairs
from stagewise.cli.output import Format, Table, print_frame, print_tables
from stagewise.cli.summary import describe_input
from stagewise.core.errors import StagewiseError
from stagewise.core.rows import Cell


@command_for(
    grid,
    examples=[
        "stagewise grid study.toml --workers 4",
        "stagewise grid study.toml --results --format latex",
    ],
    flags={
        "file": Flag("The study to run.", "GRID.toml", kind=Path),
        "workers": Flag(
            "Local workers. Default: one for each core.", "N", Section.RESOURCES, kind=COUNT
        ),
        "scheduler": Flag("Use this Dask cluster.", "ADDRESS", Section.RESOURCES),
        "dry_run": Flag("List the work; do none."),
        "results": Flag("Print the stored results as tables; run nothing."),
        "variables": pairs("Set one of the file's variables.", "--var", "NAME=VALUE"),
        "only": Flag("Only this table.", "TABLE", repeats=True),
        "options": like("options", "For every system with that setting."),
        "threads": like("threads", "Threads a job. Default: a worker's share of cores."),
    },
)
def command(
    arguments: Arguments, results: bool = False, output_format: Format = Format.TABLE
) -> None:
    """Run a study of data sets × systems × options × seeds on Dask, or print its results."""
    if results:
        taken = {name: arguments[name] for name in inspect.signature(grid_results).parameters}
        _print_tables(grid_results(**taken), output_format)
        return
    steps = grid(**arguments)
    counts = ", ".join(f"{n} {status}" for status, n in steps["status"].value_counts().items())
    shown = steps.drop(columns=["error"] * output_format.for_people)
    print_frame(shown, output_format, notes=[f"{len(steps)} steps: {counts}"])
    failed = steps[steps["status"] == "failed"]
    if len(failed):
        causes = [
            f"  {', '.join(dict.fromkeys(group['system']))}: {error}"
            for error, group in failed.groupby("error", sort=False)
        ]
        raise StagewiseError("\n".join([f"{len(failed)} of {len(steps)} steps failed", *causes]))


def _print_tables(results: pd.DataFrame, output_format: Format) -> None:
    if not output_format.for_people or results.empty:
        print_frame(results, output_format)
        return
    tables = []
    for name, table in results.groupby("table", sort=False):
        values: dict[tuple[str, ...], dict[str, list[float]]] = {}
        named = "dataset" if table["dataset"].nunique() == table["data"].nunique() else "data"
        for row in table.to_dict("records"):
            run = (f"{row[named]} ({row['split']})", row["system"], describe_input(row))
            values.setdefault(run, {}).setdefault(_cell_name(row), []).append(row["value"])
        cells = list(dict.fromkeys(cell for scores in values.values() for cell in scores))
        header = ["data", "system", "input", *cells]
        rows = [[*run, *(_mean(scores.get(c)) for c in cells)] for run, scores in values.items()]
        title = str(name)
        if len({row[0] for row in rows}) == 1:
            title, header, rows = f"{name}: {rows[0][0]}", header[1:], [row[1:] for row in rows]
        if len(cells) > max(3, len(rows)):
            header, *rows = map(list, zip(header, *rows, strict=True))
        seeded = any(len(v) > 1 for scores in values.values() for v in scores.values())
        notes = ["± is the standard deviation over seeds."] * seeded
        notes += ["n/a: not run yet, or undefined."] * bool(table["value"].isna().any())
        tables.append(Table(title, header, rows, notes + results.attrs["notes"][name]))
    print_tables(tables, output_format)


def _cell_name(row: dict[Any, Any]) -> str:
    cell = Cell(*(row[name] for name in Cell._fields))
    return f"{cell.metric} {row['relevance'].replace('f1', 'F1')}{cell.qualifiers()}"


def _mean(scores: list[float] | None) -> str:
    if scores is None:
        return ""
    known = pd.Series(scores).dropna()
    if known.empty:
        return "n/a"
    spread = f" ± {known.std():.2f}" if len(known) > 1 else ""
    partial = f" ({len(known)} of {len(scores)} seeds)" if len(known) < len(scores) else ""
    return f"{known.mean():.2f}{spread}{partial}"
