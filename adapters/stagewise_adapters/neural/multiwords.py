"""Expands a multiword token by what the training data did with it, or with tokens like it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from stagewise import Sentence

# From a lower-case pattern to its words and how often it was seen. In a
# pattern and its words, _STEM stands for the rest of the token: "…'s" has the words "…" and "'s".
Expansions = Mapping[str, tuple[Sequence[str], int]]

# No token holds a tab.
_STEM = "\t"
_LONGEST_AFFIX = 12


def learn_expansions(sentences: Iterable[Sentence]) -> Expansions:
    seen: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for sentence in sentences:
        for first, last, form, _ in sentence.multiwords:
            words = sentence.forms[first - 1 : last]
            seen[form.lower()][tuple(word.lower() for word in words)] += 1
    for token, counts in list(seen.items()):
        words = counts.most_common(1)[0][0]
        if token.startswith(words[0]):
            seen[_STEM + token.removeprefix(words[0])][_STEM, *words[1:]] += 1
        if token.endswith(words[-1]):
            seen[token.removesuffix(words[-1]) + _STEM][*words[:-1], _STEM] += 1
    return {pattern: counts.most_common(1)[0] for pattern, counts in seen.items()}


def expand(token: str, expansions: Expansions) -> list[str]:
    """The token's words, or the token alone if nothing like it was seen."""
    if token.lower() in expansions:
        return _in_case_of(token, expansions[token.lower()][0])
    candidates = []
    for size in range(1, min(len(token), _LONGEST_AFFIX + 1)):
        for pattern, stem in (
            (_STEM + token[-size:].lower(), token[:-size]),
            (token[:size].lower() + _STEM, token[size:]),
        ):
            if pattern in expansions and stem == stem.strip():
                words, support = expansions[pattern]
                # A long affix wins, unless a single token is all the evidence for it.
                candidates.append(((support > 1, size, support), words, stem))
    if not candidates:
        return [token]
    _, words, stem = max(candidates, key=lambda candidate: candidate[0])
    return _in_case_of(token, [word.replace(_STEM, stem) for word in words])


def _in_case_of(token: str, words: Sequence[str]) -> list[str]:
    if "".join(words).lower() == token.lower() and sum(map(len, words)) == len(token):
        characters = iter(token)
        return ["".join(next(characters) for _ in word) for word in words]
    if len(token) > 1 and token.isupper():
        return [word.upper() for word in words]
    if token[0].isupper():
        return [words[0][:1].upper() + words[0][1:], *words[1:]]
    return list(words)
