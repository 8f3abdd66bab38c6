"""From a system's name to its adapter, settings and identity."""
