"""Any installed spaCy pipeline, one stage at a time, with its output spelt as CoNLL-U."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from stagewise import Document, InputError, Sentence, Stage
from stagewise_adapters.pretrained import PretrainedSystem, hash_files

_BATCH_SENTENCES = 256
# The parser needs about a gigabyte for each 100,000 characters that it sees at once.
_WINDOW_CHARACTERS = 20_000

# What a component declares that it assigns, if it serves the stage.
_ASSIGNS = {
    Stage.TOKENIZATION: {"token.is_sent_start"},
    Stage.POS: {"token.tag", "token.pos", "token.morph"},
    Stage.LEMMA: {"token.lemma"},
    Stage.DEPENDENCY: {"token.dep"},
}
_UNRELATED = {"doc.ents", "doc.cats", "doc.spans"}
# How a pipeline's metadata names a treebank, as in "UD French Sequoia v2.8".
_TREEBANK = re.compile(r"UD[ _].*[ _-](?!v\d)([A-Za-z]\w*)")


class Spacy(PretrainedSystem):
    """A spaCy pipeline, such as en_core_web_sm."""

    version = "2"
    needs = {"spacy": "spacy"}
    example_pipeline = "en_core_web_sm"

    def __init__(self) -> None:
        self._pipelines: dict[str, Any] = {}
        self._loaded: dict[Stage, tuple[Any, list[Any]]] = {}

    def stages_of(self, pipeline: str) -> Collection[Stage]:
        # Importing spaCy takes seconds, so read the pipeline's description without it.
        config = (_folder(pipeline) / "config.cfg").read_text(encoding="utf-8")
        factories = " ".join(re.findall(r"(?m)^factory\s*=(.*)", config))
        marks = {
            Stage.TOKENIZATION: "",
            Stage.POS: "tagger|morphologizer",
            Stage.LEMMA: "lemmatizer",
            Stage.DEPENDENCY: "parser",
        }
        return [stage for stage, mark in marks.items() if re.search(mark, factories)]

    def model_identity(self, stage: Stage, model: Path | None) -> str:
        folder = _folder(self.pipeline_name(stage, model))
        return f"spacy {metadata.version('spacy')} {hash_files([folder])}"

    def training_corpora(self, stage: Stage, model: Path | None) -> Mapping[str, str | None]:
        try:
            meta = json.loads(
                (_folder(self.pipeline_name(stage, model)) / "meta.json").read_bytes()
            )
            names = [str(s["name"] if isinstance(s, dict) else s) for s in meta["sources"]]
            language = meta["lang"]
        except (OSError, ValueError, KeyError, TypeError):  # `sources` is optional and free-form
            return {}
        # The multilingual pipeline lists all its treebanks in one source.
        listed = ((name, re.findall(r"UD_\w+-\w+", name)) for name in names)
        names = [one for name, own in listed for one in (own if len(own) > 1 else [name])]
        treebanks = {
            name: f"{language}_{found[1].lower()}"
            for name in names
            if (found := _TREEBANK.match(name))
        }
        # Beside a treebank, the sources are word vectors, lexicons and corpora of named entities.
        return treebanks or dict.fromkeys(names)

    def load(self, stage: Stage, model: Path | None) -> None:
        name = self.pipeline_name(stage, model)
        if name not in self._pipelines:
            self._pipelines[name] = self._open(name)
        nlp = self._pipelines[name]
        self._loaded[stage] = nlp, _components(nlp, stage)

    def _open(self, name: str) -> Any:
        import spacy

        if self.device != "cpu":
            on_gpu = spacy.prefer_gpu()
            if self.device != "auto" and not on_gpu:
                raise InputError("spaCy finds no GPU: install CuPy, or pass --device cpu")
            self.device = "cuda" if on_gpu else "cpu"
        try:
            # A package may register components of its own on import, so load it by name.
            return spacy.load(Path(name) if Path(name, "config.cfg").is_file() else name)
        except (OSError, ValueError) as error:
            raise InputError(f"spaCy cannot load the pipeline {name}: {error}") from None

    def predict(self, stage: Stage, document: Document) -> Document:
        nlp, components = self._loaded[stage]
        if stage is Stage.TOKENIZATION:
            return Document(self._tokenize(nlp, components, document.text or ""))
        sentences: list[Sentence] = []
        has_tagger = any("token.tag" in nlp.get_pipe_meta(name).assigns for name in nlp.pipe_names)
        for start in range(0, len(document), _BATCH_SENTENCES):
            batch = document.sentences[start : start + _BATCH_SENTENCES]
            docs = [_words_doc(nlp, sentence) for sentence in batch]
            for component in components:
                # Taggers and rules overwrite tags, so each component gets the supplied ones anew.
                docs = _apply(component, map(_supply_tags, docs, batch))
            read = map(_READERS[stage], batch, docs)
            sentences += (
                read if has_tagger or stage is not Stage.POS else map(_without_copies, read)
            )
            self.progress(len(sentences), len(document))
        return Document(sentences)

    def _tokenize(self, nlp: Any, components: list[Any], text: str) -> Iterator[Sentence]:
        for paragraph in re.finditer(r"(?s)\S.*?(?=\n\s*\n|\Z)", text):
            start, size = paragraph.start(), _WINDOW_CHARACTERS
            while start < paragraph.end():
                end = min(start + size, paragraph.end())
                docs = [nlp.make_doc(text[start:end])]
                for component in components:
                    docs = _apply(component, docs)
                spans = list(docs[0].sents)
                if end < paragraph.end():
                    if len(spans) == 1:
                        size *= 2
                        continue
                    # The window may have cut its last sentence, which then starts the next one.
                    end = start + spans.pop().start_char
                for span in spans:
                    if words := [token for token in span if not token.text.isspace()]:
                        ends = [start + word.idx + len(word) for word in words]
                        yield Sentence(
                            tuple(word.text for word in words),
                            space_after=tuple(not text[i : i + 1].strip() for i in ends),
                        )
                start, size = end, _WINDOW_CHARACTERS
                self.progress(start, len(text))


def _folder(pipeline: str) -> Path:
    """The folder with the pipeline's config.cfg."""
    if Path(pipeline, "config.cfg").is_file():
        return Path(pipeline)
    with suppress(metadata.PackageNotFoundError, ValueError):
        package = metadata.distribution(pipeline)
        for config in Path(str(package.locate_file(pipeline))).glob("*/config.cfg"):
            return config.parent
    installed = sorted(point.name for point in metadata.entry_points(group="spacy_models"))
    raise InputError(
        f"{pipeline} is neither an installed spaCy pipeline nor a folder with a config.cfg. "
        f"Installed: {', '.join(installed) or 'none'}. "
        "To add one, run: python -m spacy download NAME"
    )


def _components(nlp: Any, stage: Stage) -> list[Any]:
    """The components that the stage needs, in the pipeline's order."""
    needed: list[tuple[Any, set[str]]] = []
    for name, component in nlp.pipeline:
        meta = nlp.get_pipe_meta(name)
        assigns = set(meta.assigns)
        other_lemmas = stage is Stage.POS and assigns == _ASSIGNS[Stage.LEMMA]
        if not (meta.retokenizes or assigns & _UNRELATED or other_lemmas):
            needed.append((component, assigns))
    # Rules after the parser correct tags by the tree, so tagging runs to the pipeline's end.
    while stage is not Stage.POS and needed and not needed[-1][1] & _ASSIGNS[stage]:
        needed.pop()
    if needed:
        return [component for component, _ in needed]
    if stage is Stage.TOKENIZATION:
        return [nlp.create_pipe("sentencizer")]
    raise InputError(f"no enabled component of the spaCy pipeline provides the {stage} stage")


def _apply(component: Any, docs: Iterable[Any]) -> list[Any]:
    return list(component.pipe(docs) if hasattr(component, "pipe") else map(component, docs))


def _words_doc(nlp: Any, sentence: Sentence) -> Any:
    from spacy.tokens import Doc

    spaces: list[bool] = []
    for token in sentence.tokens():
        # "do" and "n't" touch, as spaCy saw them in training; "de" and "le" for "du" cannot.
        apart = "".join(sentence.forms[token.first - 1 : token.last]) != token.form
        spaces += [apart] * (token.last - token.first) + [token.space_after]
    starts = [True] + [False] * (len(sentence) - 1)
    return Doc(nlp.vocab, words=list(sentence.forms), spaces=spaces, sent_starts=starts)


def _supply_tags(doc: Any, sentence: Sentence) -> Any:
    for layer, attribute in (("upos", "pos_"), ("xpos", "tag_"), ("lemmas", "lemma_")):
        for token, value in zip(doc, getattr(sentence, layer) or (), strict=False):
            if value is not None:
                with suppress(ValueError):  # spaCy holds only the universal tags as UPOS
                    setattr(token, attribute, value)
    for token, feats in zip(doc, sentence.feats or (), strict=False):
        token.set_morph("|".join(f for f in (feats or "").split("|") if f.count("=") == 1))
    return doc


def _layer(values: Iterable[str]) -> list[str | None] | None:
    layer = [value or None for value in values]
    return layer if any(layer) else None


def _tagged(sentence: Sentence, doc: Any) -> Sentence:
    return sentence.replace(
        # spaCy has tags of its own for white space, and may give them to a word.
        upos=_layer("X" if token.pos_ == "SPACE" else token.pos_ for token in doc),
        xpos=_layer("" if token.tag_ == "_SP" else token.tag_ for token in doc),
        # spaCy puts NumType before Number.
        feats=["|".join(sorted(str(t.morph).split("|"), key=str.lower)) or None for t in doc],
    )


def _without_copies(sentence: Sentence) -> Sentence:
    """A pipeline that has learnt no XPOS repeats the UPOS there, where CoNLL-U has a blank."""
    pairs = zip(sentence.xpos or (), sentence.upos or (), strict=False)
    is_copy = sentence.upos and all(xpos in (upos, "SPACE", None) for xpos, upos in pairs)
    return sentence.replace(xpos=None) if is_copy else sentence


def _lemmatized(sentence: Sentence, doc: Any) -> Sentence:
    return sentence.replace(lemmas=[token.lemma_ or None for token in doc])


def _parsed(sentence: Sentence, doc: Any) -> Sentence:
    heads = [0 if token.head.i == token.i else token.head.i + 1 for token in doc]
    deprels = ["root" if token.dep_ == "ROOT" else token.dep_ or "dep" for token in doc]
    # The parser can leave words unattached even though it may not split the sentence.
    root, *others = (i for i, head in enumerate(heads) if head == 0)
    for other in others:
        heads[other], deprels[other] = root + 1, "dep"
    return sentence.replace(heads=heads, deprels=deprels)


_READERS = {Stage.POS: _tagged, Stage.LEMMA: _lemmatized, Stage.DEPENDENCY: _parsed}
