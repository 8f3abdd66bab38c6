"""The one loop over a chain. Each part gets its input through the allow-list."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

from stagewise.core.counts import Counts, added_counts
from stagewise.core.document import Document
from stagewise.core.layers import name_sentence
from stagewise.core.stages import Stage
from stagewise.models.parts import Part
from stagewise.runtime.allow_list import stage_input, without_confidences
from stagewise.runtime.output_checks import take_output
from stagewise.runtime.workers.cancellation import check_wanted
from stagewise.runtime.workers.hosted_adapter import StageRequest, Usage, size
from stagewise.runtime.workers.own_time import OutsideTimer
from stagewise.runtime.workers.pool import SeenGold, Worker, WorkerPool, worker_key
from stagewise.runtime.workers.process_host import SystemFailed
from stagewise.storage.history.run_records import Speed
from stagewise.support.errors import (
    AdapterError,
    InputError,
    StagewiseError,
    collected_warnings,
    warn,
)
from stagewise.support.limits import PREDICTION_SECONDS
from stagewise.support.progress import Report, progress_bar, say


@dataclass(frozen=True, eq=False)
class Call:
    """One answered request, kept so that it can be timed."""

    part: Part
    request: StageRequest
    gold: SeenGold
    usage: Usage
    load_seconds: float
    # For a shared model, its call before this one in the same pass, whose cache this could use.
    follows: Call | None
    members: tuple[Call, ...]
    # What a user's adapter has read so far, if the pass is an experiment's.
    files_read: Sequence[str] = ()
    # Whether that adapter has read any file, in which it may have found its answers.
    reads_files: bool = False

    def walk(self) -> Iterator[Call]:
        for member in self.members:
            yield from member.walk()
        yield self

    @property
    def counts(self) -> Counts:
        """What the system and its members counted, added up."""
        return added_counts(call.usage.counts for call in self.walk())


@dataclass(frozen=True)
class Prediction:
    """A chain's output, and what it took."""

    document: Document
    calls: Mapping[Stage, Call] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    counts: Mapping[Stage, Counts] = field(default_factory=dict)
    # The files that users' adapters opened on the way.
    files_read: frozenset[str] = frozenset()
    # Each stage alone, if the chain was timed. None for a system that could not tell its time.
    speeds: Mapping[Stage, Speed | None] = field(default_factory=dict)
    # The chain up to each stage, in words per second.
    chain_speeds: Mapping[Stage, float | None] = field(default_factory=dict)


# A part, or a function that edits a stage's layers, as by copying in the gold's.
Link = Part | Callable[[Document], Document]


@dataclass(frozen=True, eq=False)
class ChainPass:
    """One pass of a document through a chain. Shared models keep their cache for that long."""

    pool: WorkerPool
    # The stages whose layers in the document tell of the gold, as `SeenGold` has them.
    gold: Mapping[Stage, str] = field(default_factory=dict)
    check_text: bool = True
    # Whether it is timed, and other passes give the same words, as an experiment's chains do.
    is_timed: bool = False
    # False if its output is thrown away, so that gold which a worker has seen does no harm.
    is_scored: bool = True
    _latest: dict[str, Call] = field(default_factory=dict)

    def run(
        self, links: Iterable[tuple[Stage, Link]], start: Prediction, verb: str | None = None
    ) -> Iterator[tuple[Stage, Prediction]]:
        """Yields the prediction after each link. `verb` opens the title of a progress bar."""
        document, calls, warnings = start.document, start.calls, start.warnings
        for stage, link in links:
            if isinstance(link, Part):
                title = f"{verb} {link.system.name} {stage}"
                bar = progress_bar(title) if verb else nullcontext()
                with collected_warnings() as warned, bar as report:
                    document, call = self.predict(link, document, report)
                calls, warnings = {**calls, stage: call}, (*warnings, *warned)
            else:
                document = link(document)
            counts = {one: call.counts for one, call in calls.items()}
            read = frozenset(f for own in calls.values() for c in own.walk() for f in c.files_read)
            yield stage, Prediction(document, calls, warnings, counts, read)

    def run_parts(
        self, parts: Iterable[Part], document: Document, verb: str | None = None
    ) -> Prediction:
        """The prediction after the last of the parts."""
        start, links = Prediction(document), ((part.stage, part) for part in parts)
        return [start, *(prediction for _, prediction in self.run(links, start, verb))][-1]

    def predict(
        self, part: Part, document: Document, report: Report | None = None
    ) -> tuple[Document, Call]:
        """`document` with the part's layers added. A failure names a sentence that causes it."""
        for layer in part.declared.requires:
            # A batch may hold no predicate, but it then has the layer.
            if len(document) and all(getattr(sentence, layer) is None for sentence in document):
                raise InputError(f"{part.name} needs {layer}, which its input lacks")
        answers = [self.predict(member, document, report) for member in part.members]
        request = self.request_for(part, document, [output for output, _ in answers])
        try:
            output, call = self.send(part, request, report, tuple(call for _, call in answers))
        except SystemFailed as failure:
            raise SystemFailed(f"{failure}{self._failing_sentence(part, request)}") from None
        name = part.system.name
        return take_output(document, output, part.stage, name, check_text=self.check_text), call

    def predict_unchecked(self, part: Part, document: Document, at_least: float) -> object:
        """Whatever the adapter returns. It gets `at_least` seconds, or the user's timeout."""
        outputs = [self.predict(member, document)[0] for member in part.members]
        return self.send(part, self.request_for(part, document, outputs), at_least=at_least)[0]

    def tokenize_each(self, part: Part, texts: Sequence[str]) -> list[Document]:
        """What `predict` makes of each text alone, in one request."""
        given = [Document(text=text) for text in texts]
        if part.members or len(texts) < 2:
            return [self.predict(part, document)[0] for document in given]
        timeout = self.pool.resources.prediction_timeout(sum(map(len, texts)))
        report = _cancellable(part, None)
        with self.pool.worker(part, self._gold_before(part)) as worker:
            starts_chain, worker.seen = self._adopt(worker), None
            outputs = worker.host.call(
                part.name, "tokenize_each", texts, starts_chain, timeout=timeout, report=report
            )
        if len(outputs) != len(texts):
            raise AdapterError(
                f"{part.name} was given {len(texts)} texts and returned {len(outputs)}"
            )
        return [
            take_output(document, output, part.stage, part.system.name, check_text=self.check_text)
            for document, output in zip(given, outputs, strict=True)
        ]

    def request_for(self, part: Part, document: Document, outputs: list[Document]) -> StageRequest:
        """All that the part may see of the document. `outputs` are its members' predictions."""
        given = stage_input(document, part.stage, part.declared.reads)
        return StageRequest(part.stage, given, list(map(without_confidences, outputs)) or None)

    def send(
        self,
        part: Part,
        request: StageRequest,
        report: Report | None = None,
        members: tuple[Call, ...] = (),
        at_least: float = PREDICTION_SECONDS,
    ) -> tuple[object, Call]:
        """The adapter's unchecked output, and the record of the call."""
        timeout = self.pool.resources.prediction_timeout(size(request.document), at_least)
        gold, report = self._gold_before(part), _cancellable(part, report)
        words = _hashes(request.document) if self.is_timed else None
        if words is not None:
            # A cache would answer a pipeline with what it made of gold tags, and in no time.
            self.pool.release_if_seen(part, words, self)
        with self.pool.worker(part, gold, is_scored=self.is_scored) as worker:
            starts_chain = self._adopt(worker)
            worker.seen = None if words is None or worker.seen is None else worker.seen | words
            call_host = partial(worker.host.call, part.name, timeout=timeout, report=report)
            if self.is_timed:
                call_host("warm_up", request)
                outside_timer = OutsideTimer(worker.host.pid)
                with outside_timer.watching():
                    output, usage = call_host("predict", request, starts_chain)
                usage = usage._replace(spent=outside_timer.completed(usage.spent))
            else:
                output, usage = call_host("predict", request, starts_chain)
            files = call_host("files_read") if self.is_timed or self.gold else ()
            reads_files = self.is_timed and call_host("reads_files")
            worker.on_gpu, worker.may_remember = usage.device != "cpu", usage.may_remember
        follows = None if starts_chain else self._latest.get(worker_key(part))
        loading = worker.load_seconds
        call = Call(part, request, gold, usage, loading, follows, members, files, reads_files)
        if self.is_timed and part.has_cache:
            self._latest[worker_key(part)] = call
        return output, call

    def _adopt(self, worker: Worker) -> bool:
        """Repeats the worker's loading warnings. Returns whether it is new to this pass."""
        for message in worker.warnings:
            warn(message)
        is_new, worker.chain = worker.chain is not self, self
        return is_new

    def _gold_before(self, part: Part) -> SeenGold:
        return frozenset(item for item in self.gold.items() if item[0] in part.stage.upstream)

    def _failing_sentence(self, part: Part, request: StageRequest) -> str:
        """A line that names the sentence on which the part fails, found by bisection."""
        document = request.document
        if not len(document) or self.pool.resources.for_server:
            return ""
        say(f"{part.name} failed; looking for the sentence that causes it")

        def fails(piece: slice) -> bool:
            self.pool.load(part, self._gold_before(part))  # whose failure is no sentence's fault
            try:
                replace(self, is_timed=False).send(part, request.only(piece), at_least=30)
            except SystemFailed:
                return True
            return False

        try:
            index = _first_failing(len(document), fails)
        except StagewiseError:
            index = None
        if index is None:
            return "\n  No single sentence reproduces it."
        return f"\n  It fails on {name_sentence(document, index)}"


def _cancellable(part: Part, report: Report | None) -> Report | None:
    """Returns `report`, extended for a metered system to raise `Abandoned` once it is unwanted.

    It raises at once if the request is unwanted already. Other systems are not stopped midway,
    since that costs loading their model again.
    """
    check_wanted()

    def watch(done: float, total: float | None, message: str) -> None:
        check_wanted()
        if report is not None:
            report(done, total, message)

    return watch if part.system.is_metered else report


def _hashes(document: Document) -> set[int]:
    """The hash of the raw text, or else a hash of each sentence that ignores its tokenization."""
    return {hash(document.text)} if document.text else {hash("".join(s.forms)) for s in document}


def _first_failing(count: int, fails: Callable[[slice], bool]) -> int | None:
    if fails(slice(0, 1)):  # the commonest case: it fails on anything
        return 0
    start, end = 1, count
    while end - start > 1:
        middle = (start + end) // 2
        start, end = (start, middle) if fails(slice(start, middle)) else (middle, end)
    return start if start < count and fails(slice(start, end)) else None
