"""Stanza's published models or your own, one processor at a time."""

import json
import re
import tempfile
from collections.abc import Collection, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from stagewise import (
    Document,
    Entity,
    InputError,
    Sentence,
    Stage,
    entities_from_tags,
    unknown_name,
)
from stagewise_adapters.pretrained import PretrainedSystem, hash_files, named_features
from stagewise_adapters.sentences import from_tokens

_BATCH_SENTENCES = 2000

_PROCESSORS = {
    Stage.TOKENIZATION: "tokenize",
    Stage.POS: "pos",
    Stage.LEMMA: "lemma",
    Stage.DEPENDENCY: "depparse",
    Stage.NER: "ner",
}
_USED = (*_PROCESSORS.values(), "mwt")
# Stanza's name for each layer that it reads or writes.
_FIELDS = {
    "upos": "upos",
    "xpos": "xpos",
    "feats": "feats",
    "lemmas": "lemma",
    "heads": "head",
    "deprels": "deprel",
}
_EMBEDDINGS = ("pretrain", "forward_charlm", "backward_charlm")
# Where the files of Universal Dependencies have another language code than Stanza.
_UD_LANGUAGES = {"zh-hans": "zh", "zh-hant": "zh", "nb": "no", "nn": "no"}


class Stanza(PretrainedSystem):
    """Stanza, with a downloaded language such as en or en:ewt, or a folder of its models.

    Languages are looked for in `STANZA_RESOURCES_DIR`, and none is downloaded. A folder may hold
    `tokenize.pt`, `mwt.pt`, `pos.pt`, `lemma.pt`, `depparse.pt` and `ner.pt`, with the
    `pretrain.pt`, `forward_charlm.pt` and `backward_charlm.pt` that they were trained with. The
    parser needs UPOS. An entity is made of whole tokens. A language has `ner` if that model is
    downloaded.
    """

    needs = {"stanza": "stanza"}
    example_pipeline = "en"

    def __init__(self) -> None:
        self._pipelines: dict[Stage, Any] = {}

    def stages_of(self, pipeline: str) -> Collection[Stage]:
        _, options = _models(pipeline)
        stages = [
            stage
            for stage, processor in _PROCESSORS.items()
            if any(key.startswith(f"{processor}_") for key in options)
        ]
        if not stages:
            files = ", ".join(f"{processor}.pt" for processor in _PROCESSORS.values())
            raise InputError(f"{pipeline} holds no Stanza model. Expected any of: {files}")
        return stages

    def requires(self, stage: Stage) -> Collection[str]:
        return ("upos",) if stage is Stage.DEPENDENCY else ()

    def model_identity(self, stage: Stage, model: Path | None) -> str:
        _, options = self._stage_models(stage, model)
        files = [Path(options[key]) for key in sorted(options) if key.endswith("_path")]
        return f"stanza {metadata.version('stanza')} {hash_files(files)}"

    def model_release(self, stage: Stage, model: Path | None) -> str | None:
        """Stanza's published models have the version of the library that fetched them."""
        name = self.pipeline_name(stage, model)
        return None if Path(name).is_dir() else f"{name} of Stanza {metadata.version('stanza')}"

    def training_corpora(self, stage: Stage, model: Path | None) -> Mapping[str, str | None]:
        """A published model's file is named for its corpus, as in `ewt_charlm.pt`."""
        if Path(self.pipeline_name(stage, model)).is_dir():
            return {}
        language, options = self._stage_models(stage, model)
        language = _UD_LANGUAGES.get(language, language)
        files = (Path(options[key]) for key in options if key.endswith("_model_path"))
        return {
            f"{language}_{corpus}": language if corpus == "combined" else f"{language}_{corpus}"
            for corpus in (file.stem.partition("_")[0] for file in files)
        }

    def _stage_models(self, stage: Stage, model: Path | None) -> tuple[str, dict[str, Any]]:
        name = self.pipeline_name(stage, model)
        language, options = _models(name)
        wanted = ("tokenize", "mwt") if stage is Stage.TOKENIZATION else (_PROCESSORS[stage],)
        options = {key: value for key, value in options.items() if key.split("_")[0] in wanted}
        for key, path in options.items():
            if key.endswith("_path") and not Path(path).is_file():
                raise InputError(f"Stanza's {path} is missing. {_how_to_download(name)}")
        return language, options

    def load(self, stage: Stage, model: Path | None) -> None:
        language, options = self._stage_models(stage, model)

        import stanza
        import torch

        from stagewise_adapters.neural.device import choose_device

        torch.set_num_threads(self.threads)
        self.device = choose_device(self.device).type
        # The tagger and the parser read the same embeddings, which are most of their size.
        loaded = next(reversed(self._pipelines.values()), None)
        processors = sorted({key.split("_")[0] for key in options})
        if stage is Stage.NER:  # which loads no model unless each embedding is named, or blank
            options = {f"ner_{name}_path": "" for name in _EMBEDDINGS} | options
        # Every file is named outright. With an empty catalogue Stanza adds no processor of its own.
        with tempfile.TemporaryDirectory() as empty:
            Path(empty, "resources.json").write_text("{}")
            self._pipelines[stage] = stanza.Pipeline(
                language,
                dir=empty,
                processors=processors,
                allow_unknown_language=True,
                download_method=None,
                device=self.device,
                foundation_cache=loaded and loaded.foundation_cache,
                logging_level="ERROR",
                # Remembered lemmas would make the repeated runs that measure speed look faster.
                lemma_store_results=False,
                **{f"{processor}_check_requirements": False for processor in processors},
                **options,
            )

    def predict(self, stage: Stage, document: Document) -> Document:
        pipeline = self._pipelines[stage]
        if stage is Stage.TOKENIZATION:
            text = document.text or ""
            found = pipeline(text).sentences if text.strip() else ()
            return Document(_tokenized(sentence, text) for sentence in found)

        import stanza

        sentences: list[Sentence] = []
        for start in range(0, len(document), _BATCH_SENTENCES):
            batch = document.sentences[start : start + _BATCH_SENTENCES]
            output = pipeline(stanza.Document([_entries(sentence, stage) for sentence in batch]))
            for given, result in zip(batch, output.sentences, strict=True):
                layers = {
                    layer: [_value(word, _FIELDS[layer]) for word in result.words]
                    for layer in stage.layers
                    if layer in _FIELDS
                }
                if stage is Stage.NER:
                    layers["entities"] = _entities(given, result)
                sentences.append(given.replace(**layers))
            self.progress(len(sentences), len(document))
        return Document(sentences)


def _models(pipeline: str) -> tuple[str, dict[str, Any]]:
    """The language, and the options of `stanza.Pipeline` that name each processor's files."""
    folder = Path(pipeline)
    if not folder.is_dir():
        return _published_models(pipeline)
    options = {}
    for processor in _USED:
        if (folder / f"{processor}.pt").is_file():
            options[f"{processor}_model_path"] = str(folder / f"{processor}.pt")
            for name in _EMBEDDINGS:
                if (folder / f"{name}.pt").is_file():
                    options[f"{processor}_{name}_path"] = str(folder / f"{name}.pt")
    return "und", options


def _published_models(pipeline: str) -> tuple[str, dict[str, Any]]:
    if not re.fullmatch(r"[\w-]+(:[\w-]+)?", pipeline):
        raise InputError(f"{pipeline} is neither a folder nor a Stanza language, like en or en:ewt")

    from stanza.pipeline.core import build_default_config
    from stanza.resources import common

    language, _, package = pipeline.lower().partition(":")
    catalogue = Path(common.DEFAULT_MODEL_DIR, "resources.json")
    if not catalogue.is_file():
        raise InputError(
            f"Stanza has no models in {catalogue.parent}. {_how_to_download(pipeline)}"
        )
    try:
        resources = json.loads(catalogue.read_bytes())
    except ValueError:
        raise InputError(f"{catalogue} is damaged. {_how_to_download(pipeline)}") from None
    # Beside the languages, the catalogue holds the address of the models.
    entries = {code: entry for code, entry in resources.items() if isinstance(entry, dict)}
    if language not in entries:
        codes = [code for code, entry in entries.items() if _packages(entry)]
        raise unknown_name("Stanza language", language, codes)
    language = entries[language].get("alias", language)
    entry = entries.get(language, {})
    packages, package = _packages(entry), package or "default"
    if not packages:
        raise InputError(
            f"Stanza has no tokenizer, tagger, lemmatiser or parser for {language}: "
            f"{catalogue} lists none"
        )
    if package == "default" and package not in packages:
        choices = ", ".join(f"{language}:{name}" for name in packages)
        message = f"{catalogue} has no default package for {language}. Name one of: {choices}"
        if "default_processors" in entry:
            message += f". Or renew it: an older Stanza wrote it. {_how_to_download(pipeline)}"
        raise InputError(message)
    if package not in packages:
        raise unknown_name(f"Stanza package for {language}", package, packages)
    processors = {key: name for key, name in packages[package].items() if key in _USED}
    wanted = common.maintain_processor_list(
        resources, language, None, processors, maybe_add_mwt=False
    )
    wanted = common.add_dependencies(resources, language, wanted)
    options = build_default_config(resources, language, str(catalogue.parent), wanted)
    # Stanza can merge several entity models, so it lists them. The first has precedence.
    paths, embeddings = options.pop("ner_model_path", ()), options.pop("ner_dependencies", ())
    if paths and Path(paths[0]).is_file():
        files = {"model_path": paths[0], **embeddings[0]}
        options |= {f"ner_{key}": path for key, path in files.items()}
    return language, options


def _packages(entry: dict[str, Any]) -> dict[str, dict[str, str]]:
    """Each package's model for each processor. Without that table, Stanza goes by their names."""
    if "packages" in entry:
        return dict(entry["packages"])
    packages: dict[str, dict[str, str]] = {}
    for processor in _USED:
        for name in entry.get(processor, ()):
            packages.setdefault(name, {})[processor] = name
    return packages


def _how_to_download(pipeline: str) -> str:
    language, _, package = pipeline.partition(":")
    arguments = repr(language) + (f", package={package!r}" if package else "")
    return f'To fetch it, run: python -c "import stanza; stanza.download({arguments})"'


def _tokenized(sentence: Any, text: str) -> Sentence:
    tokens = []
    for token in sentence.tokens:
        # Stanza rewrites very long tokens as <UNK>; the offsets still give the original.
        form = re.sub(r"[^\S\xa0\u202f]+", " ", text[token.start_char : token.end_char])
        words = [word.text for word in token.words] if len(token.words) > 1 else [form]
        following = text[token.end_char : token.end_char + 1]
        tokens.append((form, words, not following.strip()))
    return from_tokens(tokens)


def _entries(sentence: Sentence, stage: Stage) -> list[dict[str, Any]]:
    """The sentence as Stanza's dictionaries, with the layers that come before the stage."""
    supplied = {
        _FIELDS[layer]: values
        for upstream in stage.upstream
        for layer in upstream.layers
        if layer in _FIELDS and (values := getattr(sentence, layer))
    }
    entries: list[dict[str, Any]] = []
    for token in sentence.tokens():
        if token.last > token.first:
            entries.append({"id": (token.first, token.last), "text": token.form})
        for i in range(token.first - 1, token.last):
            entry: dict[str, Any] = {"id": (i + 1,), "text": sentence.forms[i]}
            entry |= {field: values[i] for field, values in supplied.items()}
            if entry.get("feats"):
                entry["feats"] = named_features(entry["feats"]) or None
            if stage is Stage.DEPENDENCY and not entry.get("upos"):
                entry["upos"] = "X"  # the parser refuses a whole batch for one untagged word
            entries.append(entry)
    return entries


def _entities(given: Sentence, result: Any) -> list[Entity]:
    """Stanza tags tokens, each of which may be several words."""
    tokens = list(given.tokens())
    found = entities_from_tags([token.ner for token in result.tokens])
    return [Entity(tokens[a].first - 1, tokens[b - 1].last, kind) for a, b, kind in found]


def _value(word: Any, field: str) -> Any:
    value = getattr(word, field)
    return None if value in ("_", "") else value
