"""What the PyTorch systems share. Of its modules, `system` and `vocabulary` need no torch."""
