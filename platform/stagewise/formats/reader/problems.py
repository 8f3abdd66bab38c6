"""Collecting what is wrong with a file, so that one message lists all of it."""

from collections import Counter
from collections.abc import Callable, Sequence

from stagewise.core.columns import Indices
from stagewise.support.errors import InputError

SHOWN_OF_EACH_KIND = 3
# What is wrong: the same text for every place, or a function that gives it for one.
Cause = str | Callable[[int], str]


class Problems:
    """Keeps the first few problems of each kind, and counts the rest."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._shown: dict[str, list[tuple[int, str]]] = {}
        self._counts: Counter[str] = Counter()

    def __len__(self) -> int:
        return self._counts.total()

    def add(self, kind: str, line: int, cause: str) -> None:
        self.add_all(kind, [line], cause)

    def add_all(self, kind: str, lines: Sequence[int] | Indices, cause: Cause) -> None:
        """A problem on each line. `cause` may take an index into `lines`: only a few are asked."""
        if not len(lines):
            return
        shown = self._shown.setdefault(kind, [])
        for index, line in enumerate(lines[: SHOWN_OF_EACH_KIND - len(shown)]):
            shown.append((int(line), cause if isinstance(cause, str) else cause(index)))
        self._counts[kind] += len(lines)

    def forget(self, kind: str) -> None:
        self._shown.pop(kind, None)
        self._counts.pop(kind, None)

    def message(self) -> str:
        lines = []
        for kind, shown in sorted(self._shown.items(), key=lambda item: item[1][0]):
            lines += [f"{self.source}:{line}: {cause}" for line, cause in shown]
            if more := self._counts[kind] - len(shown):
                lines.append(f"… and {more:,} more of this kind ({kind})")
        if len(lines) == 1:
            return lines[0]
        return "\n  ".join([f"{len(self):,} problems in {self.source}", *lines])

    def raise_if_any(self) -> None:
        if len(self):
            raise InputError(self.message())


def quoted(text: str) -> str:
    """A piece of the file for a message: short, with invisible characters spelt out."""
    return repr(text if len(text) <= 40 else text[:40] + "…")
