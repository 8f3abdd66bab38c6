"""Any program that reads text or CoNLL-U and writes CoNLL-U."""

from stagewise_adapters.command.system import Command

__all__ = ["Command"]
