"""Finds the data on which an optimised pipeline is measured."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from stagewise.core.contract import Dataset
from stagewise.core.document import Document
from stagewise.datasets.data_argument import DataLike, in_encoding
from stagewise.datasets.downloading import downloaded
from stagewise.datasets.gold import GoldData
from stagewise.models.manifest import Model, TrainingData
from stagewise.support.errors import InputError


@dataclass(frozen=True)
class DevData(Dataset):
    gold: Document
    # Such as "the dev split of UD_English-EWT".
    description: str

    @property
    def splits(self) -> list[str]:
        return ["dev"]

    def read(self, split: str) -> Document:
        return self.gold


def named_dev_data(data: DataLike) -> DevData:
    """The dev split of `data`. A test split is used only if its own file is named."""
    found = GoldData(data)
    if found.is_one_file:
        return DevData(found.read(found.splits[0]), str(data))
    if "dev" not in found.splits:
        raise InputError(f"{found.name} has no dev split. To use another, give --data its file")
    return DevData(found.read("dev"), f"the dev split of {found.name}")


def recorded_dev_data(
    models: Sequence[Model], encoding: str | None, db: str | None
) -> DevData | None:
    """The dev split of the data that a model was trained on, if it can be found."""
    for origin in dict.fromkeys(model.trained_on for model in models if model.trained_on):
        if dev := next(chain(_stored(origin, db), _in_folders(origin, encoding)), None):
            return dev
    return None


def why_no_dev_data(models: Sequence[Model]) -> str:
    names = ", ".join(dict.fromkeys(m.trained_on.name for m in models if m.trained_on))
    cause = (
        f"no dev split of {names} is in the database, the working folder or the downloads"
        if names
        else "the model does not say what it was trained on"
    )
    return f"speed and scores were not measured, since {cause}. To measure them, pass --data DATA"


def _stored(origin: TrainingData, db: str | None) -> Iterator[DevData]:
    """Yields the dev splits that runs on this training data left in the database."""
    from stagewise.storage.database import Database
    from stagewise.storage.engine.location import Location

    path = Location.of(db).path
    if db is None and path is not None and not path.exists():
        return
    database = Database.open(db, read_only=True)
    for run in reversed(database.runs(dataset=origin.name, split="dev")):
        if any(stage.train_hash == origin.hash for stage in run.info.stages):
            description = f"the dev split of {origin.name}, as stored with run {run.run_id}"
            yield DevData(database.gold(run.info.gold_hash), description)


def _in_folders(origin: TrainingData, encoding: str | None) -> Iterator[DevData]:
    """Yields the dev splits of nearby and downloaded treebanks that have this training split."""
    for folder in (Path(), *sorted(Path().glob("*/")), *downloaded()):
        # What cannot be read as a treebank is not the one.
        with suppress(InputError, OSError):
            names = (folder.resolve().name, *(file.name for file in folder.iterdir()))
            if any(name.startswith(origin.name) for name in names):
                data = GoldData(in_encoding(folder, encoding))
                if data.hash("train") == origin.hash:
                    yield DevData(data.read("dev"), f"the dev split in {folder.absolute()}")
