"""Where the spaces between tokens are: from `SpaceAfter=No` in MISC, or from `# text`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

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


def spaces_from_text(sentence: Sentence) -> Sequence[bool]:
    """A space after every token, as CoNLL-U assumes, unless `# text` spells the same tokens."""
    spaces = [True] * len(sentence)
    text = text_of(sentence.comments) or ""
    position = 0
    for token in sentence.tokens():
        if not text.startswith(token.form, position):
            return [True] * len(sentence)
        end = position + len(token.form)
        gap = _SPACES.match(text, end)
        position = gap.end() if gap else end
        spaces[token.last - 1] = position > end or end == len(text)
    return spaces if position == len(text) else [True] * len(sentence)
