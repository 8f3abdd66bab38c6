"""The commands that find a system's errors."""
