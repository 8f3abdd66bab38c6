from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import DRAW_FLAGS, Flag, Section, like
from stagewise.cli.output import Format, Table, format_interval, format_p, print_rows, print_tables
from stagewise.comparison.comparing import TABLES, build_comparison, table_rows, warn_of_no_rows
from stagewise.comparison.gaps import SMALL_BUCKET
from stagewise.comparison.origins import cautions, training_differs, training_labels, training_notes
from stagewise.comparison.rankings import Comparison, Ranking, Row
from stagewise.core.errors import unknown_name

_TOP = 6
_LONGEST_NAME = 40
_SMALL_NOTE = f"Small: fewer than {SMALL_BUCKET} gold units."


@command_for(
    build_comparison,
    examples=[
        "stagewise compare UD_Chinese-GSD udpipe biaffine --metric LAS --by distance",
        "stagewise compare gold.conllu a.conllu b.conllu",
    ],
    flags={
        "data": like("data", "A treebank, its stored name, or a gold file."),
        "systems": Flag("Stored systems (default: all), or files.", "SYSTEM", repeats=True),
        "metric": Flag(
            "Default: the last stage's headline.", "METRIC", Section.SCORE, repeats=True
        ),
        "by": Flag("Compare in each bucket.", "FACTOR", Section.SCORE),
        "bucket": Flag("Test only this bucket of --by.", "NAME", Section.SCORE),
        "start": like("start", "Only runs that start there."),
        **DRAW_FLAGS,
        "show": Flag(f"Print one table in full: {', '.join(TABLES)}.", "TABLE", Section.RESULTS),
    },
)
def command(
    arguments: Arguments, show: str | None = None, output_format: Format = Format.TABLE
) -> None:
    """Compare stored runs or plain files, with intervals and paired significance tests."""
    if show not in (None, *TABLES):
        raise unknown_name("table", str(show), TABLES)
    comparison = build_comparison(**arguments)
    if not output_format.for_people:
        rows = table_rows(comparison, show or "pairs")
        print_rows(list(rows[0]) if rows else [], (row.values() for row in rows), output_format)
        return
    tables = []
    aliases = _aliases(comparison)
    for ranking in comparison.rankings:
        makers = dict(zip(TABLES, (_pairs, _systems, _gaps, _confusions), strict=True))
        # The last two tables are about the whole data set, and would distract from one bucket.
        usual = ["systems", "pairs"] + ["gaps", "confusions"] * (ranking.cell.bucket == "all")
        names = [show] if show else usual
        made = [t for name in names if (t := makers[name](comparison, ranking, bool(show))).rows]
        if made:
            origins = {aliases.get(name, name): o for name, o in ranking.origins.items()}
            made[0].notes.extend(training_notes(origins))
            # On a terminal the tables are read together; in a paper each may stand alone.
            for table in made[: 1 if output_format is Format.TABLE else None]:
                table.notes.extend(cautions(origins))
            legend = (name for name in aliases if name in ranking.contest.systems)
            made[0].notes.extend(f"{aliases[name]} is {name}" for name in legend)
            made[0].notes.append(comparison.signature(ranking))
        tables += [_shortened(table, aliases) for table in made]
    if not tables:
        warn_of_no_rows(comparison, str(show))
    print_tables(tables, output_format)


def _aliases(comparison: Comparison) -> dict[str, str]:
    """Short names for those, such as a hybrid's, that would push the numbers off the page."""
    names = dict.fromkeys(n for ranking in comparison.rankings for n in ranking.contest.systems)
    long = (name for name in names if len(name) > _LONGEST_NAME and "[" in name)
    return {name: f"{name.partition('[')[0]} #{number}" for number, name in enumerate(long, 1)}


def _shortened(table: Table, aliases: dict[str, str]) -> Table:
    verdicts = {f"{name} is better": f"{alias} is better" for name, alias in aliases.items()}
    short = aliases | verdicts
    columns, *rows = ([short.get(c, c) for c in row] for row in (table.columns, *table.rows))
    return Table(table.title, columns, rows, table.notes)


def _bucket(ranking: Ranking, row: Row | None = None) -> list[str]:
    """The leading columns of a sliced table: their names, or a row's values."""
    if ranking.cell.factor == "all":
        return []
    if row is None:
        return [ranking.cell.factor, "units", ""]
    return [row["bucket"], str(row["gold_total"]), "small" * row["small"]]


def _small_notes(rows: list[Row]) -> list[str]:
    return [_SMALL_NOTE] * any(row["small"] and row["bucket"] != "all" for row in rows)


def _systems(comparison: Comparison, ranking: Ranking, in_full: bool) -> Table:
    rows, cell, relevance = comparison.systems(ranking), ranking.cell, comparison.relevance
    seeded = any(row["seeds"] > 1 for row in rows)
    columns = [*_bucket(ranking), "system", relevance.replace("f1", "F1"), "95% interval"]
    trained, differs = training_labels(ranking.origins), training_differs(ranking.origins)
    return Table(
        f"{cell.metric}{cell.qualifiers()} on {ranking.contest.title}",
        columns + ["seeds", "SD"] * seeded + ["trained on"] * differs,
        [
            [*_bucket(ranking, row), row["system"], row[relevance], format_interval(row)]
            + [row["seeds"], row["spread"]] * seeded
            + [trained[row["system"]]] * differs
            for row in rows
        ],
        _small_notes(rows)
        + ["Scores are means over seeds. Intervals and tests reflect the sentences alone."]
        * seeded,
    )


def _pairs(comparison: Comparison, ranking: Ranking, in_full: bool) -> Table:
    rows = comparison.pairs(ranking)
    return Table(
        f"Paired differences in {ranking.cell.metric}",
        [*_bucket(ranking), "a", "b", "a − b", "95% interval", "p", "Holm p", "verdict"],
        [
            [
                *_bucket(ranking, row),
                *(row["system_a"], row["system_b"], f"{row['delta']:+.2f}", format_interval(row)),
                *(format_p(row["p_value"]), format_p(row["p_adjusted"]), row["verdict"]),
            ]
            for row in rows
        ],
        _small_notes(rows),
    )


def _leaders(ranking: Ranking) -> list[str]:
    """The two systems with the best unsliced F1, in the order that the table of pairs has."""

    def f1(name: str) -> float:
        runs, cell = ranking.contest.systems[name], ranking.cell
        rows = (run.rows(metrics=[cell.metric], labels=[cell.labels])[0] for run in runs)
        return sum(row.f1 or 0 for row in rows) / len(runs)

    best = sorted(ranking.systems, key=f1, reverse=True)[:2]
    return [name for name in ranking.systems if name in best]


def _gaps(comparison: Comparison, ranking: Ranking, in_full: bool) -> Table:
    leaders = _leaders(ranking)
    if in_full or len(leaders) < 2:
        rows = comparison.gaps(ranking)
    else:
        rows = comparison.gaps(ranking, (leaders[0], leaders[1]))
        rows = [row for row in rows if abs(row["contribution"]) > 1e-9][:_TOP]
    factor = rows[0]["factor"] if rows else ""
    return Table(
        f"Where the gap in token-base {ranking.cell.metric} F1 comes from",
        ["a", "b", factor, "units", "", "recall a", "recall b", "points of gap"],
        [
            [
                *(row["system_a"], row["system_b"], row["bucket"], row["gold_total"]),
                *("small" * row["small"], row["recall_a"], row["recall_b"]),
                f"{row['contribution']:+.2f}",
            ]
            for row in rows
        ],
        _small_notes(rows),
    )


def _confusions(comparison: Comparison, ranking: Ranking, in_full: bool) -> Table:
    counts: dict[tuple[str, str], dict[str, float]] = {}
    for row in comparison.confusions(ranking):
        counts.setdefault((row["gold"], row["predicted"]), {})[row["system"]] = row["count"]
    commonest = sorted(counts, key=lambda pair: -sum(counts[pair].values()))
    systems = ranking.systems
    return Table(
        "Commonest confusions",
        ["gold", "predicted", *systems],
        [
            [*pair, *(f"{round(counts[pair].get(system, 0), 1):.10g}" for system in systems)]
            for pair in commonest[: None if in_full else _TOP]
        ],
    )
