"""Writing a file so that a kill or a full disk leaves the old one, or none."""

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from stagewise.core.errors import StagewiseError

_TEMPORARY = re.compile(r"\.(.+)\.[0-9a-f]{32}", re.DOTALL)


def write_atomically(path: Path, content: bytes | str | Iterable[bytes]) -> None:
    """Creates the folder too. Text is written as UTF-8."""
    data = content.encode() if isinstance(content, str) else content
    chunks = [data] if isinstance(data, bytes) else data
    try:
        if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            with path.open("wb") as file:
                file.writelines(chunks)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary = target.with_name(f".{_mark(target.name)}.{os.urandom(16).hex()}")
        try:
            with temporary.open("wb") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise StagewiseError(f"cannot write {path}: {error.strerror}") from error


def remove_unfinished(paths: Iterable[Path]) -> None:
    """Removes what `write_atomically` left beside these files when it was killed."""
    names = defaultdict(set)
    for path in paths:
        names[path.parent].add(_mark(path.name))
    for folder, own in names.items():
        with suppress(OSError):
            for entry in folder.iterdir():
                if (match := _TEMPORARY.fullmatch(entry.name)) and match[1] in own:
                    entry.unlink()


def _mark(name: str) -> str:
    """What a temporary file shows of its target's name. Its own may have 255 bytes at most."""
    spelt = os.fsencode(name)
    return name if len(spelt) <= 200 else f"{name[:40]}-{zlib.crc32(spelt):08x}"
