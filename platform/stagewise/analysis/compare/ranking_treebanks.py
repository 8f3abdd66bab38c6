"""`rank` from Python."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stagewise.analysis.compare.rank_tables import MacroRanking
from stagewise.analysis.compare.ranked_scores import Resampling, Row
from stagewise.analysis.runs.comparable_runs import system_names
from stagewise.analysis.runs.name_consistency import with_consistent_names, with_same_settings
from stagewise.analysis.runs.run_selection import (
    asked_systems,
    chosen_systems,
    find_treebanks,
    listed,
    runs_on_treebanks,
)
from stagewise.analysis.runs.table_notes import warn_about
from stagewise.analysis.statistics.sentence_counts import check_one_bucket
from stagewise.analysis.statistics.significance import RESAMPLES
from stagewise.core.score_rows import Cell
from stagewise.datasets.data_argument import DataLike, in_encoding
from stagewise.scoring.plugins.plugin_loading import Plugins, load_scorers
from stagewise.storage.database import Database
from stagewise.support.errors import unknown_name, warn

if TYPE_CHECKING:
    import pandas as pd

TABLES = ("scores", "pairs")


@dataclass(frozen=True)
class RankRequest:
    """The arguments of `rank`, from Python or from the command."""

    data: Sequence[DataLike | Sequence[DataLike]]
    show: str
    systems: str | Sequence[str] | None
    metric: str | Sequence[str] | None
    base: str
    by: str
    bucket: str
    labels: str
    relevance: str
    split: str | None
    start: str | None
    resamples: int
    seed: int
    plugin: Plugins
    encoding: str | None
    db: str | None


def rank(
    *data: DataLike | Sequence[DataLike],
    show: str = "scores",
    systems: str | Sequence[str] | None = None,
    metric: str | Sequence[str] | None = None,
    base: str = "token",
    by: str = "all",
    bucket: str = "all",
    labels: str = "main",
    relevance: str = "f1",
    split: str | None = None,
    start: str | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
    plugin: Plugins = None,
    encoding: str | None = None,
    db: str | None = None,
) -> "pd.DataFrame":
    """Ranks the stored systems on each treebank, and on the average, whose `dataset` is "macro".

    `metric` may be several. `show="pairs"` gives the paired tests on that average.
    The frame's `attrs["signatures"]` record the release, the gold, the score and the test.

    A system that lacks a treebank has no average or rank. A row is one version of the code and one
    way of training: on each treebank's own data, or on one data set for all. It also has one set of
    settings: where runs under one name differ, only those like the latest are ranked. A setting
    that names a file or an encoder may differ, since each language needs its own.

    In the paired test the seeds have the degrees of freedom of the treebank with the fewest. Where
    one model was tested on several treebanks, the luck of its seed counts once. A macro average's
    standard deviation is that of each seed's average, and needs the same seeds on every treebank.
    """
    rankings = build_rankings(RankRequest(**locals()))
    import pandas as pd

    frame = pd.DataFrame(table_rows(rankings, show))
    frame.attrs["signatures"] = [ranking.signature() for ranking in rankings]
    return frame


def table_rows(rankings: Sequence[MacroRanking], show: str) -> list[Row]:
    rows = [row for ranking in rankings for row in getattr(ranking, show)()]
    sets = [runs for ranking in rankings for runs in ranking.treebanks]
    warn_about(sets, (note for ranking in rankings for note in ranking.notes()))
    if not rows:
        warn_of_no_pairs()
    return rows


def warn_of_no_pairs() -> None:
    warn("there are no pairs: fewer than two systems have a ranked score on every treebank")


def build_rankings(asked: RankRequest) -> list[MacroRanking]:
    """A ranking for each metric and set of gold inputs."""
    if asked.show not in TABLES:
        raise unknown_name("table", asked.show, TABLES)
    method = Resampling(asked.relevance, asked.resamples, asked.seed)
    scorers = load_scorers(asked.plugin, asked.by)
    check_one_bucket(cell := Cell("", asked.base, asked.by, asked.labels, asked.bucket))
    named = ",".join([asked.metric] if isinstance(asked.metric, str) else asked.metric or ())
    cells = [cell._replace(metric=name) for name in dict.fromkeys(map(str.strip, named.split(",")))]
    data = [in_encoding(one, asked.encoding) for one in listed(asked.data)]
    database = Database.open(asked.db, read_only=True)
    treebanks = find_treebanks(database, data, asked.split)
    systems = asked_systems(database, asked.systems)
    found = [
        table
        for one in cells
        for table in runs_on_treebanks(database, treebanks, one, asked.start, scorers)
    ]
    tables = [with_consistent_names(with_same_settings(table)) for table in found]
    names = chosen_systems(systems, (name for table in tables for name in system_names(table)))
    return [
        MacroRanking(table, names, method)
        for table in tables
        if set(names) & set(system_names(table))
    ]
