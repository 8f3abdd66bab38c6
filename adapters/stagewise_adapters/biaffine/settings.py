"""The settings of each stage, and the presets."""

from dataclasses import dataclass
from typing import Literal

from stagewise import Stage, setting
from stagewise_adapters.neural.system import NeuralSettings


def _rate(default: float, help: str) -> float:
    return setting(default, help, minimum=0, maximum=0.999)


@dataclass(frozen=True)
class EncoderSettings(NeuralSettings):
    """What the stages have in common. The defaults are the tagger's."""

    vectors: str | None = setting(None, "a GloVe or word2vec text file", path=True)
    vector_words: int = setting(100_000, "vectors kept besides the training words'", minimum=0)
    bert: str | None = setting(None, "a BERT model's name or folder", path=True)
    bert_size: int = setting(256, "width that BERT features are projected to", minimum=1)

    word_size: int = setting(64, "word embeddings", minimum=1)
    character_size: int = setting(48, "first and last character embeddings", minimum=1)
    spelling_size: int = setting(64, "affix, n-gram and shape embeddings", minimum=1)
    layers: int = setting(2, "BiLSTM layers", minimum=1)
    hidden_size: int = setting(128, "LSTM width in each direction", minimum=1)
    residual: bool = setting(True, "add each upper layer's input to its output")

    dropout: float = _rate(0.33, "dropout on inputs and between layers")
    word_dropout: float = _rate(0.3, "chance of hiding a word's embedding; more for rare words")
    spelling_dropout: float = _rate(0.05, "chance of hiding a word's characters and affixes")

    epochs: int = setting(30, "most passes over the data", minimum=1)
    steps: int = setting(2400, "most updates", minimum=1)
    batch_words: int = setting(500, "words in an update; fewer on tiny treebanks", minimum=1)
    learning_rate: float = setting(4e-3, "Adam's peak rate", minimum=0)
    beta2: float = _rate(0.98, "Adam's second beta")
    weight_decay: float = setting(0.2, "decoupled weight decay", minimum=0)
    schedule: Literal["linear", "exponential"] = setting(
        "linear", "warm up and fall to zero, or shrink by 0.75 every 5,000 updates"
    )
    clip: float = setting(5.0, "largest gradient norm; 0 for no limit", minimum=0)
    average: float = _rate(0.998, "decay of the weights' moving average; 0 for none")
    evaluations: int = setting(8, "most looks at the dev split", minimum=1)


@dataclass(frozen=True)
class TagReaderSettings(EncoderSettings):
    tag_size: int = setting(64, "tag and feature embeddings; 0 reads no tags", minimum=0)
    tag_dropout: float = _rate(0.12, "chance of hiding a word's tags")


@dataclass(frozen=True)
class LemmatizerSettings(TagReaderSettings):
    layers: int = setting(1, "BiLSTM layers", minimum=1)
    epochs: int = setting(20, "most passes over the data", minimum=1)


@dataclass(frozen=True)
class ParserSettings(TagReaderSettings):
    layers: int = setting(3, "BiLSTM layers", minimum=1)
    hidden_size: int = setting(160, "LSTM width in each direction", minimum=1)
    arc_size: int = setting(256, "width of the arc scorer", minimum=1)
    label_size: int = setting(64, "width of the label scorer", minimum=1)
    distance: bool = setting(True, "add a score for each arc's length and direction")
    spelling_dropout: float = _rate(0.25, "chance of hiding a word's characters and affixes")
    epochs: int = setting(50, "most passes over the data", minimum=1)
    steps: int = setting(6000, "most updates", minimum=1)


SETTINGS: dict[Stage, type] = {
    Stage.POS: EncoderSettings,
    Stage.LEMMA: LemmatizerSettings,
    Stage.DEPENDENCY: ParserSettings,
}

_QUICK = {"epochs": 15, "dropout": 0.2, "learning_rate": 6e-3, "evaluations": 2}
_PAPER = {
    "word_size": 100,
    "layers": 3,
    "hidden_size": 400,
    "residual": False,
    "word_dropout": 0.33,
    "epochs": 50_000,
    "steps": 50_000,
    "batch_words": 5000,
    "learning_rate": 2e-3,
    "beta2": 0.9,
    "weight_decay": 0.0,
    "schedule": "exponential",
    "average": 0.0,
    "evaluations": 500,
}
_PAPER_TAGS = {**_PAPER, "tag_size": 100, "tag_dropout": 0.33}

PRESETS: dict[str, dict[Stage, dict[str, object]]] = {
    "quick": {
        Stage.POS: {**_QUICK, "layers": 1, "steps": 1200},
        Stage.LEMMA: {**_QUICK, "steps": 800},
        Stage.DEPENDENCY: {
            **_QUICK,
            "layers": 2,
            "hidden_size": 128,
            "arc_size": 128,
            "label_size": 48,
            "steps": 1400,
        },
    },
    "paper": {
        Stage.POS: _PAPER,
        Stage.LEMMA: _PAPER_TAGS,
        Stage.DEPENDENCY: {**_PAPER_TAGS, "arc_size": 500, "label_size": 100, "distance": False},
    },
}
