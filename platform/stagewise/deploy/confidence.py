"""Which confidences a deployed pipeline hands out."""

from collections.abc import Sequence
from typing import Literal

from stagewise.core.calibration import Calibration
from stagewise.core.document import Document
from stagewise.core.errors import InputError, warn
from stagewise.core.progress import say
from stagewise.core.stages import Stage
from stagewise.deploy.loading import DeployedPipeline
from stagewise.formats.confidence import with_confidence_misc
from stagewise.hosting.allow_list import without_confidences
from stagewise.hosting.calibrations import ParsingChain

# True insists on them, and "auto" takes them if there are any.
Confidence = bool | Literal["auto"]


class Confidences:
    def __init__(self, pipeline: DeployedPipeline) -> None:
        self._pipeline = pipeline
        self._known: dict[Stage, tuple[ParsingChain, Calibration | None]] = {}
        self._logged: set[str] = set()

    def settled(self, batch: Document, predicted: Sequence[Stage], wanted: Confidence) -> Document:
        """`batch` has whatever the parser gave, if that is among the `predicted` stages."""
        if Stage.DEPENDENCY not in predicted:
            if wanted is True:
                raise InputError(
                    f"--confidence needs a parser, and {self._pipeline.name} predicts only "
                    f"{', '.join(predicted) or 'the words'} here"
                )
            return without_confidences(batch)
        if not wanted:
            return without_confidences(batch)
        parsing, calibration = self._chain(predicted[0])
        name, is_scored = parsing.parser.system.name, batch.has("confidences")
        remedy = f"`stagewise train DATA PIPELINE --from {predicted[0]}`, on its training data"
        batch = parsing.corrected(batch, calibration)
        if batch.has("confidences"):
            if parsing.needs_calibration and calibration is None and parsing.holder:
                self._caution(
                    f"the confidences of {name} are calibrated for correct input, so after "
                    f"predicted {' and '.join(part.stage for part in parsing.feeders[::-1])} they "
                    f"may be too high. Calibrate the whole pipeline with {remedy}",
                    wanted,
                )
        elif wanted is True and is_scored:
            raise InputError(f"the votes of {name} are not calibrated yet. Run {remedy}")
        elif wanted is True:
            raise InputError(
                f"{name} gives no confidences with this model. biaffine, transformer and ensemble "
                "do, if they were trained with a dev split. A model from before confidences came "
                "must be deleted and trained again"
            )
        return batch.map(with_confidence_misc)

    def weights(self) -> list[Sequence[float] | None]:
        parts = self._pipeline.parts
        starts = [s for s in parts if s.position <= Stage.DEPENDENCY.position]
        found = (self._chain(start)[1] for start in starts if Stage.DEPENDENCY in parts)
        return [calibration.weights if calibration else None for calibration in found]

    def _chain(self, start: Stage) -> tuple[ParsingChain, Calibration | None]:
        if start not in self._known:
            parts = self._pipeline.parts.items()
            parsing = ParsingChain.of(
                {s: part for s, part in parts if s.position >= start.position}
            )
            self._known[start] = parsing, parsing.stored()
        return self._known[start]

    def _caution(self, message: str, wanted: Confidence) -> None:
        if wanted is True:
            warn(message)
        elif message not in self._logged:  # a server withholds warnings, which may quote a text
            self._logged.add(message)
            say(f"warning: {message}")
