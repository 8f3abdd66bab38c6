"""Predicates and arguments, matched by the CoNLL-2009 rules through the word alignment."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from stagewise.core.columns import Column, Indices, Mask
from stagewise.scoring.alignment.aligned_documents import AlignedDocuments
from stagewise.scoring.alignment.arrays import (
    Both,
    SharedCodes,
    marked,
    match_one_to_one,
    share_codes,
)
from stagewise.scoring.alignment.labels import sense_key
from stagewise.scoring.alignment.sides import Side
from stagewise.support.errors import InputError


class Arguments(NamedTuple):
    """Words are indices into the document."""

    predicates: Indices
    words: Indices
    roles: Column


class Semantics:
    """Holds only the predicates that lie in annotated gold sentences, and their arguments."""

    def __init__(self, documents: AlignedDocuments) -> None:
        self._documents = documents
        self.annotated: Mask = np.array([s.senses is not None for s in documents.gold.document])
        self._scored = Both(*(self.annotated[s] for s in documents.alignment.gold_sentences))

    @cached_property
    def predicates(self) -> Both[Indices]:
        def of(side: Side, scored: Mask) -> Indices:
            has_sense = side.column("senses").where(lambda sense: sense is not None)
            return np.flatnonzero(has_sense & scored)

        return Both(*map(of, self._documents.sides, self._scored))

    @cached_property
    def arguments(self) -> Both[Arguments]:
        return Both(*map(self._arguments, self._documents.sides, self._scored))

    @cached_property
    def roles(self) -> SharedCodes:
        return share_codes(self.arguments.gold.roles, self.arguments.system.roles)

    @cached_property
    def _senses(self) -> SharedCodes:
        return self._documents.codes("senses", sense_key).at(self.predicates)

    @cached_property
    def _predicate_places(self) -> Both[list[Indices]]:
        """Each predicate's word, numbered alike on both sides."""
        gold, system = self._documents.word_identities
        return Both([gold[self.predicates.gold]], [system[self.predicates.system]])

    @cached_property
    def same_predicate(self) -> Both[Mask]:
        return match_one_to_one(self._predicate_places, self._senses.unlabelled())

    @cached_property
    def same_sense(self) -> Both[Mask]:
        return match_one_to_one(self._predicate_places, self._senses)

    @cached_property
    def cells(self) -> Both[list[Indices]]:
        """Each argument's predicate and word, numbered alike on both sides."""
        sides = zip(self._documents.word_identities, self.arguments, strict=True)
        return Both(*([numbers[own.predicates], numbers[own.words]] for numbers, own in sides))

    @cached_property
    def same_argument(self) -> Both[Mask]:
        return match_one_to_one(self.cells, self.roles)

    @cached_property
    def same_cell(self) -> Both[Mask]:
        return match_one_to_one(self.cells, self.roles.unlabelled(), first=self.same_argument)

    def all_arguments_right(self) -> Both[Mask]:
        """For each predicate: none of its arguments is wrong, and none is missing."""
        spoilt = np.concatenate(
            [cells[0][~right] for cells, right in zip(self.cells, self.same_argument, strict=True)]
        )
        return Both(*(~np.isin(words, spoilt) for (words,) in self._predicate_places))

    def flawless_sentences(self) -> Mask:
        """For each annotated gold sentence: no sense or argument of either side is wrong."""
        spoilt = []
        for i, sentences in enumerate(self._documents.alignment.gold_sentences):
            spoilt.append(sentences[self.predicates[i][~self.same_sense[i]]])
            spoilt.append(sentences[self.arguments[i].predicates[~self.same_argument[i]]])
        return ~marked(np.concatenate(spoilt), len(self.annotated))[self.annotated]

    def _arguments(self, side: Side, scored: Mask) -> Arguments:
        found: dict[tuple[int, int, str], None] = {}
        starts = side.columns.sentence_starts.tolist()
        for start, sentence in zip(starts, side.document, strict=False):
            for predicate, word, roles in sentence.arguments or ():
                if not (0 < predicate <= len(sentence) and 0 < word <= len(sentence)):
                    raise InputError(
                        f"{side.place(start)}: the argument {roles} links words {predicate} and "
                        f"{word}, but the sentence has {len(sentence)}"
                    )
                if scored[start + predicate - 1]:
                    for role in filter(None, self._documents.text_key(roles).split("|")):
                        found[start + predicate - 1, start + word - 1, role] = None
        return Arguments(
            np.array([predicate for predicate, _, _ in found], np.int64),
            np.array([word for _, word, _ in found], np.int64),
            Column.of(role for _, _, role in found),
        )
