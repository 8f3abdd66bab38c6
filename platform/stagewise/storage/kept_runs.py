"""Files for finished runs that the database could not take, until it can."""

import json
import os
import uuid
import zipfile
import zlib
from pathlib import Path

from stagewise.errors import StagewiseError
from stagewise.home import home_folder
from stagewise.storage.location import Location
from stagewise.storage.packed_run import PackedRun

FORMAT_VERSION = 1

_BINARY_PARTS = ("gold", "predictions", "frequencies")


def kept_files(location: Location) -> list[Path]:
    """Oldest first, so that the latest run ends up as the latest in the database."""
    times = {}
    for path in _folder(location).glob("*.zip"):
        try:
            times[path] = path.stat().st_mtime_ns
        except FileNotFoundError:  # Another process has just stored it.
            continue
    return sorted(times, key=times.__getitem__)


def keep(location: Location, packed: PackedRun) -> Path:
    """The file appears whole or not at all."""
    path = _folder(location) / f"{packed.fingerprint[:32]}.zip"
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    content = {"run": packed.run, "stages": packed.stages, "scores": packed.scores}
    try:
        with partial.open("wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr("run.json", json.dumps({"version": FORMAT_VERSION} | content))
                for name in _BINARY_PARTS:
                    if (data := getattr(packed, name)) is not None:
                        archive.writestr(name, data, zipfile.ZIP_STORED)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return path


def read_kept(path: Path) -> PackedRun:
    try:
        with zipfile.ZipFile(path) as archive:
            content = json.loads(archive.read("run.json"))
            if content.pop("version") > FORMAT_VERSION:
                raise StagewiseError("it was written by a newer release of Stagewise")
            parts = {
                name: archive.read(name) for name in _BINARY_PARTS if name in archive.namelist()
            }
        return PackedRun(**content, **parts)
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError):
        raise StagewiseError("the file is damaged; delete it and repeat the run") from None


def _folder(location: Location) -> Path:
    return home_folder() / "unstored" / location.identity
