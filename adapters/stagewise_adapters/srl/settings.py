"""What users can set in each stage, and the presets. It imports without torch."""

from dataclasses import dataclass
from typing import Literal, get_args

from stagewise import InputError, Stage, setting
from stagewise_adapters.neural.system import NeuralSettings

Incorporation = Literal["none", "input", "lisa", "relawe"]
Representation = Literal["dep", "rel", "deppath", "relpath"]
Extra = Literal["lemma", "feats", "suffix", "sense", "offset"]

PATHS = ("deppath", "relpath")
# The paper's best for each method.
_BEST_REPRESENTATION = {"input": PATHS, "lisa": ("dep", "relpath"), "relawe": PATHS}


@dataclass(frozen=True)
class PredicateSettings(NeuralSettings):
    trees: bool = setting(True, "read heads and labels; off with incorporation=none")
    word_size: int = setting(64, "width of the word embeddings", minimum=1)
    hidden_size: int = setting(192, "width of the hidden layer", minimum=1)
    dropout: float = setting(0.3, "on the hidden layer and its input", minimum=0, maximum=0.99)
    word_dropout: float = setting(0.1, "share of inputs made unknown", minimum=0, maximum=1)
    learning_rate: float = setting(0.004, "at its peak", minimum=0)
    batch_words: int = setting(1500, "words in a batch", minimum=1)
    epochs: int = setting(10, "passes over the training data", minimum=1)
    steps: int | None = setting(None, "stop after this many updates", minimum=1)


@dataclass(frozen=True)
class RoleSettings(NeuralSettings):
    incorporation: Incorporation = setting("relawe", "where syntax enters the model")
    representation: tuple[Representation, ...] = setting(
        (), "one or two, as in dep+rel; by default deppath+relpath, or dep+relpath for LISA"
    )
    max_path_arcs: int = setting(4, "longer RelPaths share one symbol", minimum=0)
    min_path_count: int = setting(10, "rarer RelPaths share that symbol", minimum=1)
    extras: tuple[Extra, ...] | None = setting(get_args(Extra), "inputs that the paper lacks")

    vectors: str | None = setting(None, "a GloVe or word2vec file", path=True)
    bert: str | None = setting(None, "a Hugging Face model's name or folder", path=True)
    hdf5: str | None = setting(None, "ELMo or other precomputed contextual vectors", path=True)

    word_size: int = setting(64, "width of the word embeddings", minimum=1)
    tag_size: int = setting(32, "width of the tag embeddings", minimum=1)
    predicate_size: int = setting(64, "width of the predicate embeddings", minimum=1)
    syntax_size: int = setting(32, "width of each representation in Input and LISA", minimum=1)
    blocks: int = setting(4, "self-attention blocks", minimum=1)
    syntax_blocks: int = setting(
        0, "RelAwe acts up to this block, LISA in it; 0: the last, or LISA's middle one", minimum=0
    )
    head_size: int = setting(32, "width of a head; the model has as many as fit", minimum=1)
    hidden_size: int = setting(320, "width of the feed-forward layer", minimum=1)

    residual_dropout: float = setting(0.1, "on each sublayer's output", minimum=0, maximum=0.99)
    attention_dropout: float = setting(0.0, "on attention weights", minimum=0, maximum=0.99)
    hidden_dropout: float = setting(0.0, "inside the feed-forward layer", minimum=0, maximum=0.99)
    word_dropout: float = setting(0.1, "share of inputs made unknown", minimum=0, maximum=1)
    label_smoothing: float = setting(0.1, "probability shared by all roles", minimum=0, maximum=1)

    optimizer: Literal["adamw", "adadelta"] = setting(
        "adamw", "adamw warms up, decays and clips; adadelta keeps its rate"
    )
    learning_rate: float = setting(0.002, "at its peak", minimum=0)
    batch_words: int = setting(768, "words in a batch, counted for each predicate", minimum=1)
    window: int | None = setting(16, "train mostly on this many words at the predicate", minimum=1)
    min_batches: int = setting(20, "in an epoch: a small corpus gets smaller batches", minimum=1)
    epochs: int | None = setting(6, "passes over the training data", minimum=1)
    steps: int | None = setting(None, "stop after this many updates", minimum=1)
    evaluations: int = setting(3, "times that dev is scored, to keep the best weights", minimum=1)
    fused_attention: bool = setting(True, "use torch's fused kernel")
    sorted_batches: bool = setting(True, "batch sentences of similar length")

    def __post_init__(self) -> None:
        chosen = self.representation or _BEST_REPRESENTATION.get(self.incorporation, ())
        if len(chosen) > 2 or len(set(chosen)) < len(chosen):
            raise InputError(
                "representation takes one or two different values of dep, rel, deppath and "
                f"relpath, not {'+'.join(chosen)}"
            )
        if self.incorporation == "lisa" and "deppath" in chosen:
            raise InputError(
                "LISA cannot use deppath: its attention head copies each word's syntactic head, "
                "and a DepPath holds only two distances. Set representation to dep, dep+rel or "
                "dep+relpath, or choose another incorporation."
            )
        if self.epochs is None and self.steps is None:
            raise InputError("epochs and steps cannot both be none: training would never end")
        # One spelling for each model, so that it is trained once.
        ordered = [name for name in get_args(Representation) if name in chosen]
        extras = [name for name in get_args(Extra) if name in (self.extras or ())]
        object.__setattr__(self, "representation", tuple(ordered) if self.trees else ())
        object.__setattr__(self, "extras", tuple(extras))
        # In the last block, LISA's head would have no layer after it to use what it copies.
        usual = (self.blocks + 1) // 2 if self.incorporation == "lisa" else self.blocks
        object.__setattr__(self, "syntax_blocks", min(self.syntax_blocks or usual, self.blocks))

    @property
    def trees(self) -> bool:
        return self.incorporation != "none"

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(name for name in self.representation if name in PATHS)


PRESETS: dict[str, dict[Stage, dict[str, object]]] = {
    "quick": {
        Stage.PREDICATE: {"epochs": 5},
        Stage.SRL: {
            "word_size": 48,
            "predicate_size": 48,
            "syntax_size": 16,
            "blocks": 3,
            "hidden_size": 256,
            "residual_dropout": 0.0,
            "learning_rate": 0.003,
            "epochs": 3,
            "evaluations": 1,
        },
    },
    "paper": {
        Stage.SRL: {
            "extras": (),
            "word_size": 100,
            "tag_size": 50,
            "predicate_size": 100,
            "syntax_size": 50,
            "blocks": 10,
            "syntax_blocks": 5,
            "head_size": 25,
            "hidden_size": 800,
            "residual_dropout": 0.3,
            "attention_dropout": 0.2,
            "hidden_dropout": 0.2,
            "word_dropout": 0.0,
            "label_smoothing": 0.1,
            "optimizer": "adadelta",
            "learning_rate": 1.0,
            "batch_words": 4096,
            "window": None,
            "min_batches": 1,
            "epochs": None,
            "steps": 200_000,
            "evaluations": 100,
        },
    },
}
