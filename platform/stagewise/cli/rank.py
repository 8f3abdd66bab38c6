from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import DRAW_FLAGS, Flag, Section, like
from stagewise.cli.output import Format, Table, format_interval, format_p, print_rows, print_tables
from stagewise.cli.tables import Bold
from stagewise.comparison.league import MACRO, League
from stagewise.comparison.namesakes import short_names
from stagewise.comparison.ranking_treebanks import (
    TABLES,
    build_leagues,
    check_table_name,
    table_rows,
    warn_of_no_pairs,
)
from stagewise.core.errors import warn

_MISSING = "n/a"


@command_for(
    build_leagues,
    examples=[
        "stagewise rank UD_French-ParTUT UD_French-Sequoia UD_English-EWT --metric LAS --from pos",
        "stagewise rank UD_* --show scores --format latex",
    ],
    flags={
        "data": like("data", "A treebank, or its stored name.", repeats=True),
        "systems": Flag("Only these stored systems; * stands for any text.", "A,B"),
        "metric": Flag("Default: the last stage's headline.", "METRIC", Section.SCORE),
        "by": Flag("With --bucket: rank on a part of the data.", "FACTOR", Section.SCORE),
        "bucket": Flag("The bucket of --by.", "NAME", Section.SCORE),
        "start": like("start", "Only runs that start there."),
        **DRAW_FLAGS,
        "show": Flag(f"Print one table: {', '.join(TABLES)}.", "TABLE", Section.RESULTS),
    },
)
def command(
    arguments: Arguments, show: str | None = None, output_format: Format = Format.TABLE
) -> None:
    """Rank the stored systems over many treebanks, with a macro average and paired tests."""
    check_table_name(show or "scores")
    leagues = build_leagues(**arguments)
    if not output_format.for_people:
        rows = table_rows(leagues, show or "scores")
        print_rows(list(rows[0]) if rows else [], (row.values() for row in rows), output_format)
        return
    tables = []
    for league in leagues:
        both = {"scores": _scores(league, output_format), "pairs": _pairs(league)}
        made = [table for name, table in both.items() if show in (None, name) and table.rows]
        # On a terminal the tables are read together; in a paper each may stand alone.
        for table in made[: 1 if output_format is Format.TABLE else None]:
            table.notes.extend([*league.cautions(), league.signature()])
        if output_format is Format.LATEX or not made:  # where the notes are easily missed
            for note in league.cautions():
                warn(note)
        tables += made
    if not tables:
        warn_of_no_pairs()
    print_tables(tables, output_format)


def _scores(league: League, output_format: Format) -> Table:
    study, marks = league.study, output_format is not Format.TABLE

    def score(system: str, dataset: str) -> object:
        if (row := league.row(system, dataset)) is None:
            return _MISSING
        text = f"{row[league.relevance]:.2f}"
        has_rivals = sum(bool(league.row(other, dataset)) for other in league.systems) > 1
        return Bold(text) if marks and has_rivals and row["beaten_by"] == 0 else text

    (names, shared), rows = short_names(league.systems), []
    for system in league.systems:
        macro = league.row(system, MACRO)
        rows.append(
            [names[system], *(score(system, dataset) for dataset in (*study.entries, MACRO))]
            + ([format_interval(macro), macro["rank"]] if macro else [None, None])
        )
    notes = ["A rank is shared unless a paired test tells the systems apart."]
    for row in league.scores():
        if row["dataset"] == MACRO and row["rank"] and row["rank"] <= row["beaten_by"]:
            notes.append(
                f"{names[row['system']]} is significantly worse than {row['beaten_by']} of the "
                "systems, but is not ranked behind one with a lower score."
            )
    notes += ["Bold: no system is significantly better there."] * marks
    if any(row["seeds"] > 1 for row in league.scores()):
        notes.append(
            "Scores are means over seeds. Intervals and tests reflect the sentences alone."
        )
    return Table(
        ", ".join([f"{league.measure} on {study.split}", f"from {study.inputs}", *shared]),
        ["system", *study.entries, MACRO, "95% interval", "rank"],
        rows,
        notes,
    )


def _pairs(league: League) -> Table:
    names, shared = short_names(league.systems)
    short = names | {f"{name} is better": f"{own} is better" for name, own in names.items()}
    title = f"Paired differences in macro {league.measure}, from {league.study.inputs}"
    return Table(
        ", ".join([title, *shared]),
        ["a", "b", "a − b", "95% interval", "Holm p", "verdict", "won-lost", "treebank p"],
        [
            [
                *(
                    short[row["system_a"]],
                    short[row["system_b"]],
                    f"{row['delta']:+.2f}",
                    format_interval(row),
                ),
                *(
                    format_p(row["p_adjusted"]),
                    short.get(row["verdict"], row["verdict"]),
                    f"{row['wins']}-{row['losses']}",
                ),
                format_p(row["p_treebanks_adjusted"]),
            ]
            for row in league.pairs()
        ],
        ["The verdict is about these treebanks. The treebank p is about others like them."],
    )
