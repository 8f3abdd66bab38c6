"""The size, speed and scores by which a pipeline is compared with its optimised form."""

from collections.abc import Collection
from typing import NamedTuple

from stagewise.annotation.pipeline_loading import DeployedPipeline
from stagewise.core.document import Document
from stagewise.core.layers import has_stage
from stagewise.core.stages import Stage
from stagewise.experiments.plans.chain import Chain
from stagewise.experiments.plans.planning import check_chain
from stagewise.runtime.allow_list import keep_stages
from stagewise.runtime.chain_pass import ChainPass
from stagewise.runtime.workers.pool import WorkerPool
from stagewise.scoring.evaluation import Evaluation
from stagewise.support.errors import InputError, withheld_warnings

SIZE, SPEED = "megabytes", "words a second"
_WARM_UP_SENTENCES = 5


class Change(NamedTuple):
    measure: str
    before: float
    after: float


def megabytes(pipeline: DeployedPipeline) -> float:
    """The size of the pipeline's models."""
    paths = {part.model.path for part in pipeline.walk() if part.model}
    files = (file for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    return sum(file.stat().st_size for file in files) / 1e6


def scored_chain(pipeline: DeployedPipeline, gold: Document) -> Chain:
    """The stages that the data has gold for, as `run` would chain them."""
    parts = {stage: part for stage, part in pipeline.parts.items() if has_stage(gold, stage)}
    if not parts:
        raise InputError(
            f"the dev data has gold for none of {pipeline.name}'s stages: "
            f"{', '.join(pipeline.parts)}. Name other data with --data"
        )
    chain = Chain.starting_at(next(iter(parts)), parts)
    check_chain(chain, gold)
    return chain


def speed_and_scores(
    pool: WorkerPool, pipeline: DeployedPipeline, gold: Document
) -> dict[str, float]:
    """Words a second and the headline scores, from one pass over all the data."""
    chain = scored_chain(pipeline, gold)
    _predict(pool, chain, gold[:_WARM_UP_SENTENCES], "Loading")
    found, seconds = _predict(pool, chain, gold, "Running")
    pool.release_all()
    speed = {SPEED: gold.word_count / seconds} if seconds else {}
    return speed | _scores(gold, found, chain.parts)


def agreement(
    pool: WorkerPool, original: DeployedPipeline, faster: DeployedPipeline, sample: Document
) -> dict[str, float]:
    """The scores of `faster` on the sample, with the original's answers as the gold."""
    answers = []
    for pipeline in (original, faster):
        chain = Chain.starting_at(next(iter(pipeline.parts)), pipeline.parts)
        answers.append(_predict(pool, chain, sample, "Running")[0])
        pool.release_all()
    expected, found = answers
    with withheld_warnings():  # they would speak of a gold that the user never gave
        full, scores = (_scores(expected, one, original.parts) for one in (expected, found))
        # Where the original finds nothing, as it may for predicates, there is nothing to agree on.
        return {metric: scores.get(metric, 0.0) for metric, best in full.items() if best}


def _scores(gold: Document, found: Document, stages: Collection[Stage]) -> dict[str, float]:
    metrics = ["Sentences"] if Stage.TOKENIZATION in stages else []
    metrics += [stage.headline for stage in stages]
    rows = Evaluation(gold, found, stages=stages).rows(metrics=metrics)
    return {row.metric: row.f1 or 0.0 for row in rows}


def _predict(
    pool: WorkerPool, chain: Chain, gold: Document, verb: str
) -> tuple[Document, float | None]:
    """The chain's output, and its seconds if every system could tell them."""
    document = keep_stages(gold, chain.starts_at.upstream)
    prediction = ChainPass(pool, chain.answers).run_parts(chain.parts.values(), document, verb)
    seconds = [one.usage.seconds for call in prediction.calls.values() for one in call.walk()]
    return prediction.document, None if None in seconds else sum(filter(None, seconds))
