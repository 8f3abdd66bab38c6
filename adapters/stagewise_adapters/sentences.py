"""Builds the sentences that a system returns: from its tokens, or from a value for each word."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any

from stagewise import Multiword, Sentence


def from_tokens(tokens: Iterable[tuple[str, Sequence[str], bool]]) -> Sentence:
    """Each token is its form, the words that it stands for, and whether a space follows it."""
    forms: list[str] = []
    spaces: list[bool] = []
    multiwords = []
    for form, words, space_after in tokens:
        if len(words) > 1:
            multiwords.append(Multiword(len(forms) + 1, len(forms) + len(words), form))
        forms += words
        spaces += [True] * (len(words) - 1) + [space_after]
    return Sentence(tuple(forms), multiwords=tuple(multiwords), space_after=tuple(spaces))


def with_layers(sentences: Sequence[Sentence], **layers: Sequence[Any]) -> list[Sentence]:
    """The sentences with these layers, each of which has a value for every word of them all."""
    bounds = pairwise(accumulate(map(len, sentences), initial=0))
    return [
        sentence.replace(**{name: values[start:end] for name, values in layers.items()})
        for sentence, (start, end) in zip(sentences, bounds, strict=True)
    ]
