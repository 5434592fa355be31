"""A k-d tree, for few features."""
