"""Testing an adapter against the contract."""
