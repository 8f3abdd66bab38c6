"""The commands that manage stored results."""
