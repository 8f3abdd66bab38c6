import inspect
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from stagewise import grid, grid_results
from stagewise.analysis.runs.display_names import DisplayNames
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import COUNT, Flag, Section, like, pairs
from stagewise.cli.printing.output import Format, Table, print_frame, print_tables
from stagewise.cli.printing.planned_work import print_work
from stagewise.cli.printing.rankings import add_warnings
from stagewise.cli.printing.score_tables import Score, score_table
from stagewise.cli.printing.summary import describe_input
from stagewise.core.score_rows import Cell
from stagewise.support.errors import StagewiseError, warn


@command_for(
    grid,
    examples=[
        "stagewise grid study.toml --workers 4",
        "stagewise grid study.toml --results --format latex",
    ],
    flags={
        "file": Flag("A TOML file that lists the runs.", "GRID.toml", kind=Path),
        "workers": Flag(
            "Local workers. Default: one for each core.", "N", Section.RESOURCES, kind=COUNT
        ),
        "scheduler": Flag("Use this Dask cluster.", "ADDRESS", Section.RESOURCES),
        "results": Flag("Print the stored results as tables; run nothing."),
        "variables": pairs("Set one of the file's variables.", "--var", "NAME=VALUE"),
        "only": Flag("Only this table.", "TABLE", repeats=True),
        "options": like("options", "Change this setting in every system that has it."),
        "threads": like("threads", "Threads for each job. Default: a worker's share of cores."),
    },
)
def command(
    arguments: Arguments,
    results: bool = False,
    display: Sequence[str] = (),
    output_format: Format = Format.TABLE,
) -> None:
    """Run many systems, settings and seeds in parallel, or print their results."""
    if results:
        taken = {name: arguments[name] for name in inspect.signature(grid_results).parameters}
        names = DisplayNames.of([arguments["file"], *display])
        _print_tables(grid_results(**taken), names, output_format)
        return
    steps = grid(**arguments)
    counts = ", ".join(f"{n} {status}" for status, n in steps["status"].value_counts().items())
    if arguments["dry_run"]:
        print_work(steps, output_format)
    else:
        hidden = ["seconds", "basis", *(["error"] if output_format.for_people else [])]
        print_frame(
            steps.drop(columns=hidden), output_format, notes=[f"{len(steps)} steps: {counts}"]
        )
    failed = steps[steps["status"] == "failed"]
    if len(failed):
        causes = [
            f"  {', '.join(dict.fromkeys(group['system']))}: {error}"
            for error, group in failed.groupby("error", sort=False)
        ]
        raise StagewiseError("\n".join([f"{len(failed)} of {len(steps)} steps failed", *causes]))


def _print_tables(results: pd.DataFrame, display: DisplayNames, output_format: Format) -> None:
    warnings = results.attrs["warnings"]
    if not output_format.for_people or results.empty:
        for text in dict.fromkeys(text for own in warnings.values() for text in own):
            warn(text)
        print_frame(results, output_format)
        return
    tables, said = [], set[str]()
    for name, rows in results.groupby("table", sort=False):
        named = "dataset" if rows["dataset"].nunique() == rows["data"].nunique() else "data"
        is_apart = rows["unranked"].notna()
        parts = {str(name): rows[~is_apart], f"Not ranked in {name}": rows[is_apart]}
        made = [
            _table(title, own, named, display, output_format)
            for title, own in parts.items()
            if len(own)
        ]
        made[0].notes.extend(results.attrs["notes"][name])
        add_warnings(made, [text for text in warnings[name] if text not in said], output_format)
        said.update(warnings[name])
        tables += made
    print_tables(tables, output_format)


def _table(
    title: str, results: pd.DataFrame, named: str, display: DisplayNames, form: Format
) -> Table:
    """A row for each run, with the mean over seeds. `named` is the column that names its data."""
    systems, shared = display.of_systems(results["system"])
    if not display.texts:
        systems, shared = {name: name for name in systems}, []
    datasets = list(results[named].unique())
    data = dict(zip(datasets, display.of_datasets(datasets), strict=True))
    lines: dict[tuple[str, ...], dict[str, list[dict[Any, Any]]]] = {}
    why = ["why"] if results["unranked"].notna().any() else []
    for row in results.to_dict("records"):
        run = [f"{data[row[named]]} ({row['split']})", systems[row["system"]], describe_input(row)]
        run += [row["unranked"] for _ in why]
        lines.setdefault(tuple(run), {}).setdefault(_cell_name(row), []).append(row)
    first = 1 if len({run[0] for run in lines}) == 1 else 0
    if first:
        title = f"{title}: {next(iter(lines))[0]}"
    rows = {run[first:]: {n: _score(x) for n, x in own.items()} for run, own in lines.items()}
    lead = ["data", "system", "input", *why][first:]
    table = score_table(", ".join([title, *map(display.shown, shared)]), lead, rows, form)
    if results["value"].isna().any():
        table.notes.append("n/a: not run yet, or undefined.")
    if len({name for own in rows.values() for name in own}) <= max(3, len(rows)):
        return table
    header, *body = map(list, zip(table.columns, *table.rows, strict=True))
    return replace(table, columns=header, rows=body)


def _cell_name(row: dict[Any, Any]) -> str:
    cell = Cell(*(row[name] for name in Cell._fields))
    return f"{cell.metric} {row['relevance'].replace('f1', 'F1')}{cell.qualifiers()}"


def _score(seeds: Sequence[dict[Any, Any]]) -> Score:
    known = pd.Series([row["value"] for row in seeds], dtype=float).dropna()
    beaten = next((int(row["beaten_by"]) for row in seeds if pd.notna(row["beaten_by"])), None)
    planned = len(seeds) if len(known) < len(seeds) else None
    return Score(known.mean(), known.std(), len(known), beaten, planned)
