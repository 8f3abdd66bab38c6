"""The data model, the contract, errors and trees."""
