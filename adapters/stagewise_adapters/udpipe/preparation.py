"""Checks the training data, since UDPipe learns from almost anything, and fits it to UDPipe."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from stagewise import Document, InputError, Sentence, Stage, are_trees, warn
from stagewise_adapters.trees import STRAY_SHARE
from stagewise_adapters.udpipe.settings import training_options

# The tagger's dictionary keeps lengths in one byte, and adds a few bytes of its own.
MAX_ENTRY_BYTES = 240
# The parser's training takes quadratic time in a sentence's length.
MAX_TREE_WORDS = 500
_INNER_ROOT = "root~inner"
_EMBEDDINGS = {
    "lemmas": "embedding_lemma",
    "upos": "embedding_upostag",
    "xpos": "embedding_xpostag",
    "feats": "embedding_feats",
}


@dataclass
class Training:
    """One call of UDPipe's trainer, and what prediction must know about its model."""

    stage: Stage
    options: dict[str, object]
    train: list[Sentence]
    dev: list[Sentence]
    # The layers that UDPipe is given.
    layers: tuple[str, ...] = ()
    # Those of the data's own that the tagger predicts or the parser reads.
    learnt: tuple[str, ...] = ()
    # The data's label for each one that had to be renamed.
    labels: dict[str, str] = field(default_factory=dict)


def prepare(stage: Stage, settings: Any, train: Document, dev: Document | None) -> Training:
    source = train.source or "the training data"
    if not len(train):
        raise InputError(f"{source} has no sentences to train UDPipe's {stage} model on")
    training = Training(stage, training_options(settings), list(train), list(dev or ()))
    if stage is Stage.TOKENIZATION:
        _prepare_tokenizer(training, settings.segment_size, source)
    elif stage is Stage.DEPENDENCY:
        _prepare_inputs(training, train, source)
        _prepare_trees(training, source)
    else:
        _prepare_tagger(training, train, source)
    if not training.dev:
        training.options["early_stopping"] = False
    return training


def _prepare_tokenizer(training: Training, segment_size: int, source: str) -> None:
    if all(sentence.space_after is None for sentence in training.train):
        raise InputError(f"{source} has no raw text (`# text` or SpaceAfter) to train a tokenizer")
    if all(token.space_after for sentence in training.train for token in sentence.tokens()):
        warn(f"a space follows every token in {source}, so the tokenizer will only split at spaces")
    # UDPipe reads past the end of a text that is shorter than one segment.
    characters = sum(len(sentence.text) for sentence in training.train)
    if characters <= segment_size:
        raise InputError(
            f"{source} has {characters} characters, and UDPipe's tokenizer needs more than "
            f"segment_size ({segment_size})"
        )
    training.layers = ("space_after",)


def _prepare_tagger(training: Training, train: Document, source: str) -> None:
    lemmatizes = training.stage is Stage.LEMMA
    training.layers = (*Stage.POS.layers, "lemmas") if lemmatizes else Stage.POS.layers
    training.learnt = tuple(filter(train.has, training.stage.layers))
    if not training.learnt:
        raise InputError(f"{source} has no {'lemmas' if lemmatizes else 'tags'} to train UDPipe on")
    training.train = [_clipped(sentence) for sentence in training.train]
    if not train.has("upos"):
        training.train = [_with_stand_in_upos(sentence) for sentence in training.train]
        training.dev = [_with_stand_in_upos(sentence) for sentence in training.dev]


def _clipped(sentence: Sentence) -> Sentence:
    def clip(value: str | None) -> str | None:
        # UDPipe stores a space as a no-break space, which takes two bytes.
        stored = (value or "").replace(" ", "\xa0").encode()
        if len(stored) <= MAX_ENTRY_BYTES:
            return value
        return stored[:MAX_ENTRY_BYTES].decode(errors="ignore")

    lemmas = sentence.lemmas and map(clip, sentence.lemmas)
    return sentence.replace(forms=map(clip, sentence.forms), lemmas=lemmas)


def _with_stand_in_upos(sentence: Sentence) -> Sentence:
    """XPOS stands in for UPOS, but for three tags that UDPipe gives to unseen words by shape."""

    def stand_in(form: str, xpos: str | None) -> str | None:
        kinds = {unicodedata.category(character)[0] for character in form}
        if "N" in kinds and kinds <= {"N", "P"}:
            return "NUM"
        return {"P": "PUNCT", "S": "SYM"}.get("".join(kinds), xpos)

    xpos = sentence.xpos or [None] * len(sentence)
    return sentence.replace(upos=map(stand_in, sentence.forms, xpos))


def _prepare_inputs(training: Training, train: Document, source: str) -> None:
    options = training.options
    if not train.has("upos") and options["embedding_upostag"]:
        if train.has("xpos"):
            size = options["embedding_xpostag"] or options["embedding_upostag"]
            options.update(embedding_upostag=0, embedding_xpostag=size)
        else:
            warn(f"{source} has no tags, so UDPipe's parser learns without them")
    embedded = [layer for layer, option in _EMBEDDINGS.items() if options[option]]
    training.learnt = tuple(filter(train.has, embedded))
    training.layers = (*training.learnt, "heads")


def _prepare_trees(training: Training, source: str) -> None:
    has_heads = any(sentence.heads for sentence in training.train)
    trees = _usable_trees(training.train, source) if has_heads else []
    if not trees:
        raise InputError(f"{source} has no trees to train UDPipe's parser on")
    training.dev = _usable_trees(training.dev, "the dev split")
    roots = [[deprel or "_" for head, deprel in _arcs(tree) if head == 0] for tree in trees]
    lone_roots = Counter(labels[0] for labels in roots if len(labels) == 1)
    root_label, count = (lone_roots.most_common(1) or [("root", 0)])[0]
    # A few stray trees should not cost a treebank its guarantee of one root.
    if not training.options.setdefault("single_root", count >= (1 - STRAY_SHARE) * len(trees)):
        training.train = trees
        return
    single = [tree for tree, labels in zip(trees, roots, strict=True) if len(labels) == 1]
    if not single:
        raise InputError(f"every tree in {source} has several roots: set single_root=false")
    if len(single) < len(trees):
        warn(
            f"UDPipe leaves out {len(trees) - len(single)} trees of {source} that have several "
            "roots. Set single_root=false to learn from them"
        )
    training.train = [_with_root_label(tree) for tree in single]
    training.dev = [_with_root_label(tree) for tree in training.dev]
    training.labels = {"root": root_label, _INNER_ROOT: "root"}


def _usable_trees(sentences: list[Sentence], source: str) -> list[Sentence]:
    trees = []
    for sentence in sentences:
        if len(sentence) > MAX_TREE_WORDS:
            continue
        if not are_trees([sentence.heads or [None]], several_roots=True).all():
            raise InputError(
                f"{source}: the heads of {sentence.excerpt()} have a cycle or are out of range"
            )
        trees.append(sentence.replace(deprels=sentence.deprels or ["_"] * len(sentence)))
    if 0 < len(trees) < len(sentences):
        warn(
            f"UDPipe leaves out {len(sentences) - len(trees)} sentences of {source} that have "
            f"over {MAX_TREE_WORDS} words"
        )
    return trees


def _arcs(tree: Sentence) -> list[tuple[int | None, str | None]]:
    return list(zip(tree.heads or (), tree.deprels or (), strict=True))


def _with_root_label(tree: Sentence) -> Sentence:
    """The tree with the label `root` on the root alone, as UDPipe's `single_root` demands."""
    return tree.replace(
        deprels=(
            "root" if head == 0 else _INNER_ROOT if deprel == "root" else deprel
            for head, deprel in _arcs(tree)
        )
    )
