"""What a paper calls each system and data set. Stored names, JSON and CSV are not affected."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stagewise.analysis.runs.short_names import short_names
from stagewise.formats.toml_tables import read_toml
from stagewise.support.errors import InputError

# A mapping, or any of: `NAME=TEXT`, and a TOML file with a table `display`.
Display = Mapping[str, str] | str | Path | Sequence[str | Path] | None

# A stored name may have `=` inside its brackets.
_PAIR = re.compile(r"([^=\[]+(?:\[.*\])?)=(.+)")


@dataclass(frozen=True)
class DisplayNames:
    texts: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, display: Display) -> "DisplayNames":
        if display is None or isinstance(display, Mapping):
            return cls(_checked(display or {}, "display"))
        texts: dict[str, str] = {}
        for one in [display] if isinstance(display, str | Path) else display:
            if isinstance(one, Path) or one.lower().endswith(".toml"):
                texts |= _checked(read_toml(Path(one)).get("display", {}), f"{one}: [display]")
            elif match := _PAIR.fullmatch(one):
                texts[match[1].strip()] = match[2].strip()
            else:
                raise InputError(f"--display takes NAME=TEXT or a TOML file, not {one!r}")
        return cls(texts)

    def shown(self, text: str) -> str:
        """The text with each whole name replaced. A text for `a` also serves in `a[x=1]`."""
        if not self.texts:
            return text
        names = "|".join(map(re.escape, sorted(self.texts, key=len, reverse=True)))
        return re.sub(rf"(?<![\w.-])(?:{names})(?![\w-]|\.\w)", lambda m: self.texts[m[0]], text)

    def of_systems(
        self, systems: Iterable[str], stored: Collection[str] = ()
    ) -> tuple[dict[str, str], list[str]]:
        """As `short_names`, with the display names in place of the short ones."""
        short, shared = short_names(systems, stored)
        return self.in_place_of(short), shared

    def in_place_of(self, short: Mapping[str, str]) -> dict[str, str]:
        """Each system's display name, or else its name in `short`. No two systems may share one."""
        names = {full: self.texts.get(full) or self.shown(own) for full, own in short.items()}
        holders: dict[str, str] = {}
        for full, name in names.items():
            if short[holders.setdefault(name, full)] != short[full]:
                raise InputError(f"{holders[name]} and {full} would both be shown as {name}")
        return names

    def of_datasets(self, names: Sequence[str]) -> list[str]:
        shown = list(map(self.shown, names))
        if len(set(shown)) < len(set(names)):
            raise InputError(f"two of {', '.join(names)} would be shown under one name")
        return shown


def _checked(texts: Any, place: str) -> dict[str, str]:
    if not isinstance(texts, Mapping) or not all(
        k and isinstance(v, str) for k, v in texts.items()
    ):
        raise InputError(f'{place} must give a text for each name, as in "udpipe" = "UDPipe 1"')
    return dict(texts)
