"""`models`: what the model store holds, and the pruning of what nothing names."""

import shutil
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from stagewise.core.asking import ask_to_go_on
from stagewise.core.errors import InputError
from stagewise.core.progress import say
from stagewise.experiments.cross_validation import FOLD_RECIPES
from stagewise.hosting.model_store import UNFINISHED, unless_in_use
from stagewise.hosting.models import Model, models_folder, read_manifest, store_name
from stagewise.storage.database import Database
from stagewise.storage.location import Location


class ModelRow(NamedTuple):
    system: str
    stages: str
    seed: int | None
    trained_on: str | None
    train_words: int | None
    megabytes: float
    runs: list[int]
    # "used", "in use" (by a running command), "unused", "unfinished", "corrupt" or "removed".
    status: str
    model: str


def stored_models(*, prune: bool = False, yes: bool = False, db: str | None = None) -> pd.DataFrame:
    """A row for each model in `STAGEWISE_HOME`, with the runs of the database that use it.

    `prune` says which models no run or recommendation names, and removes them after asking,
    or at once with `yes`. It spares those that a command is training or using.
    """
    if yes and not prune:
        raise InputError("--yes goes with --prune")
    location = Location.of(db)
    if prune and db and location.path and not location.path.exists():
        # A mistyped name would make every model look unused.
        raise InputError(f"there is no database at {location.label}, so nothing was removed")
    database = Database.open(db, read_only=True)
    rows = list(_rows(database))
    doomed = [row for row in rows if prune and row.status not in ("used", "in use")]
    if doomed:
        say(f"No run or recommendation in {database.label} names these:")
        for row in doomed:
            say(f"  {row.model} ({row.status}, {row.megabytes:,.1f} MB)")
        say("Pipeline files and other databases are not looked at, and may need them.")
        if not yes:
            ask_to_go_on("Remove them?", "nothing was removed")
        # A command may have stored a run while the user thought.
        unused = {row.model for row in _rows(database) if row.status not in ("used", "in use")}
        removed = {row.model for row in doomed if row.model in unused and _remove(Path(row.model))}
        rows = [row._replace(status="removed") if row.model in removed else row for row in rows]
    elif prune:
        say("There is nothing to remove")
    frame = pd.DataFrame(rows, columns=list(ModelRow._fields))
    return frame.astype({"seed": "Int64", "train_words": "Int64"})


def _rows(database: Database) -> Iterator[ModelRow]:
    # A recommendation goes with the runs that it rests on, so those name most of its models too.
    deployed = {
        name for one in database.recommendations() for name in one.content.get("models", ())
    }
    runs: dict[str, set[int]] = defaultdict(set)
    for run in database.runs():
        for name in _named_in([info.recipe or {} for info in run.info.stages]):
            runs[name].add(run.run_id)
    models = {folder: _described(folder) for folder in sorted(models_folder().glob("*/*/"))}
    # A model that learnt from other models' predictions is found through them.
    for folder, model in models.items():
        for source in model.sources if model and store_name(folder) in runs else ():
            runs[source] |= runs[store_name(folder)]
    for folder, model in models.items():
        users = sorted(runs.get(store_name(folder), ()))
        with unless_in_use(_finished(folder)) as is_free:
            idle = "unfinished" if _is_unfinished(folder) else "unused" if model else "corrupt"
            status = (
                "used" if users or store_name(folder) in deployed else idle if is_free else "in use"
            )
        yield _row(folder, model or Model(str(folder)), users, status)


def _described(folder: Path) -> Model | None:
    try:
        return None if _is_unfinished(folder) else read_manifest(folder)
    except InputError:
        return None


def _row(folder: Path, model: Model, runs: list[int], status: str) -> ModelRow:
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return ModelRow(
        system=model.system or folder.parent.name,
        stages=", ".join(model.stages),
        seed=model.seed,
        trained_on=model.trained_on.name if model.trained_on else None,
        train_words=model.words,
        megabytes=size / 2**20,
        runs=runs,
        status=status,
        model=str(folder),
    )


def _named_in(recipes: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    for recipe in recipes:
        if "model" in recipe:
            # It may name a file within a model's folder.
            path = Path(recipe["model"])
            yield from map(store_name, (path, *path.parents))
        yield from _named_in([*recipe.get("members", ()), *recipe.get(FOLD_RECIPES, ())])


def _is_unfinished(folder: Path) -> bool:
    return folder.name.endswith(UNFINISHED)


def _finished(folder: Path) -> Path:
    return folder.with_name(folder.name.removeprefix(".").removesuffix(UNFINISHED))


def _remove(folder: Path) -> bool:
    with unless_in_use(_finished(folder)) as is_free:
        if is_free:
            # In one step, so that a kill leaves no half of a model under a model's name.
            shutil.rmtree(folder.rename(folder.with_name(f".{uuid.uuid4().hex}{UNFINISHED}")))
    return is_free
