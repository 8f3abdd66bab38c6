"""A parser's confidences, corrected for the systems that come before it.

A model calibrates itself on gold words and tags. It cannot know how often a tokenizer or a tagger
will mislead it, and a combining system has no model at all. So each such chain has a calibration
of its own, which lies in the manifest of the parser's model and travels with it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from stagewise.core.calibration import Calibration
from stagewise.core.document import Document
from stagewise.core.stages import Stage
from stagewise.core.validation import checked_confidences
from stagewise.models.locks import training_lock
from stagewise.models.manifest import Model, add_calibration, read_calibration
from stagewise.models.parts import Part
from stagewise.registry.hashing import digest
from stagewise.runtime.allow_list import without_confidences
from stagewise.support.errors import warn


@dataclass(frozen=True)
class ParsingChain:
    """A trained parser, and the parts whose output reaches it."""

    parser: Part
    upstream: tuple[Part, ...]

    @classmethod
    def of(cls, predicted: Mapping[Stage, Part]) -> ParsingChain:
        """The chain within `predicted`, which maps the parser's stage and others to their parts."""
        parser, upstream = predicted[Stage.DEPENDENCY], []
        read = {Stage.TOKENIZATION, *parser.reads}
        for stage in reversed(Stage.DEPENDENCY.upstream):
            if stage in read and stage in predicted:
                upstream.append(predicted[stage])
                read |= predicted[stage].reads
        return cls(parser, tuple(upstream))

    @property
    def name(self) -> str:
        return self.parser.system.name

    @property
    def needs_calibration(self) -> bool:
        return bool(self.upstream or self.parser.members)

    @property
    def holder(self) -> Model | None:
        """The model whose manifest keeps the calibration."""
        return next((model for model in self.parser.models if model.is_own), None)

    def stored(self) -> Calibration | None:
        weights = self.holder and read_calibration(self.holder, self._key)
        return Calibration(weights) if weights else None

    def store(self, calibration: Calibration) -> None:
        if (holder := self.holder) is None:
            return
        key = self._key
        try:
            # A grid's workers calibrate several chains of one parser at once.
            with training_lock(holder.path):
                add_calibration(holder, key, calibration.weights)
        except OSError as error:
            warn(f"the calibration cannot be kept in {holder.path}: {error.strerror}")

    def caution(self, start: Stage) -> str:
        """The warning that the parser's confidences are not calibrated for this chain."""
        return (
            f"the confidences of {self.name} are calibrated for correct input, so after predicted "
            f"{' and '.join(part.stage for part in self.upstream[::-1])} they may be too high. "
            f"Calibrate the whole pipeline with {remedy(start)}"
        )

    def corrected(self, parsed: Document, calibration: Calibration | None) -> Document:
        """`parsed` with calibrated confidences.

        Without a calibration, a model keeps its own confidences and an ensemble has none.
        """
        if calibration is None:
            return without_confidences(parsed) if self.parser.members else parsed
        changed = (
            s.replace(confidences=s.confidences and calibration.chances(s.confidences))
            for s in parsed
        )
        return Document(
            (s.replace(confidences=checked_confidences(s)) for s in changed), source=parsed.source
        )

    @property
    def _key(self) -> str:
        return digest([_identity(part) for part in (self.parser, *self.upstream)])[:16]


def remedy(start: Stage) -> str:
    """The command that calibrates a pipeline, for use in a message."""
    return f"`stagewise train DATA PIPELINE --from {start}`, on its training data"


def _identity(part: Part) -> object:
    """What identifies the part, whether a run trained it or a pipeline file names its models."""
    if not part.members:
        return [part.stage, part.lineage, part.model and part.model.seed]
    settings = {name: value for name, value in part.declared.content.items() if name != "members"}
    return [part.system.code, settings, [_identity(member) for member in part.members]]
