"""The model store, the workers that hold models, and what they may see."""
