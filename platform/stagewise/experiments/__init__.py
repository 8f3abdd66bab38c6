"""Plan, train, predict, score and store."""
