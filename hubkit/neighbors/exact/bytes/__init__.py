"""A screen on 8-bit codes, for sums and maxima of differences."""
