"""Calibrates a chain's confidences on the dev split of the data that its parser learnt from."""

import contextlib

from stagewise.core.calibration import Calibration
from stagewise.core.document import Document
from stagewise.core.errors import StagewiseError, warn
from stagewise.core.layers import has_stage
from stagewise.core.progress import say
from stagewise.core.stages import Stage
from stagewise.datasets.gold import GoldData
from stagewise.experiments.chain import Chain
from stagewise.experiments.session import Session
from stagewise.hosting.calibrations import ParsingChain
from stagewise.scoring.confidence import right_words
from stagewise.scoring.evaluation import Evaluation


def calibrated(session: Session, chain: Chain, output: Document) -> Document:
    """A trained chain's output, with the confidences that `annotate` would give."""
    if Stage.DEPENDENCY not in chain.parts or not output.has("confidences"):
        return output
    parsing = ParsingChain.of(chain.parts)
    if not parsing.needs_calibration:
        return output
    return parsing.corrected(output, parsing.stored() or _fit(session, chain, parsing))


def calibrate(session: Session, chain: Chain) -> None:
    """Leaves a trained chain ready for `annotate --confidence`, if its parser gives any."""
    if Stage.DEPENDENCY not in chain.parts or chain.autodel:
        return
    parsing, data = ParsingChain.of(chain.parts), session.trainings.data(chain.training)
    if not parsing.needs_calibration or not _learnt_from(data, parsing) or parsing.stored():
        return
    alone = Chain.starting_at(Stage.DEPENDENCY, {Stage.DEPENDENCY: parsing.parser})
    with contextlib.suppress(StagewiseError):  # no dev, or a failure that `run` will report
        if session.chains.output(alone, data.read("dev")[:1]).has("confidences"):
            _fit(session, chain, parsing)


def _learnt_from(data: GoldData, parsing: ParsingChain) -> bool:
    origin = parsing.holder and parsing.holder.trained_on
    return bool(origin and "train" in data.splits and origin.hash == data.hash("train"))


def _fit(session: Session, chain: Chain, parsing: ParsingChain) -> Calibration | None:
    """Other data's dev split never changes a model. It serves only votes, and only in this run."""
    data = session.trainings.data(chain.training)
    is_own = _learnt_from(data, parsing)
    if not (is_own or parsing.parser.members) or not data.has("dev", Stage.DEPENDENCY):
        return None
    dev = data.read("dev")
    if Stage.TOKENIZATION in chain.parts and not has_stage(dev, Stage.TOKENIZATION):
        return None
    say(f"Calibrating the confidences of {parsing.parser.system.name} on dev")
    try:
        parsed = session.chains.output(chain.up_to(Stage.DEPENDENCY), dev)
        evaluation = Evaluation(
            dev, parsed, stages=[Stage.DEPENDENCY], allow_text_mismatch=session.allow_text_mismatch
        )
        calibration = Calibration.from_marks(parsed, right_words(evaluation))
    except StagewiseError as error:  # the scores do not depend on it
        warn(f"the confidences could not be calibrated on dev: {error}")
        return None
    if is_own:
        parsing.store(calibration)
    return calibration
