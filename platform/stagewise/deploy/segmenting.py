"""Raw text of any length into sentences, through a tokenizer that sees one window at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count, pairwise
from typing import NamedTuple

from stagewise.core.document import Document
from stagewise.core.errors import warn
from stagewise.core.layers import visible_text
from stagewise.core.limits import RAW_SENTENCE_WORDS, WINDOW_CHARACTERS
from stagewise.core.sentence import RANGE_KEY, Multiword, Sentence
from stagewise.deploy.origins import Origins
from stagewise.deploy.tidying import composed, tidied
from stagewise.deploy.tokens import PlacedToken, boundaries, placed_tokens

# A break this near the window's end was judged without what follows, so it is judged again.
MARGIN_CHARACTERS = 1_000

Tokenize = Callable[[Document], Document]
TokenizeEach = Callable[[Sequence[str]], list[Document]]


class Passage(NamedTuple):
    """A text that is segmented without regard to any other."""

    text: str
    # Where it starts in the input.
    offset: int = 0
    # Its number, if it is a line that holds one sentence.
    line: int | None = None


class _Placed(NamedTuple):
    """A sentence's tokens, the window that they are in, and the `_separator` before them."""

    tokens: list[PlacedToken]
    window: str
    before: str
    # Each token's MISC, if offsets are wanted.
    ranges: Sequence[str | None] | None = None


# The sentences of a window. After those of the last comes None.
_Found = Sequence[_Placed | None]


def segment(
    pieces: Iterable[str], tokenize: Tokenize, *, offsets: bool = False
) -> Iterator[Sentence]:
    """The pieces may be cut anywhere. A blank line ends a sentence and starts a paragraph."""
    return chain.from_iterable(segment_by_window(pieces, tokenize, offsets=offsets))


def segment_by_window(
    pieces: Iterable[str], tokenize: Tokenize, *, offsets: bool = False
) -> Iterator[list[Sentence]]:
    """The same in groups, each of which comes before the tokenizer is given the next window."""
    origins = Origins() if offsets else None
    return _sentences(_windows(tidied(pieces, origins), tokenize, origins))


def segment_each(
    passages: Sequence[Passage], tokenize_each: TokenizeEach, *, offsets: bool = False
) -> list[list[Sentence]]:
    """What `segment` makes of each. Those that fit in a window are tokenized in one request."""
    origins = [Origins(passage.offset) if offsets else None for passage in passages]
    texts = [
        composed("".join(tidied([passage.text], own)))
        for passage, own in zip(passages, origins, strict=True)
    ]
    short = (_tokenizer_input(text) for text in texts if len(text) <= WINDOW_CHARACTERS)
    asked = list(filter(None, short))
    answers = dict(zip(asked, tokenize_each(asked), strict=True))

    def tokenize(document: Document) -> Document:
        text = document.text or ""
        return answers[text] if text in answers else tokenize_each([text])[0]

    grouped = (
        _sentences(_windows([text], tokenize, own, is_line=bool(line)), line)
        for text, own, (_, _, line) in zip(texts, origins, passages, strict=True)
    )
    return [list(chain.from_iterable(groups)) for groups in grouped]


def _sentences(windows: Iterable[_Found], line: int | None = None) -> Iterator[list[Sentence]]:
    """A window's last sentence waits for the next window, which tells whether a space follows."""
    held: _Found = []
    numbers = count(1)
    for found in windows:
        held, group = [*held[-1:], *found], []
        for (placed, following), number in zip(pairwise(held), numbers, strict=False):
            assert placed is not None
            if line is None:
                comments = ("# newpar",) * (placed.before == "\n")
            else:
                comments = (f"# sent_id = {line}" + f"-{number}" * (number > 1),)
            is_spaced = following is None or bool(following.before)
            group.append(_sentence(placed, comments, is_spaced=is_spaced))
        yield group


def _windows(
    pieces: Iterable[str], tokenize: Tokenize, origins: Origins | None, *, is_line: bool = False
) -> Iterator[_Found]:
    before, pending = "\n", ""
    for piece in pieces:
        pending = composed(pending + piece)
        while len(pending) > WINDOW_CHARACTERS:
            window = pending[: _last_boundary(pending[: WINDOW_CHARACTERS + 1])]
            settled = _settled(list(_proposed(before, window, tokenize, is_line)))
            end = settled[-1].tokens[-1].end if settled else len(window)
            yield list(_with_ranges(settled, window[:end], origins))
            before = "" if settled else _separator(before + window)
            pending = pending[end:]
    yield [*_with_ranges(_proposed(before, pending, tokenize, is_line), pending, origins), None]


def _last_boundary(text: str) -> int:
    """Before the last character, which only tells whether the one before it is complete."""
    space = max(0, text.rfind(" "))
    edges = {space + edge for edge in boundaries(text[space:])} - {0, len(text)}
    return max(edges, default=len(text) - 1)


def _settled(placed: list[_Placed]) -> list[_Placed]:
    """The sentences that more text could not change; at least one, so that the window moves on."""
    if len(placed) == 1:
        warn(f"no sentence ends within {WINDOW_CHARACTERS:,} characters, so the text is cut there")
    limit = WINDOW_CHARACTERS - MARGIN_CHARACTERS
    return [one for one in placed[:-1] if one.tokens[-1].end <= limit] or placed[:1]


def _tokenizer_input(window: str) -> str:
    """Tokenizers are trained and evaluated on text without line breaks. Empty if none is seen."""
    return window.replace("\n", " ").strip() if visible_text(window) else ""


def _proposed(before: str, window: str, tokenize: Tokenize, is_line: bool) -> Iterator[_Placed]:
    text = _tokenizer_input(window)
    proposed = tokenize(Document(text=text)) if text else Document()
    end = 0
    for tokens in _grouped(placed_tokens(window, proposed), is_line):
        yield _Placed(tokens, window, _separator(before + window[end : tokens[0].start]))
        before, end = "", tokens[-1].end


def _grouped(tokens: Iterable[PlacedToken], is_line: bool) -> Iterator[list[PlacedToken]]:
    """The tokens of each sentence."""
    group: list[PlacedToken] = []
    words = 0
    for token in tokens:
        starts_sentence = token.starts_sentence and not is_line
        if group and (starts_sentence or words >= RAW_SENTENCE_WORDS):
            if not starts_sentence:
                warn(f"sentences of over {RAW_SENTENCE_WORDS:,} words are split")
            yield group
            group, words = [], 0
        group.append(token)
        words += len(token.words)
    if group:
        yield group


def _with_ranges(found: Iterable[_Placed], text: str, origins: Origins | None) -> Iterator[_Placed]:
    """`text` is the start of their window, as far as it is done with."""
    if origins is None:
        yield from found
        return
    done = 0
    for placed in found:
        ranges = []
        for start, end, _, _ in placed.tokens:
            if gap := text[done:start].strip():  # invisible characters that belong to no token
                origins.skip(gap)
            span, done = origins.take(text[start:end]), end
            ranges.append(f"{RANGE_KEY}{span.start}:{span.end}")
        yield placed._replace(ranges=ranges)
    origins.skip(text[done:])


def _sentence(placed: _Placed, comments: tuple[str, ...], *, is_spaced: bool) -> Sentence:
    tokens, window, _, ranges = placed
    gaps = [" " in window[one.end : other.start] for one, other in pairwise(tokens)]
    forms: list[str] = []
    spaces: list[bool] = []
    misc: list[str | None] = []
    multiwords = []
    for (start, end, words, _), gap, own in zip(
        tokens, [*gaps, is_spaced], ranges or [None] * len(tokens), strict=True
    ):
        if len(words) > 1:
            last = len(forms) + len(words)
            multiwords.append(Multiword(len(forms) + 1, last, window[start:end], own))
            spaces += [True] * (len(words) - 1)
            misc += [own] * (len(words) - 1)
        forms += words
        spaces.append(gap)
        misc.append(own)
    return Sentence(
        tuple(forms),
        misc=tuple(misc) if ranges else None,
        multiwords=tuple(multiwords),
        space_after=tuple(spaces),
        comments=comments,
    )


def _separator(gap: str) -> str:
    """What a gap between sentences amounts to: a paragraph break, a space or nothing."""
    return "\n" if "\n" in gap else " " * (" " in gap)
