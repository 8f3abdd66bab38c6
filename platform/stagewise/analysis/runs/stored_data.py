"""Finds the stored runs that a DATA argument means."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from stagewise.core.stages import Stage
from stagewise.datasets.conllu_dataset import named_split
from stagewise.datasets.data_argument import DataLike, in_encoding
from stagewise.datasets.gold import CV, GoldData
from stagewise.experiments.outdated_scores import update_scores
from stagewise.formats.gold_hashes import is_part_of
from stagewise.storage.database import Database
from stagewise.storage.history.eligibility import current_golds
from stagewise.storage.history.run_records import StoredRecommendation, StoredRun
from stagewise.storage.history.typed_names import stored_name
from stagewise.support.progress import say


@dataclass(frozen=True)
class StoredData:
    name: str
    gold_hash: str
    runs: list[StoredRun]
    # Runs under the same name and split whose gold has other content.
    on_other_gold: list[StoredRun]
    split: str

    @property
    def title(self) -> str:
        return f"{self.name} ({self.split})"

    @property
    def names(self) -> list[str]:
        """The names of the systems of all these runs."""
        return list(dict.fromkeys(run.info.name for run in (*self.runs, *self.on_other_gold)))


def stored_names(database: Database, data: StoredData, typed: Iterable[object]) -> list[str]:
    """The whole names of systems that were typed as a table prints them."""
    runs = database.runs()
    return [stored_name(str(name), runs, data.names) for name in typed]


def asked_data(
    database: Database, data: DataLike, split: str | None, dataset: str | None, encoding: str | None
) -> StoredData:
    """The runs that a command's DATA, --split, --dataset and --encoding mean together."""
    data = in_encoding(data, encoding)
    split = stored_split(database, [data], split, dataset)
    return find_stored_data(database, data, split, dataset=dataset)


def is_stored_name(database: Database, data: DataLike) -> bool:
    """Whether `data` is the name of a data set with runs, and no file or folder."""
    return isinstance(data, str) and not Path(data).exists() and bool(database.runs(dataset=data))


def stored_split(
    database: Database, data: Sequence[DataLike], split: str | None, dataset: str | None = None
) -> str:
    """The split to read: `split`, or else the only one that has runs on `data`, or else test."""
    named = {named_split(one, split or "test") for one in data}
    if split is not None or named != {"test"}:
        return named.pop() if len(data) == 1 else split or "test"
    if all(run.info.split == "test" for run in database.runs()):
        return "test"
    splits = {own for one in data for own in _splits_with_runs(database, one, dataset)}
    if len(splits) != 1 or splits == {"test"}:
        return "test"
    say(f"Reading the runs on {min(splits)}, the only split that has any")
    return min(splits)


def _splits_with_runs(database: Database, data: DataLike, dataset: str | None) -> set[str]:
    if is_stored_name(database, data):
        return {run.info.split for run in database.runs(dataset=str(data))}
    gold, runs = GoldData(data, name=dataset), database.runs()
    named = {run.info.split for run in runs if run.info.dataset == gold.name}
    if "test" in named or dataset is not None:
        return named
    # Runs on the same gold count under any name.
    elsewhere = {(run.info.split, run.info.gold_hash) for run in runs}
    hashes = {s: gold.hash(s, Stage) for s in gold.splits if s in dict(elsewhere).keys() - named}
    return named | {s for s, own in elsewhere if s in hashes and is_part_of(own, hashes[s])}


def find_stored_data(
    database: Database, data: DataLike, split: str, *, dataset: str | None = None
) -> StoredData:
    """The runs on the gold of `data`: files, or a stored data set's name for its latest gold.

    Runs on the same gold count under whatever name they were stored, unless `dataset` names one.
    """
    if is_stored_name(database, data):
        name = dataset = str(data)
        named = database.runs(dataset=name, split=split)
        gold_hash = next(iter(current_golds(named).values()), "")
    else:
        gold = GoldData(data, name=dataset)
        name, gold_hash = gold.name, gold.hash(split, Stage)
        database.prefer_gold(gold_hash, gold.read(split))
        named = database.runs(dataset=name, split=split)
    update_scores(database, gold_hash)
    runs = database.runs(dataset=dataset, split=split, gold_hash=gold_hash)
    others = [run for run in named if not is_part_of(run.info.gold_hash, gold_hash)]
    return StoredData(name, gold_hash, _with_distinct_names(runs, name), others, split)


def choosing_split(recommendation: StoredRecommendation) -> str:
    """The split that the recommendation was chosen on: dev, or cv for folds."""
    return CV if recommendation.content.get("folds") else "dev"


def _with_distinct_names(runs: list[StoredRun], dataset: str) -> list[StoredRun]:
    """Adds `@DATASET` to a name that has runs under several data sets with this gold."""
    homes = Counter(system for system, _ in {(run.info.system, run.info.dataset) for run in runs})
    return [
        replace(run, info=replace(run.info, system=f"{run.info.system}@{run.info.dataset}"))
        if homes[run.info.system] > 1 and run.info.dataset != dataset
        else run
        for run in runs
    ]
