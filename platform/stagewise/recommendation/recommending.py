"""`recommend` from Python."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from stagewise.analysis.runs.stored_data import find_stored_data
from stagewise.core.layers import has_stage
from stagewise.core.score_rows import Cell
from stagewise.core.stages import Stage
from stagewise.datasets.data_argument import DataLike, gold_files, in_encoding
from stagewise.datasets.gold import CV
from stagewise.datasets.training_data import Training, TrainOn
from stagewise.experiments.session import Session
from stagewise.formats.gold_hashes import for_stages
from stagewise.recommendation.candidates.competitors import (
    Competitor,
    named_competitors,
    stored_competitors,
    with_baseline,
    without_mapped,
)
from stagewise.recommendation.candidates.planning import plan_candidates
from stagewise.recommendation.from_runs import dry_recommendation, recommend_from_runs
from stagewise.recommendation.from_stored import recommend_from_stored, stored_specs
from stagewise.recommendation.held_out import HeldOutData, held_out_data
from stagewise.recommendation.objective import Objective
from stagewise.recommendation.result import Recommendation, Row
from stagewise.registry.pipeline_file import PipelineFile, pipeline_paths, write_pipeline
from stagewise.registry.spec import SystemLike, split_systems
from stagewise.scoring.evaluation import Evaluation
from stagewise.scoring.plugins.plugin_loading import Plugins, load_scorers
from stagewise.support.errors import InputError, unknown_name, withheld_warnings
from stagewise.support.invocation import recorded_call
from stagewise.support.output_files import OutputFile
from stagewise.support.progress import say


@recorded_call
def recommend(
    data: DataLike,
    *,
    systems: str | Sequence[SystemLike] | None = None,
    baseline: SystemLike | None = None,
    train_on: TrainOn = None,
    folds: int | None = None,
    output: str | Path | None = None,
    overwrite: bool = False,
    metric: str | None = None,
    base: str = "token",
    by: str = "all",
    bucket: str = "all",
    labels: str = "main",
    relevance: str = "f1",
    plugin: Plugins = None,
    min_speed: float | None = None,
    tolerance: float = 0.0,
    start: str | None = None,
    shortlist: int = 2,
    no_run: bool = False,
    dry_run: bool = False,
    preset: str = "default",
    seed: int = 1,
    device: str = "auto",
    threads: int | None = None,
    timeout: float | None = None,
    dataset: str | None = None,
    encoding: str | None = None,
    db: str | None = None,
) -> Recommendation:
    """Chooses a pipeline on dev, confirms it on test, and writes it to `output` if that is given.

    A `baseline` is kept unless another pipeline is significantly better, or as good and faster,
    with no layer significantly worse. The result's `kept_baseline` says which.
    `systems` and `baseline` may be pipeline files and exported folders. On a dev split, a model
    that `export` can optimise competes in that form too, as `NAME-optimized`.
    With one file, or with `folds`, cross-validation takes the place of dev and test, and it weighs
    training on `train_on`, on the data and on both.

    Without `systems`, those evaluated on the data compete, with their present code.
    Without `start`, a pipeline begins at the first stage that any candidate has.

    - Ties go to the higher sum of all layers' F1, and then to speed.
    - Speeds are measured on dev, anew if a stored one is from another processor, device or thread
      count. Those within a tenth of each other count as equal. An unknown speed meets no floor and
      wins no tie. If nothing is fast enough, the error lists the nearest pipelines.
    - In a shortlist, the seeds of a system, the variants that share a model, and a model's
      optimised form take one place.
    - A rival's speed against a baseline is the lower of its ratios on dev and on test.
    - Without a usable test split, dev decides on a baseline, corrected for the number of rivals.
      A baseline below `min_speed` is replaced. With `train_on`, one that needs training learns
      from that treebank alone.
    - After folds, the number of sentences that would tell two pipelines apart, four times in five,
      is the present number times (2.8 × standard error ÷ gap)², and at least twice the present
      number. It is an order of magnitude. A `bucket` that lies in one fold leaves the choice
      unconfirmed.
    - Of several recommendations for one objective, the report shows the best on dev.

    The result's `table(name)` gives its tables as DataFrames.
    They are `stages`, `unranked`, `chains` (the pipelines), `rejected`, `costs`, `confirmation`
    and `worse_layers`, and after cross-validation `trainings` and `leaders`.
    With `dry_run`, there is only `work`.
    """
    if shortlist < 1 or tolerance < 0:
        raise InputError("--shortlist must be at least 1, and --tolerance at least 0")
    listed = split_systems(systems) if isinstance(systems, str) else list(systems or ())
    file = None
    if output is not None:
        inputs = [*gold_files(data), *pipeline_paths([baseline, *listed])]
        file = OutputFile(output, overwrite=overwrite, inputs=inputs)
    training = Training.of(train_on, folds=folds)
    if no_run and (training != Training() or baseline is not None or dry_run):
        raise InputError(
            "--no-run runs nothing, so it cannot go with --train-on, --folds, --baseline "
            "or --dry-run"
        )

    scorers = load_scorers(plugin, by)

    first = Stage.named(start) if start else None

    def objective_among(stages: Sequence[Stage]) -> Objective:
        reached = [stage for stage in stages if first is None or first in stage.with_upstream]
        last = max(reached or stages, key=lambda s: len(s.upstream), default=Stage.DEPENDENCY)
        cell = Cell(metric or last.headline, base, by, labels, bucket)
        objective = Objective(cell, relevance, min_speed, tolerance, scorers)
        return objective if metric and baseline is None else objective.with_branches(stages)

    with Session(
        data,
        dataset=dataset,
        encoding=encoding,
        device=device,
        threads=threads,
        timeout=timeout,
        db=db,
        read_only=dry_run,
        scorers=scorers,
    ) as session:
        database = session.database
        if no_run:
            dev = find_stored_data(database, in_encoding(data, encoding), "dev", dataset=dataset)
            stored = {run.info.system for run in dev.runs}
            dev = replace(dev, runs=without_mapped(dev.runs))
            names = [str(s) for s in listed if s in stored]
            others = named_competitors(
                session.systems, [s for s in listed if s not in stored], preset, seed
            )
            names += [competitor.name for competitor in others]
            runs = [run for run in dev.runs if run.info.system in (names or stored)]
            objective = objective_among([info.stage for run in runs for info in run.info.stages])
            result, chosen = recommend_from_stored(database, dev, objective, first, names)
            specs = stored_specs(session, chosen) if file else {}
            pipeline = PipelineFile(file.path.stem, specs) if file and specs else None
            gold_hash = for_stages(dev.gold_hash, [one.stage for one in chosen])
        else:
            held_out = held_out_data(session, training)
            competitors = _competitors(held_out, listed, baseline, preset, seed)
            # A baseline says which stages the pipeline is to have.
            models = competitors if baseline is None else competitors[:1]
            stages = [s for s in Stage if any(s in one.stages for one in models)]
            stages = [stage for stage in stages if has_stage(held_out.gold, stage)]
            objective = objective_among(stages)
            if baseline is not None:
                first = first or next(
                    (s for s in objective.stage.with_upstream if s in stages), None
                )
            _check_objective(held_out, models, objective, first)
            asked_for = () if metric and baseline is None else stages
            planned = plan_candidates(held_out, competitors, objective, first, asked_for)
            if dry_run:
                return dry_recommendation(held_out, planned, objective)
            result, pipeline = recommend_from_runs(held_out, planned, objective, first, shortlist)
            gold_hash = session.data.hash(held_out.split, [*map(Stage, result.pipeline)])
        result.notes.extend(objective.plugin_notes())
        content = result.content()
        if scorers.added_in(objective.cell):
            content["scorers"] = scorers.cell_versions(objective.cell, database.gold(gold_hash))
        database.store_recommendation(result.dataset, gold_hash, content)
    if file is not None and pipeline is not None:
        _write(file, result, replace(pipeline, chosen=_how_chosen(result, gold_hash)))
    return result


def _competitors(
    held_out: HeldOutData,
    systems: Sequence[SystemLike],
    baseline: SystemLike | None,
    preset: str,
    seed: int,
) -> list[Competitor]:
    """The baseline if any, and the systems that were named or else evaluated on this data."""
    resolver = held_out.session.systems
    own = named_competitors(resolver, [] if baseline is None else [baseline], preset, seed)
    if baseline is not None and not own:
        raise InputError(f"{baseline} cannot be a baseline, since it is no system")
    others = named_competitors(resolver, systems, preset, seed) if systems else _stored(held_out)
    return with_baseline(own[0], others) if own else others


def _stored(held_out: HeldOutData) -> list[Competitor]:
    session, data = held_out.session, held_out.session.data
    runs = session.database.runs(dataset=data.name)
    runs += session.database.runs(gold_hash=data.hash(held_out.split, Stage))
    for other in session.trainings.others(held_out.training):
        runs += session.database.runs(dataset=other.name)
    competitors = stored_competitors(held_out, runs)
    if not competitors:
        raise InputError(
            f"no system that can be run has been evaluated on {data.name}. "
            "Name some, as in --systems udpipe,biaffine"
        )
    return competitors


def _check_objective(
    held_out: HeldOutData,
    competitors: Sequence[Competitor],
    objective: Objective,
    start: Stage | None,
) -> None:
    """Refuses what cannot work before the earlier stages train, which may take hours."""
    data, gold, split = held_out.session.data, held_out.gold, held_out.split
    metric, base, factor, labels, bucket = objective.cell
    for name in (split, "test") if split == "dev" and "test" in data.splits else (split,):
        objective.scorers.try_on(data.read(name))
        for plugin in objective.scorers.added_in(objective.cell):
            if (known := plugin.buckets(data.read(name))) is not None and bucket not in known:
                raise unknown_name(f"{plugin.name} bucket in the {name} split", bucket, known)
    first = objective.stages_from(start)[0]
    for stage in (objective.stage, first) if start else (objective.stage,):
        if not any(stage in competitor.stages for competitor in competitors):
            names = ", ".join(competitor.name for competitor in competitors)
            if any(competitor.is_baseline for competitor in competitors):
                raise InputError(f"the baseline {names} has no {stage} stage")
            raise InputError(f"none of the systems has a {stage} stage: {names}")
        if not has_stage(gold, stage):
            raise InputError(f"the {split} split has no gold for {stage}")
    with withheld_warnings():
        perfect = Evaluation(
            gold, gold, frequencies=held_out.frequencies, scorers=objective.scorers
        )
    objective.check_scored(perfect)
    rows = perfect.rows(metrics=[metric], bases=[base], factors=[factor], labels=[labels])
    if not rows:
        raise InputError(f"the data lacks a layer or a training split that {objective.name} needs")
    if bucket not in (buckets := [row.bucket for row in rows]):
        raise unknown_name(f"{factor} bucket on {split}", bucket, buckets)


def _how_chosen(result: Recommendation, gold_hash: str) -> Row:
    """The pipeline file's table `chosen`."""
    candidates = [*result.stages, *result.unranked]
    facts = {
        "objective": result.objective,
        "min_speed": result.settings["min_speed"],
        "tolerance": result.settings["tolerance"] or None,
        "baseline": result.baseline,
        "candidates": list(dict.fromkeys(row["system"] for row in candidates)),
        "data": result.dataset,
        "split": CV if result.folds else "dev",
        "folds": result.folds,
        "gold_hash": gold_hash,
        "confirmed": result.confirmed,
    }
    return {key: value for key, value in facts.items() if value is not None}


def _write(file: OutputFile, result: Recommendation, pipeline: PipelineFile) -> None:
    summary = f"Recommended for {result.objective} on {result.dataset}. {result.verdict}"
    comments = [
        *(line for text in (summary, *result.notes) for line in textwrap.wrap(text, 96)),
        "Models are found beside this file or in STAGEWISE_HOME.",
    ]
    write_pipeline(file, pipeline, comments)
    say(f"Wrote {file.path}")
