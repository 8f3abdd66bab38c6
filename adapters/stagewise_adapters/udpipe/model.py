"""A loaded UDPipe model, with every failure turned into an exception."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import count, pairwise
from pathlib import Path
from typing import Any

from stagewise import AdapterError, InputError, Sentence, Stage
from stagewise_adapters.udpipe.preparation import Training
from stagewise_adapters.udpipe.sentences import from_tokenizer, layer_of, native_words, to_native

_PARSER_LAYERS = ("lemmas", "upos", "xpos", "feats")
_PRIVATE_USE = 0xF0000
# UDPipe's search for URLs takes quadratic time in a run of ASCII without spaces.
_MAX_RUN = 2000
_LONG_RUN = re.compile(rf"(?<![!-~])[!-~]{{{_MAX_RUN},}}")


def model_file(folder: Path, stage: Stage) -> Path:
    return folder / f"{stage}.udpipe"


def write_notes(path: Path, training: Training) -> None:
    """Keeps, beside the model, what UDPipe's own format has no room for."""
    notes = {"layers": training.learnt, "labels": training.labels}
    _notes_file(path).write_text(json.dumps(notes) + "\n", encoding="utf-8")


class LoadedModel:
    """One stage's use of a model file, which was trained here or anywhere else."""

    def __init__(self, path: Path, stage: Stage) -> None:
        from ufal import udpipe

        if path.is_dir():
            if not model_file(path, stage).exists():
                raise InputError(f"{path} has no UDPipe model for {stage} ({stage}.udpipe)")
            path = model_file(path, stage)
        if not path.is_file():
            raise InputError(f"{path}: no such UDPipe model file")
        self.path = path
        # What the tagger learnt to predict or the parser to read; None if trained elsewhere.
        self.layers: tuple[str, ...] | None = None
        self._labels: dict[str, str] = {}
        if _notes_file(path).exists():
            self._read_notes()
        self._udpipe = udpipe
        # A tokenizer points into the model, and crashes if the model is None or has been freed.
        self._native = udpipe.Model.load(str(path))
        if self._native is None:
            raise InputError(f"{path} is corrupt, or is not a UDPipe 1 model")
        if not self._provides(stage):
            raise InputError(f"the UDPipe model {path} was not trained for the {stage} stage")

    def tokenize(self, text: str) -> Iterator[Sentence]:
        # UDPipe stops at a NUL, so a character that the text lacks takes its place.
        nul = "\0"
        if nul in text:
            used = set(text)
            nul = next(chr(code) for code in count(_PRIVATE_USE) if chr(code) not in used)
        tokenizer = self._native.newTokenizer("normalized_spaces")
        native, error = self._udpipe.Sentence(), self._udpipe.ProcessingError()
        for piece in _cut_long_runs(text.replace("\0", nul)):
            tokenizer.setText(piece)
            while tokenizer.nextSentence(native, error):
                yield from_tokenizer(native, nul)
            if error.occurred():
                raise AdapterError(f"UDPipe's tokenizer failed: {error.message}")

    def tag(self, sentence: Sentence, stage: Stage) -> Sentence:
        """The stage's layers. UDPipe predicts tags and lemmas together, from the forms alone."""
        words = self._apply(self._native.tag, to_native(sentence), "", sentence)
        layers = {
            layer: layer_of(words, layer) if self.layers is None or layer in self.layers else None
            for layer in stage.layers
        }
        return sentence.replace(**layers)

    def parse(self, sentence: Sentence, beam: int) -> Sentence:
        native = to_native(sentence, _PARSER_LAYERS if self.layers is None else self.layers)
        words = self._apply(self._native.parse, native, f"beam_search={beam}", sentence)
        deprels = (self._labels.get(word.deprel, word.deprel) for word in words)
        return sentence.replace(
            heads=[word.head for word in words],
            deprels=[None if deprel == "_" else deprel for deprel in deprels],
            deps=None,
        )

    def _apply(
        self, component: Callable[..., bool], native: Any, options: str, sentence: Sentence
    ) -> list[Any]:
        error = self._udpipe.ProcessingError()
        if not component(native, options, error):
            raise AdapterError(f"UDPipe failed on {sentence.excerpt()}: {error.message}")
        return native_words(native)

    def _provides(self, stage: Stage) -> bool:
        if stage is Stage.TOKENIZATION:
            return self._native.newTokenizer("") is not None
        probe = Sentence(("a", "word", "12", "."))
        try:
            if stage is Stage.DEPENDENCY:
                return self.parse(probe, beam=1).heads is not None
            tagged = self.tag(probe, stage)
        except AdapterError:
            return False
        if self.layers is not None:
            return any(layer in self.layers for layer in stage.layers)
        return any(any(getattr(tagged, layer)) for layer in stage.layers)

    def _read_notes(self) -> None:
        path = _notes_file(self.path)
        try:
            notes = json.loads(path.read_bytes())
            self.layers, self._labels = tuple(notes["layers"]), dict(notes["labels"])
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is corrupt: delete the model and train it again") from None


def _cut_long_runs(text: str) -> list[str]:
    runs = _LONG_RUN.finditer(text)
    cuts = [cut for run in runs for cut in range(run.start() + _MAX_RUN, run.end(), _MAX_RUN)]
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]


def _notes_file(path: Path) -> Path:
    return path.with_name(path.name + ".stagewise.json")
