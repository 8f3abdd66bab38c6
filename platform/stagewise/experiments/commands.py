"""`run`, `train` and `import` from Python."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from stagewise.core.counts import COUNT_COLUMNS
from stagewise.core.score_rows import Reliability
from stagewise.core.stages import Stage
from stagewise.datasets.conllu_dataset import named_split
from stagewise.datasets.data_argument import DataLike, gold_files
from stagewise.datasets.training_data import Training, TrainOn
from stagewise.experiments.costs.dry_run import planned_work
from stagewise.experiments.costs.model_progress import ModelProgress
from stagewise.experiments.importing import import_run
from stagewise.experiments.plans.chain import Given
from stagewise.experiments.plans.planning import evaluated_split, plan
from stagewise.experiments.plans.requests import Request
from stagewise.experiments.plans.samples import SampledData
from stagewise.experiments.session import Session
from stagewise.experiments.steps.calibrating import calibrate
from stagewise.experiments.steps.evaluating import Run
from stagewise.experiments.steps.recording import Outcome
from stagewise.experiments.steps.scheduling import run_step, train_steps
from stagewise.experiments.steps.training import trained_chain, with_trained
from stagewise.formats.reading import read_document
from stagewise.registry.pipeline_file import PipelineFile, pipeline_paths, write_pipeline
from stagewise.registry.resolver import Resolver
from stagewise.registry.spec import SystemLike
from stagewise.scoring.alignment.sides import Side
from stagewise.scoring.conventions.mappings import MappingLike, read_mapping
from stagewise.scoring.conventions.relabelling import usable
from stagewise.scoring.metrics.missing_layers import absent_metrics
from stagewise.scoring.plugins.plugin_loading import Factors, Plugins, load_scorers
from stagewise.storage.access.plugin_scores import is_earlier
from stagewise.storage.database import Database
from stagewise.storage.history.eligibility import why_unranked
from stagewise.storage.history.run_records import StoredRun
from stagewise.storage.history.stage_results import Result
from stagewise.support.errors import InputError, warn
from stagewise.support.invocation import recorded_call
from stagewise.support.output_files import OutputFile
from stagewise.support.progress import say


@recorded_call
def run(
    data: DataLike,
    system: SystemLike,
    stage: str | None = None,
    *,
    split: str = "test",
    start: str | None = None,
    sources: Mapping[str, SystemLike] | None = None,
    jackknife: int | None = None,
    train_on: TrainOn = None,
    train_size: int | None = None,
    folds: int | None = None,
    limit: int | None = None,
    model: str | Path | None = None,
    preset: str = "default",
    options: Mapping[str, object] | None = None,
    seed: int = 1,
    device: str = "auto",
    threads: int | None = None,
    timeout: float | None = None,
    by: Factors = None,
    plugin: Plugins = None,
    mapping: MappingLike = None,
    name: str | None = None,
    dataset: str | None = None,
    again: bool = False,
    dry_run: bool = False,
    allow_text_mismatch: bool = False,
    encoding: str | None = None,
    db: str | None = None,
) -> pd.DataFrame:
    """Evaluates a system and stores its scores, training it first if there is no model.

    `start` is the command's `--from`, `sources` its `--with` and `options` its `--set`.
    `train_on` is one data set, or a list of those to join.
    `limit` evaluates a sample of that many sentences, under the data set name `NAME[limit=N]`.
    A smaller sample lies within a larger one, and it cannot go with `folds`.
    `by` adds `meta:` factors to the stored scores, and `plugin` your own metrics and factors.
    `mapping` renames the system's tags and labels before they are scored, and joins its name.
    With `dry_run` it returns the steps, each with its `status` and its estimated `seconds`.
    Otherwise it returns the runs' rows of the `results` view, with each stage's two speeds, the
    `warnings`, why it is `unranked`, the measures of confidence and what the system counted. Its
    `attrs["absent"]` maps each run to its unscored metrics, and those to the layers that it lacks.

    With `train_on`, a run warns where the training data follows other conventions. A tag, feature
    name, label, subtype or role is reported if it marks at least 0.5% of one side's words, and the
    other side lacks it though at that rate it would have ten. Tokenization is reported if at least
    0.2% of the evaluated words are text that the training data always cuts differently. If one of
    several joined data sets has no XPOS or features, the model learns none.

    With `folds`, documents stay whole. With one `# newdoc` or none, runs of up to 100 sentences do.
    Give or take a sentence, each fold must hold from two thirds to one and a half times an even
    share of the words, or the run is refused. A fold's model has no dev split, except that of
    `train_on`, and `train_words` is the mean over the folds. From raw text each unbroken passage is
    tokenized alone, which gives away its end: a run warns if those are over a tenth of the sentence
    ends.

    `jackknife` deals its folds in the same way, but cuts up documents that are too few or too
    uneven. Dev is predicted by the full model. Tokenization is never jackknifed, and
    `autodel:SYSTEM` always is, in 5 folds by default. A model from elsewhere is used as it is, with
    a warning, since it may have seen the training split. With jackknifed predicates, `srl` learns
    the gold arguments of those that were found.
    """
    rules = read_mapping(mapping)
    training = Training.of(train_on, train_size, folds)
    split = named_split(data, evaluated_split(split, training))
    if limit is not None and folds is not None:
        raise InputError("--folds scores all the sentences, so it cannot go with --limit")
    scorers = load_scorers(plugin, by)
    request = Request(
        system, stage, start, sources or {}, jackknife, model, preset, options or {}, seed,
        training, scorers.stages_read(),
    )  # fmt: skip
    with Session(
        data,
        dataset=dataset,
        encoding=encoding,
        device=device,
        threads=threads,
        timeout=timeout,
        allow_text_mismatch=allow_text_mismatch,
        db=db,
        read_only=dry_run,
        again=again,
        scorers=scorers,
    ) as session:
        warnings = [] if limit is None else _take_sample(session, split, limit)
        # A database that cannot take the run must show before hours of training.
        gold, database = session.data.read(split), session.database
        planned = plan(session.systems, request, gold, session.trainings)
        label = _checked_name(planned.label if name is None else name)
        rules = usable(rules, {stage for chain in planned.chains for stage in chain.evaluated})
        label = rules.named(label) if rules else label
        steps = [run_step(session, chain, split, label, again=again) for chain in planned.chains]
        steps = [replace(s, warnings=(*warnings, *s.warnings), mapping=rules) for s in steps]
        if dry_run:
            return pd.DataFrame(planned_work(session, steps))
        ModelProgress.follow(session, steps)
        stored = {step: _announced(step.outcome(session)) for step in _least_gold_first(steps)}
        # A change that a later stage brought to light makes another version of the earlier too.
        stored |= {s: s.outcome(session).run for s in stored if s.is_behind(session, stored[s])}
        return _results(database, [stored[step] for step in steps])


def train(
    data: DataLike,
    system: SystemLike,
    stage: str | None = None,
    *,
    start: str | None = None,
    sources: Mapping[str, SystemLike] | None = None,
    jackknife: int | None = None,
    train_on: TrainOn = None,
    train_size: int | None = None,
    preset: str = "default",
    options: Mapping[str, object] | None = None,
    seed: int = 1,
    device: str = "auto",
    threads: int | None = None,
    timeout: float | None = None,
    encoding: str | None = None,
    output: str | Path | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
) -> pd.DataFrame:
    """Trains the models that `run` would need, and returns a row for each. Opens no database.

    What the gold leaves unannotated is taken out of the training and dev splits, with a warning:

    - A word without its lemma or UPOS, or its XPOS in data without UPOS. The stretches on either
      side are shown as sentences.
    - A sentence without XPOS or features. If under a fifth of the sentences have the layer, the
      layer goes instead.
    - A sentence that lacks a head, a label, its predicates, or a sense where others have one, or
      whose heads are placeholders.
    - The enhanced graphs, if some words have no edges.
    - A sentence whose words are masked as `_`. A split that is over half masked is refused.

    A model for several stages keeps these sentences for its other layers. Any other model trains
    without a dev split that lacks one of its layers.

    `output` is a pipeline file to write, with which the trained stages can be deployed.
    With `dry_run` it returns the steps, each with its `status` and its estimated `seconds`.
    """
    file = None
    if output is not None:
        inputs = [*gold_files(data), *pipeline_paths([system, *(sources or {}).values()])]
        file = OutputFile(output, overwrite=overwrite, inputs=inputs)
    training = Training.of(train_on, train_size)
    request = Request(
        system, stage, start, sources or {}, jackknife, None, preset, options or {}, seed, training
    )
    rows = []
    with Session(
        data, encoding=encoding, device=device, threads=threads, timeout=timeout
    ) as session:
        # The session's own resolver may open the database, to name a system as stored runs do.
        session.systems = Resolver(timeout)
        learnt = session.trainings.data(training)
        if "train" not in learnt.splits:
            raise InputError(
                f"{learnt.name} has no training split. Name what to train on with --train-on DATA. "
                "To evaluate a model trained elsewhere, pass it to `stagewise run` with "
                "--model PATH"
            )
        planned = plan(session.systems, request, learnt.read("train"), session.trainings)
        whole = planned.chains[-1]
        if file and (whole.autodel or not whole.parts or Given.FILE in whole.sources.values()):
            raise InputError(
                "a pipeline file holds only systems, not the data's columns or autodel"
            )
        chains = [(chain, train_steps(session, chain)) for chain in planned.chains]
        every = [step for _, trains in chains for own in trains.values() for step in own.values()]
        if dry_run:
            return pd.DataFrame(planned_work(session, every))
        ModelProgress.follow(session, every)
        for chain, trains in chains:
            for trained, steps in trains.items():
                for step in steps.values():
                    step.do(session)
                for part in with_trained(chain.parts[trained], steps, session).walk():
                    if (found := part.model) is not None:
                        rows.append((part.system.name, trained.value, found.location, found.hash))
            calibrate(session, trained_chain(chain, trains, session))
        if file:
            parts = trained_chain(*chains[-1], session).parts
            pipeline = PipelineFile(planned.label, {s: part.spec for s, part in parts.items()})
            write_pipeline(file, pipeline, [f"Trained on {learnt.name}."])
            say(f"Wrote {file.path}")
    if not rows:
        warn("there is nothing to train: this system does not learn")
    return pd.DataFrame(
        list(dict.fromkeys(rows)), columns=["system", "stage", "model", "model_hash"]
    )


@recorded_call
def import_predictions(
    data: DataLike,
    file: str | Path,
    *,
    name: str,
    start: str | None = None,
    by: Factors = None,
    plugin: Plugins = None,
    mapping: MappingLike = None,
    split: str = "test",
    dataset: str | None = None,
    again: bool = False,
    allow_text_mismatch: bool = False,
    encoding: str | None = None,
    db: str | None = None,
) -> pd.DataFrame:
    """Scores and stores predictions that were made elsewhere.

    `start` is the first stage that the system ran. Without it, a file with its own tokenization is
    a run from raw text, and one with the gold's words starts where it first differs from the gold.

    From `pos` on, the file must have the gold words. Gold inputs that it leaves blank are filled
    in, and those that differ draw a warning. A file that has only most of the gold's sentences,
    under the gold's ids, needs `start`. One that has all of its words and ids, on 500 words or
    more, cannot start at tokenization.

    A layer is taken for a copy if it equals the gold's throughout, on at least five sentences and
    500 words, of which 20 lack the usual value of their form. The gold's DEPS beside other trees is
    a copy at any size. A copied first stage is refused. A copied later stage gets no scores and
    counts as gold input, and any other copied layer is blanked.
    """
    with Session(
        data,
        dataset=dataset,
        encoding=encoding,
        allow_text_mismatch=allow_text_mismatch,
        db=db,
        scorers=load_scorers(plugin, by),
    ) as session:
        first = Stage.named(start) if start else None
        predictions = read_document(Path(file), gold=False, encoding=session.encoding)
        outcome = import_run(
            session,
            predictions,
            named_split(data, split),
            _checked_name(name),
            first,
            again=again,
            mapping=read_mapping(mapping),
        )
        return _results(session.database, [_announced(outcome)])


def _take_sample(session: Session, split: str, limit: int) -> list[str]:
    """Replaces the session's data by a sample of the split. Returns the warnings for its runs."""
    if limit < 1:
        raise InputError("--limit must be at least 1")
    if limit >= (size := len(session.data.read(split))):
        say(f"The {split} split has only {size:,} sentences, so this is a whole run")
        return []
    session.data = sample = SampledData(session.data, split, limit)
    return [sample.warning]


def _checked_name(name: str) -> str:
    if not name.strip():
        raise InputError("--name must not be empty")
    return name


def _least_gold_first(steps: list[Run]) -> list[Run]:
    """The steps in the order that spares reloading a shared model which has seen more gold."""
    if not any(one.shares_worker for s in steps for part in s.parts for one in part.walk()):
        return steps
    return sorted(steps, key=lambda step: len(step.chain.answers))


def _announced(outcome: Outcome) -> StoredRun:
    if outcome.scored is None:
        say(f"Run {outcome.run.run_id} is already stored; --again measures it anew")
    return outcome.run


def _results(database: Database, stored: Sequence[StoredRun]) -> pd.DataFrame:
    places = {run.run_id: place for place, run in enumerate(stored)}
    results = database.results(places)
    is_outdated = results["metric"].map(is_earlier) | results["factor"].map(is_earlier)
    results = results.loc[~is_outdated.astype(bool)].sort_values(
        "run_id", key=lambda ids: ids.map(places), kind="stable", ignore_index=True
    )
    stages = {(r.run_id, info.stage): Result(r, info) for r in stored for info in r.info.stages}
    keys = list(zip(results["run_id"], results["stage"], strict=True))
    infos = [stages[key].info for key in keys]
    for column in ("words_per_second", "sentences_per_second"):
        results[column] = pd.array([getattr(info.speed, column, None) for info in infos], float)
    warned = {run.run_id: "\n".join(run.info.warnings) for run in stored}
    results["warnings"] = results["run_id"].map(warned)
    reasons = {key: why_unranked(result) for key, result in stages.items()}
    results["unranked"] = pd.Series([reasons[key] for key in keys], dtype=object)
    for name in Reliability._fields:
        results[name] = pd.array([getattr(info.reliability, name, None) for info in infos], float)
    for name in COUNT_COLUMNS:
        results[name] = pd.array([info.counts.get(name) for info in infos], "Int64")
    results["counts"] = pd.Series([info.counts or None for info in infos], dtype=object)
    results.attrs["absent"] = {run.run_id: _absent(database, run, results) for run in stored}
    results.attrs["sample_size"] = stored[0].info.sample_size
    return results


def _absent(database: Database, run: StoredRun, results: pd.DataFrame) -> dict[str, list[str]]:
    gold = Side("gold", database.gold(run.info.gold_hash))
    system = Side("system", database.predictions(run.run_id))
    absent = absent_metrics(gold, system, [info.stage for info in run.info.stages])
    # An earlier release stored MLAS and BLEX for systems without tags or lemmas.
    scored = set(results.loc[results["run_id"] == run.run_id, "metric"])
    return {metric: layers for metric, layers in absent.items() if metric not in scored}
