"""A metric and a factor. Once the package is installed, every command has them."""

import stagewise
from stagewise import Sentence

OPEN_CLASSES = {"ADJ", "ADV", "INTJ", "NOUN", "PROPN", "VERB"}


def is_open_class(sentence: Sentence) -> list[bool]:
    return [tag in OPEN_CLASSES for tag in sentence.upos]


@stagewise.metric("OpenUPOS", stage="pos", only=is_open_class)
def open_class_tag(gold: Sentence, system: Sentence) -> list[bool]:
    """The universal tag is right, over open-class words."""
    return [ours == theirs for ours, theirs in zip(gold.upos, system.upos, strict=True)]


@stagewise.factor("word_length")
def word_length(sentence: Sentence) -> list[int]:
    """Characters in the word."""
    return [len(form) for form in sentence.forms]
