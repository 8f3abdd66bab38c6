"""Gets each question's answer, from the cache or else from the server."""

from collections.abc import Sequence
from typing import NamedTuple

from stagewise import AdapterError, InputError
from stagewise_adapters.llm.cache import Answer, cached
from stagewise_adapters.llm.chat import Chat
from stagewise_adapters.llm.protocol import FINAL_CODES, REFUSED, TOO_LONG, Rejected, Reply
from stagewise_adapters.llm.settings import ChatSettings
from stagewise_adapters.web import Client
from stagewise_adapters.web.client import Progress

# If this many questions are all too long or all filtered, the settings are at fault, not the model.
_ENOUGH_QUESTIONS = 5
# The limit on an answer with its reasoning, unless the user sets one.
MOST_TOKENS = 16_384


class Question(NamedTuple):
    text: str
    # More tokens than an answer needs that is only a table.
    usual_tokens: int


class Asker:
    def __init__(
        self,
        settings: ChatSettings,
        opening: Sequence[dict[str, str]],
        seed: int,
        progress: Progress,
        stale_before: float,
    ) -> None:
        self._client = Client(settings, progress, final_codes=FINAL_CODES)
        if settings.model_name is None:
            raise InputError("name the model, with --set model_name=NAME")
        self._settings, self._opening, self._stale_before = settings, opening, stale_before
        self._chat = Chat(self._client, settings.limit_field)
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
            goes_on = answers and self._settings.cache and not self._stale_before
            raise AdapterError(f"{failures[0]}{kept if goes_on else ''}")
        if len(answers) >= _ENOUGH_QUESTIONS and all(a.reply.fault == TOO_LONG for a, _ in answers):
            raise InputError(
                "no question fits the model's context. Show fewer examples, "
                "or give the server more room"
            )
        if len(answers) >= _ENOUGH_QUESTIONS and all(a.reply.fault == REFUSED for a, _ in answers):
            raise InputError(
                "every question was refused or filtered, so the cause must be in the prompt or "
                "the examples. Another --seed draws other examples"
            )
        return answers

    def _answer(self, question: Question) -> tuple[Answer, bool]:
        settings = self._settings
        limit = settings.max_tokens or MOST_TOKENS
        messages = [*self._opening, {"role": "user", "content": question.text}]
        request = self._fields | {"messages": messages}
        usual = min(settings.max_tokens or question.usual_tokens, limit)

        def ask() -> Answer:
            reply, seconds = self._chat.ask(request, usual, limit)
            return Answer(reply, limit, seconds, settings.concurrency)

        try:
            if settings.cache:
                return cached([settings.address, request], limit, ask, self._stale_before)
            return ask(), False
        except Rejected as reason:  # not kept, since a server with more room may take it
            return Answer(Reply("", str(reason), 0, 0), limit, None, settings.concurrency), False
