from collections.abc import Iterator

from stagewise import find
from stagewise.analysis.find.finding import FindRequest, find_words
from stagewise.analysis.find.found_words import FoundWords
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import COUNT, STORED_FLAGS, Flag, like
from stagewise.cli.printing.output import Format, print_rows
from stagewise.core.excerpts import arc_in_words
from stagewise.support.progress import say
from stagewise.support.terminal import escaped_line


@command_for(
    find,
    examples=[
        "stagewise find UD_French-ParTUT --right biaffine --wrong udpipe",
        "stagewise find UD_French-ParTUT --wrong udpipe --where \"deprel = 'obl'\" -o obl.conllu",
    ],
    flags={
        **STORED_FLAGS,
        "right": Flag("A stored system that gets the word right.", "SYSTEM", repeats=True),
        "wrong": Flag("One that gets it wrong.", "SYSTEM", repeats=True),
        "system": Flag("One to show, whether right or wrong.", "SYSTEM", repeats=True),
        "where": Flag("A condition on the columns that --format csv prints.", "SQL"),
        "group_by": Flag(
            "Count the words by a column, such as deprel, feats:Case or error.",
            "COLUMN",
            repeats=True,
        ),
        "start": like(
            "start", "The first stage that is not gold. Default: the runs with the most gold input."
        ),
        "seed": Flag("The runs with this seed. Default: the latest.", "N", kind=int),
        "limit": Flag("The most words, or groups, to list.", "N", kind=COUNT),
        "output": like("output", "Write the sentences as CoNLL-U, with the words marked."),
    },
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """List the words that some stored systems get right and others get wrong."""
    found = find_words(FindRequest(**arguments))
    title, *notes = summary = _summary(found, arguments["labels"])
    if arguments["output"] is not None:
        summary.append(f"Wrote {arguments['output']}")
    if found.groups is not None and output_format.for_people:
        rows = [["_" if value is None else value for value in row] for row in found.groups.rows]
        print_rows(found.groups.columns, rows, output_format, notes=summary, exact=True)
        return
    if output_format is Format.TABLE and arguments["output"] is None:
        print("\n\n".join("\n".join(map(escaped_line, b)) for b in (*_entries(found), summary)))
        return
    if not output_format.for_people:
        print_rows(*found.answer(), output_format, exact=True)
    elif output_format is not Format.TABLE:
        names, sides = ["sent_id", "word", "context"], _sides(found)
        cells = zip(*map(found.column, names), *(answers for _, answers in sides), strict=True)
        columns = names + [name for name, _ in sides]
        print_rows(columns, cells, output_format, title=title, notes=notes, exact=True)
        del summary[: 1 + len(notes)]
    # Standard output is kept for the rows, or for `-o /dev/stdout`.
    for line in summary:
        say(line)


def _summary(found: FoundWords, labels: str) -> list[str]:
    table, metric = found.table, found.table.metric
    measure = metric.name + (" (full labels)" if metric.labelled and labels == "full" else "")
    listed = f", and listed the first {len(found.rows):,}" if len(found.rows) < found.total else ""
    units = "entities" if metric.unit == "entity" else f"{metric.unit}s"
    lines = [
        f"Found {found.total:,} of {len(table):,} gold {units}{listed}.",
        f"{measure} on {found.runs.title}:",
    ]
    if found.in_every_seed is not None:
        lines[0] += f" {found.in_every_seed:,} of those found hold in every seed."
    for name, (run, *_) in found.runs.systems.items():
        seed = "" if run.info.seed is None else f", seed {run.info.seed}"
        prefix = "" if (own := table.prefixes[name]) == name else f"; its columns start with {own}_"
        wrong = len(table) - int(table.is_right[name].sum())
        lines.append(f"  {name} (run {run.run_id}{seed}) has {wrong:,} wrong in all{prefix}")
    return lines + found.runs.notes


def _entries(found: FoundWords) -> Iterator[list[str]]:
    sides = _sides(found)
    width = max(len(name) for name, _ in sides)
    places = zip(*map(found.column, ("sent_id", "word", "context")), strict=True)
    for row, (sent_id, word, context) in enumerate(places):
        answers = (f"   {name:{width}}  {answers[row]}" for name, answers in sides)
        yield [f"sentence {sent_id}, word {word}", f"   {context}", *answers]


def _sides(found: FoundWords) -> list[tuple[str, list[str]]]:
    """The gold's answer in each row, and each system's."""
    metric, sides = found.table.metric, [("gold", gold := _answers(found, "gold"))]
    is_span = metric.stage.spec.view == "spans" and metric.unit in found.fields
    for name, prefix in found.table.prefixes.items():
        fields = ("form", "instead", "right", "confidence")
        columns = (found.column(f"{prefix}_{field}") for field in fields)
        texts = []
        for answer, wanted, form, instead, is_right, chance in zip(
            _answers(found, prefix), gold, *columns, strict=True
        ):
            parts = [answer]
            if is_span:
                parts = ["nothing" if answer == "_, _" else answer]
            elif form is None:
                has = f", which has ⟦{instead}⟧" if instead else ""
                parts = [f"not a word for this system{has}"]
            elif not is_right and metric.name in ("Tokens", "Sentences"):
                parts = [f"its {metric.unit} starts or ends elsewhere"]
            if chance is not None and (is_span or "head" in found.fields):
                parts.append(f"confidence {chance:.2f}")
            if not is_right:  # under MLAS, say, a word also answers for its function words
                parts.append("wrong in what is not shown" if parts[0] == wanted else "wrong")
            texts.append("; ".join(parts))
        if count := found.table.seeds.get(name):
            rights = found.column(f"{prefix}_right_seeds")
            texts = [
                f"{t}; right in {n} of {count} seeds" for t, n in zip(texts, rights, strict=True)
            ]
        sides.append((name, texts))
    return sides


def _answers(found: FoundWords, prefix: str) -> list[str]:
    def described(field: str) -> list[str]:
        if field == "head":
            names = [f"{prefix}_deprel", f"{prefix}_head", f"{prefix}_head_form"]
        elif field == "role":
            names = [f"{prefix}_role", "predicate", "predicate_form"]
        else:
            return [value or "_" for value in found.column(f"{prefix}_{field}")]
        return list(map(arc_in_words, *map(found.column, names)))

    parts = (described(field) for field in found.fields if field != "deprel")
    return list(map(", ".join, zip(*parts, strict=True)))
