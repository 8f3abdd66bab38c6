"""A system with all that its adapter declares, and the one owner of its identity."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from stagewise.core.stages import Stage
from stagewise.registry.hashing import digest, is_shipped, path_hash
from stagewise.registry.spec import SystemSpec, bracketed
from stagewise.support.errors import InputError
from stagewise.support.passwords import mask_settings
from stagewise.support.user_code.classes import is_installed


@dataclass(frozen=True, eq=False)
class ResolvedStage:
    """What a system declares for one stage."""

    reads: tuple[Stage, ...]
    requires: tuple[str, ...]
    trains: bool
    # Every setting's value, as JSON holds it.
    settings: Mapping[str, Any]
    # The names of the settings that shape a model, and of those that may name a file.
    training_settings: frozenset[str]
    path_settings: frozenset[str]
    # A combining system's members that have the stage.
    members: tuple[ResolvedSystem, ...]
    # The names of the settings that cannot change the output.
    neutral_settings: frozenset[str] = frozenset()

    @cached_property
    def content(self) -> dict[str, Any]:
        """The settings that identify it, with each file that they name replaced by its hash."""
        settings = {n: v for n, v in self.settings.items() if n not in self.neutral_settings}
        paths = {name: settings.get(name) for name in self.path_settings}
        files = {name: Path(path).expanduser() for name, path in paths.items() if path}
        return settings | {n: path_hash(f) for n, f in files.items() if f.exists()}

    def content_of(self, *, training: bool) -> dict[str, Any]:
        """The part of `content` that training reads, or else the rest."""
        return {n: v for n, v in self.content.items() if (n in self.training_settings) == training}


@dataclass(frozen=True, eq=False)
class ResolvedSystem:
    """All that an adapter declares for one spec. A `Resolver` makes it."""

    spec: SystemSpec
    # In pipeline order.
    stages: Mapping[Stage, ResolvedStage]
    # The stages that one model serves together.
    shared: tuple[Stage, ...]
    version: str
    # Changes when the adapter's code does.
    code: Sequence[str]
    # The hash of each source file that `code` covers.
    sources: Mapping[Path, str]
    # The options that differ from the preset's, as text.
    differences: Mapping[str, str]
    # The extra that installs each module that it needs.
    needs: Mapping[str, str]
    named_models: bool
    cpu_only: bool
    one_process: bool
    carries_over: bool
    # Whether it times itself, as one does that pays for its answers. No question is repeated.
    is_metered: bool
    runs_elsewhere: bool
    # Whether its name has the preset, if that is not the default one.
    names_preset: Callable[[], bool]
    # Calls a method of the adapter whose answer depends on more than the spec.
    ask: Callable[..., Any]

    @property
    def name(self) -> str:
        return self.spec.name

    def label(self, extra: Mapping[str, str] | None = None) -> str:
        """The name with what differs from the defaults, sorted: `srl[blocks=2,preset=quick]`."""
        has_preset = self.spec.preset != "default" and self.names_preset()
        choices = {"preset": self.spec.preset} if has_preset else {}
        choices |= {} if self.spec.model is None else {"model": self.spec.model}
        return bracketed(self.name, {**(extra or {}), **mask_settings(self.differences), **choices})

    def stage(self, stage: Stage) -> ResolvedStage:
        if stage not in self.stages:
            name = self.name if self.spec.model is None else f"{self.name} with this model"
            raise lacks_stage(name, stage, list(self.stages))
        return self.stages[stage]

    @cached_property
    def is_shipped(self) -> bool:
        """Whether its adapter is Stagewise's own, which keeps no answers and declares its files."""
        return is_shipped(self.spec)

    @property
    def may_change_unseen(self) -> bool:
        """Whether it is a user's adapter or program, which may read what no hash covers."""
        return not self.is_shipped or (self.runs_elsewhere and not self.is_metered)

    @property
    def can_use_gpu(self) -> bool:
        """Whether it is known to use a GPU, judged by the libraries that it needs."""
        return not self.cpu_only and bool({"torch", "stanza"} & self.needs.keys())

    def check_unedited(self) -> None:
        """Raises if its source has changed: a new worker would run that under the old key."""
        for path, known in self.sources.items():
            if not path.is_file() or path_hash(path) != known:
                raise InputError(f"{path} changed while the command was running. Run it again")

    # Stored models and runs are found by the next two, so their formulas are fixed.

    def training_identity(self, stages: Sequence[Stage]) -> list[object]:
        """What decides the model for these stages, apart from the data."""
        return [self.code, self._training_settings(stages), self.spec.seed]

    def output_key(
        self, stage: Stage, model: str | None, identity: str, members: Sequence[str]
    ) -> str:
        """A key for the stage's output. `model` is a model's hash, or else its name."""
        return digest(
            self.code, self.stages[stage].content, self.spec.seed, model, identity, members
        )

    def model_lineage(self, stages: Sequence[Stage], data: object) -> str:
        """A key that is equal for models which differ only in the seed."""
        return digest(self.code, self._training_settings(stages), data)

    def lineage(
        self, stage: Stage, model: str | None, identity: str, members: Sequence[str]
    ) -> str:
        """Like `output_key`, but the same for every seed. `model` is a model's lineage."""
        declared = self.stages[stage]
        # What the model was trained with is in its lineage, whatever this spec says.
        is_trained = model is not None and declared.trains
        settings = declared.content_of(training=False) if is_trained else declared.content
        return digest(self.code, settings, model, identity, members)

    def _training_settings(self, stages: Sequence[Stage]) -> dict[Any, Any]:
        """A shared model's settings by stage, or the plain settings of a model for one stage."""
        by_stage = {stage: self.stages[stage].content_of(training=True) for stage in stages}
        return by_stage if stages[0] in self.shared else by_stage[stages[0]]


def lacks_stage(name: str, stage: Stage, stages: Sequence[Stage]) -> InputError:
    return InputError(f"{name} has no {stage} stage. It has: {', '.join(stages)}")


def missing_extras(needs: Mapping[str, str]) -> dict[str, str]:
    """The modules that are not installed, each with its extra."""
    return {module: extra for module, extra in needs.items() if not is_installed(module)}


def check_installed(name: str, needs: Mapping[str, str]) -> None:
    for module, extra in missing_extras(needs).items():
        raise InputError(
            f"{name} needs {module}, which is not installed. Install the {extra!r} extra: "
            f'in a clone of Stagewise, pip install ".[{extra}]"'
        )
