"""Aligns a system's document with the gold, and finds the units that metrics count."""

__all__ = ["arrays", "characters", "labels", "sides", "units", "word_comparison"]
