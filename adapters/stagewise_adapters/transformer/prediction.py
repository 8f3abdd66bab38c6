"""Prediction. Raw text is encoded once, and its sentences once for all the later stages."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stagewise import Document, InputError, Sentence, Stage
from stagewise_adapters.neural.batching import length_batches
from stagewise_adapters.neural.characters import BLANK_LINE, Characters
from stagewise_adapters.neural.device import autocast
from stagewise_adapters.neural.system import Precision, Progress
from stagewise_adapters.transformer.encoder import windows
from stagewise_adapters.transformer.network import Network

BATCH_WORDS = 2000
# The states of this many characters are held at once, however long the text.
PORTION, PORTION_MARGIN = 16_384, 256
# A word's vector takes 2 KB.
CACHED_WORDS = 200_000

# The vectors of a sentence's words, by its forms.
Cache = dict[Any, Tensor]


class Predictor:
    def __init__(self, network: Network, precision: Precision, progress: Progress) -> None:
        self._network, self._precision, self._progress = network, precision, progress

    def predict(self, stage: Stage, document: Document, cache: Cache) -> Document:
        network = self._network
        if stage not in network.classes:
            raise InputError(
                f"this transformer model has no {stage} stage: "
                f"its training data had only {', '.join(network.classes)}"
            )
        with torch.no_grad(), autocast(network.encoder.table.device, self._precision):
            if stage is Stage.TOKENIZATION:
                paragraphs = BLANK_LINE.split(document.text or "")
                network.splitter.warn_of_unknown_script(paragraphs)
                return Document(s for text in paragraphs for s in self._segment(text))
            return Document(self._annotate(stage, document.sentences, cache))

    def _segment(self, paragraph: str) -> Iterator[Sentence]:
        network, segmenter = self._network, self._network.segmenter
        assert segmenter is not None
        characters, decisions = Characters.of(paragraph), []
        for start, first, end, stop in windows(len(characters.text), PORTION, PORTION_MARGIN):
            part = characters.part(start, stop)
            spaced = part.form(0, stop - start) + " " * part.spaced[-1]
            (text,) = segmenter.read([spaced], network.splitter)
            states = network.encoder([text.pieces], network.settings.window)
            scores = segmenter(states, text.places, text.features)
            decisions.append(segmenter.decide(scores, part.spaced)[first - start : end - start])
            self._progress(end, len(characters.text), "")
        if decisions:
            yield from segmenter.sentences(characters, np.concatenate(decisions))

    def _annotate(
        self, stage: Stage, sentences: Sequence[Sentence], cache: Cache
    ) -> list[Sentence]:
        # Only the latest document is kept: a chain finishes one before it starts the next.
        wanted = {sentence.forms for sentence in sentences}
        for forms in cache.keys() - wanted:
            del cache[forms]
        self._network.splitter.warn_of_unknown_script(map("".join, wanted - cache.keys()))
        room = CACHED_WORDS - sum(map(len, cache))
        annotated = list(sentences)
        batches = length_batches([len(sentence) for sentence in sentences], BATCH_WORDS)
        for done, batch in enumerate(batches, 1):
            chosen = [sentences[index] for index in batch]
            new = self.encode(list(dict.fromkeys(s.forms for s in chosen if s.forms not in cache)))
            words = torch.cat([(new if s.forms in new else cache)[s.forms] for s in chosen])
            if (room := room - sum(map(len, new))) >= 0:
                cache.update(new)
            found = self._network.head(stage).annotate(words, chosen)
            for index, sentence in zip(batch, found, strict=True):
                annotated[index] = sentence
            self._progress(done, len(batches), "")
        return annotated

    def encode(self, sentences: Sequence[tuple[str, ...]]) -> Cache:
        if not sentences:
            return {}
        network, lengths = self._network, list(map(len, sentences))
        read = network.splitter.words(sentences)
        starts = np.cumsum([0, *(len(words.pieces) for words in read)])
        edges = np.concatenate([w.edges + start for w, start in zip(read, starts, strict=False)])
        vectors = network.reader(network.encoder([w.pieces for w in read]), edges, lengths)
        return dict(zip(sentences, vectors.split(lengths), strict=True))
