"""The settings and presets of the three stages."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from stagewise import InputError, Stage, setting
from stagewise_adapters.neural.system import NeuralSettings


@dataclass(frozen=True)
class EncoderSettings(NeuralSettings):
    """What the three networks have in common."""

    epochs: int = setting(12, "passes over the training data", minimum=1)
    batch_size: int = setting(512, "words in an update; fewer on a small treebank", minimum=1)
    optimizer: Literal["adam", "sgd"] = setting("adam", "sgd has momentum 0.9")
    learning_rate: float = setting(0.003, "the peak, after which it falls to zero", minimum=0)
    weight_decay: float = setting(0.05, "pull of the weights towards zero", minimum=0)
    dropout: float = setting(0.3, "share of units dropped", minimum=0, maximum=0.9)
    rare_dropout: float = setting(
        1.0, "a feature seen n times is hidden with probability this / (this + n)", minimum=0
    )
    window_layers: int = setting(3, "feed-forward layers over neighbouring positions", minimum=0)
    window_size: int = setting(128, "width of those layers", minimum=1)


@dataclass(frozen=True)
class SegmenterSettings(EncoderSettings):
    batch_size: int = setting(1024, "characters in an update; fewer on a small treebank", minimum=1)
    window_layers: int = setting(4, "feed-forward layers over neighbouring characters", minimum=0)
    character_size: int = setting(64, "width of a character's embedding", minimum=1)
    bigram_size: int = setting(32, "width of a character pair's embedding", minimum=1)


@dataclass(frozen=True)
class TaggerSettings(EncoderSettings):
    word_size: int = setting(64, "width of a word's embedding", minimum=1)
    spelling_size: int = setting(48, "width of each affix, letter and shape embedding", minimum=1)


@dataclass(frozen=True)
class ParserSettings(EncoderSettings):
    epochs: int = setting(12, "passes of local pretraining", minimum=1)
    dropout: float = setting(0.25, "share of units dropped", minimum=0, maximum=0.9)
    window_layers: int = setting(2, "feed-forward layers over neighbouring words", minimum=0)
    word_size: int = setting(64, "width of a word's embedding", minimum=1)
    tag_size: int = setting(32, "width of the tags' embedding", minimum=1)
    label_size: int = setting(32, "width of an arc label's embedding", minimum=1)
    spelling_size: int = setting(16, "width of each affix, letter and shape embedding", minimum=0)
    hidden_sizes: tuple[int, ...] = setting((256, 256), "widths of the hidden layers", minimum=1)
    tag_dropout: float = setting(0.1, "share of words whose tags are hidden", minimum=0, maximum=1)
    global_epochs: int = setting(6, "passes of global training; 0 leaves it out", minimum=0)
    global_batch_size: int = setting(512, "words in an update of global training", minimum=1)
    global_learning_rate: float = setting(0.001, "the peak in global training", minimum=0)
    training_beam: int = setting(8, "beam of global training", minimum=2, maximum=256)
    restart: bool = setting(True, "after an early update, search on from the gold state")
    beam: int = setting(8, "beam of prediction", minimum=1, maximum=256, trains=False)

    def __post_init__(self) -> None:
        if not self.hidden_sizes:
            raise InputError("hidden_sizes needs at least one width, as in hidden_sizes=200+200")


PRESETS: Mapping[str, Mapping[Stage, Mapping[str, object]]] = {
    "quick": {
        Stage.TOKENIZATION: {"epochs": 4, "dropout": 0.2},
        Stage.POS: {"epochs": 4, "dropout": 0.2},
        Stage.DEPENDENCY: {"epochs": 4, "global_epochs": 2, "dropout": 0.15},
    },
    # The parser as its authors built it. Their segmenter and tagger are only trained for longer.
    "paper": {
        Stage.TOKENIZATION: {"epochs": 30},
        Stage.POS: {"epochs": 30},
        Stage.DEPENDENCY: {
            "window_layers": 0,
            "spelling_size": 0,
            "hidden_sizes": (200, 200),
            "optimizer": "sgd",
            "learning_rate": 0.02,
            "global_learning_rate": 0.02,
            "weight_decay": 1e-4,
            "dropout": 0.0,
            # Two actions a word make their batch of 32.
            "batch_size": 16,
            "global_epochs": 10,
            "training_beam": 32,
            "beam": 32,
            "restart": False,
        },
    },
}
