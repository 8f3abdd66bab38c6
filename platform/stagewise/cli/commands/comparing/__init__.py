"""The commands that compare systems."""
