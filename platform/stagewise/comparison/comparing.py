"""`compare` from Python."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stagewise.comparison.contests import (
    Contest,
    explain_left_out,
    file_contest,
    stored_contests,
)
from stagewise.comparison.origins import cautions
from stagewise.comparison.rankings import Comparison, Row
from stagewise.comparison.sentence_counts import check_relevance
from stagewise.comparison.statistics import RESAMPLES
from stagewise.core.errors import InputError, unknown_name, warn
from stagewise.core.rows import Cell
from stagewise.core.stages import Stage
from stagewise.scoring.mappings import LabelMapping, MappingLike, read_mapping
from stagewise.scoring.metrics import check_name
from stagewise.scoring.plugins import Plugins, takes_plugins

if TYPE_CHECKING:
    import pandas as pd

    from stagewise.datasets.loading import DataLike

TABLES = ("pairs", "systems", "gaps", "confusions")


@takes_plugins
def compare(
    data: "DataLike", *systems: str | Path, show: str = "pairs", **choices: Any
) -> "pd.DataFrame":
    """Compares stored runs on a data set, or system files against the gold file `data`.

    `show` picks the table: pairs, systems, gaps or confusions. The other arguments are those of
    the command: `metric`, `base`, `by`, `bucket`, `labels`, `relevance`, `split`, `start`,
    `dataset`, `resamples`, `seed`, `plugin`, `mapping`, `allow_text_mismatch`, `encoding`
    and `db`.
    The frame's `attrs["signatures"]` pin how it was made.
    """
    import pandas as pd

    comparison = build_comparison(data, systems, **choices)
    frame = pd.DataFrame(table_rows(comparison, show))
    frame.attrs["signatures"] = list(map(comparison.signature, comparison.rankings))
    return frame


def table_rows(comparison: Comparison, show: str) -> list[Row]:
    if show not in TABLES:
        raise unknown_name("table", show, TABLES)
    rows = [row for ranking in comparison.rankings for row in getattr(comparison, show)(ranking)]
    if not rows:
        warn_of_no_rows(comparison, show)
    # Bare rows have no place for notes.
    for note in dict.fromkeys(n for r in comparison.rankings for n in cautions(r.origins)):
        warn(note)
    return rows


def warn_of_no_rows(comparison: Comparison, show: str) -> None:
    is_alone = show != "confusions" and all(len(r.systems) < 2 for r in comparison.rankings)
    warn(f"there are no {show}" + ": only one system has a score. Try --show systems" * is_alone)


@takes_plugins
def build_comparison(
    data: "DataLike",
    systems: Sequence[str | Path],
    *,
    metric: str | Sequence[str] | None = None,
    base: str = "token",
    by: str = "all",
    bucket: str = "all",
    labels: str = "main",
    relevance: str = "f1",
    split: str = "test",
    start: str | None = None,
    dataset: str | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
    plugin: Plugins = None,
    mapping: MappingLike = None,
    allow_text_mismatch: bool = False,
    encoding: str | None = None,
    db: str | None = None,
) -> Comparison:
    metrics = list(dict.fromkeys([metric] if isinstance(metric, str) else metric or ()))
    for name in metrics:
        check_name("metric", name)
    for kind, name in (("base", base), ("factor", by), ("labels", labels)):
        check_name(kind, name)
    check_relevance(relevance)
    if by == "all" and bucket != "all":
        raise InputError("--bucket needs --by, as in --by deprel --bucket nsubj")
    rules = read_mapping(mapping)
    is_file = isinstance(data, str | Path) and Path(data).is_file()
    if is_file and any(map(_names_a_file, systems)):
        files = [Path(system) for system in systems]
        contests = [
            file_contest(
                Path(str(data)),
                files,
                metrics,
                allow_text_mismatch=allow_text_mismatch,
                encoding=encoding,
                mapping=rules,
            )
        ]
    else:
        names = [str(system) for system in systems]
        contests = _stored(data, names, metrics, split, start, dataset, encoding, db, rules)
    return Comparison(contests, Cell("", base, by, labels, bucket), relevance, resamples, seed)


def _names_a_file(system: str | Path) -> bool:
    """Also a file that is missing, so that the error says so."""
    is_file = os.path.isfile(system)  # noqa: PTH113 - pathlib raises on a hybrid's long name
    return is_file or bool(re.search(r"\.conll\w*(\.gz)?$", str(system)))


def _stored(
    data: "DataLike",
    names: Sequence[str],
    metrics: Sequence[str],
    split: str,
    start: str | None,
    dataset: str | None,
    encoding: str | None,
    db: str | None,
    mapping: LabelMapping | None,
) -> list[Contest]:
    from stagewise.comparison.stored_data import find_stored_data
    from stagewise.storage.database import Database

    with Database.open(db, read_only=True) as database:
        found = find_stored_data(database, data, split, dataset=dataset, encoding=encoding)
        title = f"{found.name} ({split})"
        for name in names:
            if _names_a_file(name) and all(run.info.system != name for run in found.runs):
                raise InputError(f"to compare files such as {name}, give the gold file first")
        explain_left_out(found.runs, found.on_other_gold, names, title)
        first = Stage.named(start) if start else None
        return stored_contests(database, found.runs, title, names, metrics, first, mapping)
