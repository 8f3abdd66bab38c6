from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

from stagewise import compare
from stagewise.analysis.compare.compare_tables import Comparison
from stagewise.analysis.compare.comparing import (
    TABLES,
    CompareRequest,
    build_comparison,
    table_rows,
    warn_of_no_rows,
)
from stagewise.analysis.compare.gaps import SMALL_BUCKET
from stagewise.analysis.compare.gate import Gate
from stagewise.analysis.compare.ranked_scores import Ranking, Resampling, Row
from stagewise.analysis.runs.comparable_runs import system_names
from stagewise.analysis.runs.display_names import DisplayNames
from stagewise.analysis.runs.short_names import TerminalNames, terminal_names
from stagewise.analysis.runs.table_notes import stage_warnings
from stagewise.analysis.runs.training_notes import (
    differing_training,
    training_differs,
    training_labels,
    training_notes,
)
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import RANKING_FLAGS, Flag, Section, like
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
from stagewise.core.score_rows import Cell

_TOP = 6
_SMALL_NOTE = f"Small: fewer than {SMALL_BUCKET} gold units."


@command_for(
    compare,
    examples=[
        "stagewise compare UD_Chinese-GSD udpipe biaffine --metric LAS --by distance",
        "stagewise compare gold.conllu a.conllu b.conllu",
        "stagewise compare gold.conllu new.conllu --baseline old.conllu --fail-if-worse",
    ],
    flags={
        **RANKING_FLAGS,
        "data": like("data", "A treebank, its stored name, or a gold file."),
        "systems": Flag("Stored systems (default: all), or files.", "SYSTEM", repeats=True),
        "baseline": Flag("Test each system against this one, at each of its stages.", "SYSTEM"),
        "fail_if_worse": Flag("Exit with status 1 if any is worse, or cannot be compared."),
        "margin": Flag("Allow a loss of this much.", "POINTS", kind=float),
        "by": Flag(
            "Compare for each value, or bucket, of this factor, such as deprel.",
            "FACTOR",
            Section.SCORE,
        ),
        "bucket": Flag("Test only this bucket of --by.", "NAME", Section.SCORE),
        "show": Flag(f"Print one table in full: {', '.join(TABLES)}.", "TABLE", Section.RESULTS),
    },
)
def command(
    arguments: Arguments,
    show: str | None = None,
    display: Sequence[str] = (),
    output_format: Format = Format.TABLE,
) -> None:
    """Compare stored runs or plain files, with intervals and paired significance tests."""
    names, main_table = DisplayNames.of(display), "pairs" if show is None else show
    comparison = build_comparison(CompareRequest(**arguments, show=main_table))
    if isinstance(comparison, Gate):
        _print_gate(comparison, names, output_format)
        comparison.enforce()
        return
    if not output_format.for_people:
        print_records(table_rows(comparison, main_table), output_format)
        return
    tables, aliases = [], _aliases(comparison, names, output_format)
    for _, group in groupby(comparison.rankings, key=lambda ranking: ranking.runs.stage):
        rankings = list(group)
        made = [t for r in rankings for t in _tables(comparison, r, show, aliases, output_format)]
        add_warnings(made, stage_warnings([ranking.runs for ranking in rankings]), output_format)
        tables += [replace(table, title=names.shown(table.title)) for table in made]
    if not tables:
        warn_of_no_rows(comparison, str(show))
    if output_format is Format.TABLE and main_table == "pairs":
        print_verdicts(list(_verdicts(comparison, aliases)))
    print_tables(tables, output_format, exact=True)


def _verdicts(comparison: Comparison, aliases: TerminalNames) -> Iterator[str]:
    for ranking in comparison.rankings:
        if tests := comparison.tests(ranking):
            runs = ranking.runs
            given = f" from {runs.inputs}" if runs.split else ""
            verdict = leader_verdict(tests, aliases.shown)
            yield f"{runs.cell.measure(ranking.method.relevance)}{given}: {verdict}"


def _print_gate(gate: Gate, display: DisplayNames, output_format: Format) -> None:
    if not output_format.for_people:
        print_records(gate.rows, output_format)
        return
    places = [
        key for key in ("input", "bucket") if any(r[key] not in (None, "all") for r in gate.rows)
    ]
    tables = [
        Table(
            display.shown(f"{system} against {gate.baseline}"),
            ["metric", *places, "score", "baseline", "gap", "95% interval", "verdict"],
            [
                [row[key] for key in ("metric", *places, "score", "baseline_score")]
                + [row["delta"] and f"{row['delta']:+.2f}", format_interval(row), row["verdict"]]
                for row in rows
            ],
        )
        for system, rows in groupby(gate.rows, key=lambda row: row["system"])
    ]
    if any(row["seen_sentences"] for row in gate.rows):
        tables[-1].notes.append("Gaps leave out the sentences that either model has learnt from.")
    if output_format is Format.TABLE:
        print_verdicts([display.shown(gate.verdict)])
    else:
        tables[0].notes.append(display.shown(gate.verdict))
    print_tables(tables, output_format, exact=True)


def _tables(
    comparison: Comparison,
    ranking: Ranking,
    show: str | None,
    short: TerminalNames,
    output_format: Format,
) -> list[Table]:
    """One ranking's tables that have rows, with their notes."""
    runs, aliases = ranking.runs, short.shown
    makers = {
        "systems": partial(_systems, ranking),
        "pairs": partial(_pairs, comparison, ranking, aliases),
        "gaps": partial(_gaps, comparison, ranking, in_full=bool(show)),
        "confusions": partial(_confusions, comparison, ranking, in_full=bool(show)),
    }
    # The last two tables are about the whole data set, and would distract from one bucket.
    usual = list(makers) if runs.cell.bucket == "all" else ["systems", "pairs"]
    made = [table for name in ([show] if show else usual) if (table := makers[name]()).rows]
    origins = {aliases.get(name, name): origin for name, origin in ranking.origins.items()}
    # On a terminal the tables are read together; in a paper each may stand alone.
    for table in made[: 1 if output_format is Format.TABLE else None]:
        table.notes.extend([*ranking.unseen_notes(), *differing_training(origins)])
    if apart := [row for row in ranking.scores() if row["unranked"]]:
        place = None if runs.cell.factor == "all" else "bucket"
        made.insert(1, unranked_table(_title(ranking), apart, ranking.method.relevance, place))
    if made:
        made[0].notes.extend(training_notes(origins))
        made[0].notes.extend(f"{aliases[n]} is {n}" for n in short.numbered if n in runs.entries)
        made[0] = replace(made[0], title=", ".join([made[0].title, *short.shared]))
        made[0].notes.append(comparison.signature(ranking))
    return [_shortened(table, aliases) for table in made]


def _aliases(comparison: Comparison, display: DisplayNames, output_format: Format) -> TerminalNames:
    """Each system's display name, or else a short one."""
    sets = [ranking.runs for ranking in comparison.rankings]
    if display.texts:
        shown, shared = display.of_systems(names := system_names(sets))
        return TerminalNames(shown, shared, [name for name in names if shown[name] != name])
    runs = {n: e.latest.run for one in sets for n, e in one.entries.items() if e.seeds}
    short = terminal_names(runs, sets[0].all_names)
    if output_format is Format.TABLE:
        return short
    # A table for a paper may lose its title, so every setting stays in the names.
    return TerminalNames({name: short.shown[name] for name in short.numbered}, [], short.numbered)


def _shortened(table: Table, aliases: dict[str, str]) -> Table:
    columns, *rows = ([aliases.get(c, c) for c in row] for row in (table.columns, *table.rows))
    return Table(table.title, columns, rows, table.notes)


def _title(ranking: Ranking) -> str:
    runs = ranking.runs
    return f"{runs.cell.metric}{runs.cell.qualifiers()} on {runs.title}"


def _bucket(ranking: Ranking, row: Row | None = None) -> list[str]:
    """The leading columns of a table by bucket: their names, or a row's values."""
    if ranking.runs.cell.factor == "all":
        return []
    if row is None:
        return [ranking.runs.cell.factor, "units", ""]
    return [row["bucket"], str(row["gold_total"]), "small" if row["small"] else ""]


def _small_notes(rows: list[Row]) -> list[str]:
    return [_SMALL_NOTE] if any(row["small"] and row["bucket"] != "all" for row in rows) else []


def _systems(ranking: Ranking) -> Table:
    rows = [row for row in ranking.scores() if not row["unranked"]]
    relevance, trained = ranking.method.relevance, training_labels(ranking.origins)
    heading = relevance.replace("f1", "F1")
    # Each column's heading, and its field in a row.
    columns = {"system": "system", heading: relevance, "95% interval": "interval"}
    notes = _small_notes(rows)
    if ranking.seen_sentences:
        columns[f"unseen {heading}"] = f"unseen_{relevance}"
    if any(row["seeds"] > 1 for row in rows):
        columns |= {"seeds": "seeds", "SD": "spread"}
        notes.append("Scores are means over seeds. Their intervals reflect the sentences alone.")
    if training_differs(ranking.origins):
        columns["trained on"] = "trained"
    for row in rows:
        row |= {"interval": format_interval(row), "trained": trained[row["system"]]}
    return Table(
        _title(ranking),
        [*_bucket(ranking), *columns],
        [[*_bucket(ranking, row), *(row[field] for field in columns.values())] for row in rows],
        notes,
    )


def _pairs(comparison: Comparison, ranking: Ranking, aliases: dict[str, str]) -> Table:
    rows = comparison.pairs(ranking)
    seeded = any(row["seeds_a"] > 1 or row["seeds_b"] > 1 for row in rows)
    return Table(
        f"Paired differences in {ranking.runs.cell.metric}",
        [
            *(*_bucket(ranking), "a", "b", *(["seeds"] if seeded else [])),
            *("a − b", "95% interval", "p", "Holm p", "verdict"),
        ],
        [
            [
                *(*_bucket(ranking, row), row["system_a"], row["system_b"]),
                *([f"{row['seeds_a']}, {row['seeds_b']}"] if seeded else []),
                *(f"{row['delta']:+.2f}", format_interval(row), format_p(row["p_value"])),
                *(format_p(row["p_adjusted"]), short_verdict(row, aliases)),
            ]
            for row in rows
        ],
        _small_notes(rows),
    )


def _leaders(ranking: Ranking) -> list[str]:
    """The two systems with the best overall F1, in the order that the table of pairs has."""
    cell = ranking.runs.cell
    whole = ranking.runs.only(ranking.systems).on(Cell("", labels=cell.labels), cell.metric)
    best = Ranking.of(whole, Resampling(resamples=1), paired=False).scores()[:2]
    return [name for name in ranking.systems if any(row["system"] == name for row in best)]


def _gaps(comparison: Comparison, ranking: Ranking, in_full: bool) -> Table:
    leaders = _leaders(ranking)
    if in_full or len(leaders) < 2:
        rows = comparison.gaps(ranking)
    else:
        rows = comparison.gaps(ranking, (leaders[0], leaders[1]))
        rows = [row for row in rows if abs(row["contribution"]) > 1e-9][:_TOP]
    factor = rows[0]["factor"] if rows else ""
    return Table(
        f"Where the gap in {ranking.runs.cell.metric} F1 comes from (token base)",
        ["a", "b", factor, "units", "", "recall a", "recall b", "points of gap"],
        [
            [
                *(row["system_a"], row["system_b"], row["bucket"], row["gold_total"]),
                *("small" if row["small"] else "", row["recall_a"], row["recall_b"]),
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
