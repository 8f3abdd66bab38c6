"""What `run` and `import` print: the overall scores, or in JSON and CSV every stored score."""

import math
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from stagewise.cli.printing.output import (
    Format,
    Table,
    bucket_table,
    print_frame,
    print_rows,
    print_tables,
)
from stagewise.core.counts import COUNT_COLUMNS
from stagewise.core.stages import Stage
from stagewise.storage.history.latest import name_runs
from stagewise.storage.history.stage_results import describe_inputs
from stagewise.support.errors import warn

if TYPE_CHECKING:  # `runs` should not wait for pandas
    import pandas as pd

_COLUMNS = ("run", "stage", "input", "metric", "precision", "recall", "F1", "words/s")
_ratios = itemgetter("metric", "precision", "recall", "f1")


def print_results(
    results: "pd.DataFrame", output_format: Format, by: Sequence[str] | None = None
) -> None:
    """Prints a run's scores, with a table for each factor in `by`."""
    if not output_format.for_people:
        print_frame(results, output_format, exact=True)
        return
    if results.empty:
        print_rows(_COLUMNS, [], output_format)
        return
    unsliced = results.query("factor == 'all' and base == 'token' and labels == 'main'")
    rows = []
    for _, scores in unsliced.groupby(["run_id", "stage"], sort=False):
        top, *others = scores.to_dict("records")
        speed = None if math.isnan(top["words_per_second"]) else top["words_per_second"]
        lead = [top["run_id"], top["stage"], describe_input(top)]
        rows.append([*lead, *_ratios(top), speed and f"{speed:,.0f}"])
        rows += [["", "", "", *_ratios(score), None] for score in others]
    first = results.iloc[0]
    notes = [*_absence_notes(results), *_confidence_notes(unsliced), *_count_notes(unsliced)]
    records = unsliced.to_dict("records")
    notes += [*unranked_notes(records), *warning_notes(records)]
    title = f"{first['system']} on {first['dataset']} ({first['split']})"
    tables = [Table(title, _COLUMNS, rows, notes)]
    tables += [table for factor in by or () for table in _sliced(results, factor)]
    if output_format is Format.TABLE:
        tables[-1].notes.extend(_next_steps(results))
    print_tables(tables, output_format, exact=True)


def _sliced(results: "pd.DataFrame", factor: str) -> Iterator[Table]:
    """For each stage, a bucket in each row and a metric in each column."""
    cells = results[(results["base"] == "token") & (results["labels"] == "main")]
    cells = cells[cells["factor"] == factor]
    if cells.empty:
        warn(f"there are no scores by {factor}: the data or the stage lacks what it needs")
    for (run_id, stage), scores in cells.groupby(["run_id", "stage"], sort=False):
        relevance = "f1" if scores["f1"].notna().any() else "recall"
        title = f"Run {run_id}, {stage}: {relevance.replace('f1', 'F1')} by {factor}"
        counted = Stage(str(stage)).headline
        yield bucket_table(title, scores.to_dict("records"), counted, relevance)


def _absence_notes(results: "pd.DataFrame") -> list[str]:
    # Imported here, since `runs` should not wait for NumPy.
    from stagewise.scoring.metrics.missing_layers import describe_absence

    absent = results.attrs.get("absent", {})
    texts = ((describe_absence(layers), run_id) for run_id, layers in absent.items() if layers)
    return [f"Not scored in {runs}: {text}." for text, runs in _runs_by_text(texts)]


def _confidence_notes(results: "pd.DataFrame") -> list[str]:
    rows = results.dropna(subset="calibration_error").drop_duplicates("run_id").to_dict("records")
    return [
        f"Confidence in run {row['run_id']}: calibration error {row['calibration_error']:.3f}; "
        f"the most confident 50, 80 and 90% of words are {row['accuracy_at_50']:.2f}, "
        f"{row['accuracy_at_80']:.2f} and {row['accuracy_at_90']:.2f}% right."
        for row in rows
    ]


def _count_notes(results: "pd.DataFrame") -> Iterator[str]:
    rows = results.dropna(subset="counts").drop_duplicates(["run_id", "stage"])
    for row in rows.to_dict("records"):
        in_order = {name: None for name in COUNT_COLUMNS if name in row["counts"]} | row["counts"]
        listed = ", ".join(
            f"{name.replace('_', ' ')} {'unknown' if amount is None else format(amount, ',')}"
            for name, amount in in_order.items()
        )
        yield f"Counted in run {row['run_id']}, {row['stage']}: {listed}."


def unranked_notes(rows: Iterable[Mapping[Any, Any]]) -> list[str]:
    """Each reason once, with the runs that it keeps out of tables."""
    reasons = ((row["unranked"], row["run_id"]) for row in rows)
    return [f"Not ranked, {runs}: {reason}." for reason, runs in _runs_by_text(reasons)]


def warning_notes(rows: Iterable[Mapping[Any, Any]]) -> list[str]:
    """Each warning once, with the runs that carry it."""
    lines = ((line, row["run_id"]) for row in rows for line in (row["warnings"] or "").splitlines())
    return [f"Warning on {runs}: {warning}" for warning, runs in _runs_by_text(lines)]


def _runs_by_text(pairs: Iterable[tuple[str | None, int]]) -> list[tuple[str, str]]:
    """Each text that is not empty, with the names of the runs that it is paired with."""
    runs = defaultdict(set)
    for text, run_id in pairs:
        runs[text].add(run_id)
    return [(text, name_runs(ids)) for text, ids in runs.items() if text]


def _next_steps(results: "pd.DataFrame") -> list[str]:
    """A query that breaks the last stage's headline score down."""
    run_id, stage = results["run_id"].iloc[-1], Stage(results["stage"].iloc[-1])
    last = results[(results["run_id"] == run_id) & (results["stage"] == stage)]
    metric = stage.headline if stage.headline in set(last["metric"]) else last["metric"].iloc[0]
    factors = set(last.loc[(last["metric"] == metric) & last["precision"].notna(), "factor"])
    telling = (*stage.spec.factors, "frequency")
    factor = next((name for name in telling if name in factors), "sentence_words")
    query = (
        f"SELECT bucket, gold_total, precision, recall, f1 FROM results WHERE run_id = {run_id} "
        f"AND metric = '{metric}' AND factor = '{factor}' AND base = 'token' AND labels = 'main' "
        "ORDER BY bucket_order"
    )
    name, split = results["dataset"].iloc[0], results["split"].iloc[0]
    data = shlex.quote(name) if results.attrs.get("sample_size") else "DATA"
    if split != "test":
        data += f" --split {split}"
    return [
        f"{len(results):,} scores are stored. `stagewise report {data} -o report.html` draws them;",
        f"`stagewise compare {data}` tests systems against each other. For {metric} by {factor}:",
        f'stagewise sql "{query}"',
    ]


def describe_input(score: dict[Any, Any]) -> str:
    gold = score["gold_inputs"]
    if gold and score["mode"] == "isolated":
        return "gold"
    inputs = describe_inputs(filter(None, gold.split(",")))
    return f"{inputs} (oracle)" if score["oracle"] else inputs
