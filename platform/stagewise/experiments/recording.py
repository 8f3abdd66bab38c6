"""Scores a chain's predictions, or a file of them, and stores the run."""

import platform
import uuid
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from stagewise.core.document import Document
from stagewise.core.errors import InputError, warn
from stagewise.core.progress import say
from stagewise.core.settings import training_setting_names
from stagewise.core.stages import Stage
from stagewise.experiments.chain import Chain, Given
from stagewise.experiments.imported import with_gold_inputs
from stagewise.experiments.runner import Prediction, Runner, chain_key
from stagewise.formats.packing import content_hash
from stagewise.hosting import models
from stagewise.hosting.allow_list import has_stage
from stagewise.registry import identity
from stagewise.registry.adapters import load_system, members_of
from stagewise.registry.pipeline_file import spec_table
from stagewise.registry.spec import SystemSpec
from stagewise.scoring.evaluation import SCORING_VERSION, Evaluation
from stagewise.storage.database import Database
from stagewise.storage.records import NewRun, RunInfo, StageInfo, StoredRun


class Recorder:
    """Stores the runs of one data set."""

    def __init__(self, runner: Runner, database: Database, dataset_name: str | None = None) -> None:
        self.runner = runner
        self.database = database
        self.dataset_name = dataset_name or runner.dataset.name
        self._counts: dict[str, int] | None = None

    def record(self, chain: Chain, split: str, name: str, *, again: bool = False) -> StoredRun:
        """Trains, predicts, scores and stores, unless the same run is stored under this name."""
        self._check_held_out(chain, split)
        chain = self.runner.resolve(chain)
        key = self._key(split, chain_key(chain))
        if not again and (stored := self._stored(key, name)):
            return stored
        prediction = self.runner.predict(chain, split)
        gold = self.runner.gold(split)
        stages = [stage for stage in chain.evaluated if has_stage(gold, stage)]
        infos = [_stage_info(chain, stage, prediction) for stage in stages]
        versions = _versions(list(chain.systems.values()))
        info = self._run_info(key, split, name, chain.seed, versions, infos)
        return self._store(info, prediction.document, again)

    def find(self, chain: Chain, split: str, name: str) -> StoredRun | None:
        """The stored run of a resolved chain."""
        return self.database.find_run(self._key(split, chain_key(chain)), self.dataset_name, name)

    def record_file(
        self, predictions: Document, split: str, name: str, start: Stage, *, again: bool = False
    ) -> StoredRun:
        """Stores predictions that were made elsewhere, on gold input before `start`."""
        gold = self.runner.gold(split)
        predictions = with_gold_inputs(predictions, gold, start)
        stages = [
            stage
            for stage in list(Stage)[start.position :]
            if stage is Stage.TOKENIZATION
            or (has_stage(gold, stage) and has_stage(predictions, stage))
        ]
        if not stages:
            raise InputError(f"{predictions.source} has nothing to score from {start} on")
        if start not in stages and has_stage(gold, start):
            warn(f"{predictions.source} has no {' or '.join(start.layers)}: {start} has no scores")
        key = self._key(split, identity.digest(start, content_hash(predictions)))
        if not again and (stored := self._stored(key, name)):
            return stored
        chain = Chain.starting_at(start, dict.fromkeys(stages, Given.FILE))
        infos = [_stage_info(chain, stage, Prediction(predictions, {})) for stage in stages]
        return self._store(
            self._run_info(key, split, name, None, _versions([]), infos), predictions, again
        )

    def training_counts(self) -> dict[str, int] | None:
        """How often each form occurs in the training split, for the `frequency` factor."""
        if self._counts is None and "train" in self.runner.dataset.splits:
            self._counts = self.runner.gold("train").columns.layers["forms"].counts()
        return self._counts

    def _check_held_out(self, chain: Chain, split: str) -> None:
        """A model that is trained here must not have seen the answers."""
        if split == "train" or "train" not in self.runner.dataset.splits:
            return
        if not any(_is_trained_here(spec, stage) for stage, spec in chain.systems.items()):
            return
        train, gold = self.runner.gold("train"), self.runner.gold(split)
        if train is gold:
            raise InputError(
                f"{gold.source} would be both the training data and the {split} data. Name the "
                "folder that holds both splits, or pass a trained model with --model PATH"
            )
        seen = {sentence.forms for sentence in train}
        repeated = sum(len(sentence) for sentence in gold if sentence.forms in seen)
        if repeated > gold.word_count / 2:
            warn(
                f"{repeated / gold.word_count:.0%} of the words of the {split} split are in "
                "sentences that the training split has too, so the scores are too high"
            )

    def _key(self, split: str, source_key: str) -> str:
        return identity.digest(
            split,
            self.runner.gold_hash(split),
            source_key,
            self.training_counts(),
            self.runner.allow_text_mismatch,
            SCORING_VERSION,
        )

    def _stored(self, key: str, name: str) -> StoredRun | None:
        stored = self.database.find_run(key, self.dataset_name, name)
        if stored is not None:
            say(f"Run {stored.run_id} is already stored; --again measures it anew")
        return stored

    def _run_info(
        self,
        key: str,
        split: str,
        name: str,
        seed: int | None,
        versions: dict[str, str],
        stages: Sequence[StageInfo],
    ) -> RunInfo:
        return RunInfo(
            key=key,
            dataset=self.dataset_name,
            split=split,
            gold_hash=self.runner.gold_hash(split),
            system=name,
            seed=seed,
            scoring_version=SCORING_VERSION,
            versions=versions,
            stages=stages,
        )

    def _store(self, info: RunInfo, predictions: Document, again: bool) -> StoredRun:
        gold, counts = self.runner.gold(info.split), self.training_counts()
        stages = [stage.stage for stage in info.stages]
        evaluation = Evaluation(
            gold,
            predictions,
            stages=stages,
            frequencies=counts,
            allow_text_mismatch=self.runner.allow_text_mismatch,
        )
        scores = {stage: evaluation.cube(stage) for stage in stages}
        for stage in stages:
            if not scores[stage]:
                warn(f"{info.system} gave no {' or '.join(stage.layers)}: {stage} has no scores")
        if counts is not None:
            forms = {form for side in (gold, predictions) for s in side for form in s.forms}
            counts = {form: counts[form] for form in sorted(forms & counts.keys())}
        run = NewRun(
            info=info,
            gold=gold,
            predictions=predictions,
            scores=scores,
            frequencies=counts,
            attempt=uuid.uuid4().hex if again else "",
        )
        stored = self.database.store(run)
        say(f"Stored run {stored.run_id} with {sum(map(len, scores.values())):,} scores")
        return stored


def _is_trained_here(spec: SystemSpec, stage: Stage) -> bool:
    if members := members_of(spec, stage):
        return any(_is_trained_here(member, stage) for member in members)
    return spec.model is None and load_system(spec).trains(stage)


def _options(spec: SystemSpec, stage: Stage) -> dict[str, Any]:
    """Settings for training are the model's own, whatever this run was given."""
    system = load_system(spec)
    options = identity.effective_settings(system, stage)
    if spec.model is None or not system.trains(stage):
        return options
    trained = (models.read_manifest(Path(spec.model)) or {}).get("settings", {})
    for name in training_setting_names(system.settings_classes.get(stage)):
        del options[name]
        if name in trained:
            options[name] = trained[name]
    return options


def _stage_info(chain: Chain, stage: Stage, prediction: Prediction) -> StageInfo:
    spec = chain.systems.get(stage)
    model_hash = spec.model_hash if spec else None
    if spec and spec.members:
        model_hash = identity.digest([member.model_hash for member in spec.members])
    return StageInfo(
        stage=stage,
        mode=chain.mode(stage),
        starts_at=chain.starts_at,
        gold_inputs=chain.gold_inputs(stage),
        oracle=chain.is_oracle(stage),
        options=_options(spec, stage) if spec else {},
        model_hash=model_hash,
        recipe=spec_table(spec) if spec else None,
        speed=prediction.speeds.get(stage),
    )


def _versions(specs: Sequence[SystemSpec]) -> dict[str, str]:
    versions = {"python": platform.python_version(), "stagewise": metadata.version("stagewise")}
    for spec in specs:
        system = load_system(spec)
        versions |= _versions(spec.members) | {f"{spec.name} adapter": system.version}
        for module in system.needs:
            installed = next(iter(metadata.distributions(name=module)), None)
            if installed is not None:
                versions[module] = installed.version
    return versions
