"""The segmenter: sentences, tokens and words from a window of characters."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from stagewise import Document, InputError, Sentence
from stagewise_adapters.neural.batching import Indices
from stagewise_adapters.neural.characters import BLANK_LINE, Characters
from stagewise_adapters.neural.multiwords import expand, learn_expansions
from stagewise_adapters.neural.training import Trainer
from stagewise_adapters.sentences import from_tokens
from stagewise_adapters.syntaxnet.characters import (
    LONGEST_ENTRY,
    NO_END,
    SENTENCE_END,
    TOKEN_END,
    Lexicon,
    Segmentation,
    character_features,
    fold_characters,
    token_spans,
)
from stagewise_adapters.syntaxnet.component import Component, batch_size
from stagewise_adapters.syntaxnet.encoder import Inputs, RareFeatureDropout, WindowEncoder
from stagewise_adapters.syntaxnet.features import FeatureVocabularies, common_features
from stagewise_adapters.syntaxnet.settings import SegmenterSettings

# The network sees this many characters at once, however long the text.
_PORTION = 4096
# Training reads stretches of this many characters, cut anywhere.
_STRETCH = 128
_FOLDS = 10
# The outputs: a character's place in its token (alone, last, first, inner), and two yes-or-nos.
_PLACES, _SENTENCE, _MULTIWORD = slice(0, 4), 4, 5


class Segmenter(Component):
    def __init__(self, settings: SegmenterSettings, learned: dict[str, Any]) -> None:
        super().__init__(settings, learned)
        self.vocabularies = FeatureVocabularies(learned["features"])
        self.lexicon = Lexicon(learned["lexicon"])
        sizes = {"character": settings.character_size, "bigram": settings.bigram_size}
        self.encoder = WindowEncoder(
            self.vocabularies, sizes | {"kind": 16, "lexicon": 16}, settings
        )
        self.output = nn.Linear(self.encoder.size, _MULTIWORD + 1)

    @classmethod
    def fit(
        cls, settings: SegmenterSettings, train: Document, dev: Document | None, trainer: Trainer
    ) -> Self:
        gold = Segmentation.of(train.sentences)
        count = len(gold.ends)
        if not count:
            raise InputError("the training data has no text to learn from")
        lexicon, matches = _held_out_matches(gold)
        features = character_features(gold.characters, matches)
        learned = {
            "features": common_features(features, {"bigram": 2}),
            "lexicon": sorted(lexicon.entries),
            "expansions": learn_expansions(train),
            "spaces_in_tokens": bool((gold.ends[np.array(gold.characters.spaced)] == NO_END).any()),
        }
        segmenter = cls(settings, learned).to(trainer.device)
        inputs = Inputs(segmenter.vocabularies.encode(features), np.array([count]))
        drop_rare = RareFeatureDropout(inputs, settings.rare_dropout)
        stretch, size = min(_STRETCH, count), batch_size(settings, count)
        inner = gold.ends == NO_END
        targets = np.stack([2 * inner + np.roll(inner, 1), gold.ends, gold.multiword], axis=1)

        def batches(rng: np.random.Generator) -> list[Indices]:
            starts = rng.permutation(np.arange(0, count, stretch) + rng.integers(stretch))
            return np.array_split(starts, max(1, len(starts) // max(1, size // stretch)))

        def loss(starts: Indices) -> Tensor:
            positions = (starts[:, None] + np.arange(stretch)).ravel() % count
            chosen = {name: numbers[positions] for name, numbers in inputs.features.items()}
            scores = segmenter(drop_rare(Inputs(chosen, np.full(len(starts), stretch))))
            return _loss(scores, torch.from_numpy(targets[positions]).to(trainer.device))

        held_out = Segmentation.of(dev.sentences if dev else ())
        segmenter.run_phase(
            trainer,
            settings,
            batches=batches,
            loss=loss,
            score=(lambda: segmenter.f1(held_out)) if len(held_out.ends) else None,
            metric="Tokens",
        )
        return segmenter

    def forward(self, inputs: Inputs) -> Tensor:
        scores: Tensor = self.output(self.encoder(inputs))
        return scores[: inputs.lengths.sum()].float()

    def predict(self, document: Document, settings: SegmenterSettings) -> Iterator[Sentence]:
        for paragraph in BLANK_LINE.split(document.text or ""):
            characters, tokens, start = Characters.of(paragraph), [], 0
            for offset, ends, multiword in self.classify(characters):
                for last in np.flatnonzero(ends).tolist():
                    stop = offset + last + 1
                    form, start = characters.form(start, stop), stop
                    words = expand(form, self.learned["expansions"]) if multiword[last] else []
                    is_spaced = characters.spaced[stop - 1]
                    tokens.append((form, words if len(words) > 1 else [form], is_spaced))
                    if ends[last] == SENTENCE_END:
                        yield from_tokens(tokens)
                        tokens = []

    def classify(self, characters: Characters) -> Iterator[tuple[int, Indices, Indices]]:
        """For each portion: its offset, what ends at each character, and if that is a multiword.

        The portions overlap by all that the network can see, so the cuts change nothing.
        """
        count, margin = len(characters.text), self.encoder.reach + LONGEST_ENTRY + 1
        for offset in range(0, count, _PORTION):
            start = max(0, offset - margin)
            part = characters.part(start, offset + _PORTION + margin)
            features = character_features(part, self.lexicon.matches(fold_characters(part.text)))
            inputs = Inputs(self.vocabularies.encode(features), np.array([len(part.text)]))
            scores = self(inputs).cpu()
            alone, last, first, _ = scores[:, _PLACES].softmax(dim=1).numpy().T
            # A character says whether it ends a token, and the next whether it starts one.
            cut = alone + last + np.roll(alone + first, -1) > 1
            if not self.learned["spaces_in_tokens"]:
                cut |= np.array(part.spaced)
            sentence, multiword = (scores[:, [_SENTENCE, _MULTIWORD]] > 0).numpy().T
            ends = cut * np.where(sentence, SENTENCE_END, TOKEN_END)
            if offset + _PORTION >= count:
                ends[-1] = SENTENCE_END
            own = slice(offset - start, offset - start + _PORTION)
            yield offset, ends[own], multiword[own]

    def f1(self, gold: Segmentation) -> float:
        """Token F1. A token must also be right about ending a sentence and being a multiword."""
        _, ends, multiword = zip(*self.classify(gold.characters), strict=True)
        found = _units(np.concatenate(ends), np.concatenate(multiword))
        wanted = _units(gold.ends, gold.multiword)
        return 200 * len(found & wanted) / (len(found) + len(wanted))


def _units(ends: Indices, multiword: Indices) -> set[tuple[int, ...]]:
    return {(a, b, int(ends[b - 1]), int(multiword[b - 1])) for a, b in token_spans(ends)}


def _loss(scores: Tensor, targets: Tensor) -> Tensor:
    places, ends, multiword = targets.T
    answers = torch.stack([ends == SENTENCE_END, multiword > 0], dim=1).float()
    at_token_ends = functional.binary_cross_entropy_with_logits(
        scores[:, _SENTENCE:], answers, (ends != NO_END).float()[:, None]
    )
    return functional.cross_entropy(scores[:, _PLACES], places) + 4 * at_token_ends


def _held_out_matches(gold: Segmentation) -> tuple[Lexicon, Indices]:
    """The lexicon, and matches in each part of the text against the tokens of the other parts.

    A lexicon that held every training token would teach the network that no new word exists.
    """
    folded, spans = fold_characters(gold.characters.text), token_spans(gold.ends)
    matches = []
    for low, high in pairwise(np.linspace(0, len(folded), _FOLDS + 1).astype(int).tolist()):
        others = Lexicon({folded[a:b] for a, b in spans if b <= low or a >= high})
        matches.append(others.matches(folded[low:high]))
    return Lexicon(folded[a:b] for a, b in spans), np.concatenate(matches, axis=1)
