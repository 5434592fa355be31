"""A screen on an inverted index, for sparse rows."""
