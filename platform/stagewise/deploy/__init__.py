"""Annotating with a pipeline, and exporting it."""
