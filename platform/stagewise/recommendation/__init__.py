"""Choosing a hybrid on dev, and confirming it on test."""

__all__ = ["objective", "result"]
