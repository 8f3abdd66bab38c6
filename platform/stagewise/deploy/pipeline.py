"""`annotate` from Python."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from stagewise.core.sentence import Sentence
from stagewise.core.stages import Stage
from stagewise.deploy.annotator import Annotator
from stagewise.deploy.inputs import TextSource, open_input
from stagewise.deploy.loading import deployed_pipeline
from stagewise.experiments.session import Session


class Pipeline:
    """A pipeline file whose models, once loaded, stay loaded. Close it, or use `with`.

    One object serves one thread at a time.
    """

    def __init__(
        self,
        pipeline: str | Path,
        *,
        device: str = "auto",
        threads: int | None = None,
        timeout: float | None = None,
    ) -> None:
        self._session = Session(device=device, threads=threads, timeout=timeout)
        deployed = deployed_pipeline(self._session.systems, pipeline)
        self._annotator = Annotator(deployed, self._session.pool)
        weakref.finalize(self, self._session.close)

    def annotate(
        self,
        source: TextSource,
        *,
        start: str | None = None,
        input_format: str = "auto",
        encoding: str | None = None,
    ) -> Iterator[Sentence]:
        """Yields annotated sentences, in bounded memory.

        `source` is raw text or CoNLL-U, as a string, a `Path` or an open file; or it is sentences.
        `start` is the command's `--from`.
        """
        first = Stage.named(start) if start else None
        given = open_input(source, input_format, encoding)
        yield from chain.from_iterable(self._annotator.batches(given, first))

    def close(self) -> None:
        """Ends the processes that hold the models."""
        self._session.close()

    def __enter__(self) -> Pipeline:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def annotate(
    pipeline: str | Path,
    source: TextSource,
    *,
    start: str | None = None,
    input_format: str = "auto",
    encoding: str | None = None,
    device: str = "auto",
    threads: int | None = None,
    timeout: float | None = None,
) -> Iterator[Sentence]:
    """Loads a pipeline for one source. For several, `Pipeline` loads it only once."""
    with Pipeline(pipeline, device=device, threads=threads, timeout=timeout) as loaded:
        yield from loaded.annotate(
            source, start=start, input_format=input_format, encoding=encoding
        )
