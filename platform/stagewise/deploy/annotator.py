"""Streams text or sentences through a pipeline's stages, a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from stagewise.core.document import Document
from stagewise.core.errors import InputError, warn
from stagewise.core.layers import has_stage
from stagewise.core.sentence import Sentence
from stagewise.core.stages import Stage
from stagewise.core.trees import are_trees
from stagewise.deploy.inputs import RawText
from stagewise.deploy.loading import DeployedPipeline
from stagewise.deploy.segmenting import segment
from stagewise.hosting.pool import WorkerPool
from stagewise.hosting.prediction import Pass

BATCH_WORDS = 10_000
# A sentence's text and comments count too, or huge tokens would make a huge batch.
BATCH_CHARACTERS = 2_000_000


class Annotator:
    """The session loads each model when it is first needed."""

    def __init__(self, pipeline: DeployedPipeline, pool: WorkerPool) -> None:
        self._pipeline = pipeline
        self._trip = Pass(pool)

    def batches(
        self, given: RawText | Iterator[Sentence], start: Stage | None = None
    ) -> Iterator[Document]:
        """Predicts from `start` on, and keeps the input's earlier layers."""
        if isinstance(given, RawText):
            if start not in (None, Stage.TOKENIZATION):
                raise InputError(f"--from {start} needs CoNLL-U, but the input is raw text")
            sentences, start = self._segmented(given.pieces), Stage.TOKENIZATION
        elif start is Stage.TOKENIZATION:
            sentences = self._segmented(map(_spaced_text, filter(len, given)))
        else:
            sentences = filter(len, given)
            first = next(iter(self._pipeline.parts))
            start = start or (Stage.POS if first is Stage.TOKENIZATION else first)
        later = [stage for stage in list(Stage)[1:] if stage.position >= start.position]
        if start is not Stage.TOKENIZATION and not self._pipeline.parts.keys() & later:
            if next(sentences, None) is None:  # empty input is in no format
                return iter(())
            raise InputError(
                f"{self._pipeline.name} has nothing to predict from {start} on. "
                f"It has: {', '.join(self._pipeline.parts)}. For raw text, pass --input-format text"
            )
        # The input's own ids are often plain numbers, and ids must not repeat.
        prefix = "" if start is Stage.TOKENIZATION else "added-"
        numbered = (_completed(s, f"{prefix}{number}") for number, s in enumerate(sentences, 1))
        return (self._annotated(batch, later) for batch in _batched(numbered))

    def _segmented(self, pieces: Iterable[str]) -> Iterator[Sentence]:
        if Stage.TOKENIZATION not in self._pipeline.parts:
            raise InputError(
                f"{self._pipeline.name} has no tokenization stage, so it cannot read raw text. "
                "Give it CoNLL-U, or add [stages.tokenization] to the pipeline file"
            )
        return segment(pieces, lambda text: self._predict(Stage.TOKENIZATION, text))

    def _annotated(self, batch: Document, stages: Sequence[Stage]) -> Document:
        own = self._pipeline.parts
        for stage in stages:
            if stage not in own and has_stage(batch, stage):
                warn(
                    f"the input's {stage} annotation is left out, since {self._pipeline.name} has "
                    "no such stage. Only the stages before --from are kept"
                )
        for stage in own:
            is_skipped = stage is not Stage.TOKENIZATION and stage not in stages
            if is_skipped and not has_stage(batch, stage):
                warn(
                    f"the input has no {stage} annotation, so the later stages run without it. "
                    f"To predict it, pass --from {stage}"
                )
        blank = dict.fromkeys(layer for stage in stages for layer in stage.layers)
        # Empty nodes belong to the enhanced graph.
        nodes = {"empty_nodes": ()} if Stage.DEPENDENCY in stages else {}
        batch = batch.map(lambda sentence: sentence.replace(**blank, **nodes))
        for stage in filter(own.__contains__, stages):
            batch = self._predict(stage, batch)
        self._trip = Pass(self._trip.pool)  # so that no cache grows with the input
        if Stage.DEPENDENCY in stages and not are_trees(s.heads for s in batch if s.heads).all():
            warn(
                f"{own[Stage.DEPENDENCY].system.name} returned heads that are not a tree with one "
                "root. They are written as they are, which is not valid CoNLL-U"
            )
        return batch

    def _predict(self, stage: Stage, document: Document) -> Document:
        return self._trip.predict(self._pipeline.parts[stage], document)[0]


def _spaced_text(sentence: Sentence) -> str:
    return sentence.text + " " * (sentence.space_after is None or sentence.space_after[-1])


def _completed(sentence: Sentence, identifier: str) -> Sentence:
    """With the id and the spacing that CoNLL-U requires."""
    # The output has its own columns, whatever the input declared.
    comments = [line for line in sentence.comments if _key(line) != "global.columns"]
    keys = list(map(_key, comments))
    if "sent_id" not in keys:
        place = keys.index("text") if "text" in keys else len(keys)
        comments.insert(place, f"# sent_id = {identifier}")
    spaces = sentence.space_after or (True,) * len(sentence)
    return replace(sentence, comments=tuple(comments), space_after=spaces)


def _key(comment: str) -> str:
    return comment.lstrip("#").partition("=")[0].strip()


def _batched(sentences: Iterable[Sentence]) -> Iterator[Document]:
    batch, words, characters = [], 0, 0
    for sentence in sentences:
        batch.append(sentence)
        words += len(sentence)
        characters += sum(map(len, chain(sentence.forms, sentence.comments)))
        if words >= BATCH_WORDS or characters >= BATCH_CHARACTERS:
            yield Document(batch)
            batch, words, characters = [], 0, 0
    if batch:
        yield Document(batch)
