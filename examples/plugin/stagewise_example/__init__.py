"""An example Stagewise plug-in."""
