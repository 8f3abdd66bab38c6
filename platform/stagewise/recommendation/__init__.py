"""Choosing a hybrid on dev, and confirming it on test."""
