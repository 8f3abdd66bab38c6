"""Tests a system against the contract, in the same worker process that a run uses."""

from __future__ import annotations

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from stagewise.conformance import rules
from stagewise.conformance.invented import InventedTreebank, awkward_documents
from stagewise.core.contract import Dataset
from stagewise.core.document import Document
from stagewise.core.errors import InputError, StagewiseError, StagewiseWarning
from stagewise.core.progress import progress_bar, say
from stagewise.core.stages import Stage
from stagewise.datasets.loading import DataLike, load_dataset
from stagewise.experiments.planning import Request, own_stages
from stagewise.hosting import models
from stagewise.hosting.allow_list import has_stage, stage_input, take_output, training_document
from stagewise.hosting.predictor import Predictor
from stagewise.hosting.process import Resources, SystemFailed, SystemProcess
from stagewise.registry.adapters import check_installed, load_system, members_of
from stagewise.registry.spec import SystemSpec

_TRAIN_SENTENCES = 200
_TEST_SENTENCES = 50
_PREDICT_SECONDS = 60
_PREPARE_SECONDS = 600


class Result(StrEnum):
    OK = "ok"
    # Allowed, but likely to mislead.
    WARNING = "warning"
    BREACH = "breach"
    SKIPPED = "skipped"


class Finding(NamedTuple):
    stage: str
    check: str
    result: Result
    explanation: str | None = None


@dataclass(frozen=True)
class _Splits:
    train: Document
    dev: Document | None
    test: Document

    @classmethod
    def of(cls, dataset: Dataset) -> _Splits:
        """The first sentences of each split. Nothing is scored, so one split can serve as all."""
        found = {split: dataset.read(split) for split in dataset.splits}
        if not found:
            raise InputError(f"{dataset.name} has no splits")
        test = found.get("test") or next(iter(found.values()))
        dev = found["dev"][:_TEST_SENTENCES] if "dev" in found else None
        return cls(found.get("train", test)[:_TRAIN_SENTENCES], dev, test[:_TEST_SENTENCES])


def check_system(request: Request, data: DataLike | None, resources: Resources) -> list[Finding]:
    """Models are trained in a temporary folder, and nothing is stored."""
    _, sources = own_stages(request)
    splits = _Splits.of(InventedTreebank() if data is None else load_dataset(data))
    findings = []
    for stage, spec in sources.items():
        if not isinstance(spec, SystemSpec):
            continue
        if not has_stage(splits.test, stage):
            findings.append(Finding(stage, "all", Result.SKIPPED, "the data has no gold for it"))
            continue
        say(f"Checking {spec.name} ({stage})")
        with (
            tempfile.TemporaryDirectory(prefix="stagewise-check-") as folder,
            closing(_StageCheck(spec, stage, splits, resources, Path(folder))) as check,
        ):
            findings += check.findings()
    if all(finding.result is Result.SKIPPED for finding in findings):
        raise InputError(f"nothing to check: the data has none of the stages {', '.join(sources)}")
    return findings


class _StageCheck:
    def __init__(
        self, spec: SystemSpec, stage: Stage, splits: _Splits, resources: Resources, folder: Path
    ) -> None:
        self._spec, self._stage, self._splits = spec, stage, splits
        self._resources, self._folder = resources, folder
        self._system = load_system(spec)
        check_installed(self._system, spec.name)
        self._process: SystemProcess | None = None
        self._members: list[Predictor] = []
        self._stack = ExitStack()

    def close(self) -> None:
        self._stop()
        self._stack.close()

    def findings(self) -> Iterator[Finding]:
        """Stops at a breach that would make every later check fail as well."""
        gold, stage = self._splits.test, self._stage
        untrained = self._spec
        trains = untrained.model is None and self._system.trains(stage)
        step, advice = "training", ""
        try:
            self._start_members()
            self._spec = self._with_model(self._spec, self._splits.dev)
            if trains:
                yield self._judge(step, None)
                advice = (
                    "\n`load` runs in a new process, after the model's folder has moved. "
                    "`train` must save everything there, with no absolute paths."
                )
            step = "loading"
            self._start()
            yield self._judge(step, None)
            step, advice = "prediction", ""
            returned = self._predict(gold)
            yield self._judge(step, None)
            step = "text kept" if stage is Stage.TOKENIZATION else "well-formed output"
            output = take_output(gold, returned, stage, self._spec.name)
            yield self._judge(step, None)
        except StagewiseError as error:
            # A refusal to start, such as a missing model, is the user's to mend.
            if isinstance(error, InputError) and step in ("training", "loading") and not advice:
                raise
            yield self._judge(step, f"{error}{advice}")
            yield Finding(stage, "the rest", Result.SKIPPED, "they depend on the breach above")
            return
        incomplete, invalid = rules.missing_values(output, stage), self._invalid_tree(output)
        if stage is not Stage.TOKENIZATION:
            yield self._judge("layers filled", incomplete)
        if stage is Stage.DEPENDENCY:
            yield self._judge("valid trees", invalid)
        if stage.upstream[1:]:
            assert isinstance(returned, Document)
            changed = rules.changed_input(self._input(gold), returned, stage)
            yield self._judge("input kept", changed, Result.WARNING)
        yield self._judge("repeatable", self._unrepeatable(output))
        # A fault on ordinary input has been reported once, which is enough.
        strict = not (incomplete or invalid)
        for name, document in awkward_documents():
            yield self._judge(name, self._awkward_fault(document, strict))
        if stage.upstream[1:]:
            yield self._judge("absent layers", self._absent_layers_fault())
        if trains and self._splits.dev is not None:
            yield self._judge("training without dev", self._no_dev_fault(untrained))

    def _judge(self, check: str, fault: str | None, severity: Result = Result.BREACH) -> Finding:
        return Finding(self._stage, check, Result.OK if fault is None else severity, fault)

    def _invalid_tree(self, output: Document) -> str | None:
        if self._stage is not Stage.DEPENDENCY:
            return None
        several_roots = any((s.heads or ()).count(0) > 1 for s in self._splits.train)
        return rules.invalid_tree(output, several_roots=several_roots)

    def _unrepeatable(self, output: Document) -> str | None:
        for occasion in ("A second call", "A new process"):
            if occasion == "A new process":
                self._stop()
            try:
                fault = rules.difference(output, self._output(self._splits.test))
            except StagewiseError as error:
                return f"{occasion} on the same input failed: {error}"
            if fault:
                return (
                    f"{occasion} on the same input gave {fault}. Seed randomness from self.seed in "
                    "each call, turn dropout off, and do not depend on the order of a set."
                )
        return None

    def _awkward_fault(self, document: Document, strict: bool) -> str | None:
        try:
            output = self._output(self._like_the_data(document))
        except StagewiseError as error:
            return f"{error}\nThe input was {document[0].excerpt()}."
        fault = rules.missing_values(output, self._stage) or self._invalid_tree(output)
        return fault if strict else None

    def _like_the_data(self, document: Document) -> Document:
        """Without the layers that the data lacks, since the system did not train on them."""
        layers = [layer for stage in self._stage.upstream[1:] for layer in stage.layers]
        absent = dict.fromkeys(layer for layer in layers if not self._splits.test.has(layer))
        return document.map(lambda sentence: sentence.replace(**absent))

    def _absent_layers_fault(self) -> str | None:
        kept = {"senses", "deps", *self._system.requires(self._stage)}
        if "heads" in kept:
            kept.add("deprels")
        layers = [layer for stage in self._stage.upstream[1:] for layer in stage.layers]
        absent = dict.fromkeys(layer for layer in layers if layer not in kept)
        try:
            # The user did not withhold them, so advice on supplying them would mislead.
            with warnings.catch_warnings(action="ignore", category=StagewiseWarning):
                self._output(self._splits.test.map(lambda sentence: sentence.replace(**absent)))
        except InputError:
            return None  # it refuses in its own words, which is as good as `requires`
        except StagewiseError as error:
            return (
                f"{error}\nThe input had no {', '.join(absent)}, as can happen in a pipeline. "
                "Cope with None, or name the layers that you need in `requires`."
            )
        return None

    def _no_dev_fault(self, spec: SystemSpec) -> str | None:
        try:
            self._with_model(spec, None)
        except StagewiseError as error:
            return f"{error}\n`dev` is None where a treebank has no dev split."
        return None

    def _with_model(self, spec: SystemSpec, dev: Document | None) -> SystemSpec:
        system, stage = load_system(spec), self._stage
        if spec.model is not None:
            return models.pinned(spec, stage)
        if not system.trains(stage):
            return spec
        reads = system.reads(stage)
        train = training_document(self._splits.train, stage, reads)
        dev = dev and training_document(dev, stage, reads)
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        timeout = self._resources.timeout or _PREPARE_SECONDS
        with (
            SystemProcess(replace(spec, members=()), stage, self._resources) as process,
            progress_bar(f"Training {process.name}") as report,
        ):
            process.call("train", train, dev, folder, timeout=timeout, report=report)
        # The runner also renames a model's folder once training is over.
        return replace(spec, model=str(folder.rename(folder.with_suffix(".model"))))

    def _start_members(self) -> None:
        for member in self._with_members(self._spec).members:
            predictor = Predictor(member, self._stage, self._resources)
            self._members.append(self._stack.enter_context(predictor))

    def _with_members(self, spec: SystemSpec) -> SystemSpec:
        check_installed(load_system(spec), spec.name)
        members = [
            self._with_model(self._with_members(member), self._splits.dev)
            for member in members_of(spec, self._stage)
        ]
        return replace(spec, members=tuple(members))

    def _start(self) -> SystemProcess:
        if self._process is None:
            spec = replace(self._spec, members=())
            self._process = SystemProcess(spec, self._stage, self._resources)
            model = None if spec.model is None else Path(spec.model)
            self._process.call("load", model, timeout=self._resources.timeout or _PREPARE_SECONDS)
        return self._process

    def _stop(self) -> None:
        if self._process is not None:
            self._process.close()
            self._process = None

    def _input(self, document: Document) -> Document:
        return stage_input(document, self._stage, self._system.reads(self._stage))

    def _predict(self, document: Document) -> object:
        outputs = [member.predict(document) for member in self._members] or None
        timeout = self._resources.timeout or _PREDICT_SECONDS
        try:
            return self._start().call("predict", self._input(document), outputs, timeout=timeout)
        except SystemFailed:
            self._stop()
            raise

    def _output(self, document: Document) -> Document:
        return take_output(document, self._predict(document), self._stage, self._spec.name)
