from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from stagewise import audit
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import COUNT, Flag, Section, like
from stagewise.cli.printing.output import Format, print_frame, print_rows
from stagewise.core.excerpts import arc_in_words
from stagewise.support.terminal import escaped_line


@command_for(
    audit,
    examples=[
        "stagewise audit corpus.conllu --preset quick",
        "stagewise audit UD_French-Sequoia --limit 500 --format csv",
    ],
    flags={
        "systems": like(
            "systems", "The parsers. Default: biaffine,udpipe.", section=Section.SYSTEM
        ),
        "folds": Flag(
            "Default: 5, or one for each document if they are fewer.", "K", Section.SYSTEM, kind=int
        ),
        "limit": Flag("The most suggestions to list.", "N", kind=COUNT),
    },
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """List the heads and labels of a treebank that are likeliest to be annotation errors."""
    found = audit(**arguments)
    rows = found.to_dict("records")
    if not output_format.for_people:
        print_frame(found, output_format, exact=True)
    elif output_format is not Format.TABLE:
        columns = ("suggestion", "sent_id", "word", "gold", "suggested", "score", "sentence")
        cells = (
            row | {"gold": _arc(row, "gold"), "suggested": _arc(row, "suggested")} for row in rows
        )
        print_rows(
            columns, ([row[name] for name in columns] for row in cells), output_format, exact=True
        )
    else:
        entries = [_entry(list(own)) for _, own in groupby(rows, itemgetter("suggestion"))]
        print("\n\n".join(entries) or "The systems agree against the gold on no word.")


def _entry(rows: Sequence[dict[Any, Any]]) -> str:
    row, *others = rows
    lines = [
        f"{row['suggestion']}. {row['place']}, sentence {row['sent_id']}, word {row['word']}",
        f"   {row['sentence']}",
        f"   gold        {_arc(row, 'gold')}",
        f"   suggestion  {_arc(row, 'suggested')}; score {row['score']:.2f} from {row['systems']}",
    ]
    lines += [
        f"   along with  {other['form']} ({other['word']}): {_arc(other, 'gold')} → "
        + _arc(other, "suggested")
        for other in others
    ]
    return "\n".join(map(escaped_line, lines))


def _arc(row: dict[Any, Any], side: str) -> str:
    head = row[f"{side}_head"]
    return arc_in_words(row[f"{side}_deprel"], head, row[f"{side}_head_form"] if head else None)
