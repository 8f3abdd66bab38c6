"""The files that go into a bundle beside the runs: source code, grid files, data and models."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from stagewise.bundles.archive import ArchiveWriter
from stagewise.bundles.scrubbing import Scrubber
from stagewise.experiments.steps.provenance import code_hash
from stagewise.exports.secrets import is_private, refuse_keys
from stagewise.formats.toml_tables import read_toml
from stagewise.models.manifest import MANIFEST, files_hash, models_folder
from stagewise.storage.history.run_records import StoredRun
from stagewise.support.errors import InputError, warn
from stagewise.support.model_users import models_named
from stagewise.support.output_files import file_hash
from stagewise.support.passwords import is_surely_key
from stagewise.support.progress import say

# A name with its value: quoted, perhaps after a type and `setting(`; or bare, as a shell has it.
_ASSIGNMENT = re.compile(
    r"""(?<![\w-])([\w-]+)["']?\]?\s*(?::[\w |]+=|[=:])\s*(?:setting\()?["']([^"'\s]{8,})["']"""
)
_SHELL_ASSIGNMENT = re.compile(r"(?<!\S)([A-Z][A-Z_]*|--[\w-]+)=([\w.+/=-]{8,})(?!\S)")
# A setting in a system's name, as in "mine[n=2,api_key=...]".
_BRACKETED_SETTING = re.compile(r"(?<=[\[,])([\w.]+)=([\w.+/=-]+)(?=[^\s\[()]*\])")


def source_places(runs: Iterable[StoredRun]) -> dict[str, str]:
    """The name in the bundle of each of the runs' source files that is still as it was run."""
    folders: dict[Path, str] = {}
    places, changed = {}, {}
    for run in runs:
        for entry, files in (run.info.provenance or {}).get("source_files", {}).items():
            root = Path(entry).parent
            top = folders.setdefault(root, f"adapters/{len(folders) + 1}")
            for name, known in files.items():
                path = Path(name)
                if not (path.is_file() and code_hash(path) == known):
                    changed[name] = run.run_id
                elif path.is_relative_to(root) and not is_private(path):
                    places[name] = f"{top}/{path.relative_to(root).as_posix()}"
    for name, run_id in changed.items():
        warn(f"{name} is gone or has changed since run {run_id}, so the bundle lacks its source")
    return {name: place for name, place in places.items() if name not in changed}


def grid_files(runs: Iterable[StoredRun]) -> Iterator[Path]:
    """The grid files that made the runs, as they are today."""
    for name in dict.fromkeys((run.info.provenance or {}).get("grid") for run in runs):
        if name is None:
            continue
        # A database may be someone else's, so it can only name what is a grid file.
        if Path(name).is_file() and read_toml(Path(name)).keys() & {"systems", "tables"}:
            yield Path(name)
        else:
            warn(f"the grid file {name} is gone. Name its new place with --include")


def add_source(archive: ArchiveWriter, name: str, path: Path, scrubber: Scrubber) -> None:
    """Adds a source file without its absolute paths. Raises if it holds a key."""
    if is_private(path):
        raise InputError(f"{path} is hidden or named as a file of keys, so no bundle takes it")
    text = path.read_bytes().decode(errors="surrogateescape")
    if is_toml := path.suffix.lower() == ".toml":
        refuse_keys(read_toml(path), str(path))
        text = text.replace(f"{path.absolute().parent}/", "./")
    for number, line in enumerate(text.split("\n"), 1):
        _refuse_key_in(line, f"{path}:{number}")
    cut = text if "\0" in text else scrubber.source(text)
    if cut != text and not is_toml:
        say(f"The bundle's copy of {path} has each absolute path cut to its last part")
    archive.add(name, cut.encode(errors="surrogateescape"), is_program=os.access(path, os.X_OK))


def _refuse_key_in(line: str, place: str) -> None:
    for name, value in [*_ASSIGNMENT.findall(line), *_SHELL_ASSIGNMENT.findall(line)]:
        # Code often names the variable that has the key, or says `key="sentence"`.
        is_variable = value.isupper() and value.isidentifier() and "_" in value
        if not is_variable and (re.search(r"\d", value) or is_surely_key(name, value)):
            refuse_keys({name: value}, place)
    for name, value in _BRACKETED_SETTING.findall(line):
        if is_surely_key(name, value):
            refuse_keys({name: value}, place)
    refuse_keys({"the line": line}, place)


def add_training_data(archive: ArchiveWriter, runs: Iterable[StoredRun]) -> None:
    """Adds the files of `--train-on`, each data set in a folder of its own."""
    for origin in (run.info.provenance or {} for run in runs):
        hashes: Mapping[str, str] = origin.get("data_files", {})
        for names in origin.get("plan", {}).get("train_on", ()):
            for name in names:
                if Path(name).is_file() and file_hash(Path(name)) == hashes[name]:
                    archive.add(f"data/{hashes[names[0]][:12]}/{Path(name).name}", Path(name))
                else:
                    warn(f"{name} is gone or has changed since it was trained on, so is left out")


def add_models(archive: ArchiveWriter, runs: Sequence[StoredRun], scrubber: Scrubber) -> None:
    """Adds the models that Stagewise trained for the runs."""
    for name in sorted(models_named([i.recipe for run in runs for i in run.info.stages])):
        folder = models_folder() / name
        if not (folder / MANIFEST).is_file():
            raise InputError(f"the model {folder} is gone. Run its system again to train it")
        manifest = scrubber.data(json.loads((folder / MANIFEST).read_bytes()))
        with tempfile.TemporaryDirectory() as temporary:
            if changed := dict(_configs_without_paths(folder)):
                folder = shutil.copytree(folder, Path(temporary, "model"))
                for path, text in changed.items():
                    (folder / path).write_text(text)
                manifest["model_hash"] = files_hash(folder)
            archive.add_json(f"models/{name}/{MANIFEST}", manifest)
            for path in sorted(filter(Path.is_file, folder.rglob("*"))):
                archive.add(f"models/{name}/{path.relative_to(folder).as_posix()}", path)


def _configs_without_paths(folder: Path) -> Iterator[tuple[Path, str]]:
    """The place and new text of each JSON file of a model that names a file on this machine."""

    def cut(value: object) -> object:
        if isinstance(value, dict):  # lists are vocabularies, and must stay whole
            return {key: cut(item) for key, item in value.items()}
        is_path = isinstance(value, str) and re.match(r"/[^/]+/", value) and os.path.lexists(value)
        return Path(str(value)).name if is_path else value

    for path in sorted(set(filter(Path.is_file, folder.rglob("*.json"))) - {folder / MANIFEST}):
        with suppress(ValueError):  # an adapter may keep anything under that name
            if (new := cut(old := json.loads(path.read_bytes()))) != old:
                yield path.relative_to(folder), json.dumps(new)
