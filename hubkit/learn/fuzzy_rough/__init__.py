"""Fuzzy-rough methods."""
