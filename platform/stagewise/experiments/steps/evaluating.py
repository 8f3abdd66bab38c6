"""The step that evaluates a chain: it finds the stored run, or predicts, scores and stores it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from stagewise.core.layers import has_stage
from stagewise.core.stages import Stage
from stagewise.datasets.gold import CV, GoldData
from stagewise.experiments.checks.data_checks import is_trained_here
from stagewise.experiments.checks.leakage import has_train_split, seen_sentences
from stagewise.experiments.plans.chain import Chain
from stagewise.experiments.session import Session
from stagewise.experiments.steps import rechecking, recording
from stagewise.experiments.steps.calibrating import calibrate, calibrated
from stagewise.experiments.steps.provenance import chain_provenance, library_versions
from stagewise.experiments.steps.recording import Frequencies, Outcome, ScoredRun
from stagewise.experiments.steps.step import Step
from stagewise.experiments.steps.training import Train, trained_chain
from stagewise.models.parts import Part
from stagewise.models.teachers import MODEL_LABELLED_TEXT
from stagewise.registry.hashing import digest
from stagewise.registry.pipeline_file import spec_table
from stagewise.registry.trust import trust
from stagewise.runtime import hardware
from stagewise.runtime.chain_pass import Prediction
from stagewise.runtime.resources import Resources
from stagewise.scoring.conventions.mappings import LabelMapping
from stagewise.scoring.conventions.relabelling import relabelled
from stagewise.storage.history.run_records import OWN_TIMING, RunInfo, Speed, StageInfo, StoredRun
from stagewise.support.errors import StagewiseError, withheld_warnings
from stagewise.support.progress import say
from stagewise.support.user_code.source_hash import keep_first_hashes


@dataclass(frozen=True, eq=False, kw_only=True)
class Run(Step):
    kind = "run"
    chain: Chain
    trains: Mapping[Stage, Mapping[str, Train]]
    split: str
    name: str
    again: bool = False
    # Whether a stored run serves only if it was timed on this processor, threads and device.
    timed_here: bool = False
    # What planning warned of.
    warnings: tuple[str, ...] = ()
    # What the chain's output goes through before it is scored. Its stages never see the result.
    mapping: LabelMapping | None = None

    @property
    def parts(self) -> list[Part]:
        return list(self.chain.parts.values())

    @property
    def detail(self) -> str:
        return f"{self.split}, from {self.chain.starts_at}"

    def trained(self, session: Session) -> Chain:
        """The chain with its models, once its needs are done."""
        return trained_chain(self.chain, self.trains, session)

    def trained_chains(self, session: Session) -> list[Chain]:
        """The chain with its models, or one such chain for each fold."""
        return [self.trained(session)]

    def stored(self, session: Session) -> StoredRun | None:
        """The stored run to reuse, if any. `prepare` may still find that its systems changed."""
        return None if self.again else self._suitable(session)

    def is_behind(self, session: Session, run: StoredRun) -> bool:
        """Whether a system of its name was found to have changed after `run` was stored."""
        return rechecking.revision_of(run) < self.revision(session)

    def outcome(self, session: Session) -> Outcome:
        """Does the step and its needs. Its run becomes the latest, whether it is new or not."""
        return self.finish(session, self.prepare(session))

    def prepare(self, session: Session) -> StoredRun | ScoredRun:
        """The first half of `outcome`, in which systems can fail. It writes to no database."""
        for need in self.needs:
            need.do(session)
        try:
            earlier, revision = self._suitable(session), self.revision(session)
            is_repeat = self.again or bool(self._runs_with_key(session))
        except StagewiseError:
            # The database went away during training. The run is kept if it is not back in time.
            earlier, revision, is_repeat = None, 0, self.again
        prediction, parts = None, self._every_part(session)
        if earlier is not None and rechecking.revision_of(earlier) >= revision:
            if self.again or rechecking.must_run_again(earlier.info.key, parts):
                prediction = self._quiet_prediction(session)
            is_alike = prediction is None or self._has_output(session, earlier, prediction)
            if is_alike and not self.again:
                if any(info.reliability for info in earlier.info.stages):
                    calibrate(session, self.trained(session))  # its models may have been made anew
                return earlier
            if prediction is not None and not is_alike:
                revision += self._has_changed(session, earlier, prediction)
        prediction = prediction or self._noted_prediction(session)
        if prediction.files_read:
            with suppress(StagewiseError):  # the database may still be away
                runs = session.database.runs()
                revision += rechecking.has_edited_file(runs, self.name, revision, prediction)
        frequencies = self._frequencies(session)
        info = self._info(session, prediction, revision)
        return recording.score(
            session,
            info,
            prediction.document,
            frequencies,
            is_repeat=is_repeat,
            mapping=self.mapping,
        )

    def finish(self, session: Session, prepared: StoredRun | ScoredRun) -> Outcome:
        keep_first_hashes()
        if isinstance(prepared, ScoredRun):
            info = prepared.run.info
        else:
            info = self._info(session, None, rechecking.revision_of(prepared))
        for recipe in filter(None, (stage.recipe for stage in info.stages)):
            trust(recipe)
        if isinstance(prepared, ScoredRun):
            return recording.store(session, prepared)
        return recording.reuse(session, prepared, info)

    def _find(self, session: Session) -> StoredRun | None:
        return self.stored(session)

    def _perform(self, session: Session) -> StoredRun:
        return self.outcome(session).run

    def _source_key(self, session: Session) -> str:
        return self.trained(session).key

    def _frequencies(self, session: Session) -> Frequencies:
        return session.trainings.data(self.chain.training).training_counts

    def _predict(self, session: Session) -> Prediction:
        chain = self.trained(session)
        gold = session.data.read(self.split)
        return calibrated(session, chain, session.chains.predict(chain, gold))

    def _noted_prediction(self, session: Session) -> Prediction:
        prediction = self._predict(session)
        rechecking.note_files(self._run_key(session), self._every_part(session), prediction)
        return prediction

    def _quiet_prediction(self, session: Session) -> Prediction:
        """Predicts without showing warnings, which come when the run is stored or reused."""
        with withheld_warnings():
            return self._noted_prediction(session)

    def _has_output(self, session: Session, run: StoredRun, prediction: Prediction) -> bool:
        """Whether the stored run has this very output."""
        gold, stages = session.data.read(self.split), [info.stage for info in run.info.stages]
        with withheld_warnings():
            output = relabelled(prediction.document, self.mapping, gold, stages)
        return rechecking.are_alike(output, session.database.predictions(run.run_id))

    def _has_changed(self, session: Session, run: StoredRun, prediction: Prediction) -> bool:
        """Whether output that is not `run`'s shows another version, and not just chance."""
        parts = self._every_part(session)
        if not any(part.system.may_change_unseen for part in parts):
            return False
        if any(part.system.is_metered for part in parts):
            has_changed = not self.again  # since only a changed file has it asked otherwise
        else:
            session.chains.forget()
            second = self._quiet_prediction(session)
            has_changed = rechecking.are_alike(prediction.document, second.document)
        cause = "has changed since" if has_changed else "varies, and differs from"
        say(f"The output of {self.name} {cause} run {run.run_id}, so it is scored anew")
        return has_changed

    def _every_part(self, session: Session) -> list[Part]:
        return [one for chain in self.trained_chains(session) for one in chain.walk()]

    def revision(self, session: Session) -> int:
        """How often its systems were found to have changed under the same code and models."""
        if not any(part.system.may_change_unseen for part in self.chain.walk()):
            return 0
        return rechecking.latest_revision(session.database.runs(), self.name)

    def _stage_info(
        self, session: Session, stage: Stage, prediction: Prediction | None
    ) -> StageInfo:
        training = session.trainings.data(self.chain.training)
        chain = self.trained(session)
        seen = seen_sentences(session, chain.up_to(stage), self.split)
        info = stage_info(training, chain, stage, prediction)
        return replace(info, seen=seen.indices, seen_share=seen.share)

    def _run_key(self, session: Session) -> str:
        source, frequencies = self._source_key(session), self._frequencies(session)
        return recording.run_key(
            session, self.split, self.chain.evaluated, source, frequencies, self.mapping
        )

    def _runs_with_key(self, session: Session) -> list[StoredRun]:
        return session.database.find_runs(self._run_key(session), session.data.name, self.name)

    def _suitable(self, session: Session) -> StoredRun | None:
        return next(
            (run for run in self._runs_with_key(session) if self._suits(run, session)), None
        )

    def _suits(self, run: StoredRun, session: Session) -> bool:
        if self.timed_here and not run.info.has_own_speeds:
            return False
        speeds = {info.stage: info.speed for info in run.info.stages if info.speed}
        return all(
            _is_speed_asked_for(speeds[stage], part, session.resources, self.timed_here)
            for stage, part in self.chain.parts.items()
            if stage in speeds
        )

    def _info(self, session: Session, prediction: Prediction | None, revision: int) -> RunInfo:
        gold, chains = session.data.read(self.split), self.trained_chains(session)
        parts = self._every_part(session)
        versions = library_versions(parts)
        trained = [warning for part in parts if part.model for warning in part.model.warnings]
        data = session.trainings.data(self.chain.training)
        is_trained = any(is_trained_here(part, data) for part in self.parts)
        predicted = prediction.warnings if prediction else ()
        stages = [
            self._stage_info(session, s, prediction)
            for s in self.chain.evaluated
            if has_stage(gold, s)
        ]
        if any(part.system.may_change_unseen for part in parts):
            mark = {rechecking.REVISION: str(revision)}
            stages = [replace(one, sources={**one.sources, **mark}) for one in stages]
        return recording.run_info(
            session,
            self.split,
            self.name,
            source_key=self._source_key(session),
            frequencies=self._frequencies(session),
            seed=chains[0].seed,
            versions=versions | OWN_TIMING | rechecking.file_versions(prediction),
            mapping=self.mapping,
            provenance=chain_provenance(session, self.chain, parts, self.mapping),
            training=self.chain.training if is_trained or self.split == CV else None,
            stages=stages,
            warnings=[*self.warnings, *trained, *predicted],
        )


def stage_info(
    data: GoldData, chain: Chain, stage: Stage, prediction: Prediction | None = None
) -> StageInfo:
    """A row of the `runs` view, less its speeds without a prediction. `data` is for training."""
    info = StageInfo(
        stage=stage,
        mode=chain.mode(stage),
        starts_at=chain.up_to(stage).starts_at,
        gold_inputs=chain.gold_inputs(stage),
        oracle=chain.is_oracle(stage),
    )
    part, so_far = chain.parts.get(stage), chain.up_to(stage)
    if part is None:
        return info
    models = [model for one in so_far.parts.values() for model in one.models]
    origins = [model.trained_on for model in models if model.trained_on]
    # A model remembers the name that its data had then, which may be another's by now.
    joined = (data.name if has_train_split(data, [one.hash]) else one.name for one in origins)
    names = list(dict.fromkeys(name for one in joined for name in one.split(" + ")))
    others = [one for one in so_far.walk() if not (one.model and one.model.trained_on)]
    names += dict.fromkeys(name for one in so_far.walk() for name in one.published_corpora)
    if any(model.teacher for model in models):
        names.append(MODEL_LABELLED_TEXT)
    # Naming only some of the data would pass the chain off as trained on no other.
    if names and any(one.model and not one.published_corpora for one in others):
        names.append("unknown")
    hashes = sorted({origin.hash for origin in origins})
    return replace(
        info,
        options=part.settings,
        model_hash=part.model_hash,
        recipe=spec_table(part.spec),
        speed=prediction.speeds[stage] if prediction else None,
        chain_words_per_second=prediction.chain_speeds[stage] if prediction else None,
        counts=prediction.counts[stage] if prediction else {},
        trained_on=" + ".join(names) or None,
        train_words=max((model.words for model in part.models if model.words), default=None),
        train_hash=digest(hashes) if len(hashes) > 1 else next(iter(hashes), None),
        system_hash=so_far.lineage,
        published=tuple(dict.fromkeys(n for one in part.walk() for n in one.published_corpora)),
        version_hash=part.version,
        sources=part.sources,
        warnings=tuple(text for model in part.models for text in model.warnings),
    )


def _is_speed_asked_for(speed: Speed, part: Part, resources: Resources, exactly: bool) -> bool:
    """Whether a stored speed fits the resources. Unless `exactly`, unset ones match anything."""
    threads = resources.thread_count if exactly else resources.threads or speed.threads
    if speed.threads != threads or (exactly and speed.processor != hardware.processor_name()):
        return False
    systems = [one.system for one in part.walk() if not one.system.cpu_only]
    if resources.device != "auto" and systems:
        return (speed.device == "cpu") == (resources.device == "cpu")
    if exactly and any(system.can_use_gpu for system in systems):
        return (speed.device == "cpu") != bool(hardware.usable_gpus())
    return True
