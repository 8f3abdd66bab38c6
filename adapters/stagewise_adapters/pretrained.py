"""What the adapters of libraries with ready-made pipelines have in common."""

from abc import abstractmethod
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from hashlib import file_digest, sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from stagewise import InputError, NLPSystem, Stage, setting

STAGES = (*Stage.DEPENDENCY.with_upstream, Stage.NER)
UPOS = (
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"),
    *("PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"),
)


@dataclass(frozen=True)
class PipelineSettings:
    pipeline: str | None = setting(None, "The pipeline's name or folder, like --model.", path=True)


class PretrainedSystem(NLPSystem):
    """A system whose pipeline comes from `--model` or the setting `pipeline`."""

    stages: Collection[Stage] = STAGES
    settings_classes = dict.fromkeys(STAGES, PipelineSettings)
    named_models = True
    one_process = True
    example_pipeline: str

    @abstractmethod
    def stages_of(self, pipeline: str) -> Collection[Stage]:
        """The stages that a pipeline has. Raises `InputError` if it is not installed."""

    def configure(self, **choices: Any) -> None:
        super().configure(**choices)
        chosen = {stage: self._chosen(stage) for stage in self.settings_classes}
        if any(chosen.values()) and self._has_library():
            self.stages = [s for s, name in chosen.items() if name and s in self.stages_of(name)]

    def choose_model(self, model: Path) -> None:
        if self._has_library():
            self.stages = self.stages_of(str(model))

    def _has_library(self) -> bool:
        """If not, the runner names the extra to install, which helps more than our errors."""
        return all(map(find_spec, self.needs))

    def pipeline_name(self, stage: Stage, model: Path | None) -> str:
        name = self._chosen(stage) if model is None else str(model)
        if not name:
            raise InputError(
                f"{type(self).__name__.lower()} needs a pipeline: pass its name or folder, "
                f"as in --model {self.example_pipeline} or --set pipeline={self.example_pipeline}"
            )
        stages = self.stages_of(name)
        if stage not in stages:
            raise InputError(
                f"the pipeline {name} has no {stage} stage. It has: {', '.join(stages) or 'none'}"
            )
        return name

    def _chosen(self, stage: Stage) -> str:
        name = self.settings(stage).pipeline
        return str(Path(name).expanduser()) if name else ""


def named_features(feats: str | None) -> str:
    """The features of the form Name=Value. spaCy and Stanza fail on any other."""
    return "|".join(one for one in (feats or "").split("|") if one.count("=") == 1)


def hash_files(paths: Iterable[Path]) -> str:
    """A digest of the content of files and folders, wherever they lie."""
    digest = sha256()
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file.is_file() and "__pycache__" not in file.parts:
                digest.update(bytes(file.relative_to(path)))
                with file.open("rb") as stream:
                    digest.update(file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:16]
