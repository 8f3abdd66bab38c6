"""A key from the environment, and its removal from whatever a server sends back."""

import os
import re
from typing import Any

from stagewise import InputError

# Local servers take a stand-in such as "none", which an answer may well hold as a word.
_SHORTEST_SECRET = 8


class Key:
    def __init__(self, variable: str | None) -> None:
        self._value = os.environ.get(variable, "").strip() if variable else ""
        if variable and not self._value:
            raise InputError(f"the environment variable {variable} should hold the key: set it")
        if not re.fullmatch(r"[!-~]*", self._value):
            raise InputError(f"the key in {variable} has a space or a character outside ASCII")
        self._pattern = re.compile("".join(map(_spellings, self._value)))

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._value}"} if self._value else {}

    def masked(self, message: str) -> str:
        return self._pattern.sub("***", message) if self._value else message

    def masked_answer(self, answer: Any, asked: bytes) -> Any:
        """Parsed JSON without the key, unless that may be one of the words that were sent."""
        if len(self._value) < _SHORTEST_SECRET or self._value.lower().encode() in asked.lower():
            return answer
        return self._masked_json(answer)

    def _masked_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.masked(name): self._masked_json(item) for name, item in value.items()}
        if isinstance(value, list):
            return list(map(self._masked_json, value))
        return self.masked(value) if isinstance(value, str) else value


def _spellings(character: str) -> str:
    """A pattern for it as it is, and as JSON, a URL or HTML may escape it."""
    if character.isalnum():
        return character
    code = ord(character)
    escapes = rf"%{code:02x}|\\u{code:04x}|&#x?\w+;|&[a-z]+;"
    return rf"(?:\\?{re.escape(character)}|(?i:{escapes}))"
