"""From raw text to a folder of model-labelled shards, which a student reads."""

import time
from collections import Counter
from collections.abc import Generator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from pathlib import Path

import filelock

from stagewise.annotation.corpora.resuming import settings_hash
from stagewise.annotation.outputs import Conversion
from stagewise.annotation.pipeline import Pipeline
from stagewise.annotation.pipeline_loading import DeployedPipeline
from stagewise.datasets.gold import GoldData
from stagewise.distillation.annotation_cache import AnnotationCache, annotated
from stagewise.distillation.chunks import Chunk
from stagewise.distillation.held_out_text import HeldOutText
from stagewise.distillation.raw_text import RawText
from stagewise.distillation.shards import shards_of
from stagewise.models.labelled_marks import MARKS_FILE, stored_marks
from stagewise.models.locks import in_turn
from stagewise.models.teachers import (
    TEXT_MANIFEST,
    Teacher,
    model_labelled_folder,
    read_text_manifest,
    write_text_manifest,
)
from stagewise.registry.hashing import digest
from stagewise.runtime.resources import Resources
from stagewise.support.atomic_files import remove_unfinished, write_atomically
from stagewise.support.errors import InputError, StagewiseError, withheld_warnings
from stagewise.support.progress import progress_bar, say

# Raise it when the same annotation would give other shards.
_SHARDS_VERSION = 2
_TRIAL_CHARACTERS = 5_000
_AS_CONLLU = Conversion(None, "text", None, "conllu", offsets=False, semantics="misc")


class Labelling:
    """One teacher's annotation of one text, less the data's dev and test sentences."""

    def __init__(
        self,
        named: str | Path,
        teacher: DeployedPipeline,
        text: RawText,
        data: GoldData,
        resources: Resources,
        revision: int,
    ) -> None:
        """`named` is the user's name for the teacher, by which a worker loads it."""
        self._named, self._teacher, self._resources = named, teacher, resources
        key = digest(teacher.key, revision) if revision else teacher.key
        self.text, self._cache = text, AnnotationCache(key)
        held_out: list[str] = [name for name in ("dev", "test") if name in data.splits]
        self._splits = {name: data.read(name) for name in held_out}
        gold = list(map(data.hash, self._splits))
        name = digest(_SHARDS_VERSION, key, sorted(text.sizes), gold)
        self.folder = model_labelled_folder() / name[:12]

    def pending(self) -> list[str]:
        """The keys of the chunks that the teacher has yet to annotate."""
        return [key for key in self.text.sizes if self._cache.read(key) is None]

    def stored_counts(self) -> Mapping[str, int] | None:
        """The counts of the finished folder. None if there is none."""
        try:
            manifest = read_text_manifest(self.folder)
        except InputError:  # it is written anew
            return None
        return manifest.counts if manifest else None

    def trial_seconds(self, keys: Sequence[str]) -> float:
        """About how long one worker would take for these chunks. It stores nothing."""
        chunk = next(self.text.chunks([max(keys, key=self.text.sizes.__getitem__)]))
        sample = chunk._replace(paragraphs=tuple(chunk.text[:_TRIAL_CHARACTERS].split("\n")))
        with self._pipeline() as teacher, withheld_warnings():
            teacher.load()
            start = time.perf_counter()
            annotated(teacher, sample)
            seconds = time.perf_counter() - start
        return seconds * sum(map(self.text.sizes.__getitem__, keys)) / len(sample.text)

    def do(self, workers: int = 1, scheduler: str | None = None) -> Mapping[str, int]:
        """Annotates what the cache lacks, and writes the shards. Returns the manifest's counts."""
        with self._alone():
            remove_unfinished(map(self._cache.path, self.text.sizes))
            pending, total = self.pending(), len(self.text.sizes)
            if cached := total - len(pending):
                say(f"Reusing the teacher's annotation of {cached:,} of {total:,} chunks")
            if pending:
                self._annotate(pending, workers, scheduler)
            counts = self._write_shards()
        if not counts["words"]:
            raise InputError("all of the text is in dev or test, so none is left to learn from")
        return counts

    def _alone(self) -> AbstractContextManager[object]:
        """Keeps a second command from repeating this teacher's work, or tidying it away."""
        self._cache.folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self._cache.folder / ".lock")
        return in_turn(lock, f"annotating with {self._teacher.name}")

    def _pipeline(self) -> Pipeline:
        own = self._resources
        loaded = Pipeline(self._named, device=own.device, threads=own.threads, timeout=own.timeout)
        if loaded.key != self._teacher.key:
            raise InputError(f"{self._named} changed while the command was running. Run it again")
        return loaded

    def _annotate(self, keys: Sequence[str], workers: int, scheduler: str | None) -> None:
        sizes = self.text.sizes
        done, total = 0, sum(map(sizes.__getitem__, keys))
        with (
            closing(self._annotations(keys, min(workers, len(keys)), scheduler)) as coming,
            progress_bar("Annotating the text") as report,
        ):
            report(done, total, "")
            for key, conllu in coming:
                self._cache.write(key, conllu)
                report(done := done + sizes[key], total, "")

    def _annotations(
        self, keys: Sequence[str], workers: int, scheduler: str | None
    ) -> Generator[tuple[str, str], None, None]:
        chunks = self.text.chunks(keys)
        with self._pipeline() as teacher:
            if workers == 1 and not scheduler:
                yield from (_keyed(teacher, chunk) for chunk in chunks)
                return
            from stagewise.annotation.corpora.parallel import RunSettings, convert_in_parallel

            run_hash = settings_hash(teacher, _AS_CONLLU)
            settings = RunSettings(self._named, self._resources, _AS_CONLLU, run_hash)
            yield from convert_in_parallel(_keyed, chunks, settings, workers, scheduler)

    def _write_shards(self) -> dict[str, int]:
        """Makes the folder whole. What is right stays untouched, as a student may be reading it."""
        keys, counts, record = sorted(self.text.sizes), Counter[str](), self._record()
        remove_unfinished(self.folder / n for n in (TEXT_MANIFEST, MARKS_FILE, *map(_shard, keys)))
        if (earlier := self.stored_counts()) is None:
            write_text_manifest(self.folder, record, None)
        with progress_bar("Taking out dev and test") as report:
            shards = shards_of(map(self._cached, keys), HeldOutText(self._splits), counts)
            for number, (name, conllu) in enumerate(shards, 1):
                path, content = self.folder / _shard(name), conllu.encode()
                if not path.is_file() or path.read_bytes() != content:
                    write_atomically(path, content)
                report(number, len(keys), "")
        models = (m for part in self._teacher.parts.values() for m in part.models if m.teacher)
        if students := sorted({model.path for model in models}):
            write_atomically(self.folder / MARKS_FILE, stored_marks(students))
        totals = {name: counts[name] for name in ("sentences", "words", *self._splits)}
        # A manifest is part of the student's key, which a teacher's new name must not change.
        stored = read_text_manifest(self.folder)
        if totals != earlier or not stored or replace(stored.teacher, name=record.name) != record:
            write_text_manifest(self.folder, record, totals)
        return totals

    def _cached(self, key: str) -> tuple[str, str]:
        if (conllu := self._cache.read(key)) is None:
            raise StagewiseError(f"{self._cache.path(key)} was removed meanwhile. Run this again")
        return key, conllu

    def _record(self) -> Teacher:
        parts = list(self._teacher.walk())
        models = [part.model for part in parts if part.model]
        hashes = {model.trained_on.hash for model in models if model.trained_on}
        hashes.update(*(model.teacher.training_hashes for model in models if model.teacher))
        return Teacher(
            self._teacher.name,
            self._teacher.key,
            "".join(sorted({mark for model in models for mark in model.seen})),
            "".join(sorted({mark for model in models for mark in model.tuned_on})),
            tuple(sorted(hashes)),
            {name: code for part in parts for name, code in part.published_corpora.items()},
            any(part.is_of_unknown_origin for part in parts),
        )


def _keyed(teacher: Pipeline, chunk: Chunk) -> tuple[str, str]:
    return chunk.key, annotated(teacher, chunk)


def _shard(name: str) -> str:
    return f"{name}.conllu"
