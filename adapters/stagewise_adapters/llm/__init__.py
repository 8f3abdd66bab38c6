"""A language model behind an OpenAI-compatible address."""

from stagewise_adapters.llm.system import LanguageModel

__all__ = ["LanguageModel"]
