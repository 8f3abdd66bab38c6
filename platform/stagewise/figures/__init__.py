"""Figures for a paper, drawn with matplotlib from stored runs."""
