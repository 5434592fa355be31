"""Hamming and Jaccard distance on rows of bits."""
