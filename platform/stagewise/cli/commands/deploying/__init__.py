"""The commands that choose and deploy a pipeline."""
