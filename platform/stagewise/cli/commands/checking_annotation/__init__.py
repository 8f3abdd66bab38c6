"""The commands that check and correct annotation."""
