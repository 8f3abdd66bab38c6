"""Where the spaces between tokens are: from `# text`, or else from `SpaceAfter=No` in MISC."""

import re
from collections.abc import Iterable

from stagewise.core.sentence import Multiword, Sentence

NO_SPACE = "SpaceAfter=No"

_TEXT_COMMENT = re.compile(r"#\s*text\s*=(.*)", re.DOTALL)
_SPACES = re.compile(r"\s*")


def text_of(comments: Iterable[str]) -> str | None:
    """The value of the last `# text` comment."""
    texts = [match[1] for comment in comments if (match := _TEXT_COMMENT.match(comment))]
    return texts[-1].strip() if texts else None


def has_space(misc: str | None) -> bool:
    return misc is None or NO_SPACE not in misc or NO_SPACE not in misc.split("|")


def spaces_from_marks(misc: Iterable[str | None], multiwords: Iterable[Multiword]) -> list[bool]:
    spaces = list(map(has_space, misc))
    for multiword in multiwords:
        spaces[multiword.last - 1] &= has_space(multiword.misc)
    return spaces


def with_spacing(sentences: list[Sentence]) -> list[Sentence]:
    """A file's sentences, each with its spacing if any of them has a `# text`."""
    has_text = any(text_of(sentence.comments) for sentence in sentences)
    return list(map(_spaced, sentences)) if has_text else sentences


def _spaced(sentence: Sentence) -> Sentence:
    """The sentence with the spacing of `# text`, else of MISC, else with spaces throughout."""
    if sentence.space_after and sentence.text == text_of(sentence.comments):
        return sentence
    spaces = spaces_from_text(sentence) or sentence.space_after or [True] * len(sentence)
    return sentence.replace(space_after=spaces)


def spaces_from_text(sentence: Sentence) -> list[bool] | None:
    """The spaces in `# text`, or None if there is none that spells the tokens."""
    spaces = [True] * len(sentence)
    text = text_of(sentence.comments) or ""
    position = 0
    for token in sentence.tokens():
        if not text.startswith(token.form, position):
            return None
        end = position + len(token.form)
        gap = _SPACES.match(text, end)
        position = gap.end() if gap else end
        # The text does not tell what follows its end.
        spaces[token.last - 1] = position > end or (end == len(text) and token.space_after)
    return spaces if position == len(text) else None
