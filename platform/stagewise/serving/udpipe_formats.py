"""UDPipe's formats of input and output."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from stagewise.core.sentence import Sentence
from stagewise.formats.conllu import parse_conllu, to_conllu
from stagewise.serving.udpipe_marks import original_text

Reader = Callable[[str], list[Sentence]]
Writer = Callable[[Sequence[Sentence]], str]

# The horizontal format writes a space inside a word as this.
_NO_BREAK_SPACE = "\xa0"
_LINE_END = re.compile(r"\r\n?|\n")
_WORD = re.compile(r"[^ \t]+")


def _read_conllu(text: str) -> list[Sentence]:
    return list(filter(len, parse_conllu(text, source="data"))) if text.strip() else []


def _read_horizontal(text: str) -> list[Sentence]:
    """A sentence on each line."""
    lines = (map(_form, _WORD.findall(line)) for line in _LINE_END.split(text))
    return _numbered(list(filter(None, line)) for line in lines)


def _read_vertical(text: str) -> list[Sentence]:
    """A word on each line, in the first column, and an empty line after each sentence."""
    groups: list[list[str]] = [[]]
    for line in _LINE_END.split(text):
        if form := _form(line.partition("\t")[0]):
            groups[-1].append(form)
        else:
            groups.append([])
    return _numbered(groups)


def _form(word: str) -> str:
    """CoNLL-U allows no whitespace in a form but single spaces inside it."""
    return " ".join(word.split())


def _numbered(groups: Iterable[list[str]]) -> list[Sentence]:
    """An empty group stands between paragraphs."""
    sentences: list[Sentence] = []
    opening = ["# newdoc", "# newpar"]
    for forms in groups:
        if forms:
            comments = (*opening, f"# sent_id = {len(sentences) + 1}")
            sentences.append(Sentence(tuple(forms), comments=comments))
            opening = []
        else:
            opening = opening or ["# newpar"]
    return sentences


def _horizontal(sentence: Sentence) -> str:
    return " ".join(form.replace(" ", _NO_BREAK_SPACE) for form in sentence.forms)


def _vertical(sentence: Sentence) -> str:
    return "".join(f"{form}\n" for form in sentence.forms)


def _lines(line: Callable[[Sentence], str], paragraphs: bool, sentences: Sequence[Sentence]) -> str:
    return "".join(
        "\n" * (paragraphs and index > 0 and _starts_paragraph(sentence)) + line(sentence) + "\n"
        for index, sentence in enumerate(sentences)
    )


def _starts_paragraph(sentence: Sentence) -> bool:
    return any(line.lstrip("# ").startswith(("newpar", "newdoc")) for line in sentence.comments)


READERS: Mapping[str, Reader] = {
    "conllu": _read_conllu,
    "horizontal": _read_horizontal,
    "vertical": _read_vertical,
}
WRITERS: Mapping[str, Writer] = {
    "conllu": partial(to_conllu, semantics="misc"),
    "conllu=v2": partial(to_conllu, semantics="misc"),
    "horizontal": partial(_lines, _horizontal, False),
    "horizontal=paragraphs": partial(_lines, _horizontal, True),
    "vertical": partial(_lines, _vertical, False),
    "vertical=paragraphs": partial(_lines, _vertical, True),
    "plaintext": lambda sentences: "".join(map(original_text, sentences)),
    "plaintext=normalized_spaces": partial(_lines, lambda sentence: sentence.text, True),
}
