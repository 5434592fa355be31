"""A cascade of screens on matrix products.

`_codes` rounds each row, and `_sketches` may shrink it further. `_screen` bounds every pair from
the product of its sketches (`_multiply`), bounds those that pass from their codes, and measures the
few that are left. `_trial` chooses the sketch, and `_search` shares out the work.
"""
