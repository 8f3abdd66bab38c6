"""Tokenization as a choice of what ends at each character: a word, a token or a sentence."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from stagewise import Sentence
from stagewise_adapters.neural.batching import Indices, Scores
from stagewise_adapters.neural.characters import Characters
from stagewise_adapters.neural.multiwords import expand, learn_expansions
from stagewise_adapters.neural.vocabulary import IGNORE
from stagewise_adapters.sentences import from_tokens

# What ends at a character: nothing, a word inside a token ("do" in "don't"), a token, or a token
# whose words do not spell it ("du" for "de le").
NOTHING, WORD, TOKEN, FUSED_TOKEN = range(4)


class EndDecoder:
    def __init__(self, classes: dict[str, Any]) -> None:
        self.classes = classes

    @staticmethod
    def learn_classes(sentences: Sequence[Sentence]) -> dict[str, Any]:
        tokens = [token.form for sentence in sentences for token in sentence.tokens()]
        return {
            "expansions": learn_expansions(sentences),
            "spaces_in_tokens": any(len(token.split()) > 1 for token in tokens),
            "ends": np.unique(np.concatenate([gold_ends(s) for s in sentences])).tolist(),
        }

    def decide(self, scores: Scores, spaced: Sequence[bool]) -> Indices:
        """For each character, what ends there, and whether a sentence would."""
        unseen = [end for end in (WORD, FUSED_TOKEN) if end not in self.classes["ends"]]
        ends = scores[:, :-1].copy()
        ends[:, unseen] = -np.inf
        ends[spaced, WORD] = -np.inf
        if not self.classes["spaces_in_tokens"]:
            ends[spaced, NOTHING] = -np.inf
        return np.stack([ends.argmax(axis=1), scores[:, -1] > 0], axis=1)

    def sentences(self, characters: Characters, decisions: Indices) -> Iterator[Sentence]:
        ends, breaks = decisions.T.tolist()
        ends[-1], breaks[-1] = max(ends[-1], TOKEN), True
        tokens: list[tuple[str, Sequence[str], bool]] = []
        cuts = [0]
        for stop, end in enumerate(ends, 1):
            if end != NOTHING:
                cuts.append(stop)
            if end < TOKEN:
                continue
            token = characters.form(cuts[0], stop)
            words = [characters.form(*cut) for cut in pairwise(cuts)] if cuts[2:] else [token]
            if end == FUSED_TOKEN:
                words = max(expand(token, self.classes["expansions"]), words, key=len)
            tokens.append((token, words if words[1:] else [token], characters.spaced[stop - 1]))
            cuts = [stop]
            if breaks[stop - 1]:
                yield from_tokens(tokens)
                tokens = []


def running_text(sentences: Iterable[Sentence]) -> str:
    return "".join(t.form + " " if t.space_after else t.form for s in sentences for t in s.tokens())


def gold_ends(sentence: Sentence) -> Indices:
    ends: list[int] = []
    for token in sentence.tokens():
        surface = "".join(token.form.split())
        words = ["".join(form.split()) for form in sentence.forms[token.first - 1 : token.last]]
        fused = "".join(words) != surface
        for word in filter(None, [surface] if fused else words):
            ends += [NOTHING] * (len(word) - 1) + [WORD]
        if surface:
            ends[-1] = FUSED_TOKEN if fused else TOKEN
    return np.array(ends, np.int64)


def gold_breaks(ends: Indices, *, followed: bool) -> Indices:
    """Where the encoder's input ends with the sentence, the break would give itself away."""
    breaks = np.where(ends >= TOKEN, 0, IGNORE)
    breaks[-1] = 1 if followed else IGNORE
    return breaks
