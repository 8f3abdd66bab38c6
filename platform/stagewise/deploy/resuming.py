"""Annotates one of many files, and records what made its output, so that a later run keeps it."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from stagewise import __version__
from stagewise.core.errors import InputError, StagewiseError, collected_warnings, withheld_warnings
from stagewise.core.files import write_atomically
from stagewise.core.sentence import Sentence
from stagewise.core.user_code import describe_failure
from stagewise.deploy.folders import FileJob
from stagewise.deploy.outputs import Conversion
from stagewise.deploy.pipeline import Pipeline
from stagewise.registry.hashing import digest, path_hash


class Outcome(NamedTuple):
    # "done", "kept" (from an earlier run) or "failed".
    status: str
    sentences: int | None = None
    words: int | None = None
    warnings: tuple[str, ...] = ()
    error: str | None = None


def recipe_of(pipeline: Pipeline, conversion: Conversion) -> str:
    """Equal for runs that must turn the same input into the same output."""
    calibrations = conversion.confidence and pipeline.calibrations
    return digest(__version__, pipeline.key, asdict(conversion), calibrations)


def kept_outcome(job: FileJob, recipe: str) -> Outcome | None:
    """If this input and recipe made the output, and nothing has touched it since."""
    record = _record(job)
    with suppress(OSError, StagewiseError, KeyError, TypeError):
        if (
            record["recipe"] == recipe
            and record["input"] == _input_hash(job.source)
            and record["output"] == path_hash(job.target)
        ):
            return Outcome("kept", record["sentences"], record["words"], tuple(record["warnings"]))
    return None


def annotate_file(job: FileJob, pipeline: Pipeline, conversion: Conversion, recipe: str) -> Outcome:
    """A failure is an outcome too, so that the other files go on."""
    counts = {"sentences": 0, "words": 0}
    notes: list[str] = []

    def counted() -> Iterator[Sentence]:
        for sentence in conversion.sentences(pipeline, job.source):
            counts["sentences"] += 1
            counts["words"] += len(sentence)
            yield sentence

    def recorded(given: str) -> Iterator[bytes]:
        """The record is written before the output appears, so no kill leaves one without it."""
        output = hashlib.sha256()
        for chunk in conversion.written(counted()):
            output.update(chunk)
            yield chunk
        if _input_hash(job.source) != given:
            raise InputError("the file changed while it was read")
        if copy := _copy_if_edited(job):
            notes.append(f"{job.target} had been changed since it was written. That is now {copy}")
        record = {"recipe": recipe, "input": given, "output": output.hexdigest(), **counts}
        record |= {"source": _way_to_source(job), "warnings": warned}
        write_atomically(job.record, json.dumps(record) + "\n")

    try:
        _check_replaceable(job)
        with withheld_warnings(), collected_warnings() as warned:
            write_atomically(job.target, recorded(_input_hash(job.source)))
    except StagewiseError as error:
        return Outcome("failed", error=str(error))
    except Exception as error:  # noqa: BLE001 - such as running out of memory
        return Outcome("failed", error=describe_failure(error))
    return Outcome("done", counts["sentences"], counts["words"], (*warned, *notes))


def other_source(job: FileJob) -> Path | None:
    """Another input, if it is still there and the output is its own."""
    with suppress(OSError, KeyError, TypeError):
        owner: Path = job.target.parent / _record(job)["source"]
        if not owner.samefile(job.source):
            return owner.resolve()
    return None


def _record(job: FileJob) -> dict[str, Any]:
    """Empty if there is none, or it is spoilt."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(job.record.read_bytes()))
    return {}


def _way_to_source(job: FileJob) -> str:
    """From the output's folder, so that it holds when the two are moved together."""
    return os.path.relpath(job.source, job.target.parent.resolve())


def _check_replaceable(job: FileJob) -> None:
    if not job.target.exists():
        return
    if not job.record.exists():
        raise InputError(f"{job.target} was not written by this command. Move or delete it")
    if owner := other_source(job):
        raise InputError(
            f"{job.target} is the output of {owner}. Delete it, or give -o another folder"
        )


def _copy_if_edited(job: FileJob) -> Path | None:
    """Someone's corrections cannot be made again."""
    if not job.target.is_file() or (found := path_hash(job.target)) == _record(job).get("output"):
        return None
    return shutil.copyfile(job.target, job.record.with_suffix(f".{found[:8]}.edited"))


def _input_hash(source: Path) -> str:
    try:
        if source.is_symlink() and source.is_dir():
            raise InputError("a link to a folder is followed only if it is named as an input")
        if source.is_fifo() or source.is_char_device():
            raise InputError("a pipe or a device can be annotated only on its own")
        with source.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        raise InputError("no such file") from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
