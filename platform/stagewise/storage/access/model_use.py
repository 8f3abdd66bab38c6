"""Which stored models a database needs."""

from collections.abc import Iterable

from sqlalchemy import Connection

from stagewise.storage.access.read_runs import read_runs
from stagewise.storage.access.stored_recommendations import read_recommendations
from stagewise.storage.history.run_records import RunInfo
from stagewise.support.model_users import models_named


def models_of_runs(runs: Iterable[RunInfo]) -> set[str]:
    """The models that these runs name, each as SYSTEM/FOLDER."""
    return models_named([stage.recipe for run in runs for stage in run.stages])


def needed_models(connection: Connection) -> set[str]:
    """The models that any run or recommendation of the database names."""
    recommended = [one.content.get("models") for one in read_recommendations(connection)]
    return models_of_runs(run.info for run in read_runs(connection)) | models_named(recommended)
