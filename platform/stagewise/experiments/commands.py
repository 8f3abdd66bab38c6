"""`run`, `train`, `import` and `systems` from Python."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from stagewise.core.errors import StagewiseError
from stagewise.core.settings import describe_settings
from stagewise.core.stages import Stage
from stagewise.datasets.loading import DataLike, load_dataset
from stagewise.experiments import jobs
from stagewise.experiments.planning import Request
from stagewise.experiments.recording import Recorder
from stagewise.experiments.runner import Runner
from stagewise.hosting.process import Resources, default_threads
from stagewise.registry.adapters import (
    load_system,
    missing_extras,
    registered_systems,
    system_class,
)
from stagewise.registry.spec import SystemLike, SystemSpec
from stagewise.storage.database import Database
from stagewise.storage.records import StoredRun


def run(
    data: DataLike,
    system: SystemLike,
    stage: str | None = None,
    *,
    split: str = "test",
    start: str | None = None,
    sources: Mapping[str, SystemLike] | None = None,
    jackknife: int | None = None,
    model: str | Path | None = None,
    preset: str = "default",
    options: Mapping[str, object] | None = None,
    seed: int = 1,
    device: str = "auto",
    threads: int | None = None,
    timeout: float | None = None,
    name: str | None = None,
    dataset: str | None = None,
    again: bool = False,
    allow_text_mismatch: bool = False,
    encoding: str | None = None,
    db: str | None = None,
) -> pd.DataFrame:
    """Evaluates a system and stores its scores, training it first if there is no model.

    `start` is the command's `--from`, `sources` its `--with` and `options` its `--set`.
    Returns the runs' rows of the `results` view, with each stage's two speeds.
    """
    request = Request(
        system, stage, start, sources or {}, jackknife, model, preset, options or {}, seed
    )
    runner = Runner(
        load_dataset(data, encoding=encoding),
        Resources(device, threads or default_threads(), timeout),
        allow_text_mismatch=allow_text_mismatch,
    )
    with Database.open(db) as database:
        stored = jobs.evaluate(Recorder(runner, database, dataset), request, split, name, again)
        return _results(database, stored)


def train(
    data: DataLike,
    system: SystemLike,
    stage: str | None = None,
    *,
    start: str | None = None,
    sources: Mapping[str, SystemLike] | None = None,
    jackknife: int | None = None,
    preset: str = "default",
    options: Mapping[str, object] | None = None,
    seed: int = 1,
    device: str = "auto",
    threads: int | None = None,
    timeout: float | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Trains the models that `run` would need, and returns a row for each. Opens no database."""
    request = Request(
        system, stage, start, sources or {}, jackknife, None, preset, options or {}, seed
    )
    runner = Runner(
        load_dataset(data, encoding=encoding),
        Resources(device, threads or default_threads(), timeout),
    )
    return pd.DataFrame(
        [
            (spec.name, trained.value, spec.model, spec.model_hash)
            for trained, spec in jobs.train_models(runner, request)
        ],
        columns=["system", "stage", "model", "model_hash"],
    )


def import_predictions(
    data: DataLike,
    file: str | Path,
    *,
    name: str,
    start: str | None = None,
    split: str = "test",
    dataset: str | None = None,
    again: bool = False,
    allow_text_mismatch: bool = False,
    encoding: str | None = None,
    db: str | None = None,
) -> pd.DataFrame:
    """Scores and stores predictions that were made elsewhere, from raw text unless `start` says."""
    runner = Runner(load_dataset(data, encoding=encoding), allow_text_mismatch=allow_text_mismatch)
    with Database.open(db) as database:
        recorder = Recorder(runner, database, dataset)
        stored = jobs.import_file(recorder, Path(file), split, name, start, encoding, again)
        return _results(database, [stored])


def systems(system: SystemLike | None = None) -> pd.DataFrame:
    """The registered systems; or, given one, its settings and their values in each preset."""
    if system is not None:
        adapter = load_system(system)
        return pd.DataFrame(
            describe_settings(adapter.settings_classes, adapter.presets),
            columns=["stage", "setting", "quick", "default", "paper", "help"],
        )
    return pd.DataFrame(
        map(_describe_system, sorted(registered_systems())),
        columns=["system", "stages", "status", "description"],
    )


def _describe_system(name: str) -> tuple[str, str, str, str]:
    try:
        kind = system_class(SystemSpec(name))
    except StagewiseError as error:  # one broken plug-in must not hide the others
        return name, "", "broken", str(error)
    extras = sorted(set(missing_extras(kind).values()))
    return (
        name,
        ", ".join(stage for stage in Stage if stage in getattr(kind, "stages", ())),
        f"needs extra: {', '.join(extras)}" if extras else "ready",
        (kind.__doc__ or "").strip().partition("\n")[0],
    )


def _results(database: Database, stored: Sequence[StoredRun]) -> pd.DataFrame:
    results = database.results([run.run_id for run in stored])
    speeds = {
        (run.run_id, info.stage.value): info.speed for run in stored for info in run.info.stages
    }
    for column in ("words_per_second", "sentences_per_second"):
        keys = zip(results["run_id"], results["stage"], strict=True)
        results[column] = pd.array([getattr(speeds[key], column, None) for key in keys], float)
    return results
