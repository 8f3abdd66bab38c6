"""What `run` and `import` print: the unsliced scores, or in JSON and CSV the whole cube."""

from typing import Any

import pandas as pd

from stagewise.cli.output import Format, print_frame, print_rows

_COLUMNS = ("run", "stage", "input", "metric", "precision", "recall", "F1", "words/s")


def print_results(results: pd.DataFrame, output_format: Format) -> None:
    if not output_format.for_people:
        print_frame(results, output_format)
        return
    if results.empty:
        print_rows(_COLUMNS, [], output_format)
        return
    unsliced = results.query("factor == 'all' and base == 'token' and labels == 'main'")
    rows = []
    for _, scores in unsliced.groupby(["run_id", "stage"], sort=False):
        for index, score in enumerate(scores.to_dict("records")):
            speed = (
                None if index or pd.isna(score["words_per_second"]) else score["words_per_second"]
            )
            lead = (
                ["", "", ""] if index else [score["run_id"], score["stage"], describe_input(score)]
            )
            ratios = [score[relevance] for relevance in ("precision", "recall", "f1")]
            rows.append([*lead, score["metric"], *ratios, speed and f"{speed:,.0f}"])
    first = results.iloc[0]
    print_rows(
        _COLUMNS,
        rows,
        output_format,
        title=f"{first['system']} on {first['dataset']} ({first['split']})",
        notes=[
            f"{len(results):,} scores are stored, by base and factor. To see more:",
            f'stagewise sql "SELECT * FROM results WHERE run_id = {results["run_id"].iloc[-1]}"',
        ]
        if output_format is Format.TABLE
        else (),
    )


def describe_input(score: dict[Any, Any]) -> str:
    if not score["gold_inputs"]:
        return "raw text"
    if score["mode"] == "isolated":
        return "gold"
    gold = score["gold_inputs"].replace("tokenization", "words").replace(",", ", ")
    return f"gold {gold}" + " (oracle)" * bool(score["oracle"])
