"""Chooses a hybrid pipeline on dev, and confirms it on test."""
