"""Finds likely errors in the annotation itself."""
