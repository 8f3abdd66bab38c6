"""Lemmas, by ranking edit scripts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from stagewise import InputError, Sentence
from stagewise_adapters.biaffine.classifier import WordClassifier
from stagewise_adapters.biaffine.edit_scripts import EditScript
from stagewise_adapters.biaffine.encoder import Embedder
from stagewise_adapters.biaffine.inputs import word_tags
from stagewise_adapters.biaffine.network import cross_entropy
from stagewise_adapters.neural.batching import Batch, layer_values
from stagewise_adapters.neural.vocabulary import IGNORE

CANDIDATES = 16
# A form and its UPOS, or its XPOS where there is none.
Entry = tuple[str, str | None]


class Lemmatizer(WordClassifier):
    """A form that training had with the same tag takes one of the lemmas that it had there."""

    metric = "Lemmas"

    def __init__(self, embedder: Embedder, classes: dict[str, Any]) -> None:
        super().__init__(embedder, classes, len(classes["scripts"]))
        self.scripts = [EditScript(*script) for script in classes["scripts"]]
        # Each entry's lemmas, commonest first, with their scripts' numbers.
        self.lexicon: dict[Entry, dict[str, int]] = {}
        for form, tag, number in classes["lexicon"]:
            lemma = self.scripts[number].apply(form) or form
            self.lexicon.setdefault((form, tag), {})[lemma] = number

    @staticmethod
    def learn_classes(sentences: Sequence[Sentence]) -> dict[str, Any]:
        counts = Counter(zip(_entries(sentences), layer_values(sentences, "lemmas"), strict=True))
        numbers: dict[EditScript, int] = {}
        lexicon = [
            [form, tag, numbers.setdefault(EditScript.between(form, lemma), len(numbers))]
            for ((form, tag), lemma), _ in counts.most_common()
            if lemma
        ]
        if not lexicon:
            raise InputError("the training data has no lemmas to learn from")
        return {"scripts": list(map(list, numbers)), "lexicon": lexicon}

    def targets(self, sentences: Sequence[Sentence]) -> dict[str, list[int]]:
        pairs = zip(_entries(sentences), layer_values(sentences, "lemmas"), strict=True)
        return {"scripts": [self.lexicon.get(e, {}).get(lemma, IGNORE) for e, lemma in pairs]}

    def loss(self, batch: Batch) -> Tensor:
        return cross_entropy(self(batch), batch["scripts"], batch.mask)

    def decide(self, batch: Batch) -> NDArray[np.int64]:
        scores: Tensor = self(batch)
        return scores.topk(min(CANDIDATES, len(self.scripts))).indices.cpu().numpy()

    def layers(
        self, sentences: Sequence[Sentence], decisions: NDArray[np.int64]
    ) -> dict[str, list[Any]]:
        return {"lemmas": list(map(self._lemma, _entries(sentences), decisions.tolist()))}

    def _lemma(self, entry: Entry, ranking: list[int]) -> str:
        form, known = entry[0], self.lexicon.get(entry, {})
        if len(known) != 1:
            for number in ranking:
                lemma = self.scripts[number].apply(form)
                if lemma is not None and (lemma in known or not known):
                    return lemma
        return next(iter(known), form)


def _entries(sentences: Sequence[Sentence]) -> Iterator[Entry]:
    tags = (upos or xpos for upos, xpos, _ in word_tags(sentences))
    return zip(layer_values(sentences, "forms"), tags, strict=True)
