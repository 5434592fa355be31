"""Splits, and the graph of each fold."""
