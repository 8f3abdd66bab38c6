"""Raw text of any length into sentences, through a tokenizer that sees one window at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from stagewise.core.document import Document
from stagewise.core.errors import warn
from stagewise.core.layers import visible_text
from stagewise.core.limits import RAW_SENTENCE_WORDS, WINDOW_CHARACTERS
from stagewise.core.sentence import Multiword, Sentence
from stagewise.deploy.tidying import composed, tidied
from stagewise.deploy.tokens import PlacedToken, boundaries, placed_tokens

# A break this near the window's end was judged without what follows, so it is judged again.
MARGIN_CHARACTERS = 1_000

Tokenize = Callable[[Document], Document]


class _Placed(NamedTuple):
    """A sentence, the `_separator` before it, and where in the window it ends."""

    sentence: Sentence
    before: str
    end: int


def segment(pieces: Iterable[str], tokenize: Tokenize) -> Iterator[Sentence]:
    """The pieces may be cut anywhere. A blank line ends a sentence and starts a paragraph."""
    for placed, following in pairwise(chain(_windows(tidied(pieces), tokenize), [None])):
        assert placed is not None
        spaces = placed.sentence.space_after or ()
        yield placed.sentence.replace(
            comments=["# newpar"] * (placed.before == "\n"),
            space_after=(*spaces[:-1], following is None or bool(following.before)),
        )


def _windows(pieces: Iterable[str], tokenize: Tokenize) -> Iterator[_Placed]:
    before, pending = "\n", ""
    for piece in pieces:
        pending = composed(pending + piece)
        while len(pending) > WINDOW_CHARACTERS:
            edges = boundaries(pending[: WINDOW_CHARACTERS + 1]) - {0, WINDOW_CHARACTERS + 1}
            window = pending[: max(edges, default=WINDOW_CHARACTERS)]
            settled = _settled(list(_sentences(before, window, tokenize)))
            yield from settled
            before = "" if settled else _separator(before + window)
            pending = pending[settled[-1].end if settled else len(window) :]
    yield from _sentences(before, pending, tokenize)


def _settled(placed: list[_Placed]) -> list[_Placed]:
    """The sentences that more text could not change; at least one, so that the window moves on."""
    if len(placed) == 1:
        warn(f"no sentence ends within {WINDOW_CHARACTERS:,} characters, so the text is cut there")
    limit = WINDOW_CHARACTERS - MARGIN_CHARACTERS
    return [one for one in placed[:-1] if one.end <= limit] or placed[:1]


def _sentences(before: str, window: str, tokenize: Tokenize) -> Iterator[_Placed]:
    # Tokenizers are trained and evaluated on text without line breaks.
    text = window.replace("\n", " ").strip()
    proposed = tokenize(Document(text=text)) if visible_text(text) else Document()
    end = 0
    for tokens in _grouped(placed_tokens(window, proposed)):
        separator = _separator(before + window[end : tokens[0].start])
        before, end = "", tokens[-1].end
        yield _Placed(_sentence(window, tokens), separator, end)


def _grouped(tokens: Iterable[PlacedToken]) -> Iterator[list[PlacedToken]]:
    """The tokens of each sentence."""
    group: list[PlacedToken] = []
    words = 0
    for token in tokens:
        if group and (token.starts_sentence or words >= RAW_SENTENCE_WORDS):
            if not token.starts_sentence:
                warn(f"sentences of over {RAW_SENTENCE_WORDS:,} words are split")
            yield group
            group, words = [], 0
        group.append(token)
        words += len(token.words)
    if group:
        yield group


def _sentence(window: str, tokens: Sequence[PlacedToken]) -> Sentence:
    forms: list[str] = []
    spaces: list[bool] = []
    multiwords = []
    next_starts = [*(token.start for token in tokens[1:]), tokens[-1].end]
    for (start, end, words, _), next_start in zip(tokens, next_starts, strict=True):
        if len(words) > 1:
            multiwords.append(Multiword(len(forms) + 1, len(forms) + len(words), window[start:end]))
        forms += words
        spaces += [True] * (len(words) - 1) + [" " in window[end:next_start]]
    return Sentence(tuple(forms), multiwords=tuple(multiwords), space_after=tuple(spaces))


def _separator(gap: str) -> str:
    """What a gap between sentences amounts to: a paragraph break, a space or nothing."""
    return "\n" if "\n" in gap else " " * (" " in gap)
