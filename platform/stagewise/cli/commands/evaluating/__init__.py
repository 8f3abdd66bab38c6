"""The commands that evaluate systems."""
