"""`rescore` from Python."""

import os
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from stagewise.core.document import Document
from stagewise.core.stages import Stage
from stagewise.datasets.data_argument import DataLike, in_encoding
from stagewise.datasets.gold import CV, GoldData
from stagewise.experiments.outdated_scores import update_scores
from stagewise.experiments.plugin_scoring import add_missing_cells
from stagewise.formats.gold_hashes import parts_of
from stagewise.scoring.metrics.scorers import Scorers
from stagewise.scoring.plugins.plugin_loading import (
    Factors,
    Plugins,
    asked_factor,
    load_scorers,
    needs_asking,
)
from stagewise.scoring.plugins.user_scorers import PluginError
from stagewise.storage.access.plugin_scores import scorer_versions
from stagewise.storage.database import Database
from stagewise.storage.engine.values import storable_name
from stagewise.storage.history.latest import name_runs
from stagewise.storage.history.run_records import StoredRun
from stagewise.storage.listing import run_frame
from stagewise.support.errors import InputError, StagewiseError, unknown_name, warn
from stagewise.support.progress import progress_bar

if TYPE_CHECKING:
    import pandas as pd

_Group = tuple[Document, list[StoredRun]]


def rescore(
    data: DataLike,
    *,
    by: Factors = None,
    plugin: Plugins = None,
    split: str | None = None,
    dataset: str | None = None,
    encoding: str | None = None,
    db: str | os.PathLike[str] | None = None,
) -> "pd.DataFrame":
    """Adds the scores that a data set's stored runs lack, from their predictions. Runs no system.

    Those are the scores of `plugin` and of installed plug-ins, of the `meta:` factors in `by`, and
    of those that another run on the same gold has. Returns a row for each run, with `added`.
    Runs of an earlier scoring version are first scored again.
    """
    scorers = load_scorers(plugin, by)
    data = in_encoding(data, encoding)
    database = Database.open(db)
    for _, own in _runs_by_gold(database, data, split, dataset)[0]:
        update_scores(database, own[0].info.gold_hash)
    found, present = _runs_by_gold(database, data, split, dataset)
    groups = _checked(found, scorers)
    runs, added = [run for _, own in groups for run in own], {}
    with progress_bar("Scoring") as report:
        for gold, own in groups:
            with_stored = with_stored_factors(scorers, own, gold)
            for run in own:
                added[run.run_id] = _unless_deleted(database, run, gold, with_stored)
                report(len(added), len(runs), "")
    for note in absent_plugins(runs, scorers):
        warn(f"{note}, so no run gets more of its scores")
    if deleted := [run_id for run_id, count in added.items() if count is None]:
        warn(f"nothing is added to {name_runs(deleted)}, which another command has deleted")
    if earlier := [run.run_id for _, own in found for run in own if _is_on_old_gold(run, present)]:
        warn(
            f"the gold has changed since {name_runs(earlier)}, whose scores are still those on the "
            "earlier gold. To score the present gold, repeat `stagewise run` or `stagewise import`"
        )
    runs = sorted((run for run in runs if run.run_id not in deleted), key=lambda run: run.run_id)
    return run_frame(runs).assign(added=[added[run.run_id] or 0 for run in runs])


def _unless_deleted(
    database: Database, run: StoredRun, gold: Document, scorers: Scorers
) -> int | None:
    """Adds the run's missing scores and counts them. None if it has been deleted meanwhile."""
    try:
        return add_missing_cells(database, run, gold, scorers)
    except StagewiseError:
        if any(one.run_id == run.run_id for one in database.runs(gold_hash=run.info.gold_hash)):
            raise
        return None


def _is_on_old_gold(run: StoredRun, present: Collection[str]) -> bool:
    """Whether the run's gold is outdated. `present` has the files' hashes, if files were named."""
    return run.info.gold_hash not in present if present else run.outdated_gold


def with_stored_factors(scorers: Scorers, runs: list[StoredRun], gold: Document) -> Scorers:
    """Adds the factors that have scored one of the runs and need no plug-in, such as `meta:`."""
    versions = (m for run in runs for m in scorer_versions(run.info.versions, run.info.gold_hash))
    known = scorers.factors
    found = []
    for name in dict.fromkeys(m.name for m in versions if needs_asking(m.name) and not m.source):
        try:
            if name not in known:
                (factor := asked_factor(name)).check(gold)
                found.append(factor)
        except InputError as error:
            warn(f"{name} is left out: {error}")
    return scorers.plus(found)


def absent_plugins(runs: list[StoredRun], scorers: Scorers) -> list[str]:
    """A note for each plug-in that has scored one of the runs but is not loaded."""
    known = {(one.kind, one.name) for one in scorers.added}
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for run in runs:
        for stored in scorer_versions(run.info.versions, run.info.gold_hash):
            if stored.source and stored.is_current and (stored.kind, stored.name) not in known:
                names[stored.source][stored.name] = None
    return [
        f"{source} ({', '.join(own)}) is not given as --plugin" for source, own in names.items()
    ]


def _checked(groups: list[_Group], scorers: Scorers) -> list[_Group]:
    """The groups whose gold the scorers can score. Warns of the others, or raises if all fail."""
    kept, faults = [], []
    for gold, runs in groups:
        try:
            scorers.try_on(gold)
            kept.append((gold, runs))
        except PluginError:
            raise
        except InputError as error:
            faults.append((runs, error))
    for runs, fault in faults:
        if not kept:
            raise fault
        warn(f"nothing is added to {name_runs(run.run_id for run in runs)}: {fault}")
    return kept


def _runs_by_gold(
    database: Database, data: DataLike, split: str | None, dataset: str | None
) -> tuple[list[_Group], set[str]]:
    """The data set's runs with their gold, and the hashes of the gold in its files."""
    stored, files = database.runs(), {}
    names = sorted({run.info.dataset for run in stored})
    if isinstance(data, str) and not Path(data).exists() and storable_name(data) in names:
        name = data
    else:
        source = GoldData(data, name=dataset)
        name = source.name
        used = {run.info.split for run in stored}.intersection([*source.splits, CV])
        # The files may have comments that were added since the gold was stored.
        files = {
            part: source.read(one) for one in used for part in parts_of(source.hash(one, Stage))
        }
    groups: dict[str, list[StoredRun]] = defaultdict(list)
    for run in stored:
        is_named = run.info.dataset == storable_name(name)
        is_alike = dataset is None and run.info.gold_hash in files
        if (is_named or is_alike) and split in (None, run.info.split):
            groups[run.info.gold_hash].append(run)
    if not groups:
        title = name if split is None else f"{name} ({split})"
        known = sorted({f"{run.info.dataset} ({run.info.split})" for run in stored})
        raise unknown_name("data set with stored runs", title, known)
    found = []
    for key, own in groups.items():
        with suppress(InputError):  # a gold goes when its last run is deleted
            found.append((files.get(key) or database.gold(key), own))
    return found, set(files)
