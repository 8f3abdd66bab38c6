"""Gets each question's answer, from the cache or else from the server."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from stagewise import AdapterError, InputError
from stagewise_adapters.llm.cache import Answer, cached
from stagewise_adapters.llm.clock import SharedClock
from stagewise_adapters.llm.protocol import FINAL_CODES, TOO_LONG, Rejected, Reply, complete
from stagewise_adapters.llm.settings import ChatSettings
from stagewise_adapters.web import Client
from stagewise_adapters.web.client import Progress

# If so many are all too long, the settings are at fault, and a score would say nothing.
_TELLING = 5


class Question(NamedTuple):
    text: str
    token_limit: int


class Asker:
    def __init__(
        self,
        settings: ChatSettings,
        opening: Sequence[Mapping[str, str]],
        seed: int,
        progress: Progress,
    ) -> None:
        self._client = Client(settings, progress, final_codes=FINAL_CODES)
        if settings.model_name is None:
            raise InputError("name the model, with --set model_name=NAME")
        self._settings, self._opening, self._clock = settings, opening, SharedClock()
        fields = {
            "model": settings.model_name,
            "temperature": settings.temperature,
            "reasoning_effort": settings.reasoning_effort,
            # Some servers refuse it, and without sampling it changes nothing.
            "seed": None if settings.temperature == 0 else seed,
        }
        self._fields = {name: value for name, value in fields.items() if value is not None}

    def ask(self, questions: Sequence[Question]) -> list[tuple[Answer, bool]]:
        """Each answer, and whether it was in the cache."""
        failures: list[AdapterError] = []

        def attempt(question: Question) -> tuple[Answer, bool] | None:
            """After a failure no request starts, but those under way are paid for, so they end."""
            try:
                return None if failures else self._answer(question)
            except AdapterError as error:
                failures.append(error)
                return None

        answers = list(filter(None, self._client.map(attempt, questions)))
        if failures:
            kept = "\nThe answers so far are kept, and the same command goes on from there."
            raise AdapterError(f"{failures[0]}{kept * bool(answers and self._settings.cache)}")
        if len(answers) >= _TELLING and all(a.reply.fault == TOO_LONG for a, _ in answers):
            raise InputError(
                "no question fits the model's context. Show fewer examples, lower max_tokens, "
                "or give the server more room"
            )
        return answers

    def _answer(self, question: Question) -> tuple[Answer, bool]:
        settings, limit = self._settings, question.token_limit
        messages = [*self._opening, {"role": "user", "content": question.text}]
        request = self._fields | {"messages": messages}
        ask = partial(self._request, request, limit)
        try:
            if settings.cache:
                return cached([settings.address, request], limit, ask)
            return ask(), False
        except Rejected as reason:  # not kept, since a server with more room may take it
            return Answer(Reply("", str(reason), 0, 0), limit, None, settings.concurrency), False

    def _request(self, request: dict[str, Any], limit: int) -> Answer:
        whole = request | {self._settings.limit_field: limit}
        reply, seconds = self._clock.timed(partial(complete, self._client, whole))
        return Answer(reply, limit, seconds, self._settings.concurrency)
