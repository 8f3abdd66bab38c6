"""Cuts text and sentences into requests that a server takes."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence

from stagewise import AdapterError, Document, Sentence, warn

# A sentence that ends this near a cut was judged without what follows, so it is sent again.
_MARGIN_CHARACTERS = 200


def letters(text: str) -> str:
    """What a server must keep: it may normalise to NFC, and drop spaces and invisible marks."""
    return unicodedata.normalize("NFC", "".join(filter(_is_letter, text)))


def _is_letter(character: str) -> bool:
    return not character.isspace() and unicodedata.category(character) not in ("Cf", "Cc")


def batches(
    sentences: Sequence[Sentence], written: Sequence[str], most_words: int, most_bytes: int
) -> Iterator[slice]:
    """Runs of whole sentences. One that is past a bound by itself goes alone."""
    start = words = size = 0
    for index, (sentence, text) in enumerate(zip(sentences, written, strict=True)):
        own = len(text.encode())
        if index > start and (words + len(sentence) > most_words or size + own > most_bytes):
            yield slice(start, index)
            start, words, size = index, 0, 0
        words, size = words + len(sentence), size + own
    if start < len(sentences):
        yield slice(start, len(sentences))


def in_windows(text: str, most_bytes: int, tokenize: Callable[[str], Document]) -> Document:
    """Each window starts where the server found a sentence to start, so no cut ends one."""
    text = unicodedata.normalize("NFC", text)
    sentences: list[Sentence] = []
    while any(map(_is_letter, text)):
        window = text[:most_bytes].encode()[:most_bytes].decode(errors="ignore")
        if len(window) == len(text):
            return Document([*sentences, *tokenize(text)])
        if (space := window.rfind(" ")) > len(window) / 2:
            window = window[: space + 1]
        found = list(tokenize(window))
        ends = list(_ends(window, found))
        if len(found) > 1:
            count = max(1, sum(end <= len(window) - _MARGIN_CHARACTERS for end in ends[:-1]))
            sentences += found[:count]
            text = text[ends[count - 1] :]
        else:
            warn(f"no sentence ends within {most_bytes:,} bytes, so the text is cut there")
            sentences += found
            text = text[len(window) :]
    return Document(sentences)


def _ends(window: str, sentences: Sequence[Sentence]) -> Iterator[int]:
    """Where each sentence ends. Letters are counted decomposed, which no normalisation changes."""
    decomposed = (unicodedata.normalize("NFD", c) if _is_letter(c) else "" for c in window)
    places = [place for place, parts in enumerate(decomposed, 1) for _ in parts]
    spelt = [unicodedata.normalize("NFD", letters(sentence.text)) for sentence in sentences]
    if letters("".join(spelt)) != letters(window):
        raise AdapterError(
            "the server changed the text, so there is no telling where its next piece starts. "
            "To send the text in one piece, raise request_bytes"
        )
    count = 0
    for text in spelt:
        count += len(text)
        yield places[count - 1] if count else 1
