import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from stagewise.cli import options as shared
from stagewise.cli.output import Format, Table, format_interval, format_p, print_frame, print_tables
from stagewise.core.errors import InputError
from stagewise.recommendation.recommending import is_own_file, recommend
from stagewise.recommendation.result import Recommendation, Row

_DEFAULT = Path("pipeline.toml")


def command(
    data: shared.Data,
    systems: Annotated[
        str | None,
        typer.Option(metavar="A,B,C", help="Default: those already evaluated on this data."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help=f"The file to write. Default: {_DEFAULT}.")
    ] = None,
    metric: Annotated[
        str | None, typer.Option(help="What to maximise. Default: the last stage's headline.")
    ] = None,
    base: shared.Base = "token",
    by: Annotated[str, typer.Option(metavar="FACTOR", help="With --bucket: one slice.")] = "all",
    bucket: Annotated[str, typer.Option(help="A bucket of --by, such as nsubj.")] = "all",
    labels: shared.Labels = "main",
    relevance: shared.Relevance = "f1",
    min_speed: Annotated[
        float | None, typer.Option(min=0, metavar="WORDS_PER_SECOND", help="The slowest to accept.")
    ] = None,
    tolerance: Annotated[
        float, typer.Option(min=0, metavar="POINTS", help="Take the fastest this near the best.")
    ] = 0.0,
    start: shared.Start = None,
    shortlist: Annotated[int, typer.Option(min=1, help="Systems to try for each stage.")] = 2,
    no_run: Annotated[
        bool, typer.Option("--no-run", help="Use stored dev scores alone; unconfirmed.")
    ] = False,
    preset: shared.Preset = "default",
    seed: shared.Seed = 1,
    device: shared.Device = "auto",
    threads: shared.Threads = None,
    timeout: shared.Timeout = None,
    dataset: shared.DatasetName = None,
    encoding: shared.Encoding = None,
    db: shared.DatabaseUrl = None,
    output_format: shared.OutputFormat = Format.TABLE,
) -> None:
    """Choose a hybrid pipeline on dev, confirm it on test, and write it to a file."""
    if output is None and _DEFAULT.is_file() and not is_own_file(_DEFAULT):
        raise InputError(
            f"{_DEFAULT} exists, and `recommend` did not write it. "
            f"Name another file with -o, or pass -o {_DEFAULT} to replace it"
        )
    result = recommend(
        data,
        systems=systems,
        output=output or _DEFAULT,
        metric=metric,
        base=base,
        by=by,
        bucket=bucket,
        labels=labels,
        relevance=relevance,
        min_speed=min_speed,
        tolerance=tolerance,
        start=start,
        shortlist=shortlist,
        no_run=no_run,
        preset=preset,
        seed=seed,
        device=device,
        threads=threads,
        timeout=timeout,
        dataset=dataset,
        encoding=encoding,
        db=db,
    )
    if output_format is Format.JSON:
        print(json.dumps([result.content()], ensure_ascii=False, indent=1))
    elif output_format is Format.CSV:
        print_frame(result.table("chains" if result.chains else "stages"), output_format)
    else:
        print_tables((table for table in _tables(result) if table.rows), output_format)


def _speed(row: Row) -> str:
    return f"{row['words_per_second']:,.0f}" if row["words_per_second"] else ""


def _tables(result: Recommendation) -> Iterator[Table]:
    stages = list(dict.fromkeys(row["stage"] for row in result.stages))

    def chain(row: Row) -> list[str]:
        return [row["pipeline"].get(stage, "") for stage in stages]

    yield Table(
        "Each stage alone, on dev",
        ["stage", "system", "measure", "score", "words/s", "threads"],
        [
            [row["stage"], row["system"], row["measure"], row["score"], _speed(row), row["threads"]]
            for row in result.stages
        ],
        list(result.notes),
    )
    marks = {"winner": "winner", "best_single": "best single", "frontier": "frontier"}
    yield Table(
        "Chains on dev",
        [*stages, result.objective, "words/s", ""],
        [
            [
                *chain(row),
                row["score"],
                _speed(row),
                ", ".join(v for k, v in marks.items() if row[k]),
            ]
            for row in result.chains
        ],
        ["Frontier: no other chain is both more accurate and faster."],
    )
    yield Table(
        "Chains that were rejected",
        [*stages, "reason"],
        [[*chain(row), row["reason"]] for row in result.rejected],
    )
    yield Table(
        "What each upstream stage costs the winner, on dev",
        ["gold put in through", result.objective, "gain"],
        [
            [row["gold_through"] or "(nothing)", row["score"], row["gain"]]
            for row in result.costs
            if len(result.costs) > 1
        ],
    )
    yield Table(
        "On test",
        ["", "run", result.objective, "95% interval", "p"],
        [
            [
                *(row["role"], row["run_id"], row["score"], format_interval(row)),
                row["p_value"] and format_p(row["p_value"]),
            ]
            for row in result.confirmation
        ],
    )
    given = [] if result.starts_at == "tokenization" else [["earlier stages", "gold"]]
    yield Table(
        f"Recommended for {result.objective} on {result.dataset}",
        ["stage", "system"],
        [*given, *result.pipeline.items()],
        [result.verdict],
    )
