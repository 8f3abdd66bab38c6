from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import click

from stagewise import recommend
from stagewise.analysis.runs.display_names import DisplayNames
from stagewise.analysis.runs.short_names import candidate_names
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import COUNT, Flag, Section, like
from stagewise.cli.printing.output import (
    Format,
    Table,
    format_interval,
    format_p,
    print_frame,
    print_json,
    print_tables,
    print_verdicts,
)
from stagewise.cli.printing.planned_work import print_work
from stagewise.recommendation.result import Recommendation, Row, pipeline_words
from stagewise.support.errors import unknown_name, warn

_DEFAULT = Path("pipeline.toml")
_ON_REQUEST = ("stages", "pipelines", "rejected", "costs")
_MARKS = ("winner", "baseline", "rival", "best_single", "frontier")
_AMOUNT = click.FloatRange(min=0)


@command_for(
    recommend,
    examples=[
        "stagewise recommend UD_Chinese-GSD --systems udpipe,biaffine",
        "stagewise recommend UD_Chinese-GSD --baseline pipeline.toml -o next.toml",
        "stagewise recommend UD_Chinese-GSD --min-speed 5000 -o fast.toml",
        "stagewise recommend medical.conllu --train-on UD_French-ParTUT --systems udpipe",
    ],
    flags={
        "systems": like(
            "systems", "Systems, pipeline files or exports. Default: those evaluated on this data."
        ),
        "baseline": Flag(
            "Keep this system, pipeline file or export unless it is beaten.", "SYSTEM"
        ),
        "train_on": like("train_on", "Train here. With one file, weigh this, the file and both."),
        "folds": like("folds", "Cross-validate. Default for one file: 5."),
        "output": like("output", f"The file to write. Default: {_DEFAULT}."),
        "metric": like("metric", "What to maximise. Default: the last stage's headline."),
        "by": Flag("With --bucket: choose for a part of the data.", "FACTOR", Section.SCORE),
        "bucket": Flag("A bucket of --by, such as nsubj.", "BUCKET", Section.SCORE),
        "min_speed": Flag("The slowest to accept.", "WORDS_PER_SECOND", kind=_AMOUNT),
        "tolerance": Flag("Take the fastest this near the best.", "POINTS", kind=_AMOUNT),
        "shortlist": Flag("Systems to try for each stage.", "N", kind=COUNT),
        "no_run": Flag("Use stored dev scores alone; unconfirmed."),
        "show": Flag(
            f"Also print this table in full: {', '.join(_ON_REQUEST)}, or all.",
            "TABLE",
            Section.RESULTS,
            repeats=True,
        ),
    },
)
def command(
    arguments: Arguments, show: Sequence[str] = (), output_format: Format = Format.TABLE
) -> None:
    """Choose a hybrid pipeline on dev, confirm it on test, and write it to a file."""
    for name in show:
        if name not in (*_ON_REQUEST, "all"):
            raise unknown_name("table", name, (*_ON_REQUEST, "all"))
    if arguments["output"] is None:
        arguments["output"] = _DEFAULT
    result = recommend(**arguments)
    if arguments["dry_run"]:
        print_work(result.table("work"), output_format)
        return
    if output_format is Format.JSON:
        print_json([result.content()])
        return
    has_room_for_notes = output_format not in (Format.CSV, Format.LATEX)
    for note in () if has_room_for_notes else result.notes:
        warn(note)
    if output_format is Format.CSV:
        name = next((n for n in show if n != "all"), "pipelines" if result.chains else "stages")
        print_frame(result.table("chains" if name == "pipelines" else name), output_format)
        return
    shown = _ON_REQUEST if "all" in show else show
    systems = (row["system"] for row in result.stages if output_format is Format.TABLE)
    short, legend = candidate_names(systems)
    tables = [table for table in _tables(result, shown, short) if table.rows]
    if output_format is Format.TABLE:
        print_verdicts([result.verdict])
        tables[0].notes.extend(legend)
    else:
        tables[0].notes.append(result.verdict)
    if has_room_for_notes:
        tables[-1].notes.extend(map(DisplayNames(short).shown, result.notes))
    print_tables(tables, output_format)


def _speed(row: Row) -> str:
    return f"{row['words_per_second']:,.0f}" if row["words_per_second"] else ""


def _tables(
    result: Recommendation, show: Sequence[str], short: Mapping[str, str]
) -> Iterator[Table]:
    def name(system: str) -> str:
        return short.get(system, system)

    def named(systems: Mapping[str, str]) -> dict[str, str]:
        return {stage: name(system) for stage, system in systems.items()}

    def pipeline(row: Row) -> str:
        return pipeline_words(named(row["pipeline"]))

    where = f"in {result.folds} folds" if result.folds else "on dev"
    has_unseen = any(row["unseen_score"] is not None for row in result.stages)
    unseen = ["on unseen"] if has_unseen else []

    def scores(row: Row) -> list[float]:
        return [row["score"], row["unseen_score"]] if has_unseen else [row["score"]]

    def marks(row: Row) -> str:
        return ", ".join(mark.replace("_", " ") for mark in _MARKS if row[mark])

    given = [] if result.starts_at == "tokenization" else [["earlier stages", "gold"]]
    yield Table(
        f"Recommended for {result.objective} on {result.dataset}",
        ["stage", "system"],
        [*given, *named(result.pipeline).items()],
    )
    run = [] if result.folds else ["run"]
    p = ["p"] if any(row["p_value"] for row in result.confirmation) else []
    yield Table(
        "Each fold, by the pipeline that the other folds chose" if result.folds else "On test",
        ["", *run, result.objective, "95% interval", *p],
        [
            [row["role"], *(row["run_id"] for _ in run), row["score"], format_interval(row)]
            + [row["p_value"] and format_p(row["p_value"]) for _ in p]
            for row in result.confirmation
        ],
    )
    chains = result.chains if "pipelines" in show else result.leading_chains
    notes = ["Frontier: no other pipeline is both more accurate and faster."]
    if len(chains) < len(result.chains):
        notes.append(f"These are {len(chains)} of {len(result.chains)}: --show pipelines has all.")
    yield Table(
        f"Pipelines {where}",
        ["pipeline", result.objective, *unseen, "words/s", ""],
        [[pipeline(row), *scores(row), _speed(row), marks(row)] for row in chains],
        notes,
    )
    yield Table(
        f"The best single system for each training set, {where}",
        ["training", "system", result.objective, "95% interval"],
        [[r["training"], r["name"], r["score"], format_interval(r)] for r in result.trainings],
    )
    if "stages" in show or not result.chains:
        yield Table(
            f"Each stage alone, {where}",
            ["stage", "system", "measure", "score", *unseen, "words/s", "threads"],
            [
                [r["stage"], name(r["system"]), r["measure"], *scores(r), _speed(r), r["threads"]]
                for r in result.stages
            ],
        )
    columns = ["stage", "system", "measure", "score"]
    yield Table(
        "Not ranked",
        columns,
        [[row[key] for key in columns] for row in result.unranked],
        list(dict.fromkeys(f"{row['system']}: {row['reason']}." for row in result.unranked)),
    )
    if "rejected" in show:
        reasons = list(dict.fromkeys(row["reason"] for row in result.rejected))
        yield Table(
            "Pipelines that were rejected",
            ["pipeline", "reason"],
            [[pipeline(row), reasons.index(row["reason"]) + 1] for row in result.rejected],
            [f"Reason {number}: {reason}." for number, reason in enumerate(reasons, 1)],
        )
    if "costs" in show and len(result.costs) > 1:
        yield Table(
            f"What the errors of each stage cost the winner, {where}",
            ["with gold up to and including", result.objective, "gain"],
            [[r["gold_through"] or "(nothing)", r["score"], r["gain"]] for r in result.costs],
        )
