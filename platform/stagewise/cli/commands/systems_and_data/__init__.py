"""The commands that list and check systems, and fetch data."""
