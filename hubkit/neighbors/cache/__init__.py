"""Graphs kept in memory and on disk."""
