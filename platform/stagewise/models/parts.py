"""A part is one stage of one system, with its model: all that it takes to predict."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from stagewise.core.stages import Stage
from stagewise.models.manifest import Model, files_hash, open_model, read_manifest
from stagewise.models.teachers import MODEL_LABELLED, Teacher, teacher_of
from stagewise.registry.hashing import digest
from stagewise.registry.resolved import ResolvedStage, ResolvedSystem, check_installed
from stagewise.registry.spec import SystemSpec
from stagewise.support.errors import StagewiseError


@dataclass(frozen=True)
class Part:
    system: ResolvedSystem
    stage: Stage
    model: Model | None = None
    # A combining system's members.
    members: tuple[Part, ...] = ()

    @classmethod
    def of(cls, system: ResolvedSystem, stage: Stage) -> Part:
        """The part with the model that the user gave, if any. `learners` lists what lacks one."""
        declared, given = system.stage(stage), system.spec.model
        members = tuple(cls.of(member, stage) for member in declared.members)
        return cls(
            system, stage, None if given is None else open_model(system, stage, given), members
        )

    @property
    def name(self) -> str:
        """Its name in error messages."""
        return f"{self.system.name} ({self.stage})"

    @property
    def declared(self) -> ResolvedStage:
        return self.system.stages[self.stage]

    @property
    def is_shared(self) -> bool:
        return self.stage in self.system.shared

    @property
    def shares_worker(self) -> bool:
        """Whether the process that holds it serves the model's other stages too."""
        return self.is_shared or self.system.one_process

    @property
    def has_cache(self) -> bool:
        """Whether it can use the work of an earlier stage of the same chain."""
        return self.is_shared or self.system.carries_over

    @property
    def seed(self) -> int:
        """The seed that its model was trained with, or else the run's."""
        trained_with = self.model.seed if self.model else None
        return self.system.spec.seed if trained_with is None else trained_with

    def walk(self) -> Iterator[Part]:
        """Yields its members, recursively, and then itself."""
        for member in self.members:
            yield from member.walk()
        yield self

    @property
    def models(self) -> list[Model]:
        return [part.model for part in self.walk() if part.model is not None]

    @property
    def reads(self) -> set[Stage]:
        """The stages that it reads. A combining system reads what its members do."""
        return {stage for part in self.walk() if not part.members for stage in part.declared.reads}

    @property
    def learners(self) -> list[Part]:
        """The parts within it that need a model and have none."""
        return [part for part in self.walk() if part.declared.trains and part.model is None]

    def with_models(self, model_for: Callable[[Part], Model | None]) -> Part:
        """A copy in which each learner has the model that `model_for` returns."""
        if self.members:
            return replace(self, members=tuple(m.with_models(model_for) for m in self.members))
        return replace(self, model=model_for(self)) if self.learners else self

    def check_installed(self) -> None:
        for part in self.walk():
            check_installed(part.system.name, part.system.needs)

    @property
    def spec(self) -> SystemSpec:
        """The spec with its model and members, as a pipeline file holds it."""
        spec = replace(self.system.spec, members=tuple(member.spec for member in self.members))
        if self.model is None:
            return spec
        return replace(spec, model=self.model.location, model_hash=self.model.hash)

    @property
    def settings(self) -> dict[str, Any]:
        """Its settings, with the training settings taken from its model rather than the run."""
        declared = self.declared
        if self.model is None or not declared.trains:
            return dict(declared.settings)
        trained = self.model.stages.get(self.stage, {})
        given = {n: v for n, v in declared.settings.items() if n not in declared.training_settings}
        return given | {n: trained[n] for n in declared.training_settings if n in trained}

    @property
    def model_hash(self) -> str | None:
        if self.members:
            return digest([member.model_hash for member in self.members])
        return self.model.hash if self.model else None

    @cached_property
    def plan_key(self) -> str:
        """A key for what is asked for, however it is spelt. It needs no trained model."""
        spec, members = self.system.spec, [member.plan_key for member in self.members]
        model = self.model and (self.model.hash or self.model.location)
        return digest(
            self.system.code, self.declared.content, spec.preset, spec.seed, model, members
        )

    @cached_property
    def key(self) -> str:
        """A key that is equal for parts which must give equal output."""
        model = None if self.model is None else self.model.hash or self.model.location
        return self.system.output_key(
            self.stage, model, self._model_identity, [m.key for m in self.members]
        )

    @cached_property
    def lineage(self) -> str:
        """A key that is equal for parts which differ only in the seed."""
        model = self.model
        origin = None if model is None else model.lineage or model.hash or model.location
        return self.system.lineage(
            self.stage, origin, self._model_identity, [m.lineage for m in self.members]
        )

    @property
    def version(self) -> str:
        """A hash of its code and settings, which ignores its models and seeds."""
        settings = self.declared.content
        if self.model and self.model.is_own:
            # Files are known by their content. Other training settings are the model's own.
            own = settings.keys() - self.declared.path_settings
            settings = settings | {n: v for n, v in self.settings.items() if n in own}
        return digest(self.system.code, settings, [member.version for member in self.members])

    @property
    def sources(self) -> dict[str, str]:
        """A hash for its adapter's code and for each file that its settings name; members too."""
        found = {}
        for part in self.walk():
            found[f"code of {part.system.name}"] = digest(part.system.code)
            for name in part.declared.path_settings & part.declared.content.keys():
                if path := part.declared.settings[name]:
                    found[f"file {path}"] = str(part.declared.content[name])
        return found

    @property
    def published_corpora(self) -> dict[str, str | None]:
        """The corpora, with their codes, of the published models that it is or learns from."""
        return {**(self.teacher.corpora if self.teacher else {}), **self.ask("training_corpora")}

    @property
    def model_labelled(self) -> Path | None:
        """The folder of model-labelled text that it is to learn from, if it has no model yet."""
        if self.model is not None or not self.declared.trains:
            return None
        for stage in self.system.shared if self.is_shared else [self.stage]:
            own = self.system.stages[stage]
            if MODEL_LABELLED in own.path_settings and own.settings[MODEL_LABELLED]:
                return Path(own.settings[MODEL_LABELLED]).expanduser()
        return None

    @cached_property
    def teacher(self) -> Teacher | None:
        """The pipeline whose annotation it has learnt from, or will."""
        if self.model is not None:
            return self.model.teacher
        return teacher_of(folder) if (folder := self.model_labelled) else None

    @property
    def is_of_unknown_origin(self) -> bool:
        """Whether its model, or its teacher, says nothing of what it learnt from."""
        if self.teacher and self.teacher.is_of_unknown_origin:
            return True
        return self.model is not None and not (self.model.marks or self.published_corpora)

    def ask(self, method: str) -> Any:
        """Calls a method of the adapter with this stage and this model's path."""
        return self.system.ask(method, self.stage, self.model.path if self.model else None)

    def check_unchanged(self) -> None:
        """Raises if loading it would give another model than the one that was first opened."""
        path, pinned = (self.model.path, self.model.hash) if self.model else (None, None)
        if path and pinned and not (path.exists() and files_hash(path) == pinned):
            what = f"the model in {path}"
        elif self._model_identity != str(self.ask("model_identity")):
            what = "the model or program that it names"
        else:
            return
        raise StagewiseError(f"{self.name}: {what} has changed. Restore it, or start again")

    @cached_property
    def _model_identity(self) -> str:
        return str(self.ask("model_identity"))

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out the cached keys, since another process may find other code or libraries."""
        return {
            n: v for n, v in vars(self).items() if n not in ("key", "lineage", "_model_identity")
        }


def served_stages(system: ResolvedSystem) -> list[Stage]:
    """The stages that the manifest of the system's model lists. Without one, all the system's."""
    model = system.spec.model and read_manifest(Path(system.spec.model).expanduser())
    return list(model.stages if model else system.stages)
