"""An adapter at work, wherever it is hosted. Each public method is a request."""

import operator
import os
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from stagewise.core.contract import CombiningSystem
from stagewise.core.counts import Counts, added_counts
from stagewise.core.document import Document
from stagewise.core.errors import StagewiseWarning
from stagewise.core.progress import Report
from stagewise.core.stages import Stage
from stagewise.hosting.memory import peak_memory_mb, reset_peak_memory
from stagewise.hosting.remembering import kept_items
from stagewise.registry.adapters import build_adapter
from stagewise.registry.spec import SystemSpec

# A slow system is timed on a sample that takes about this long.
_SECONDS_PER_REPEAT = 3.0
_REPEATS = 3


class Question(NamedTuple):
    stage: Stage
    document: Document
    # For a combining system, its members' answers.
    outputs: list[Document] | None = None


class Usage(NamedTuple):
    """What one prediction took."""

    # None if the adapter times itself, and did not say.
    seconds: float | None
    peak_memory_mb: float | None
    device: str
    threads: int
    # Whether the adapter has kept anything since it was loaded.
    remembers: bool
    counts: Counts
    # Whether `seconds` is the adapter's own word, which a repeat cannot improve on.
    is_self_timed: bool


class HostedAdapter:
    def __init__(self, spec: SystemSpec, device: str, threads: int, report: Report) -> None:
        self._adapter = build_adapter(spec, device=device, threads=threads)
        self._adapter.on_progress = report
        self._loading_peak: float | None = None
        self._loaded_items = 0

    def train(
        self, stages: Sequence[Stage], train: Document, dev: Document | None, folder: Path
    ) -> float:
        """Returns the CPU seconds used, with those of child processes."""
        if stages[0] in self._adapter.shared_stages:
            self._adapter.train_shared(stages, train, dev, folder)
        else:
            self._adapter.train(stages[0], train, dev, folder)
        return sum(os.times()[:4])

    def write_optimized(self, model: Path, folder: Path) -> None:
        self._adapter.write_optimized(model, folder)

    def load(self, stage: Stage, model: Path | None) -> float:
        """Returns the seconds that it took."""
        start = time.perf_counter()
        if stage in self._adapter.shared_stages and model is not None:
            self._adapter.load_shared(model)
        else:
            self._adapter.load(stage, model)
        seconds = time.perf_counter() - start
        self._loading_peak, self._loaded_items = peak_memory_mb(), kept_items(self._adapter)
        return seconds

    def predict(self, question: Question, starts_chain: bool) -> tuple[object, Usage]:
        if starts_chain:
            self._cache.clear()
        # An earlier, larger input is not this prediction's memory.
        reset_peak_memory()
        counts: list[Counts] = []
        told: list[float] = []
        adapter = self._adapter
        adapter.on_count = lambda name, amount: counts.append(_checked_count(name, amount))
        adapter.on_took = lambda seconds: told.append(float(seconds))
        start = time.perf_counter()
        output = self._answer(question)
        seconds: float | None = time.perf_counter() - start
        peak = None if adapter.runs_elsewhere else peak_memory_mb()
        adapter.on_count = adapter.on_took = None
        if adapter.times_itself:
            seconds = sum(told) if told else None
        device = "cpu" if self._adapter.device == "auto" else str(self._adapter.device)
        peak = peak and max(peak, self._loading_peak or 0)
        remembers = adapter.may_remember or kept_items(adapter) > self._loaded_items
        counted, is_self_timed = added_counts(counts), adapter.times_itself
        usage = Usage(seconds, peak, device, adapter.threads, remembers, counted, is_self_timed)
        return output, usage

    def tokenize_each(self, texts: Sequence[str], starts_chain: bool) -> list[object]:
        if starts_chain:
            self._cache.clear()
        return list(self._adapter.tokenize_each(texts))

    def time(self, questions: Sequence[Question], expected_seconds: float) -> float:
        """The median seconds that it takes to answer the questions in turn, as in one chain."""
        stride = max(1, int(expected_seconds / _SECONDS_PER_REPEAT))
        samples = [_sample(one, stride, is_spread=len(questions) == 1) for one in questions]
        scale = size(questions[-1].document) / size(samples[-1].document) if stride > 1 else 1
        seconds = []
        # The chain goes on after this, with what its earlier stages left.
        kept = dict(self._cache)
        with warnings.catch_warnings(action="ignore", category=StagewiseWarning):
            for repeat in range(_REPEATS):
                self._adapter.progress(repeat, _REPEATS, "timing")
                self._cache.clear()
                start = time.perf_counter()
                for sample in samples:
                    self._answer(sample)
                seconds.append(time.perf_counter() - start)
        self._cache.clear()
        self._cache.update(kept)
        return sorted(seconds)[_REPEATS // 2] * scale

    @property
    def _cache(self) -> dict[object, object]:
        return self._adapter.cache if self._adapter.shared_stages else {}

    def _answer(self, question: Question) -> object:
        stage, document, outputs = question
        if isinstance(self._adapter, CombiningSystem) and outputs is not None:
            return self._adapter.combine(stage, document, outputs)
        return self._adapter.predict(stage, document)


def _checked_count(name: str, amount: int | None) -> Counts:
    return {str(name): None if amount is None else operator.index(amount)}


def size(document: Document) -> int:
    """Its words, or the characters of raw text."""
    return document.word_count or len(document.text or "")


def _sample(question: Question, stride: int, *, is_spread: bool) -> Question:
    """Stages that are timed together all take the start, since raw text cannot be spread."""
    stage, document, outputs = question
    if stride == 1:
        return question
    if document.text:
        return Question(stage, Document(text=document.text[: len(document.text) // stride + 1]))
    part = slice(None, None, stride) if is_spread else slice(len(document) // stride + 1)
    return Question(stage, document[part], outputs and [output[part] for output in outputs])
