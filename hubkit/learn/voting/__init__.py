"""Classifiers whose neighbours vote."""
