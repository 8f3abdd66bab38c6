"""Finding, fetching and reading the splits of a data set."""
