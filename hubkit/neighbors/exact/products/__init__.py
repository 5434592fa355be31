"""A screen on matrix products."""
