"""A document in each of its file formats."""
