"""Calibrates a chain's confidences on the dev split of the data that its parser learnt from."""

from dataclasses import replace

from stagewise.core.calibration import Calibration
from stagewise.core.layers import has_stage
from stagewise.core.stages import Stage
from stagewise.datasets.gold import GoldData
from stagewise.experiments.checks.leakage import has_train_split
from stagewise.experiments.plans.chain import Chain
from stagewise.experiments.session import Session
from stagewise.runtime.calibrations import ParsingChain
from stagewise.runtime.chain_pass import Prediction
from stagewise.scoring.evaluation import Evaluation
from stagewise.scoring.reliability import right_words
from stagewise.support.errors import InputError, StagewiseError, warn
from stagewise.support.progress import say


def calibrated(session: Session, chain: Chain, prediction: Prediction) -> Prediction:
    """A trained chain's prediction, with the confidences that `annotate` would give."""
    if Stage.DEPENDENCY not in chain.parts or not prediction.document.has("confidences"):
        return prediction
    parsing = ParsingChain.of(chain.parts)
    if not parsing.needs_calibration or not (parsing.holder or parsing.parser.members):
        return prediction
    calibration, warnings = parsing.stored(), prediction.warnings
    try:
        calibration = calibration or _fit(session, chain, parsing)
    except StagewiseError as error:  # the scores do not depend on it
        if not parsing.parser.members:
            caution = parsing.caution(chain.starts_at)
            warnings += (f"{caution}, and then run this --again. It was not done here: {error}",)
        elif _has_dev(session, chain):
            warnings += (f"the votes of {parsing.name} give no confidences: {error}",)
    document = parsing.corrected(prediction.document, calibration)
    return replace(prediction, document=document, warnings=warnings)


def calibrate(session: Session, chain: Chain) -> None:
    """Leaves a trained chain ready for `annotate --confidence`, if its parser gives any."""
    if Stage.DEPENDENCY not in chain.parts or chain.autodel:
        return
    parsing, data = ParsingChain.of(chain.parts), session.trainings.data(chain.training)
    if not parsing.needs_calibration or not _learnt_from(data, parsing) or parsing.stored():
        return
    # A service would be paid just to show whether it gives any. `run` finds that out anyway.
    if parsing.parser.system.ask("privacy_notice", Stage.DEPENDENCY):
        return
    alone = Chain.starting_at(Stage.DEPENDENCY, {Stage.DEPENDENCY: parsing.parser})
    gives_any = False
    try:
        if gives_any := session.chains.output(alone, data.read("dev")[:1]).has("confidences"):
            _fit(session, chain, parsing)
    except StagewiseError as error:
        if gives_any:  # else there is no dev, or a failure that `run` will report
            warn(f"the confidences of {parsing.name} could not be calibrated: {error}")


def _learnt_from(data: GoldData, parsing: ParsingChain) -> bool:
    origin = parsing.holder.trained_on if parsing.holder else None
    return origin is not None and has_train_split(data, [origin.hash])


def _has_dev(session: Session, chain: Chain) -> bool:
    return session.trainings.data(chain.training).has("dev", Stage.DEPENDENCY)


def _fit(session: Session, chain: Chain, parsing: ParsingChain) -> Calibration:
    """Fits a calibration on dev, and stores it only if the parser learnt from the same data."""
    data = session.trainings.data(chain.training)
    is_own = _learnt_from(data, parsing)
    if not (is_own or parsing.parser.members):
        raise InputError(f"the parser did not learn from {data.name}")
    if not _has_dev(session, chain):
        raise InputError(f"{data.name} has no dev split with trees")
    if data is session.data.whole and data.is_one_file:
        raise InputError(f"the dev split of {data.name} is the very file that is scored")
    is_sample = session.data is not session.data.whole
    up_to_parser = chain.up_to(Stage.DEPENDENCY)
    for part in up_to_parser.walk():
        if is_sample and part.system.ask("privacy_notice", part.stage):
            raise InputError(f"with --limit, {part.system.name} is not sent the whole dev split")
    dev = data.read("dev")
    if Stage.TOKENIZATION in chain.parts and not has_stage(dev, Stage.TOKENIZATION):
        raise InputError(f"the dev split of {data.name} has no raw text")
    say(f"Calibrating the confidences of {parsing.name} on dev")
    parsed = session.chains.output(up_to_parser, dev)
    evaluation = Evaluation(
        dev, parsed, stages=[Stage.DEPENDENCY], allow_text_mismatch=session.allow_text_mismatch
    )
    if "LAS" not in evaluation.metrics:
        raise InputError(evaluation.why_absent("LAS"))
    calibration = Calibration.from_marks(parsed, right_words(evaluation))
    if is_own:
        parsing.store(calibration)
    return calibration
