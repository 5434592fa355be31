"""Exact search. Every method only nominates candidates; `_pairs` gives each distance.

`_choose` picks a searcher: `_dense_search` (which runs `tree`, `bytes` or `_sweep`), `products`,
`inverted` or `_brute`.
"""
