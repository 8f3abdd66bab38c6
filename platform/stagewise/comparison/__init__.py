"""Systems side by side, with intervals and paired tests."""
