"""Reads stored results."""

import os
from typing import TYPE_CHECKING

from stagewise.storage.database import Database
from stagewise.storage.listing import list_runs

if TYPE_CHECKING:  # the commands print rows without it
    import pandas as pd


def sql(query: str, *, db: str | os.PathLike[str] | None = None) -> "pd.DataFrame":
    """Answers one read-only statement on the views, such as `runs`, `results` or `leaderboard`.

    >>> sql("SELECT system, f1 FROM leaderboard WHERE metric = 'LAS' ORDER BY f1 DESC")
    """
    return Database.open(db, read_only=True).query(query)


def runs(
    *,
    dataset: str | None = None,
    system: str | None = None,
    stage: str | None = None,
    db: str | os.PathLike[str] | None = None,
) -> "pd.DataFrame":
    """Rows of the `runs` view, oldest first, with each stage's headline `metric` and its `f1`.

    `latest` says whether `leaderboard` shows the stage.
    """
    database = Database.open(db, read_only=True)
    return list_runs(database, dataset=dataset, system=system, stage=stage).frame()
