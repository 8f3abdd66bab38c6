"""The whole model: the encoder, a segmenter on its pieces, and a head for each later stage."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from torch import Tensor, nn

from stagewise import Sentence, Stage
from stagewise_adapters.neural.dropout import dropout
from stagewise_adapters.neural.joint.heads import (
    EntityTagger,
    Head,
    Lemmatizer,
    Parser,
    PredicateFinder,
    Steps,
    Tagger,
)
from stagewise_adapters.neural.model_config import reading_model
from stagewise_adapters.neural.model_files import WEIGHTS, load_model, save_model
from stagewise_adapters.transformer.context import context_lstm, in_context
from stagewise_adapters.transformer.encoder import Encoder
from stagewise_adapters.transformer.pieces import Splitter
from stagewise_adapters.transformer.roles import RoleLabeller
from stagewise_adapters.transformer.settings import Settings
from stagewise_adapters.transformer.tokenization.segmenter import Segmenter
from stagewise_adapters.transformer.tokenization.segments import SegmentDecoder

_FORMAT = 1
HEADS: dict[Stage, type[Head]] = {
    Stage.POS: Tagger,
    Stage.LEMMA: Lemmatizer,
    Stage.DEPENDENCY: Parser,
    Stage.PREDICATE: PredicateFinder,
    Stage.SRL: RoleLabeller,
    Stage.NER: EntityTagger,
}


class WordReader(nn.Module):
    """A word's vector: its first and last pieces, and a BiLSTM over the sentence's words."""

    def __init__(self, settings: Settings, size: int) -> None:
        super().__init__()
        self.rate = settings.dropout
        self.projection = nn.Linear(2 * size, settings.word_size)
        self.lstm = context_lstm(settings.word_size)

    def forward(self, states: Tensor, edges: Tensor, lengths: Tensor) -> Tensor:
        ends = states[edges].flatten(1)
        words = self.projection(dropout(ends, self.rate, self.training))
        return in_context(self.lstm, words, lengths)


class Network(nn.Module):
    """`classes` has what each of the trained stages may predict."""

    def __init__(
        self, settings: Settings, encoder: Encoder, splitter: Splitter, classes: dict[str, Any]
    ) -> None:
        super().__init__()
        self.settings, self.splitter, self.classes = settings, splitter, classes
        self.encoder = encoder
        self.segmenter = None
        if Stage.TOKENIZATION in classes:
            self.segmenter = Segmenter(settings, classes[Stage.TOKENIZATION], encoder.size)
        self.reader = WordReader(settings, encoder.size)
        self.heads = nn.ModuleDict(
            {str(s): kind(settings, classes[s]) for s, kind in HEADS.items() if s in classes}
        )

    @classmethod
    def untrained(
        cls, stages: Sequence[Stage], settings: Settings, sentences: Sequence[Sentence]
    ) -> Self:
        texts = [sentence.text for sentence in sentences]
        encoder, splitter = Encoder.pretrained(settings, texts)
        splitter.warn_of_unknown_script(texts)
        kinds: dict[Stage, type[SegmentDecoder | Head]] = {
            Stage.TOKENIZATION: SegmentDecoder,
            **HEADS,
        }
        classes = {str(stage): kinds[stage].learn_classes(sentences) for stage in stages}
        return cls(settings, encoder, splitter, classes)

    @classmethod
    def load(cls, folder: Path) -> Self:
        config, weights = load_model(folder, format=_FORMAT)
        with reading_model(folder, f"{WEIGHTS} as `transformer` writes them", RuntimeError):
            encoder, splitter = Encoder.rebuild(config["encoder"]), Splitter(config["splitter"])
            network = cls(Settings(**config["settings"]), encoder, splitter, config["classes"])
            network.load_state_dict(weights, assign=True)
        return network.eval()

    def save(self, folder: Path) -> None:
        save_model(folder, self, self.config(), format=_FORMAT)

    def config(self) -> dict[str, Any]:
        return {
            "settings": dataclasses.asdict(self.settings),
            "classes": self.classes,
            "encoder": self.encoder.description,
            "splitter": self.splitter.description,
        }

    def steps(self) -> Steps:
        """All that prediction runs above the encoder."""
        steps: Steps = {"words": self.reader.forward}
        if self.segmenter is not None:
            steps["segments"] = self.segmenter.forward
        for stage in self.heads:
            steps |= self.head(stage).steps()
        return steps

    def head(self, stage: str) -> Head:
        head = self.heads[stage]
        assert isinstance(head, Head)
        return head
