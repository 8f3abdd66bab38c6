from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stagewise import rank
from stagewise.analysis.compare.rank_tables import MACRO, MacroRanking
from stagewise.analysis.compare.ranking_treebanks import (
    TABLES,
    RankRequest,
    build_rankings,
    table_rows,
    warn_of_no_pairs,
)
from stagewise.analysis.runs.display_names import DisplayNames
from stagewise.analysis.runs.table_notes import stage_warnings
from stagewise.analysis.statistics.significance import corrected
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import RANKING_FLAGS, Flag, Section
from stagewise.cli.printing.output import (
    Format,
    Table,
    format_interval,
    format_p,
    print_records,
    print_tables,
    print_verdicts,
)
from stagewise.cli.printing.rankings import (
    add_warnings,
    leader_verdict,
    short_verdict,
    unranked_table,
)
from stagewise.cli.printing.score_tables import Score, ScoreRows, score_table
from stagewise.support.errors import warn


@command_for(
    rank,
    examples=[
        "stagewise rank UD_French-ParTUT UD_French-Sequoia UD_English-EWT --metric LAS --from pos",
        "stagewise rank UD_* --metric UAS --metric LAS --show scores --format latex",
    ],
    flags={
        **RANKING_FLAGS,
        "by": Flag("With --bucket: rank on a part of the data.", "FACTOR", Section.SCORE),
        "bucket": Flag("One value of that factor, such as nsubj.", "NAME", Section.SCORE),
        "show": Flag(f"Print one table: {', '.join(TABLES)}.", "TABLE", Section.RESULTS),
    },
)
def command(
    arguments: Arguments,
    show: str | None = None,
    display: Sequence[str] = (),
    output_format: Format = Format.TABLE,
) -> None:
    """Rank the stored systems over many treebanks, with a macro average and paired tests."""
    names = DisplayNames.of(display)
    rankings = build_rankings(RankRequest(**arguments, show=show or "scores"))
    if not output_format.for_people:
        print_records(table_rows(rankings, show or "scores"), output_format)
        return
    by_input: dict[str, list[MacroRanking]] = defaultdict(list)
    for ranking in rankings:
        by_input[ranking.average.runs.inputs].append(ranking)
    tables = []
    for own in by_input.values():
        scores = [_scores(own, names, output_format)] if show != "pairs" else []
        pairs = [_pairs(ranking, names, output_format) for ranking in own if show != "scores"]
        made = [table for table in (*scores, *pairs) if table.rows]
        notes = list(dict.fromkeys(note for ranking in own for note in ranking.notes()))
        # On a terminal the tables are read together; in a paper each may stand alone.
        for table in made[: 1 if output_format is Format.TABLE else None]:
            table.notes.extend([*notes, *(ranking.signature() for ranking in own)])
        if output_format is Format.LATEX or not made:  # where the notes are easily missed
            for note in notes:
                warn(note)
        made[1:1] = [_unranked(one, names) for one in own if one.unranked]
        tables += made
    sets = [runs for ranking in rankings for runs in ranking.treebanks]
    add_warnings(tables, stage_warnings(sets), output_format)
    if not tables:
        warn_of_no_pairs()
    if output_format is Format.TABLE and show != "scores":
        print_verdicts([text for ranking in rankings for text in _verdicts(ranking, names)])
    print_tables(tables, output_format, exact=True)


def _names(
    rankings: Sequence[MacroRanking], display: DisplayNames, form: Format
) -> tuple[dict[str, str], list[str]]:
    """The short names and the shared settings. On a terminal, each name can be typed back."""
    systems = dict.fromkeys(name for one in rankings for name in one.systems)
    stored = {name for one in rankings for runs in one.treebanks for name in runs.all_names}
    return display.of_systems(systems, stored if form is Format.TABLE else ())


def _verdicts(ranking: MacroRanking, display: DisplayNames) -> Iterator[str]:
    if tests := corrected(ranking.average.deciding.differences):
        verdict = leader_verdict(tests, _names([ranking], display, Format.TABLE)[0])
        yield f"Macro {_measure(ranking)} from {ranking.average.runs.inputs}: {verdict}"


def _measure(ranking: MacroRanking) -> str:
    return ranking.average.runs.cell.measure(ranking.average.method.relevance)


def _title(rankings: Sequence[MacroRanking]) -> str:
    runs = rankings[0].average.runs
    return f"{', '.join(map(_measure, rankings))} on {runs.split}, from {runs.inputs}"


def _unranked(ranking: MacroRanking, display: DisplayNames) -> Table:
    rows = [
        row | {name: display.shown(row[name]) for name in ("system", "dataset")}
        for row in ranking.unranked
    ]
    return unranked_table(_title([ranking]), rows, ranking.average.method.relevance, "dataset")


def _score(ranking: MacroRanking, system: str, dataset: str) -> Score:
    if (row := ranking.row(system, dataset)) is None:
        return Score()
    has_rivals = sum(bool(ranking.row(other, dataset)) for other in ranking.systems) > 1
    seeds = None if dataset == MACRO else row["seeds"]
    mean = row[ranking.average.method.relevance]
    return Score(mean, row["spread"], seeds, row["beaten_by"] if has_rivals else None)


def _scores(rankings: Sequence[MacroRanking], display: DisplayNames, form: Format) -> Table:
    """A column for each treebank and metric. With one metric, the average's interval and rank."""
    first, *others = rankings
    names, shared = _names(rankings, display, form)
    datasets = first.datasets if others and len(first.datasets) == 1 else [*first.datasets, MACRO]
    columns = {
        (ranking, dataset): f"{shown} {ranking.average.runs.cell.metric}" if others else shown
        for dataset, shown in zip(datasets, display.of_datasets(datasets), strict=True)
        for ranking in rankings
    }
    rows: ScoreRows = {
        (name,): {title: _score(one, system, dataset) for (one, dataset), title in columns.items()}
        for system, name in names.items()
    }
    table = score_table(
        display.shown(", ".join([_title(rankings), *shared])), ["system"], rows, form
    )
    if others:
        return table
    averages = [first.row(system, MACRO) for system in names]
    table.notes.append("A rank is shared unless a paired test tells the systems apart.")
    for row in filter(None, averages):
        if row["rank"] and row["rank"] <= row["beaten_by"]:
            table.notes.append(
                f"{names[row['system']]} is significantly worse than {row['beaten_by']} of the "
                "systems, but is not ranked behind one with a lower score."
            )
    if any(row["seeds"] > 1 for row in first.scores()):
        table.notes.append("The intervals reflect the sentences alone.")
    ends = ([format_interval(row), row["rank"]] if row else [None, None] for row in averages)
    body = [[*row, *end] for row, end in zip(table.rows, ends, strict=True)]
    return replace(table, columns=[*table.columns, "95% interval", "rank"], rows=body)


def _pairs(ranking: MacroRanking, display: DisplayNames, form: Format) -> Table:
    names, shared = _names([ranking], display, form)
    title = f"Paired differences in macro {_measure(ranking)}, from {ranking.average.runs.inputs}"
    return Table(
        display.shown(", ".join([title, *shared])),
        ["a", "b", "a − b", "95% interval", "Holm p", "verdict", "won-lost", "treebank p"],
        [
            [
                *(names[row["system_a"]], names[row["system_b"]], f"{row['delta']:+.2f}"),
                *(format_interval(row), format_p(row["p_adjusted"]), short_verdict(row, names)),
                *(f"{row['wins']}-{row['losses']}", format_p(row["p_treebanks_adjusted"])),
            ]
            for row in ranking.pairs()
        ],
        ["The verdict is about these treebanks. The treebank p is about others like them."],
    )
