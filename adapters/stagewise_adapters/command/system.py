"""The `command` system: hands a stage's input to a program and takes back its layers."""

import os
import re
import shutil
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stagewise import (
    AdapterError,
    Document,
    InputError,
    NLPSystem,
    Sentence,
    Stage,
    parse_conllu,
    setting,
    to_conllu,
    warn,
)
from stagewise_adapters.command.description import Program, read_description
from stagewise_adapters.command.process import run_program
from stagewise_adapters.command.resident import Resident
from stagewise_adapters.pretrained import hash_files


@dataclass(frozen=True)
class CommandSettings:
    config: str | None = setting(None, "The TOML file that describes the program.", path=True)


class Command(NLPSystem):
    """Any program that reads text or CoNLL-U and writes CoNLL-U, described in a TOML file.

    For `ner` it writes each word's tag in MISC, as in `NER=B-PER`.

    In `words` input, a space inside a word is a no-break space. A failure shows the end of the
    program's standard error, and a timeout kills its process group too.

    With `keep_running`, the first input is empty, and anything that the program writes before
    answering it is ignored. It cannot use `{input}`, `{output}`, `{scratch}` or `output`. If it
    dies, hangs or answers wrongly, that call fails and the next one starts it again. It is also
    restarted before it meets the same words again, and killed when Stagewise ends. Its memory is
    not measured.
    """

    stages: Collection[Stage] = tuple(Stage)
    settings_classes = dict.fromkeys(Stage, CommandSettings)
    runs_elsewhere = True

    def __init__(self) -> None:
        self._programs: dict[Stage, Program] = {}
        self._models: dict[Stage, str] = {}
        # One for each stage, so that none can pass on the gold that another was shown.
        self._residents: dict[Stage, Resident] = {}

    def configure(self, **choices: Any) -> None:
        super().configure(**choices)
        self._programs = {}
        for stage in Stage:
            if config := self.settings(stage).config:
                programs = read_description(Path(config).expanduser())
                if stage in programs:
                    self._programs[stage] = programs[stage]
        self.stages = tuple(self._programs or Stage)

    def _program(self, stage: Stage) -> Program:
        if stage not in self._programs:
            raise InputError(
                f"command has no program for the {stage} stage: describe one in a TOML file, "
                "and pass --set config=FILE"
            )
        return self._programs[stage]

    def reads(self, stage: Stage) -> Collection[Stage]:
        if stage in self._programs and self._programs[stage].input != "conllu":
            return stage.upstream[:1]
        return stage.upstream

    def model_identity(self, stage: Stage, model: Path | None) -> str:
        """Covers the program and the files that it is given, so that an edit makes a new run."""
        program = self._program(stage)
        listed = [program.folder / name for name in program.files]
        for path in listed:
            if not path.exists():
                raise InputError(f"{program.description}: `files` names {path}, which is missing")
        executable = program.arguments[0]
        named = [shutil.which(executable, path=program.env.get("PATH")) or executable]
        for argument in program.arguments[1:]:
            named += dict.fromkeys([argument, argument.partition("=")[2]])
        # Path.is_file raises on an argument that is too long to be a name.
        files = [path for name in named if os.path.isfile(path := program.folder / name)]  # noqa: PTH113
        return hash_files([program.description, *files, *listed, *([model] if model else [])])

    def load(self, stage: Stage, model: Path | None) -> None:
        program = self._program(stage)
        if model is not None:
            self._models[stage] = str(model.absolute())
        elif program.uses("model"):
            raise InputError(f"{program.description} uses {{model}}: pass --model PATH")
        if program.keep_running:
            self.may_remember = True
            self._resident(stage)

    def predict(self, stage: Stage, document: Document) -> Document:
        program = self._program(stage)
        given = _written(document, stage, program.input)
        if not given.strip():
            return Document()
        if not program.keep_running:
            text = run_program(program, given, self._placeholders(stage), self._alive)
            return _taken(text, given, document, stage, program)
        resident = self._resident(stage)
        try:
            return _taken(resident.ask(given), given, document, stage, program)
        except AdapterError:
            # Its next answer might be the rest of this one.
            self._residents.pop(stage).stop()
            raise

    def _resident(self, stage: Stage) -> Resident:
        program = self._program(stage)
        if stage in self._residents and not self._residents[stage].is_running:
            self._residents.pop(stage).stop()
            warn(f"{program.description}: the program ended between calls, and was started again")
        if stage not in self._residents:
            self._residents[stage] = Resident(program, self._placeholders(stage), self._alive)
        return self._residents[stage]

    def _placeholders(self, stage: Stage) -> dict[str, str]:
        return {
            "stage": str(stage),
            "model": self._models.get(stage, ""),
            "python": sys.executable,
            "seed": str(self.seed),
            "threads": str(self.threads),
        }

    def _alive(self) -> None:
        self.progress(0, None)


def _taken(text: str, given: str, document: Document, stage: Stage, program: Program) -> Document:
    """The stage's layers from the program's `text`. `given` is `document` as it was written."""
    try:
        output = parse_conllu(text, source="output")
    except InputError as error:
        raise AdapterError(
            f"{program.description}: the program did not write valid CoNLL-U\n{error}"
        ) from None
    if stage is Stage.TOKENIZATION:
        return _tokenized(output, given)
    _check_words(document, output, stage, program)
    return Document(
        sentence.replace(**{layer: getattr(result, layer) for layer in stage.layers})
        for sentence, result in zip(document, output, strict=True)
    )


def _written(document: Document, stage: Stage, kind: str) -> str:
    if stage is Stage.TOKENIZATION:
        return document.text or ""
    if kind == "conllu":
        return to_conllu(document)
    if kind == "words":
        # A no-break space keeps a word such as "10 000" whole for most programs.
        lines = (" ".join(re.sub(r"\s", "\xa0", form) for form in s.forms) for s in document)
        return "".join(line + "\n" for line in lines)
    return "".join(sentence.text + "\n\n" for sentence in document)


def _tokenized(output: Document, text: str) -> Document:
    """Reads the spacing off the text, since many programs write no SpaceAfter."""
    sentences, position = [], 0
    for sentence in output:
        spaces: list[bool] = []
        for token in sentence.tokens():
            for character in "".join(token.form.split()):
                while text[position : position + 1].isspace():
                    position += 1
                if not text.startswith(character, position):
                    return output  # the text was altered, which the runner explains
                position += 1
            spaces += [True] * (token.last - token.first)
            spaces.append(not text[position : position + 1].strip())
        sentences.append(sentence.replace(space_after=spaces))
    return Document(sentences)


def _check_words(given: Document, output: Document, stage: Stage, program: Program) -> None:
    def words(sentence: Sentence) -> list[str]:
        return ["".join(form.split()) for form in sentence.forms]

    for number, (sentence, result) in enumerate(zip(given, output, strict=False), 1):
        if words(sentence) != words(result):
            difference = (
                f"changed the words of sentence {number}\n"
                f"  given:    {' | '.join(sentence.forms)}\n"
                f"  returned: {' | '.join(result.forms)}"
            )
            break
    else:
        if len(given) == len(output):
            return
        difference = f"returned {len(output)} sentences for {len(given)}"
    advice = "Turn off its tokenizer and sentence splitter for this stage."
    if program.input == "text":
        advice = (
            'Give it the words, with input = "words" or "conllu", or else run it on its own '
            f"tokens: stagewise run DATA SYSTEM {stage} --from tokenization"
        )
    raise AdapterError(f"{program.description}: for {stage}, the program {difference}\n{advice}")
