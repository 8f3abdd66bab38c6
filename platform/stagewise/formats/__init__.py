"""Reading and writing treebanks."""
