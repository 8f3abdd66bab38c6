"""Two documents, aligned once. Metrics and factors read everything from here."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from stagewise.core.columns import Indices
from stagewise.core.document import Document
from stagewise.scoring.alignment.arrays import Both, Key, SharedCodes, share_codes
from stagewise.scoring.alignment.characters import normalised
from stagewise.scoring.alignment.sides import Side
from stagewise.scoring.alignment.text_diff import find_differences
from stagewise.scoring.alignment.text_mismatch import describe_differences
from stagewise.scoring.alignment.word_alignment import Alignment
from stagewise.support.errors import InputError, warn


class AlignedDocuments:
    def __init__(
        self,
        gold: Document,
        system: Document,
        *,
        frequencies: Mapping[str, int] | None = None,
        allow_text_mismatch: bool = False,
    ) -> None:
        self.frequencies = frequencies
        self.sides = exact = Both(Side("gold", gold), Side("system", system))
        if not _same_text(exact):
            gold, system = _with_multiwords(gold, system), _with_multiwords(system, gold)
            self.sides = exact = Both(Side("gold", gold), Side("system", system))
        differences = []
        if not _same_text(exact):
            self.sides = Both(*(Side(side.name, side.document, normalise=True) for side in exact))
            if _same_text(self.sides):
                _warn_of_normalisation(exact)
            else:
                differences = find_differences(self.gold.surface, self.system.surface)
                described = describe_differences(self.sides, differences)
                if not allow_text_mismatch:
                    raise InputError(
                        f"the two files spell different text\n{described}\nTo score what can be "
                        "aligned and count the rest as wrong, pass --allow-text-mismatch."
                    )
                warn(f"the text differs, and what cannot be aligned is wrong\n{described}")
        self.alignment = Alignment(self.sides, differences)
        self._codes: dict[tuple[str, Key | None], SharedCodes] = {}

    @property
    def gold(self) -> Side:
        return self.sides.gold

    @property
    def system(self) -> Side:
        return self.sides.system

    def codes(self, layer: str, key: Key | None = None) -> SharedCodes:
        if (layer, key) not in self._codes:
            columns = self.gold.column(layer), self.system.column(layer)
            self._codes[layer, key] = share_codes(*columns, key)
        return self._codes[layer, key]

    def text_key(self, value: str) -> str:
        """The string, normalised if the documents are, so that it compares with their values."""
        return normalised(value) if self.gold.normalise else value

    @cached_property
    def word_identities(self) -> Both[Indices]:
        """A number for each word, which only its aligned partner shares."""
        partners = self.alignment.system_to_gold
        unaligned = self.gold.size + np.arange(self.system.size)
        return Both(np.arange(self.gold.size), np.where(partners >= 0, partners, unaligned))


def _with_multiwords(document: Document, other: Document) -> Document:
    """Words and entities alone, with the multiword tokens of `other` if it has the same words.

    A column file has no place for `du`, so its `de le` would pass for another text.
    Any other document is returned as it is.
    """
    own, theirs = document.columns, other.columns
    is_bare = own.layers.keys() == {"forms"} and own.heads is None and not len(own.multiword_starts)
    if not (is_bare and own.spans and len(theirs.multiword_starts)):
        return document
    forms = share_codes(own.layers["forms"], theirs.layers["forms"])
    same_sentences = np.array_equal(own.sentence_starts, theirs.sentence_starts)
    if not (same_sentences and np.array_equal(forms.gold, forms.system)):
        return document
    columns = replace(
        own,
        multiword_starts=theirs.multiword_starts,
        multiword_ends=theirs.multiword_ends,
        multiword_forms=theirs.multiword_forms,
    )
    return Document.from_columns(
        columns,
        lambda: (a.replace(multiwords=b.multiwords) for a, b in zip(document, other, strict=True)),
        document.source,
    )


def _same_text(sides: Both[Side]) -> bool:
    return sides.gold.surface.text == sides.system.surface.text


def _warn_of_normalisation(sides: Both[Side]) -> None:
    gold, system = (
        np.frombuffer(side.surface.text.encode("utf-32-le", "surrogatepass"), np.uint32)
        for side in sides
    )
    shared = min(len(gold), len(system))
    offset = np.append(gold[:shared] != system[:shared], True).argmax()
    places = []
    for side in sides:
        token = int(np.searchsorted(side.surface.offsets[:-1], offset, "right")) - 1
        places.append(f"{side.token_place(token)} has {side.surface.form(token)[:40]!a}")
    warn(
        "the texts differ only in Unicode normalisation or invisible characters, and are scored "
        f"as equal. First, {places[0]} and {places[1]}"
    )
