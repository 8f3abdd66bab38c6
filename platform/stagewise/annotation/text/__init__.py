"""From raw text to sentences, with offsets back into the text."""

__all__ = ["escapes", "lines", "normalization"]
