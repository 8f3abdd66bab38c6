"""What competes for each stage, and how it does alone."""

__all__ = ["stage_scores"]
