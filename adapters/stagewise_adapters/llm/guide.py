"""What the model is shown of the training split: the layers, their labels and a few examples."""

from __future__ import annotations

import json
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from stagewise import Document, InputError, Sentence, Stage
from stagewise_adapters.llm.tasks import task_for
from stagewise_adapters.pretrained import UPOS

FILE = "examples.json"
_FORMAT_VERSION = 1
MOST_LABELS = 200
# Shorter examples teach little, and longer ones are paid for in every question.
_EXAMPLE_WORDS = range(5, 26)

_UNIVERSAL_LABELS = {
    "upos": " ".join(UPOS),
    "deprels": "acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj dep det "
    "discourse dislocated expl fixed flat goeswith iobj list mark nmod nsubj nummod obj obl orphan "
    "parataxis punct reparandum root vocative xcomp",
    "entities": "LOC ORG PER",
}


@dataclass(frozen=True)
class Guide:
    layers: Sequence[str]
    labels: dict[str, list[str]]
    # Each is a question and its answer.
    examples: Sequence[Sequence[str]] = field(default_factory=list)

    @classmethod
    def universal(cls, layers: Sequence[str]) -> Guide:
        """A guide with UD's labels and no examples. It has no XPOS, which each treebank defines."""
        if not (asked := [layer for layer in layers if layer != "xpos"]):
            raise InputError("XPOS cannot be asked for with examples=0: its tags would be unknown")
        return cls(asked, {n: text.split() for n, text in _UNIVERSAL_LABELS.items() if n in asked})

    @classmethod
    def learn(
        cls, stage: Stage, layers: Sequence[str], train: Document, count: int, seed: int
    ) -> Guide:
        if not (asked := list(filter(train.has, layers))):
            raise InputError(f"the training split has no {' or '.join(layers)}")
        task = task_for(stage, asked)
        usable = [sentence for sentence in train if task.unasked(sentence) is None]
        if count > len(usable):
            raise InputError(
                f"examples={count} is more than the {len(usable):,} usable training sentences"
            )
        draw = random.Random(seed).random  # its sequence is fixed, unlike that of `sample`
        # Most sentences have no entity, and such an example shows nothing.
        drawn = sorted(
            usable, key=lambda s: (s.entities == (), len(s) not in _EXAMPLE_WORDS, draw())
        )[:count]
        listed = [layer for layer in asked if layer not in ("lemmas", "heads", "senses")]
        return cls(
            asked,
            {layer: _commonest(train, layer) for layer in listed},
            [(task.question(sentence), task.answer(sentence)) for sentence in drawn],
        )

    def save(self, folder: Path) -> None:
        content = {"format_version": _FORMAT_VERSION, **asdict(self)}
        (folder / FILE).write_text(json.dumps(content, ensure_ascii=False, indent=1), "utf-8")

    @classmethod
    def load(cls, folder: Path) -> Guide:
        content = json.loads((folder / FILE).read_bytes())
        if content.pop("format_version") > _FORMAT_VERSION:
            raise InputError(f"{folder} was written by a newer release of Stagewise")
        return cls(**content)


def _commonest(train: Document, layer: str) -> list[str]:
    counts = Counter(label for sentence in train for label in _labels(sentence, layer))
    return sorted(label for label, _ in counts.most_common(MOST_LABELS))


def _labels(sentence: Sentence, layer: str) -> Iterator[str]:
    if layer == "entities":
        yield from (entity.type for entity in sentence.entities or ())
        return
    for value in filter(None, getattr(sentence, layer) or ()):
        text = value.role if layer == "arguments" else value
        yield from text.split("|") if layer in ("feats", "arguments") else [text]
