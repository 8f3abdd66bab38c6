"""The files that a user's adapter reads of its own accord, and which of them have changed since.

Python tells of each file that it opens. One that a C library or a program opens is not seen.
"""

import contextlib
import json
import os
import site
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from stagewise.registry.hashing import path_hash, source_file
from stagewise.registry.spec import SystemSpec
from stagewise.support.atomic_files import write_atomically
from stagewise.support.errors import StagewiseError
from stagewise.support.home import home_folder

_SYSTEM_FOLDERS = ("/proc", "/sys", "/dev", "/etc")


class OpenedFiles:
    """Records the files that this process opens from now on. It cannot be stopped."""

    def __init__(self) -> None:
        self._read: set[Path] = set()
        self._written: set[Path] = set()
        self._started = time.time()
        sys.addaudithook(self._on_audit_event)

    def _on_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            path, flags = Path(os.fsdecode(arguments[0])).absolute(), arguments[2]
            if not flags & os.O_WRONLY:
                self._read.add(path)
            if flags & (os.O_WRONLY | os.O_RDWR):
                self._written.add(path)
        elif event == "sqlite3.connect":
            path = Path(os.fsdecode(arguments[0])).absolute()
            self._read.add(path)
            self._written.add(path)

    def inputs(self) -> list[str]:
        """The files that it read, and that neither it nor a program that it ran has written."""
        unwritten = (name for name in self.read() if Path(name) not in self._written)
        return [name for name in unwritten if Path(name).stat().st_mtime < self._started]

    def read(self) -> list[str]:
        """The files that it read, apart from code, libraries and models."""
        libraries = Path(os.__file__).parent, *site.getsitepackages(), site.getusersitepackages()
        others = [*map(str, libraries), *_SYSTEM_FOLDERS, str(home_folder() / "models")]
        return sorted(
            str(path)
            for path in self._read
            if path.suffix not in (".py", ".pyc")
            and not path.parent.name.endswith((".egg-info", ".dist-info"))
            and not any(map(path.is_relative_to, others))
            and os.path.isfile(path)  # noqa: PTH113 - False where it may not look
        )


class FileRecord:
    """The hashes that files had when the work with this key read them.

    One beside the adapter is known by its place there, so that a copied project is told apart.
    """

    def __init__(self, key: str, spec: SystemSpec) -> None:
        self._path = home_folder() / "files-read" / f"{key[:32]}.json"
        file = source_file(spec)
        self._folder = file.absolute().parent if file else Path("/")

    def changes(self) -> dict[str, str]:
        """The new hash of each recorded file that has changed. Deleted files are ignored."""
        noted = self._noted()
        return {name: new for name, new in self._hashes(noted).items() if new != noted[name]}

    def note(self, files: Iterable[str]) -> None:
        names = [name.removeprefix(f"{self._folder}{os.sep}") for name in files]
        if names:
            with contextlib.suppress(StagewiseError):  # the home may be read-only
                write_atomically(self._path, json.dumps(self._noted() | self._hashes(names)))

    def _noted(self) -> dict[str, str]:
        return dict(json.loads(self._path.read_bytes())) if self._path.is_file() else {}

    def _hashes(self, names: Iterable[str]) -> dict[str, str]:
        paths = {name: self._folder / name for name in names}
        return {name: path_hash(path) for name, path in paths.items() if path.is_file()}
