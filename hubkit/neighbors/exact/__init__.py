"""Exact search. Every method only nominates candidates, and the metric gives each distance.

`_search` picks a method by the metric's screens and the size of the job:

- `_brute` measures every pair.
- `_dense_search` runs `tree`, `bytes` or `_sweep`, which fill a `_dense_job`. The tree and the
  sweep measure in `_tiles`.
- `products` (dense) and `inverted` (sparse) keep `_shortlists`, in the order of `_visiting`.
"""
