"""The settings, which all stages share, and the presets."""

from dataclasses import dataclass

from stagewise import setting
from stagewise_adapters.neural.system import NeuralSettings


@dataclass(frozen=True)
class Settings(NeuralSettings):
    model_labelled: str | None = setting(
        None, "a folder of a teacher's annotation to learn from, as `distill` writes it", path=True
    )
    embeddings: str | None = setting(
        None, "a Hugging Face encoder, by name or folder, whose embeddings it reads", path=True
    )

    layers: int = setting(3, "BiLSTM layers over the words", minimum=1)
    word_size: int = setting(192, "width of those layers", minimum=2)
    segmenter_layers: int = setting(3, "BiLSTM layers over the raw text", minimum=1)
    segmenter_size: int = setting(128, "width of those layers", minimum=2)
    feature_size: int = setting(64, "width of a word's or an affix's embedding", minimum=2)
    piece_size: int = setting(160, "dimensions that are kept of `embeddings`", minimum=1)
    hidden_size: int = setting(160, "width of the arc scorer and the lemmatiser", minimum=1)
    label_size: int = setting(32, "width of the dependency label scorer", minimum=1)
    dropout: float = setting(
        0.3, "dropout for up to 100,000 words; it falls with more", minimum=0, maximum=0.999
    )

    words: int = setting(12_000_000, "most words to train on, over all passes", minimum=1)
    epochs: int = setting(30, "most passes over the data", minimum=1)
    batch_words: int = setting(2000, "words in an update; fewer on small data", minimum=1)
    gold_share: float = setting(
        0.2, "least share of the updates that are on the gold", minimum=0, maximum=1
    )
    learning_rate: float = setting(4e-3, "the peak rate above the embeddings", minimum=0)
    embedding_learning_rate: float = setting(4e-3, "the peak rate of embeddings", minimum=0)
    evaluations: int = setting(5, "most looks at the dev split", minimum=1)
    dev_words: int = setting(6000, "size of the dev sample that is scored; 0 for all", minimum=0)


PRESETS: dict[str, dict[str, object]] = {
    "quick": {
        "layers": 2,
        "segmenter_layers": 2,
        "segmenter_size": 96,
        "piece_size": 128,
        "hidden_size": 128,
        "dropout": 0.2,
        "words": 3_000_000,
        "epochs": 15,
        "batch_words": 1200,
        "embedding_learning_rate": 1e-2,
    },
    "paper": {
        "layers": 6,
        "word_size": 288,
        "segmenter_layers": 4,
        "segmenter_size": 160,
        "feature_size": 96,
        "piece_size": 256,
        "hidden_size": 256,
        "label_size": 48,
        "dropout": 0.42,
        "words": 13_000_000,
        "learning_rate": 3e-3,
    },
}
