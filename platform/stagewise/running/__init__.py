"""Training and running systems."""
