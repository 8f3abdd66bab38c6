"""Comparisons, recommendations and studies over stored runs."""
