"""The systems that ship with Stagewise. They use its public API alone."""
