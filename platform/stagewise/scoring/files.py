"""`stagewise.score`: scores two files or documents, without a database."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from stagewise.core.document import Document
from stagewise.core.rows import ScoreRow
from stagewise.formats.reading import read_document
from stagewise.scoring.evaluation import Evaluation
from stagewise.scoring.plugins import Plugins, takes_plugins
from stagewise.scoring.selection import Selection

if TYPE_CHECKING:
    import pandas as pd

Source = str | PathLike[str] | Document
Names = str | Sequence[str] | None


@takes_plugins
def score(
    gold: Source,
    system: Source,
    *,
    metric: Names = None,
    by: Names = None,
    base: Names = None,
    labels: Names = None,
    all: bool = False,
    train: Source | None = None,
    plugin: Plugins = None,
    allow_text_mismatch: bool = False,
    encoding: str | None = None,
) -> "pd.DataFrame":
    """Scores a system's output against the gold, with a row for each score.

    By default each metric has one row: unsliced, on the token base, with main labels. `metric`,
    `by` (a factor), `base` and `labels` each take a name or several. With `all`, those that are
    not given take every value. `train` is the training split, for the frequency factor.
    `plugin` is a file of your own metrics and factors, such a function, or several of either.

        >>> score("gold.conllu", "parsed.conllu", metric="LAS", by="distance")
    """
    import pandas as pd

    names = ([n] if isinstance(n, str) else list(n or ()) for n in (metric, base, by, labels))
    metrics, bases, factors, label_names = names
    selection = Selection(metrics, bases, factors, label_names, whole_cube=all)
    evaluation = evaluate(
        gold, system, train=train, allow_text_mismatch=allow_text_mismatch, encoding=encoding
    )
    frame = pd.DataFrame(selection.rows(evaluation), columns=ScoreRow._fields)
    return frame.astype(dict.fromkeys(("precision", "recall", "f1"), float))


def evaluate(
    gold: Source,
    system: Source,
    *,
    train: Source | None = None,
    allow_text_mismatch: bool = False,
    encoding: str | None = None,
) -> Evaluation:
    def read(source: Source, *, gold: bool) -> Document:
        if isinstance(source, Document):
            return source
        return read_document(Path(source), gold=gold, encoding=encoding)

    frequencies = None
    if train is not None:
        frequencies = read(train, gold=False).columns.layers["forms"].counts()
    return Evaluation(
        read(gold, gold=True),
        read(system, gold=False),
        frequencies=frequencies,
        allow_text_mismatch=allow_text_mismatch,
    )
