"""`rank` from Python."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from stagewise.comparison.league import League
from stagewise.comparison.namesakes import with_steady_names
from stagewise.comparison.rankings import Row
from stagewise.comparison.sentence_counts import check_relevance
from stagewise.comparison.statistics import RESAMPLES, check_resamples
from stagewise.comparison.studies import chosen_systems, find_studies, find_treebanks, listed
from stagewise.core.errors import InputError, unknown_name, warn
from stagewise.core.rows import Cell
from stagewise.datasets.loading import DataLike
from stagewise.scoring.plugins import Plugins, takes_plugins
from stagewise.storage.database import Database

if TYPE_CHECKING:
    import pandas as pd

TABLES = ("scores", "pairs")


@takes_plugins
def rank(
    *data: DataLike | Sequence[DataLike], show: str = "scores", **choices: Any
) -> "pd.DataFrame":
    """Ranks the stored systems on each treebank, and on the average, whose `dataset` is "macro".

    `show="pairs"` gives the paired tests on that average. The other arguments are those of the
    command: `systems`, `metric`, `base`, `by`, `bucket`, `labels`, `relevance`, `split`, `start`,
    `resamples`, `seed`, `plugin`, `encoding` and `db`.
    The frame's `attrs["signatures"]` pin how it was made.
    """
    import pandas as pd

    check_table_name(show)
    leagues = build_leagues(listed(data), **choices)
    frame = pd.DataFrame(table_rows(leagues, show))
    frame.attrs["signatures"] = [league.signature() for league in leagues]
    return frame


def check_table_name(show: str) -> None:
    if show not in TABLES:
        raise unknown_name("table", show, TABLES)


def table_rows(leagues: Sequence[League], show: str) -> list[Row]:
    rows = [row for league in leagues for row in getattr(league, show)()]
    # Bare rows have no place for notes.
    for note in dict.fromkeys(note for league in leagues for note in league.cautions()):
        warn(note)
    if not rows:
        warn_of_no_pairs()
    return rows


def warn_of_no_pairs() -> None:
    warn("there are no pairs: fewer than two systems have a score on every treebank")


@takes_plugins
def build_leagues(
    data: Sequence[DataLike],
    *,
    systems: str | Sequence[str] | None = None,
    metric: str | None = None,
    base: str = "token",
    by: str = "all",
    bucket: str = "all",
    labels: str = "main",
    relevance: str = "f1",
    split: str = "test",
    start: str | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
    plugin: Plugins = None,
    encoding: str | None = None,
    db: str | None = None,
) -> list[League]:
    """One for each set of gold inputs."""
    check_relevance(relevance)
    check_resamples(resamples)
    if (by == "all") != (bucket == "all"):
        raise InputError("--by and --bucket go together, as in --by deprel --bucket nsubj")
    with Database.open(db, read_only=True) as database:
        treebanks = find_treebanks(database, data, split, encoding)
        cell = Cell(metric or "", base, by, labels, bucket)
        studies = list(
            map(with_steady_names, find_studies(database, treebanks, cell, split, start))
        )
        names = chosen_systems(systems, (name for study in studies for name in study.systems))
        return [
            League(study, names, relevance, resamples, seed)
            for study in studies
            if set(names) & set(study.systems)
        ]
