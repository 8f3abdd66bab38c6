"""`serve`: a pipeline behind HTTP."""
