"""What competes for each stage, and how it does alone."""
