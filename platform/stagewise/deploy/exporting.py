"""`export` from Python."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from stagewise.core.errors import InputError, warn
from stagewise.core.stages import Stage
from stagewise.datasets.loading import DataLike
from stagewise.deploy.bundling import check_free, write_bundle
from stagewise.deploy.dev_data import DevData, named_dev_data, recorded_dev_data, why_no_dev_data
from stagewise.deploy.loading import DeployedPipeline, deployed_pipeline
from stagewise.deploy.measuring import SIZE, Change, megabytes, scored_chain, speed_and_scores
from stagewise.deploy.optimizing import optimizable_models, optimized
from stagewise.experiments.cautions import check_evaluation
from stagewise.experiments.session import Session
from stagewise.registry.resolver import Resolver


class Exported(list[str]):
    """What else the other machine needs; what optimising changed; and how that was measured."""

    def __init__(
        self, needs: Iterable[str], changes: Sequence[Change] = (), notes: Sequence[str] = ()
    ) -> None:
        super().__init__(needs)
        self.changes, self.notes = changes, notes


def export(
    pipeline: str | Path,
    folder: str | Path,
    *,
    optimize: bool = False,
    data: DataLike | None = None,
    encoding: str | None = None,
    threads: int | None = None,
    db: str | None = None,
) -> Exported:
    """Copies a pipeline and its models into a new folder. Returns what else it needs to run.

    With `optimize`, models that have a faster form are converted, and the result's `changes`
    compare the two pipelines on `data`. By default that is the dev split of the models' own data,
    which is looked for in `db`, the working folder and the downloads. No run is stored.
    """
    if data is not None and not optimize:
        raise InputError("--data is what --optimize measures on, so it needs --optimize")
    original, target = deployed_pipeline(Resolver(), pipeline), Path(folder).expanduser()
    if not optimize:
        return Exported(write_bundle(original, target))
    check_free(target)
    models = optimizable_models(original)
    dev = (
        recorded_dev_data(models, encoding, db) if data is None else named_dev_data(data, encoding)
    )
    with Session(dev, device="cpu", threads=threads) as session:
        if dev is None:
            warn(why_no_dev_data(models))
        else:
            check_evaluation(session, scored_chain(original, dev.gold), "dev")
        with tempfile.TemporaryDirectory(prefix="stagewise-") as scratch:
            needs = write_bundle(optimized(session, original, Path(scratch)), target)
        faster = deployed_pipeline(session.systems, target)
        size = Change(SIZE, megabytes(original), megabytes(faster))
        if dev is None:
            return Exported(needs, [size])
        before, after = (speed_and_scores(session.pool, p, dev.gold) for p in (original, faster))
        changes = [size, *(Change(name, before[name], after[name]) for name in before)]
        return Exported(needs, changes, [_method(original, dev, session.resources.thread_count)])


def _method(pipeline: DeployedPipeline, dev: DevData, threads: int) -> str:
    start = scored_chain(pipeline, dev.gold).starts_at
    given = "raw text" if start is Stage.TOKENIZATION else f"gold input to {start}"
    return (
        f"Measured on {dev.description} ({dev.gold.word_count:,} words), from {given}, "
        f"on {threads} CPU thread{'s' * (threads > 1)}."
    )
