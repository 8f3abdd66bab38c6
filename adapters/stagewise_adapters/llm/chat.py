"""Puts a question to the server, so that the reply shows the model and no fault of the request."""

import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from stagewise import AdapterError
from stagewise_adapters.llm.clock import SharedClock
from stagewise_adapters.llm.protocol import (
    CUT_OFF,
    TOO_LONG,
    Rejected,
    Reply,
    Unsupported,
    complete,
)
from stagewise_adapters.web import Client

Messages = Sequence[dict[str, str]]

# A shorter prompt has not filled any server's context.
_LEAST_CONTEXT_TOKENS = 256
# Reasoning models refuse a limit of one token.
_PROBE_TOKENS = 16
_LOOP_CHARACTERS, _LOOP_TURNS = 60, 3


class Chat:
    """Asks one server. It remembers the features that the server refuses, and how much it reads."""

    def __init__(self, client: Client, limit_field: str) -> None:
        self._client, self._limit_field, self._clock = client, limit_field, SharedClock()
        self._unsupported: set[str] = set()
        # Whether the model writes more than tables, as one does that reasons first.
        self._is_wordy = False
        # The bytes of the longest question that the server was seen to read with all examples.
        self._fits, self._fits_lock = 0, threading.Lock()

    def ask(self, request: dict[str, Any], usual: int, most: int) -> tuple[Reply, float]:
        """The reply within `most` tokens, and its seconds. `usual` stops a loop early."""
        limit = most if self._is_wordy else usual
        reply, seconds = self._within(request, limit)
        if limit < most and _wants_more(reply, limit):
            reply, seconds = self._within(request, most)
            self._is_wordy |= reply.fault is None
        self._check_examples(request, reply)
        return reply, seconds

    def _within(self, request: dict[str, Any], limit: int) -> tuple[Reply, float]:
        try:
            return self._clock.timed(partial(self._send, request | {self._limit_field: limit}))
        except Rejected as reason:
            if str(reason) != TOO_LONG:
                raise
        # vLLM wants room for all of the limit. Without one, it gives what room there is.
        return self._clock.timed(partial(self._send, request))

    def _send(self, request: dict[str, Any]) -> Reply:
        while True:
            avoided, sent = set(self._unsupported), dict(request)
            if "seed" in avoided:
                sent.pop("seed", None)
            if "system" in avoided:
                sent["messages"] = _without_system_role(sent["messages"])
            try:
                return complete(self._client, sent)
            except Unsupported as error:
                if error.feature in avoided:
                    raise
                self._unsupported.add(error.feature)

    def _check_examples(self, request: dict[str, Any], reply: Reply) -> None:
        """Raises if the server left examples out.

        Ollama drops the oldest messages that do not fit, and tells only how much it read.
        If it read the first example, it must read less once that is shortened.
        """
        instructions, first, *later = request["messages"]
        if not later or (read := reply.prompt_tokens or 0) < _LEAST_CONTEXT_TOKENS:
            return
        size = len(later[-1]["content"].encode())
        probe = {
            "messages": [instructions, first | {"content": "ID"}, *later],
            self._limit_field: _PROBE_TOKENS,
        }
        with self._fits_lock, suppress(Rejected):
            if size <= self._fits:
                return
            if (self._send(request | probe).prompt_tokens or 0) >= read:
                raise AdapterError(
                    f"the server left out some of the examples, and read only {read:,} tokens. "
                    "Give it a longer context (Ollama: OLLAMA_CONTEXT_LENGTH), or --set examples=N"
                )
            self._fits = size


def _without_system_role(messages: Messages) -> Messages:
    instructions, first, *later = messages
    return [first | {"content": f"{instructions['content']}\n\n{first['content']}"}, *later]


def _wants_more(reply: Reply, limit: int) -> bool:
    """Whether `limit`, and not the server's context, ended an answer that was getting anywhere."""
    if reply.fault != CUT_OFF or (reply.completion_tokens or limit) < limit / 2:
        return False
    text = re.sub(r"[0-9]+", "0", reply.text)
    return len(text) < _LOOP_CHARACTERS or text.count(text[-_LOOP_CHARACTERS:]) < _LOOP_TURNS
