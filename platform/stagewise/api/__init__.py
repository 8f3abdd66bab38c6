"""What the commands do, from Python, with pandas results."""
