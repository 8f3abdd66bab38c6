"""A system that trains, saves a model and has a setting."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from stagewise import Document, NLPSystem, Stage, setting


@dataclass(frozen=True)
class TaggerSettings:
    suffix_length: int = setting(3, "The longest ending that the model remembers.", minimum=0)


class SuffixTagger(NLPSystem):
    """Gives a word its most frequent tag, or else that of its longest known ending."""

    stages = {Stage.POS}
    settings_classes = {Stage.POS: TaggerSettings}

    def train(self, stage: Stage, train: Document, dev: Document | None, folder: Path) -> None:
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for sentence in train:
            for form, tag in zip(sentence.forms, sentence.upos or (), strict=False):
                if tag is not None:
                    for key in self._keys(form):
                        counts[key][tag] += 1
        best = {key: tags.most_common(1)[0][0] for key, tags in counts.items()}
        (folder / "tags.json").write_text(json.dumps(best))

    def load(self, stage: Stage, model: Path | None) -> None:
        assert model is not None  # the runner trains first, or passes --model
        self._tags: dict[str, str] = json.loads((model / "tags.json").read_text())

    def predict(self, stage: Stage, document: Document) -> Document:
        return document.map(lambda s: s.replace(upos=map(self._tag, s.forms)))

    def _tag(self, form: str) -> str:
        return next((self._tags[key] for key in self._keys(form) if key in self._tags), "X")

    def _keys(self, form: str) -> list[str]:
        """The word and then its endings, down to the empty one that every word shares."""
        word = form.lower()
        start = max(0, len(word) - self._suffix_length)
        return [f"={word}", *(f"-{word[i:]}" for i in range(start, len(word) + 1))]

    @cached_property
    def _suffix_length(self) -> int:
        settings: TaggerSettings = self.settings(Stage.POS)
        return settings.suffix_length
