"""Writing a file so that a kill or a full disk leaves the old one, or none."""

import os
from collections.abc import Iterable
from pathlib import Path

from stagewise.core.errors import StagewiseError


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
        temporary = target.with_name(f".{target.name}.{os.urandom(16).hex()}")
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
