"""The loaded pipeline, and what happens when one of its systems fails."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from stagewise.core.errors import AdapterError, StagewiseError, withheld_warnings
from stagewise.core.progress import say
from stagewise.core.sentence import Sentence
from stagewise.core.stages import Stage
from stagewise.deploy.confidence import Confidence
from stagewise.deploy.pipeline import Pipeline
from stagewise.hosting.hosts import SystemFailed
from stagewise.serving.refusals import Refusal

Source = str | list[Sentence]
TRIAL_TEXT = "Owls hunt mice."

# The start of a failure's message, which says who failed and how. The rest may quote the text.
_FAILURE = re.compile(r".*? (failed|gave no answer|crashed with \w+|exited with status \d+)")


class Route(NamedTuple):
    """A way through the pipeline. Requests share a batch only if they share this."""

    # "text" or "lines". It is never guessed.
    input_format: str = "text"
    start: Stage | None = None
    until: Stage | None = None
    confidence: Confidence = False


class Service:
    def __init__(self, pipeline: Pipeline, name: str | None) -> None:
        self._pipeline = pipeline
        self.name, self.stages = name or pipeline.name, pipeline.stages
        # Why it cannot work, if it cannot.
        self.trouble: str | None = None

    def start(self) -> None:
        """A pipeline that fails on any text must not report healthy and blame each request."""
        self._pipeline.load()
        if Stage.TOKENIZATION in self.stages:
            with withheld_warnings():
                list(self._pipeline.annotate(TRIAL_TEXT, input_format="text"))

    def annotate(
        self, route: Route, sources: Sequence[Source], is_wanted: Callable[[], bool]
    ) -> list[list[Sentence]]:
        """A single source, which may be long, is cut short once it is no longer wanted."""
        options = {**route._asdict(), "offsets": True}
        try:
            if len(sources) == 1:
                sentences = self._pipeline.annotate(sources[0], **options)
                results = [list(takewhile(lambda _: is_wanted(), sentences))]
            else:
                results = list(self._pipeline.annotate_many(sources, **options))
        except StagewiseError as error:
            if isinstance(error, AdapterError):
                _log(error, len(sources))
            self._reload()
            raise
        if self.trouble is not None:  # this route may not have needed the missing model
            with suppress(Refusal):
                self._reload()
        return results

    def _reload(self) -> None:
        """At once, since a model that no longer loads is not the request's fault."""
        try:
            self._pipeline.load()
        except StagewiseError as error:
            if self.trouble is None:
                say(f"error: a model cannot be loaded again: {error}")
            self.trouble = "a model cannot be loaded again. The server's log says why"
            raise Refusal(503, self.trouble) from None
        self.trouble = None


def _log(error: AdapterError, requests: int) -> None:
    known = isinstance(error, SystemFailed) and _FAILURE.match(str(error))
    what = known[0] if known else "a system broke the contract"
    if requests == 1:
        say(f"error: {what}; the answer to the request has the details")
    else:
        say(f"warning: {what} on a batch of {requests} requests, which are now tried one by one")
