"""UDPipe's options, under its own names. It ignores a misspelt one, so each is declared here."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from stagewise import InputError, Stage, setting

_EARLY_STOPPING = "Keep the pass that does best on the dev split"
_ORACLES = {
    "projective": ("dynamic", "static"),
    "swap": ("static_lazy", "static_eager"),
    "link2": ("static",),
}


@dataclass(frozen=True)
class TokenizerSettings:
    epochs: int = setting(30, "Rounds of 10,000 segments, whatever the data's size", minimum=1)
    dimension: Literal[16, 24, 64] = setting(24, "Size of the embeddings and the GRU")
    segment_size: int = setting(50, "Characters in a segment", minimum=10, maximum=10_000)
    batch_size: int = setting(50, "Segments in a batch", minimum=1, maximum=10_000)
    learning_rate: float = setting(0.005, "Adam's first rate", minimum=1e-9)
    learning_rate_final: float = setting(0.0, "The last rate; 0 for no decay", minimum=0)
    dropout: float = setting(0.1, "Dropout on embeddings and states", minimum=0, maximum=0.99)
    initialization_range: float = setting(0.5, "Largest initial weight", minimum=0)
    tokenize_url: bool = setting(True, "Keep URLs and e-mail addresses whole")
    allow_spaces: bool | None = setting(None, "Tokens may hold spaces; by default, as in the data")
    early_stopping: bool = setting(True, _EARLY_STOPPING)


@dataclass(frozen=True)
class TaggerSettings:
    iterations: int = setting(10, "Passes over the training data", minimum=1)
    templates: Literal["tagger", "lemmatizer"] = setting("tagger", "The perceptron's features")
    use_xpostag: bool = setting(True, "Model XPOS")
    use_feats: bool = setting(True, "Model morphological features")
    guesser_suffix_len: int = setting(4, "Longest suffix of the guesser", minimum=0, maximum=50)
    guesser_suffix_rules: int = setting(8, "Rules for each suffix", minimum=1, maximum=255)
    guesser_prefixes_max: int = setting(4, "Prefixes that the guesser keeps", minimum=0)
    guesser_prefix_min_count: int = setting(10, "Fewest uses of a kept prefix", minimum=1)
    guesser_enrich_dictionary: int = setting(6, "Guesses added to each known form", minimum=0)
    dictionary_max_form_analyses: int = setting(0, "Analyses of a form; 0 for all", minimum=0)
    dictionary_file: str | None = setting(
        None, "Extra analyses: form, lemma, UPOS, XPOS and features, between tabs", path=True
    )
    prune_features: bool = setting(False, "Drop features that no gold tag has")
    early_stopping: bool = setting(True, _EARLY_STOPPING)


@dataclass(frozen=True)
class LemmatizerSettings(TaggerSettings):
    """The defaults are those of the second tagger in UDPipe's `models=2`."""

    templates: Literal["tagger", "lemmatizer"] = setting("lemmatizer", "The perceptron's features")
    use_xpostag: bool = setting(False, "Model XPOS")
    use_feats: bool = setting(False, "Model morphological features")


@dataclass(frozen=True)
class ParserSettings:
    iterations: int = setting(10, "Passes over the training data", minimum=1)
    transition_system: Literal["projective", "swap", "link2"] = setting(
        "projective", "`swap` and `link2` can build non-projective trees"
    )
    transition_oracle: Literal["dynamic", "static", "static_lazy", "static_eager"] | None = setting(
        None, "By default, the best one for the transition system"
    )
    structured_interval: int = setting(8, "Search after every Nth tree; 0 for never", minimum=0)
    single_root: bool | None = setting(None, "One root in each tree; by default, as in the data")
    hidden_layer: int = setting(200, "Size of the hidden layer", minimum=1)
    batch_size: int = setting(10, "Transitions in a batch", minimum=1)
    learning_rate: float = setting(0.02, "SGD's first rate", minimum=1e-9)
    learning_rate_final: float = setting(0.001, "The last rate; 0 for no decay", minimum=0)
    l2: float = setting(0.5, "L2 regularisation", minimum=0)
    embedding_form: int = setting(50, "Size of form embeddings; 0 for none", minimum=0)
    embedding_form_mincount: int = setting(2, "Fewest uses of an embedded form", minimum=1)
    embedding_form_file: str | None = setting(None, "Form vectors, as word2vec text", path=True)
    embedding_lemma: int = setting(0, "Size of lemma embeddings", minimum=0)
    embedding_lemma_mincount: int = setting(2, "Fewest uses of an embedded lemma", minimum=1)
    embedding_lemma_file: str | None = setting(None, "Lemma vectors, as word2vec text", path=True)
    embedding_upostag: int = setting(20, "Size of UPOS embeddings", minimum=0)
    embedding_xpostag: int = setting(0, "Size of XPOS embeddings", minimum=0)
    embedding_feats: int = setting(20, "Size of feature embeddings", minimum=0)
    embedding_deprel: int = setting(20, "Size of label embeddings", minimum=0)
    early_stopping: bool = setting(True, _EARLY_STOPPING)
    beam_search: int = setting(5, "Beam size; 1 is greedy", minimum=1, maximum=1000, trains=False)
    beam_max_words: int = setting(
        250, "Longer sentences are parsed greedily: the beam is quadratic", minimum=0, trains=False
    )

    def __post_init__(self) -> None:
        oracles = _ORACLES[self.transition_system]
        if self.transition_oracle not in (None, *oracles):
            raise InputError(
                f"transition_system={self.transition_system} has no oracle "
                f"{self.transition_oracle!r}. Choose from: {', '.join(oracles)}"
            )
        if self.embedding_form_file and not self.embedding_form:
            raise InputError("embedding_form_file needs a size: set embedding_form")
        if self.embedding_lemma_file and not self.embedding_lemma:
            raise InputError("embedding_lemma_file needs a size: set embedding_lemma")


SETTINGS: Mapping[Stage, type] = {
    Stage.TOKENIZATION: TokenizerSettings,
    Stage.POS: TaggerSettings,
    Stage.LEMMA: LemmatizerSettings,
    Stage.DEPENDENCY: ParserSettings,
}

PRESETS: Mapping[str, Mapping[Stage, Mapping[str, object]]] = {
    "quick": {
        Stage.TOKENIZATION: {"epochs": 2, "dimension": 16, "segment_size": 20, "batch_size": 20},
        Stage.POS: {"iterations": 3},
        Stage.LEMMA: {"iterations": 3},
        Stage.DEPENDENCY: {
            "iterations": 5,
            "hidden_layer": 64,
            "structured_interval": 0,
        },
    },
    # What UDPipe's authors used for Chinese. The taggers keep UDPipe's own 20 iterations.
    "paper": {
        Stage.TOKENIZATION: {
            "epochs": 100,
            "dimension": 64,
            "learning_rate": 0.002,
            "dropout": 0.3,
        },
        Stage.POS: {"iterations": 20},
        Stage.LEMMA: {"iterations": 20},
        Stage.DEPENDENCY: {"iterations": 30, "l2": 0.3},
    },
}


def training_options(settings: Any) -> dict[str, object]:
    """The options that UDPipe's trainer reads. It chooses those that are left out."""
    values = {f.name: getattr(settings, f.name) for f in fields(settings) if f.metadata["trains"]}
    return {name: value for name, value in values.items() if value is not None}
