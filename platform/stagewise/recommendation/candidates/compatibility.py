"""Whether a stage can use what the stages before it produce."""

from collections import Counter
from collections.abc import Collection, Sequence

from stagewise.core.document import Document
from stagewise.core.stages import Stage
from stagewise.datasets.gold import GoldData
from stagewise.experiments.checks.data_checks import is_trained_here
from stagewise.experiments.plans.chain import Chain, Given
from stagewise.recommendation.candidates.stage_scores import Candidate
from stagewise.scoring.metrics.tag_sets import count_labels, foreign_labels

# For each stage, the layers that hold a tag set; the first that both sides have decides.
_TAG_SETS = {Stage.POS: ("upos", "xpos"), Stage.DEPENDENCY: ("deprels",)}


class Compatibility:
    """Checks chains against each candidate's isolated output, so that none needs to be run."""

    def __init__(self, data: GoldData, gold: Document, candidates: Sequence[Candidate]) -> None:
        self._data, self._gold, self._candidates = data, gold, candidates
        self._counts: dict[tuple[int, str], Counter[str]] = {}

    def why_incompatible(self, chain: Chain, parts: Sequence[Candidate]) -> str | None:
        """Why the chain of these candidates cannot work, if it cannot."""
        outputs = {stage: self._gold for stage, s in chain.sources.items() if s is Given.GOLD}
        outputs |= {part.stage: part.scores.evaluation.system for part in parts}
        for part in parts:
            declared = chain.parts[part.stage].declared
            required = declared.requires
            for stage in part.stage.upstream[1:]:
                for layer in stage.layers:
                    if layer in required and not (stage in outputs and outputs[stage].has(layer)):
                        return f"{part.label} ({part.stage}) needs {layer}, which it would not get"
            for source in parts:
                if source.stage not in declared.reads:
                    continue
                if clash := self._clash(source, part, required):
                    return clash
        return None

    def _clash(self, source: Candidate, reader: Candidate, required: Collection[str]) -> str | None:
        output, expected = source.scores.evaluation.system, self._expected(reader, source.stage)
        layers = [x for x in _TAG_SETS.get(source.stage, ()) if output.has(x) and expected.has(x)]
        for layer in (x for x in layers if x == layers[0] or x in required):
            if foreign := foreign_labels(self._count(expected, layer), self._count(output, layer)):
                return (
                    f"{source.label} gives {layer} such as {', '.join(foreign[:3])}, "
                    f"which {reader.label} ({reader.stage}) does not know"
                )
        return None

    def _expected(self, reader: Candidate, stage: Stage) -> Document:
        """A document with the tags that the reader knows: the gold, or its own output."""
        if not is_trained_here(reader.parts[0], self._data):
            for own in self._candidates:
                if (own.name, own.stage) == (reader.name, stage):
                    return own.scores.evaluation.system
        return self._gold

    def _count(self, document: Document, layer: str) -> Counter[str]:
        key = (id(document), layer)
        if key not in self._counts:
            self._counts[key] = count_labels(document, layer)
        return self._counts[key]
