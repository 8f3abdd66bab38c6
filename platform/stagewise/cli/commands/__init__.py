"""A package for each heading of `stagewise --help`, with a module for each command."""
