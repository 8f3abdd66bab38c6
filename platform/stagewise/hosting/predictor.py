"""One stage of one system, loaded and ready to predict."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from stagewise.core.document import Document
from stagewise.core.errors import InputError, StagewiseError
from stagewise.core.progress import Report, say
from stagewise.core.stages import Stage
from stagewise.hosting.allow_list import name_sentence, stage_input, take_output
from stagewise.hosting.hardware import processor_name
from stagewise.hosting.process import Resources, SystemFailed, SystemProcess
from stagewise.registry.adapters import check_installed, load_system
from stagewise.registry.spec import SystemSpec
from stagewise.storage.records import Speed


class Predictor:
    """`spec` must have its model and members already. Close it, or use `with`."""

    def __init__(
        self, spec: SystemSpec, stage: Stage, resources: Resources, *, check_text: bool = True
    ) -> None:
        self._spec, self._stage, self._resources = spec, stage, resources
        self._check_text = check_text
        self._system = load_system(spec)
        check_installed(self._system, spec.name)
        with ExitStack() as stack:
            self._members = [
                stack.enter_context(Predictor(member, stage, resources)) for member in spec.members
            ]
            self._process, self._load_seconds = self._start()
            self._stack = stack.pop_all()

    def predict(self, document: Document, report: Report | None = None) -> Document:
        """`document` with the stage's layers added. The system sees only what it may."""
        given = self._input(document)
        for layer in self._system.requires(self._stage):
            # A batch may hold no predicate, but it then has the layer.
            if len(given) and all(getattr(sentence, layer) is None for sentence in given):
                raise InputError(f"{self._process.name} needs {layer}, which its input lacks")
        outputs = [member.predict(document, report) for member in self._members] or None
        self._last = (given, outputs)
        patience = self._resources.patience(_size(given))
        try:
            output = self._process.call("predict", given, outputs, timeout=patience, report=report)
        except SystemFailed as failure:
            raise SystemFailed(f"{failure}{self._culprit(document, outputs)}") from None
        return take_output(
            document, output, self._stage, self._spec.name, check_text=self._check_text
        )

    def speed(self, gold: Document, report: Report | None = None) -> Speed:
        """Times the last prediction again, warm. Words and sentences are counted in `gold`."""
        given, outputs = self._last
        patience = self._resources.patience(_size(given))
        seconds = self._process.call("time", given, outputs, timeout=patience, report=report)
        memory, device, threads = self._process.call("usage")
        load_seconds = self._load_seconds
        for member in (member.speed(gold, report) for member in self._members):
            seconds += gold.word_count / member.words_per_second
            load_seconds += member.load_seconds
            memory = memory and member.peak_memory_mb and memory + member.peak_memory_mb
            device = member.device if device == "cpu" else device
            threads = max(threads, member.threads)
        seconds = max(seconds, 1e-9)
        return Speed(
            words_per_second=gold.word_count / seconds,
            sentences_per_second=len(gold) / seconds,
            load_seconds=load_seconds,
            peak_memory_mb=memory,
            device=device,
            processor=processor_name(),
            threads=threads,
        )

    def close(self) -> None:
        self._process.close()
        self._stack.close()

    def __enter__(self) -> Predictor:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _input(self, document: Document) -> Document:
        return stage_input(document, self._stage, self._system.reads(self._stage))

    def _start(self) -> tuple[SystemProcess, float]:
        process = SystemProcess(replace(self._spec, members=()), self._stage, self._resources)
        model = None if self._spec.model is None else Path(self._spec.model)
        try:
            # Loading may download a model, which deserves more time than a short --timeout.
            return process, process.call(
                "load", model, timeout=max(600, self._resources.patience(0))
            )
        except BaseException:
            process.close()
            raise

    def _culprit(self, document: Document, outputs: list[Document] | None) -> str:
        """Names a sentence that fails alone. Systems take whole documents, hence the search."""
        if not len(document):
            return ""
        say(f"{self._process.name} failed; looking for the sentence that causes it")

        def fails(part: slice) -> bool:
            given = self._input(document[part])
            patience = self._resources.patience(_size(given), at_least=30)
            parts = outputs and [output[part] for output in outputs]
            try:
                self._process.call("predict", given, parts, timeout=patience)
            except SystemFailed:
                self._restart()
                return True
            return False

        try:
            self._restart()
            index = _first_failing(len(document), fails)
        except StagewiseError:
            index = None
        if index is None:
            return "\n  No single sentence reproduces it."
        return f"\n  It fails on {name_sentence(document, index)}"

    def _restart(self) -> None:
        self._process.close()
        self._process, _ = self._start()


def _first_failing(count: int, fails: Callable[[slice], bool]) -> int | None:
    if fails(slice(0, 1)):  # the commonest case: it fails on anything
        return 0
    start, end = 1, count
    while end - start > 1:
        middle = (start + end) // 2
        start, end = (start, middle) if fails(slice(start, middle)) else (middle, end)
    return start if start < count and fails(slice(start, end)) else None


def _size(document: Document) -> int:
    return document.word_count or len(document.text or "")
