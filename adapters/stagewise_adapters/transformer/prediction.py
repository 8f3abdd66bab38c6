"""Prediction. Raw text is encoded once, and its sentences at most once for all the later stages."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from stagewise import Document, Sentence, Stage
from stagewise_adapters.neural.batching import Indices, Scores, by_sentence
from stagewise_adapters.neural.characters import Characters, paragraphs
from stagewise_adapters.neural.encoders.windows import Window, windows
from stagewise_adapters.neural.encoders.word_pieces import LONGEST_WINDOW
from stagewise_adapters.neural.joint.annotating import (
    Cache,
    annotate_in_batches,
    check_trained,
    lengths_of,
    split_rows,
)
from stagewise_adapters.neural.joint.decoders import Decoder
from stagewise_adapters.neural.type_aliases import Progress
from stagewise_adapters.transformer.pieces import Splitter
from stagewise_adapters.transformer.tokenization.segments import SegmentDecoder, characters_of
from stagewise_adapters.transformer.tokenization.sure_breaks import SureBreaks

# The states of this many characters are held at once, however long the text.
PORTION, PORTION_MARGIN = 16_384, 256
# Until the stage after tokenization, the cache also has the states of each paragraph that is one
# sentence, by the bytes of its pieces. A piece's state takes 3 KB.
CACHED_PIECES = 60_000


class Runtime(Protocol):
    """A model, in torch or in ONNX Runtime."""

    splitter: Splitter
    # How many pieces of raw text are read at once.
    window: int
    # Where text is cut before it is read.
    sure_breaks: SureBreaks
    segments: SegmentDecoder | None
    decoders: dict[str, Decoder]

    def predicting(self) -> AbstractContextManager[None]: ...

    def encode(self, sequences: Sequence[Indices], width: int) -> Scores:
        """A row for each piece of all the sequences, none of which sees another."""

    def run(self, step: str, *inputs: NDArray[Any]) -> Any:
        """The step's array, or a list if it has several."""


class _Portion(NamedTuple):
    paragraph: Characters
    window: Window


class Predictor:
    def __init__(self, runtime: Runtime, progress: Progress) -> None:
        self._runtime, self._progress = runtime, progress

    def predict(self, stage: Stage, document: Document, cache: Cache) -> Document:
        if stage is Stage.TOKENIZATION:
            return self.tokenize_each([document.text or ""], cache)[0]
        self._check(stage)
        with self._runtime.predicting():
            return Document(self._annotate(stage, document.sentences, cache))

    def tokenize_each(self, texts: Sequence[str], cache: Cache) -> list[Document]:
        self._check(Stage.TOKENIZATION)
        self._runtime.splitter.warn_of_unknown_script(texts)
        cut = [list(self._paragraphs(text)) for text in texts]
        with self._runtime.predicting():
            found = list(self._segment(list(chain.from_iterable(cut)), cache))
        return [Document(chain.from_iterable(own)) for own in by_sentence(found, map(len, cut))]

    def _paragraphs(self, text: str) -> Iterator[Characters]:
        """The parts that no sentence crosses. A sure break counts as a paragraph's end."""
        for paragraph in paragraphs(text):
            yield from map(characters_of, self._runtime.sure_breaks.cut(paragraph))

    def _check(self, stage: Stage) -> None:
        later, segments = list(self._runtime.decoders), self._runtime.segments
        check_trained("transformer", stage, [Stage.TOKENIZATION, *later] if segments else later)

    def _segment(self, paragraphs: Sequence[Characters], cache: Cache) -> Iterator[list[Sentence]]:
        """The sentences of each paragraph."""
        runtime, decoder = self._runtime, self._runtime.segments
        assert decoder is not None
        done, total = 0, sum(len(paragraph.text) for paragraph in paragraphs)
        room = CACHED_PIECES - sum(len(rows) for key, rows in cache.items() if type(key) is bytes)
        decisions = []
        for batch in _batched(paragraphs):
            parts = [paragraph.part(window.start, window.stop) for paragraph, window in batch]
            spaced = (p.form(0, len(p.text)) + (" " if p.spaced[-1] else "") for p in parts)
            texts = decoder.read(spaced, runtime.splitter)
            encoded = self._states([text.pieces for text in texts], runtime.window)
            for portion, part, text, states in zip(batch, parts, texts, encoded, strict=True):
                paragraph, (start, first, end, _) = portion
                scores = runtime.run("segments", states, text.places, text.features)
                decisions.append(decoder.decide(scores, part.spaced)[first - start : end - start])
                done += end - first
                if end == len(paragraph.text):
                    sentences = list(decoder.sentences(paragraph, np.concatenate(decisions)))
                    decisions.clear()
                    # A sentence that was read alone and whole would be encoded the same again.
                    if len(sentences) == 1 and len(states) <= min(runtime.window, room):
                        cache[text.pieces.tobytes()] = states.copy()
                        room -= len(states)
                    yield sentences
            self._progress(done, total, "")

    def _annotate(
        self, stage: Stage, sentences: Sequence[Sentence], cache: Cache
    ) -> list[Sentence]:
        runtime = self._runtime
        known = {key: cache.pop(key) for key in list(cache) if type(key) is bytes}
        new = {sentence.forms for sentence in sentences} - cache.keys()
        runtime.splitter.warn_of_unknown_script(map("".join, new))
        annotate = partial(runtime.decoders[stage].annotate, runtime.run)
        encode = partial(self.encode, known=known)
        return annotate_in_batches(sentences, encode, annotate, cache, self._progress)

    def encode(self, sentences: Sequence[tuple[str, ...]], known: Cache | None = None) -> Cache:
        """The words' vectors. `known` has states that need no encoding."""
        if not sentences:
            return {}
        read, known = self._runtime.splitter.words(sentences), known or {}
        keys = [words.pieces.tobytes() for words in read]
        unknown = [words.pieces for words, key in zip(read, keys, strict=True) if key not in known]
        encoded = iter(self._states(unknown, LONGEST_WINDOW))
        states = np.concatenate([known[key] if key in known else next(encoded) for key in keys])
        starts = np.cumsum([0, *(len(words.pieces) for words in read)])
        edges = np.concatenate([w.edges + start for w, start in zip(read, starts, strict=False)])
        vectors = self._runtime.run("words", states, edges, lengths_of(sentences))
        return dict(zip(sentences, split_rows(vectors, sentences), strict=True))

    def _states(self, sequences: Sequence[Indices], width: int) -> list[Scores]:
        return split_rows(self._runtime.encode(sequences, width), sequences) if sequences else []


def _batched(paragraphs: Iterable[Characters]) -> Iterator[list[_Portion]]:
    """Short paragraphs share a batch, and a long one is cut, whatever stands beside it."""
    batch: list[_Portion] = []
    room = PORTION
    for paragraph in paragraphs:
        for window in windows(len(paragraph.text), PORTION, PORTION_MARGIN):
            if window.stop - window.start > room:
                yield batch
                batch, room = [], PORTION
            batch.append(_Portion(paragraph, window))
            room -= window.stop - window.start
    if batch:
        yield batch
