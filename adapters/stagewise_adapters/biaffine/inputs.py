"""What the encoder is told about each word, as numbers."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from stagewise import Sentence, Stage
from stagewise_adapters.neural.batching import layer_values
from stagewise_adapters.neural.encoders.vectors import vector_rows
from stagewise_adapters.neural.vocabulary import Vocabulary

K = TypeVar("K", bound=Hashable)
Tags = tuple[str | None, str | None, str | None]

TAG_LAYERS = Stage.POS.layers
# From here on, Unicode's characters are mostly ideographs and syllables, which have a meaning.
_FIRST_IDEOGRAPH = "\u2e80"


def spelling_features(form: str) -> list[str]:
    """Affixes, shape and length, and for Chinese and the like each character and bigram."""
    lower = form.lower()
    shape = "".join(kind for kind, _ in groupby(map(_character_kind, form[:16])))
    features = [f"shape {shape[:4]}", f"length {min(len(form), 5)}"]
    features += [f"prefix {lower[:size]}" for size in range(1, min(len(lower), 4))]
    features += [f"suffix {lower[-size:]}" for size in range(1, min(len(lower), 6))]
    start = lower[:5]
    for position, character in enumerate(start):
        if character >= _FIRST_IDEOGRAPH:
            features.append(f"has {character}")
            if position:
                features.append(f"has {start[position - 1 : position + 1]}")
    return features


def _character_kind(character: str) -> str:
    if character.isnumeric():
        return "9"
    if not character.isalpha():
        return "-"
    return "A" if character.isupper() else "a" if character.islower() else "x"


def tag_features(tags: Tags) -> list[str]:
    upos, xpos, feats = tags
    features = [f"{name} {tag}" for name, tag in (("upos", upos), ("xpos", xpos)) if tag]
    return features + [f"feats {feature}" for feature in (feats.split("|") if feats else ())]


def word_tags(sentences: Sequence[Sentence]) -> list[Tags]:
    return list(zip(*(layer_values(sentences, layer) for layer in TAG_LAYERS), strict=True))


@dataclass(frozen=True)
class Inputs:
    """The vocabularies of the encoder's inputs."""

    words: Vocabulary
    characters: Vocabulary
    spellings: Vocabulary
    tags: Vocabulary
    # The words that have a pretrained vector.
    vectors: Vocabulary

    @classmethod
    def learn(
        cls, sentences: Sequence[Sentence], *, read_tags: bool, vector_words: Sequence[str] = ()
    ) -> Inputs:
        forms = layer_values(sentences, "forms")
        tags = dict.fromkeys(word_tags(sentences) if read_tags else ())
        # A feature of a single form would stand in for the word when dropout hides it, and the
        # network would never learn to read unseen words.
        spellings = (f for form in dict.fromkeys(forms) for f in spelling_features(form))
        return cls(
            words=Vocabulary.count(map(str.lower, forms), 2),
            characters=Vocabulary.count("".join(forms), 2),
            spellings=Vocabulary.count(spellings, 2),
            tags=Vocabulary.count(chain.from_iterable(map(tag_features, tags))),
            vectors=Vocabulary(vector_words),
        )

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Inputs:
        return cls(**{name: Vocabulary(items) for name, items in content.items()})

    def to_json(self) -> dict[str, Any]:
        return {name: vocabulary.items for name, vocabulary in vars(self).items()}

    def columns(self, sentences: Sequence[Sentence]) -> dict[str, Tensor]:
        """A row for each word. Features are worked out once for each distinct form."""
        forms, codes = _distinct(layer_values(sentences, "forms"))
        by_form = {
            "words": torch.tensor(self.words.encode(map(str.lower, forms))),
            "characters": torch.tensor([self.characters.encode((f[:1], f[-1:])) for f in forms]),
            "spellings": _bags(self.spellings, list(map(spelling_features, forms))),
        }
        if self.vectors.items:
            by_form["vectors"] = torch.tensor(vector_rows(self.vectors, forms))
        columns = {name: rows[codes] for name, rows in by_form.items()}
        if self.tags.items:
            tags, codes = _distinct(word_tags(sentences))
            columns["tags"] = _bags(self.tags, list(map(tag_features, tags)))[codes]
        return columns


def _distinct(values: Sequence[K]) -> tuple[list[K], Tensor]:
    code_of = {value: code for code, value in enumerate(dict.fromkeys(values))}
    codes = np.fromiter(map(code_of.__getitem__, values), np.int64, len(values))
    return list(code_of), torch.from_numpy(codes)


def _bags(vocabulary: Vocabulary, features: Sequence[list[str]]) -> Tensor:
    """The known features of each item, padded to one width."""
    index = vocabulary.index
    bags = [[index[feature] for feature in bag if feature in index] for bag in features]
    sizes = np.array(list(map(len, bags)))
    rows = np.zeros((len(bags), max(1, sizes.max())), np.int32)
    rows[np.arange(rows.shape[1]) < sizes[:, None]] = [number for bag in bags for number in bag]
    return torch.from_numpy(rows)
