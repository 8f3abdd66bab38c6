"""`annotate` from Python."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from stagewise.annotation.annotator import Annotator, Options
from stagewise.annotation.confidence_policy import Confidence
from stagewise.annotation.inputs import Input, Lines, RawText, TextSource, check_format, open_input
from stagewise.annotation.pipeline_loading import deployed_pipeline
from stagewise.annotation.records.record import Records
from stagewise.core.sentence import Sentence
from stagewise.core.stages import Stage
from stagewise.registry.resolver import Resolver
from stagewise.runtime.resources import Resources
from stagewise.runtime.workers.pool import WorkerPool
from stagewise.support.errors import InputError


class Pipeline:
    """A pipeline file whose models, once loaded, stay loaded. Close it, or use `with`.

    Any number of threads may use it. They take turns at the models, a batch at a time.
    With `for_server`, a hang is given up sooner, a failure is not searched for its sentence, and
    what systems print is dropped.
    """

    def __init__(
        self,
        pipeline: str | Path,
        *,
        device: str = "auto",
        threads: int | None = None,
        timeout: float | None = None,
        for_server: bool = False,
    ) -> None:
        self._pool = WorkerPool(
            Resources(device, threads, timeout, for_server=for_server, may_keep_text=False)
        )
        self._deployed = deployed_pipeline(Resolver(timeout), pipeline)
        # Models load on first use, and must be safe from pruning until then.
        self._pool.claims.add_given(part.model for part in self._deployed.walk() if part.model)
        self._annotator = Annotator(self._deployed, self._pool)
        weakref.finalize(self, self._pool.close)

    @property
    def name(self) -> str:
        return self._deployed.name

    @property
    def stages(self) -> tuple[Stage, ...]:
        return tuple(self._deployed.parts)

    @property
    def is_metered(self) -> bool:
        """Whether any of its systems may pay for its answers, as `llm` and `remote` do."""
        return any(part.system.is_metered for part in self._deployed.walk())

    @property
    def key(self) -> str:
        """A hash of its systems' code, settings and models. Equal keys mean equal answers."""
        return self._deployed.key

    @property
    def calibrations(self) -> list[Sequence[float] | None]:
        """The calibration's weights for each stage to start from. `key` does not cover them."""
        return self._annotator.confidences.weights()

    def load(self) -> None:
        """Loads every model now, so that the first text does not wait for them."""
        with self._annotator.lock:
            for part in self._deployed.walk():
                self._pool.load(part)

    def annotate(
        self,
        source: TextSource,
        *,
        start: str | None = None,
        until: str | None = None,
        input_format: str = "auto",
        offsets: bool = False,
        confidence: Confidence = False,
        encoding: str | None = None,
        text_field: str = "text",
    ) -> Iterator[Sentence]:
        """Yields annotated sentences, in bounded memory.

        `source` is raw text, CoNLL-U or records, as a string, a `Path` or an open file. Or it is
        sentences, or a spaCy `Doc`, whose words and sentence boundaries are kept. A record's text
        is in `text_field`, and its first sentence has the record in a comment.
        `start` is the command's `--from`, and `until` is the last stage to predict.
        With `offsets`, each sentence has `spans`, `start` and `end`. With `confidence`, it has
        `confidences`; True refuses a parser that gives none, and "auto" does not.

        Of CoNLL-U, systems see only the layers before `start`. A new tree drops the enhanced graph
        and the empty nodes, and new predicates drop the old roles. `start="tokenization"` takes
        only the text.
        """
        options = _options(start, until, offsets, confidence)
        given = open_input(source, input_format, encoding, text_field=text_field, offsets=offsets)
        if not isinstance(given, Records):
            yield from chain.from_iterable(self._annotator.batches(given, options))
            return
        for group in given.groups:
            annotated = self._annotator.each((RawText(iter([r.text])) for r in group), options)
            for record, sentences in zip(group, annotated, strict=True):
                yield from record.as_document(sentences)

    def annotate_many(
        self,
        texts: Iterable[TextSource],
        *,
        start: str | None = None,
        until: str | None = None,
        input_format: str = "auto",
        offsets: bool = False,
        confidence: Confidence = False,
        encoding: str | None = None,
    ) -> Iterator[list[Sentence]]:
        """Yields, for each text in turn, the sentences that `annotate` gives for it alone.

        Short texts share batches, which is much faster than a call for each.
        """
        if isinstance(texts, str | Path):
            raise InputError("annotate_many takes a list of texts. For one text, use annotate")
        check_format(input_format, encoding)
        inputs = (_item(n, text, input_format, encoding, offsets) for n, text in enumerate(texts))
        yield from self._annotator.each(inputs, _options(start, until, offsets, confidence))

    def close(self) -> None:
        """Ends the processes that hold the models, once the batch in hand is done."""
        with self._annotator.lock:
            self._pool.close()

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
    offsets: bool = False,
    confidence: bool = False,
    encoding: str | None = None,
    text_field: str = "text",
    device: str = "auto",
    threads: int | None = None,
    timeout: float | None = None,
) -> Iterator[Sentence]:
    """Loads a pipeline for one source. For several, `Pipeline` loads it only once."""
    with Pipeline(pipeline, device=device, threads=threads, timeout=timeout) as loaded:
        yield from loaded.annotate(
            source,
            start=start,
            input_format=input_format,
            offsets=offsets,
            confidence=confidence,
            encoding=encoding,
            text_field=text_field,
        )


def _item(
    index: int, text: TextSource, input_format: str, encoding: str | None, offsets: bool
) -> Input:
    """One of `annotate_many`'s texts, opened. An error says which."""
    try:
        given = open_input(text, input_format, encoding, offsets=offsets)
        if isinstance(given, Records):
            raise InputError("it holds records, each a text of its own. Give it to `annotate`")
        return given if isinstance(given, RawText | Lines) else iter(list(given))
    except InputError as error:
        raise InputError(f"the item at index {index}: {error}") from None


def _options(
    start: str | None, until: str | None, offsets: bool, confidence: Confidence
) -> Options:
    first, last = (Stage.named(name) if name else None for name in (start, until))
    if first and last and last in first.upstream:
        raise InputError(f"cannot predict from {first} until {last}, which comes before it")
    return Options(first, last, offsets, confidence)
