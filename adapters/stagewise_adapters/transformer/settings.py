"""The settings, which all stages share, and the presets."""

from dataclasses import dataclass

from stagewise import setting
from stagewise_adapters.neural.system import NeuralSettings


@dataclass(frozen=True)
class Settings(NeuralSettings):
    encoder: str = setting(
        "FacebookAI/xlm-roberta-base", "a Hugging Face encoder's name or folder", path=True
    )
    layers: int = setting(8, "the encoder's lowest layers that are kept; 0 for all", minimum=0)
    frozen_layers: int = setting(2, "the lowest layers that are not fine-tuned", minimum=0)
    window: int = setting(128, "pieces of raw text that are read at once", minimum=8)

    word_size: int = setting(512, "width of a word's vector", minimum=2)
    hidden_size: int = setting(256, "width of the segmenter, arc and role scorers", minimum=1)
    label_size: int = setting(96, "width of the dependency label scorer", minimum=1)
    dropout: float = setting(0.15, "dropout above the encoder", minimum=0, maximum=0.999)
    encoder_dropout: float = setting(0.05, "dropout in the encoder", minimum=0, maximum=0.999)

    epochs: int = setting(30, "most passes over the data", minimum=1)
    steps: int = setting(1300, "most updates", minimum=1)
    batch_pieces: int = setting(512, "pieces in an update; fewer on tiny treebanks", minimum=1)
    learning_rate: float = setting(1.5e-3, "AdamW's peak rate above the encoder", minimum=0)
    encoder_learning_rate: float = setting(1.5e-4, "AdamW's peak rate in the encoder", minimum=0)
    role_epochs: int = setting(8, "further passes for the role labeller alone", minimum=0)
    evaluations: int = setting(3, "most looks at the dev split", minimum=1)
    dev_words: int = setting(4000, "size of the dev sample that is scored; 0 for all", minimum=0)


PRESETS: dict[str, dict[str, object]] = {
    "quick": {
        "layers": 6,
        "steps": 560,
        "batch_pieces": 384,
        "dropout": 0.1,
        "learning_rate": 2e-3,
        "encoder_learning_rate": 2e-4,
        "role_epochs": 2,
        "evaluations": 2,
        "dev_words": 2000,
    },
    "paper": {
        "layers": 0,
        "frozen_layers": 0,
        "window": 256,
        "dropout": 0.33,
        "encoder_dropout": 0.1,
        "steps": 20_000,
        "batch_pieces": 2048,
        "learning_rate": 1e-3,
        "encoder_learning_rate": 5e-5,
        "role_epochs": 0,
        "evaluations": 30,
        "dev_words": 0,
    },
}
