"""Whole studies: data sets × systems × options × seeds, run on Dask."""
