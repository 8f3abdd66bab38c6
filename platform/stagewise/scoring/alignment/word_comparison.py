"""The aligned word pairs, and the questions that word metrics ask of them."""

from functools import cached_property

import numpy as np

from stagewise.core.columns import Mask
from stagewise.core.sentence import MALFORMED
from stagewise.scoring.alignment.aligned_documents import AlignedDocuments
from stagewise.scoring.alignment.arrays import Both, SharedCodes, marked
from stagewise.scoring.alignment.labels import FUNCTION_RELATIONS, main_label, universal_features


def has_relation(documents: AlignedDocuments, relations: frozenset[str]) -> Both[Mask]:
    """For each word of each side, whether its own main label is one of these."""
    labels = documents.codes("deprels", main_label)
    # An unreadable label may be any, and to leave it out would raise the precision.
    listed = np.array([label in relations or label == MALFORMED for label in labels.values])
    return Both(listed[labels.gold], listed[labels.system])


class AlignedWords:
    """The aligned pairs of words. Every mask here has one entry for each pair."""

    def __init__(self, documents: AlignedDocuments, labels: str) -> None:
        self._documents = documents
        self._labels = labels
        self._gold, self._system = documents.alignment.words

    def __len__(self) -> int:
        return len(self._gold)

    def codes(self, layer: str) -> SharedCodes:
        """The pairs' values as they are compared: universal features, and main or full labels."""
        keys = {"feats": universal_features, "deprels": main_label}
        full = layer == "deprels" and self._labels == "full"
        codes = self._documents.codes(layer, None if full else keys.get(layer))
        return codes.at(self._documents.alignment.words)

    def same(self, *layers: str) -> Mask:
        """Whether the two words agree in all the layers. True where the gold has no answer."""
        same = np.ones(len(self), bool)
        for layer in layers:
            codes = self.codes(layer)
            same &= (codes.gold == codes.system) | self.unanswered(layer)
        return same

    def unanswered(self, layer: str) -> Mask:
        """Whether the gold has no answer for the pair, which is then left out of the scores."""
        words = self._documents.gold.unscored(layer)
        return np.zeros(len(self), bool) if words is None else words[self._gold]

    def gold_lacks(self, layer: str) -> Mask:
        """Whether the gold's value is blank, and the system's is not malformed."""
        codes = self.codes(layer)
        is_blank = np.array([value is None for value in codes.values])
        is_answer = np.array([value != MALFORMED for value in codes.values])
        excused: Mask = is_blank[codes.gold] & is_answer[codes.system]
        return excused

    @cached_property
    def same_head(self) -> Mask:
        """The heads are aligned with each other, or both words are roots."""
        gold, system = (side.trees for side in self._documents.sides)
        partners = np.append(self._documents.alignment.system_to_gold, -1)
        attached: Mask = partners[system.parents[self._system]] == gold.parents[self._gold]
        return attached | (gold.is_root[self._gold] & system.is_root[self._system])

    def up_to_root(self, right: Mask) -> Mask:
        """Whether the word and all of its ancestors are right."""
        gold = self._documents.gold
        errors = gold.trees.path_sums(~marked(self._gold[right], gold.size))
        return np.equal(errors[self._gold], 0)

    def function_words(self, right: Mask) -> Mask:
        """Whether the two words' functional children are just those that are right.

        `right` must imply the same head. Alignment keeps the order, so counting is enough.
        """
        gold, system = self._documents.sides
        functional = has_relation(self._documents, FUNCTION_RELATIONS)
        found = gold.trees.count_children(functional.gold & marked(self._gold[right], gold.size))
        expected = gold.trees.count_children(functional.gold)
        unknown = marked(self._system[self.unanswered("deprels")], system.size)
        predicted = system.trees.count_children(functional.system & ~unknown)
        same: Mask = (found == expected)[self._gold] & (
            found[self._gold] == predicted[self._system]
        )
        return same
