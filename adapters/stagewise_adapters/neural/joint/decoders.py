"""The stages after tokenization, around their networks: what goes in, and what the scores mean."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from stagewise import Sentence, Stage
from stagewise_adapters.neural.batching import (
    Indices,
    Scores,
    layer_values,
    padded_places,
)
from stagewise_adapters.neural.joint.spans import EntityDecoder
from stagewise_adapters.neural.tasks.lemmas import LemmaInventory
from stagewise_adapters.neural.tasks.senses import SenseInventory, sense_keys
from stagewise_adapters.neural.tasks.tree_decoding import LONGEST, TreeDecoder
from stagewise_adapters.neural.vocabulary import Labels, Vocabulary
from stagewise_adapters.sentences import with_layers

Sentences = Sequence[Sentence]
# Runs the step of the network that its first argument names, from arrays to one or more arrays.
RunStep = Callable[..., Any]


class Decoder(Protocol):
    def annotate(self, run: RunStep, words: Scores, sentences: Sentences) -> list[Sentence]:
        """`words` has a vector for each word of all the sentences."""


class TagDecoder:
    def __init__(self, classes: dict[str, Any]) -> None:
        self.labels = {layer: Labels(tags) for layer, tags in classes.items()}

    def annotate(self, run: RunStep, words: Scores, sentences: Sentences) -> list[Sentence]:
        layers = zip(self.labels.items(), run("tags", words).tolist(), strict=True)
        found = {name: [tag or None for tag in tags.decode(best)] for (name, tags), best in layers}
        return with_layers(sentences, **found)


class LemmaDecoder:
    def __init__(self, classes: dict[str, Any]) -> None:
        self.inventory = LemmaInventory(classes)
        self.spellings = Vocabulary(classes["spellings"])

    def spelt(self, sentences: Sentences) -> Indices:
        forms = layer_values(sentences, "forms")
        return np.array([self.spellings.encode(spelling(form)) for form in forms], np.int64)

    def annotate(self, run: RunStep, words: Scores, sentences: Sentences) -> list[Sentence]:
        rankings = run("scripts", words, self.spelt(sentences)).tolist()
        return with_layers(sentences, lemmas=self.inventory.lemmas(sentences, rankings))


def spelling(form: str) -> list[str]:
    lower = form.lower()
    endings = [f"{size} {lower[-size:]}" for size in (1, 2, 3, 4)]
    return [*endings, f"start {lower[:2]}", f"case {form.islower()} {form.isupper()}"]


class ArcDecoder(TreeDecoder):
    def annotate(self, run: RunStep, words: Scores, sentences: Sentences) -> list[Sentence]:
        lengths = np.array(self.lengths(sentences), np.int64)
        starts = np.cumsum(lengths) - lengths
        # The pieces of a very long sentence are scored one at a time.
        count = max(1, LONGEST // lengths.max())
        parts = (slice(first, first + count) for first in range(0, len(lengths), count))
        decisions = [self._decisions(run, words, lengths[part], starts[part]) for part in parts]
        return with_layers(sentences, **self.layers(sentences, np.concatenate(decisions)))

    def _decisions(
        self, run: RunStep, words: Scores, lengths: Indices, starts: Indices
    ) -> NDArray[np.float64]:
        places, mask = padded_places(lengths, starts)
        arcs, *views = run("arcs", words[places], mask)
        return self.decide(arcs, lengths, lambda chosen: run("labels", *views, chosen))[mask]


class SenseDecoder:
    def __init__(self, classes: dict[str, Any]) -> None:
        self.inventory = SenseInventory(**classes)
        choices = (senses for senses in self.inventory.senses.values() if len(senses) > 1)
        self.senses = Vocabulary(sorted({sense for senses in choices for sense in senses}))

    def options(
        self, sentences: Sentences, places: list[int]
    ) -> tuple[list[Sequence[str]], Indices]:
        """The senses that each of these words may have, and their numbers, padded with -1."""
        keys = sense_keys(sentences)
        candidates = [self.inventory.candidates(keys[place]) for place in places]
        table = np.full((len(places), max(map(len, candidates), default=1)), -1, np.int64)
        for row, known in zip(table, candidates, strict=True):
            row[: len(known)] = self.senses.encode(known)
        return candidates, table

    def annotate(self, run: RunStep, words: Scores, sentences: Sentences) -> list[Sentence]:
        places = np.flatnonzero(run("predicates", words).argmax(axis=1)).tolist()
        candidates, options = self.options(sentences, places)
        chosen = run("senses", words[places], options).argmax(axis=1).tolist()
        senses: list[str | None] = [None] * len(words)
        for place, known, best in zip(places, candidates, chosen, strict=True):
            senses[place] = known[best]
        return with_layers(sentences, senses=senses)


COMMON_DECODERS: dict[Stage, Callable[[dict[str, Any]], Decoder]] = {
    Stage.POS: TagDecoder,
    Stage.LEMMA: LemmaDecoder,
    Stage.DEPENDENCY: ArcDecoder,
    Stage.PREDICATE: SenseDecoder,
    Stage.NER: EntityDecoder,
}
