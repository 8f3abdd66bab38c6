"""The tables, verdict and notes that explain a recommendation."""
