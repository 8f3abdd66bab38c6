"""The steps of a grid, each once, and what each waits for."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from stagewise.core.errors import warn
from stagewise.core.stages import Stage
from stagewise.datasets.loading import load_dataset
from stagewise.experiments.chain import Chain
from stagewise.experiments.planning import Plan, plan
from stagewise.experiments.recording import Recorder
from stagewise.experiments.runner import Runner, learns_from
from stagewise.grids.file import Job
from stagewise.hosting.gpus import can_use_gpu
from stagewise.hosting.process import Resources, WorkNeeded
from stagewise.registry import identity
from stagewise.registry.adapters import load_system, members_of
from stagewise.storage.database import Database


@dataclass(frozen=True)
class Task:
    kind: Literal["train", "fold", "run"]
    data: str
    # It ends at the stage that the task concerns.
    chain: Chain
    label: str
    device: str
    split: str = ""
    fold: int = 0
    # The keys of the tasks that come first.
    needs: tuple[str, ...] = ()

    @property
    def can_use_gpu(self) -> bool:
        stages = self.chain.systems if self.kind == "run" else [self.chain.last]
        return any(can_use_gpu(self.chain.systems[stage], stage) for stage in stages)

    def describe(self) -> str:
        if self.kind == "fold":
            return f"fold {self.fold + 1} of {self.chain.folds(self.chain.last)}"
        if self.kind == "train":
            return "model"
        return f"{self.split}, from {self.chain.starts_at}"

    def perform(self, recorder: Recorder) -> int | None:
        """Does the step, unless it is done. Returns a run's id."""
        if self.kind == "run":
            return recorder.record(self.chain, self.split, self.label).run_id
        if self.kind == "train":
            recorder.runner.with_model(self.chain, self.chain.last)
        else:
            recorder.runner.jackknife(self.chain, self.chain.last).fold(self.fold)
        return None


@dataclass
class TaskGraph:
    """Tasks by key, each after those that it needs."""

    database: Database
    encoding: str | None = None
    tasks: dict[str, Task] = field(default_factory=dict)
    _recorders: dict[str, Recorder] = field(default_factory=dict)

    def recorder(self, data: str) -> Recorder:
        """One that looks things up, and never trains or predicts."""
        if data not in self._recorders:
            runner = Runner(load_dataset(data, encoding=self.encoding), Resources(dry_run=True))
            recorder = Recorder(runner, self.database)
            for other, known in self._recorders.items():
                if known.dataset_name == recorder.dataset_name:
                    warn(
                        f"{other} and {data} are both stored as {known.dataset_name}. The grid's "
                        "tables tell them apart, but for other commands rename the files of one"
                    )
            self._recorders[data] = recorder
        return self._recorders[data]

    def plan(self, job: Job) -> Plan:
        return plan(job.request, self.recorder(job.data).runner.gold(job.split))

    def add(self, job: Job) -> None:
        planned = self.plan(job)
        for chain in planned.chains:
            needs = [
                key for stage in chain.systems for key in self._models(job, chain.up_to(stage))
            ]
            task = Task("run", job.data, chain, planned.label, job.device, job.split, 0, (*needs,))
            self._add(task, job.split, planned.label, chain_identity(chain))

    def stored(self, task: Task) -> int | bool:
        """A run's id if it is stored; for other tasks, whether they are done."""
        recorder = self.recorder(task.data)
        try:
            if task.kind != "run":
                task.perform(recorder)
                return True
            run = recorder.find(recorder.runner.resolve(task.chain), task.split, task.label)
        except WorkNeeded:
            return False
        return run.run_id if run else False

    def _add(self, task: Task, *parts: object) -> str:
        key = f"{task.kind}-{identity.digest(task.data, *parts)[:24]}"
        self.tasks.setdefault(key, task)
        return key

    def _models(self, job: Job, chain: Chain, folds: int | None = None) -> list[str]:
        """The tasks that train the chain's last stage: on all of the data, or else in folds."""
        stage = chain.last
        spec = chain.systems[stage]
        if members := members_of(spec, stage):
            chains = [chain.with_source(stage, member) for member in members]
            return [key for part in chains for key in self._models(job, part, folds)]
        system = load_system(spec)
        if spec.model is not None or not system.trains(stage):
            return []
        needs: list[str] = []
        inputs: dict[str, object] = {}
        gold = self.recorder(job.data).runner.gold(job.split)
        for upstream in learns_from(chain, stage):
            if upstream_folds := chain.folds(upstream):
                before = chain.up_to(upstream)
                keys = self._models(job, before) + self._models(job, before, upstream_folds)
                needs += keys
                inputs[upstream] = [keys, _source_identity(chain, upstream), chain.prunes(upstream)]
            elif any(map(gold.has, upstream.layers)):
                inputs[upstream] = [chain.sources.get(upstream), chain.prunes(upstream)]
        parts = (stage, identity.training_identity(spec, stage), inputs)
        label = identity.system_label(spec)
        if folds is None:
            return [
                self._add(
                    Task("train", job.data, chain, label, job.device, needs=(*needs,)), *parts
                )
            ]
        return [
            self._add(
                Task("fold", job.data, chain, label, job.device, "", fold, (*needs,)),
                *parts,
                fold,
                folds,
            )
            for fold in range(folds)
        ]


def chain_identity(chain: Chain) -> str:
    """Equal for chains that do the same, however their settings are spelt. It needs no model."""
    sources = {stage: _source_identity(chain, stage) for stage in chain.sources}
    return identity.digest(sources, chain.jackknife, chain.autodel)


def _source_identity(chain: Chain, stage: Stage) -> object:
    spec = chain.systems.get(stage)
    if spec is None:
        return chain.sources[stage]
    system = load_system(spec)
    settings = identity.settings_identity(system, stage, training=False)
    return [identity.code_identity(spec, system), settings, spec.preset, spec.seed, spec.model]
