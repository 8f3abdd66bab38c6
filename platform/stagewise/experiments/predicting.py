"""Runs trained chains on gold splits, and times them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise, takewhile

from stagewise.core.document import Document
from stagewise.core.sentence import Sentence
from stagewise.core.stages import Stage
from stagewise.experiments.plans.chain import Chain, Given
from stagewise.models.parts import Part
from stagewise.runtime.allow_list import copy_stage, keep_stages
from stagewise.runtime.chain_pass import ChainPass, Link, Prediction
from stagewise.runtime.timing import Stopwatch
from stagewise.runtime.workers.pool import WorkerPool, worker_key
from stagewise.storage.history.run_records import Speed
from stagewise.support.progress import progress_bar


class ChainRunner:
    """Runs chains on gold, and computes a prefix that they share only once."""

    def __init__(self, pool: WorkerPool, *, check_text: bool = True) -> None:
        self._pool, self._check_text = pool, check_text
        self.forget()

    def forget(self) -> None:
        """Frees the predictions so far. The workers stay warm."""
        self._stopwatch = Stopwatch(self._pool)
        self._known: dict[tuple[int, str], tuple[Document, Prediction]] = {}

    def predict(self, chain: Chain, gold: Document, *, timed: bool = True) -> Prediction:
        """The chain's output, with the speed of each stage alone and with its ancestors.

        Unless `timed`, there is one speed: that of the whole chain, under its last stage.
        """
        prediction = self._prediction(chain, gold)
        speeds: dict[Stage, Speed | None] = {}
        chain_speeds: dict[Stage, float | None] = {}
        calls = prediction.calls
        for stage, call in calls.items():
            so_far = [calls[one] for one in calls if one in stage.with_upstream or not timed]
            with progress_bar(f"Timing {call.part.system.name} {stage}") as report:
                if timed:
                    speeds[stage] = self._stopwatch.stage_speed(call, gold, report)
                if timed or stage is chain.last:
                    chain_speeds[stage] = self._stopwatch.chain_speed(so_far, gold, report)
        return replace(prediction, speeds=speeds, chain_speeds=chain_speeds)

    def output(self, chain: Chain, gold: Document) -> Document:
        """The chain's output, with no timing."""
        return self._prediction(chain, gold).document

    def _prediction(self, chain: Chain, gold: Document) -> Prediction:
        # A document holds the output of every stage so far, ancestor or not.
        order = list(chain.sources)
        keys = {s: (id(gold), chain.only(order[: i + 1]).key) for i, s in enumerate(order)}
        wanted = {stage for stage, key in keys.items() if key not in self._known}
        # A stage that goes on from the work of the one before it needs that work done in this pass.
        for before, after in reversed(list(pairwise(chain.parts.values()))):
            if after.stage in wanted and _carriers(before) & _carriers(after):
                wanted.add(before.stage)
        reused = list(takewhile(lambda stage: stage not in wanted, keys))
        start = self._known[keys[reused[-1]]][1] if reused else Prediction(keep_stages(gold, ()))
        links = (link for link in _links(chain, gold) if link[0] not in reused)
        chain_pass = ChainPass(self._pool, chain.answers, self._check_text, is_timed=True)
        for stage, prediction in chain_pass.run(links, start, "Running"):
            self._known[keys[stage]] = gold, prediction  # with `gold`, so that its id stays taken
        return self._known[keys[chain.last]][1]


def _carriers(part: Part) -> set[str]:
    """The keys of the part's workers that carry their work over from stage to stage."""
    return {worker_key(one) for one in part.walk() if one.system.carries_over}


def _links(chain: Chain, gold: Document) -> Iterator[tuple[Stage, Link]]:
    for stage, source in chain.sources.items():
        if isinstance(source, Given):
            yield stage, partial(_with_given, gold=gold, source=source, stage=stage)
        else:
            yield stage, source
        if chain.prunes(stage):
            yield stage, partial(without_wrong_arcs, gold=gold)


def _with_given(document: Document, gold: Document, source: Given, stage: Stage) -> Document:
    return copy_stage(document, given_layers(gold, source), stage)


def given_layers(gold: Document, source: Given) -> Document:
    if source is Given.GOLD:
        return gold
    return gold.map(lambda sentence: sentence.automatic or Sentence(sentence.forms))


def without_wrong_arcs(document: Document, gold: Document) -> Document:
    """AUTODEL: blanks the head and the label of each word where either is wrong."""

    def arcs(sentence: Sentence) -> list[tuple[int | None, str | None]]:
        blank = (None,) * len(sentence)
        return list(zip(sentence.heads or blank, sentence.deprels or blank, strict=True))

    pruned = []
    for sentence, answer in zip(document, gold, strict=True):
        pairs = zip(arcs(sentence), arcs(answer), strict=True)
        heads, deprels = zip(*(a if a == b else (None, None) for a, b in pairs), strict=True)
        pruned.append(sentence.replace(heads=heads, deprels=deprels, deps=None, confidences=None))
    return Document(pruned)
