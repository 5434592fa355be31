"""Metrics. `_base` lists what one knows, `_resolve` has the table of names, and `_pairs` and
`_sparse_pairs` hold the kernels that give every compiled distance."""
