"""Raw text of any length into sentences, through a tokenizer that sees one window at a time."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from stagewise.core.document import Document
from stagewise.core.errors import warn
from stagewise.core.sentence import Multiword, Sentence, Token
from stagewise.hosting.allow_list import visible_text

WINDOW_CHARACTERS = 50_000
# A break this near the window's end was judged without what follows, so it is judged again.
MARGIN_CHARACTERS = 1_000
# Parsers need memory that is quadratic in a sentence's length.
SENTENCE_WORDS = 1_000

_BLANKS = re.compile(r"(?:[^\S\n]|[\x00-\x09\x0b-\x1f\x7f-\x9f])+")
_LINE_BREAKS = re.compile(r" ?\n[ \n]*")

Tokenize = Callable[[Document], Document]


class _Placed(NamedTuple):
    """A sentence, and where in the window the next one starts."""

    sentence: Sentence
    next_start: int
    ends_paragraph: bool


def segment(pieces: Iterable[str], tokenize: Tokenize) -> Iterator[Sentence]:
    """The pieces may be cut anywhere. A blank line ends a sentence and starts a paragraph."""
    starts_paragraph = True
    for placed in _windows(_tidied(pieces), tokenize):
        yield placed.sentence.replace(comments=["# newpar"] * starts_paragraph)
        starts_paragraph = placed.ends_paragraph


def _tidied(pieces: Iterable[str]) -> Iterator[str]:
    """With one line feed between paragraphs, and one space for any other run of whitespace."""
    held = ""
    for piece in pieces:
        text = held + piece.replace("\ufeff", "").replace("\u2029", "\n\n")
        text = _BLANKS.sub(" ", text)
        body = text.rstrip(" \n")
        # The run at the end may go on in the next piece.
        gap = text[len(body) :]
        held = "\n" * min(gap.count("\n"), 2) or gap[:1]
        yield _LINE_BREAKS.sub(lambda run: "\n" if run[0].count("\n") > 1 else " ", body)


def _windows(pieces: Iterable[str], tokenize: Tokenize) -> Iterator[_Placed]:
    pending = ""
    for piece in pieces:
        # CoNLL-U must be in NFC.
        pending = unicodedata.normalize("NFC", pending + piece).lstrip()
        while len(pending) > WINDOW_CHARACTERS:
            # A space after the window's last token belongs with that token.
            window = pending[: WINDOW_CHARACTERS + pending[WINDOW_CHARACTERS].isspace()]
            settled = _settled(list(_sentences(window, tokenize, is_last=False)))
            yield from settled
            pending = pending[settled[-1].next_start if settled else len(window) :].lstrip()
    if pending:
        yield from _sentences(pending, tokenize, is_last=True)


def _settled(placed: list[_Placed]) -> list[_Placed]:
    """The sentences that more text could not change; at least one, so that the window moves on."""
    limit = WINDOW_CHARACTERS - MARGIN_CHARACTERS
    if len(placed) == 1 and not placed[0].ends_paragraph:
        warn(f"no sentence ends within {WINDOW_CHARACTERS:,} characters, so the text is cut there")
    return [one for one in placed[:-1] if one.next_start <= limit] or placed[:1]


def _sentences(window: str, tokenize: Tokenize, *, is_last: bool) -> Iterator[_Placed]:
    # Tokenizers are trained and evaluated on text without line breaks.
    text = window.replace("\n", " ")
    if not visible_text(text):
        return
    sentences = tokenize(Document(text=text.rstrip()))
    spans = list(_spans(text, (token for sentence in sentences for token in sentence.tokens())))
    gaps = zip((end for _, end in spans), [*(s for s, _ in spans[1:]), len(text)], strict=True)
    for sentence in sentences:
        first, spaces = 1, []
        for token in sentence.tokens():
            end, next_start = next(gaps)
            gap = window[end:next_start]
            has_space = " " in gap or "\n" in gap or (is_last and next_start == len(text))
            spaces += [True] * (token.last - token.first) + [has_space]
            if token.last < len(sentence) and "\n" not in gap:
                if len(spaces) < SENTENCE_WORDS:
                    continue
                warn(f"sentences of over {SENTENCE_WORDS:,} words are split")
            yield _Placed(_part(sentence, first, spaces), next_start, "\n" in gap)
            first, spaces = token.last + 1, []


def _part(sentence: Sentence, first: int, spaces: list[bool]) -> Sentence:
    """The words from `first` on, one for each of `spaces`."""
    skipped = first - 1
    multiwords = tuple(
        Multiword(multiword.first - skipped, multiword.last - skipped, multiword.form)
        for multiword in sentence.multiwords
        if 0 < multiword.first - skipped <= len(spaces)
    )
    forms = sentence.forms[skipped : skipped + len(spaces)]
    return Sentence(forms, multiwords=multiwords, space_after=tuple(spaces))


def _spans(text: str, tokens: Iterable[Token]) -> Iterator[tuple[int, int]]:
    """Where each token lies. A tokenizer may drop invisible characters, and normalise."""
    end = 0
    for token in tokens:
        start = end + text.startswith(" ", end)
        if text.startswith(token.form, start):
            end = start + len(token.form)
        else:
            while start < len(text) and not _weight(text[start]):
                start += 1
            end, left = start, _weight(token.form)
            while left > 0 and end < len(text):
                left -= _weight(text[end])
                end += 1
        yield start, end


def _weight(text: str) -> int:
    """A length that is the same under any normalisation."""
    return len(unicodedata.normalize("NFD", visible_text(text)))
