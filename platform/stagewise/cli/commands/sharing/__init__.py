"""The commands that share a study."""
