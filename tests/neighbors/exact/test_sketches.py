"""Each sketch's products are exact in its layout, and its stated bound holds for every pair."""

import numpy as np
import pytest

from hubkit.neighbors.exact.products._codes import Space, encode
from hubkit.neighbors.exact.products._multiply import FULL_BYTES, all_products, multiply
from hubkit.neighbors.exact.products._sketches import Bytes, Prefix, principal_axes
from hubkit.neighbors.metrics._pairs import EUCLIDEAN
from tests.neighbors.exact.test_products import RUNNABLE, SKETCHES

WIDTHS = [1, 5, 64, 131, 384, 1601]


def straining_rows(width):
    """Rows that, with their negatives, reach the limits of saturation and of 16-bit sums."""
    rng, feature = np.random.default_rng(0), np.arange(width)
    patterns = [feature < size for size in (1, 2, 3, 4, 8, 128, width)]
    patterns += [feature % 4 < 2, (feature % 4 > 1) & (feature < 128), feature == width - 1]
    rows = np.vstack([*patterns, np.zeros(width), rng.normal(size=(12, width))])
    # Codes just past a half round outwards together, which lengthens a row the most.
    rows = np.vstack([rows, 1 + rng.uniform(0, 0.06, (8, 1)) * (feature % 64 == 0)])
    return np.vstack([rows, -rows, rng.standard_cauchy((8, width))])


def both_sides(rows, sketch):
    space = Space(EUCLIDEAN, np.zeros(rows.shape[1]), None)
    every = np.arange(len(rows))
    return [encode(rows, every, space, sketch, as_queries=side) for side in (True, False)]


def check_products(name, width):
    sketch = SKETCHES[name](width)
    queries, items = both_sides(straining_rows(width), sketch)
    codes = queries.words.view(np.int8 if "bytes" in name else np.int16).astype(np.int64)
    expected = codes @ codes.T
    np.testing.assert_array_equal(
        all_products(queries.words, queries.starts, items.words), expected
    )
    np.testing.assert_array_equal(items.as_queries(sketch).words, queries.words)
    single = np.zeros((1, len(codes)), np.int32)
    multiply(queries.words, queries.starts, (6, 7), items.words, (0, len(codes)), single)
    np.testing.assert_array_equal(single[0], expected[6])


def check_bound(rows, sketch):
    """Return the bounds' mean excess, as a share of the product of the lengths."""
    queries, items = both_sides(rows, sketch)
    products = all_products(queries.words, queries.starts, items.words)
    real = np.s_[: len(rows), : len(rows)]
    estimates = (products * queries.directions.steps[:, None] * items.directions.steps)[real]
    doubts = np.outer(queries.doubts(items), items.directions.steps)[real]
    exact = rows.astype(np.longdouble) @ rows.T.astype(np.longdouble)
    assert (exact <= estimates + doubts).all()
    assert isinstance(sketch, Prefix) or (exact >= estimates - doubts).all()
    lengths = np.linalg.norm(rows, axis=1) + 1e-100
    return np.mean((estimates + doubts - exact) / np.outer(lengths, lengths))


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("name", [name for name in RUNNABLE if name != "float32"])
def test_products_of_integers_are_exact(name, width):
    check_products(name, width)


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("name", RUNNABLE)
def test_the_bound_holds(name, width):
    check_bound(straining_rows(width), SKETCHES[name](width))


@pytest.mark.parametrize("name", [name for name in RUNNABLE if name != "prefix"])
def test_the_bound_holds_for_rows_along_each_other_s_rounding(name):
    """Cauchy-Schwarz is tight for these, so half the stated error would fail."""
    sketch = SKETCHES[name](200)
    rows = np.random.default_rng(0).normal(size=(32, 200))
    found = both_sides(rows, sketch)[0]
    codes = found.words.view(np.int8 if "bytes" in name else sketch.precision.code)
    moved = rows - codes * found.directions.steps[:, None]
    moved /= np.linalg.norm(moved, axis=1, keepdims=True)
    check_bound(np.vstack([rows, moved, -moved]), sketch)


@pytest.mark.parametrize("axes", [np.zeros((31, 40)), np.ones((31, 40)), 1e9 * np.eye(31, 40)])
def test_any_axes_are_correct(axes):
    check_bound(straining_rows(40), Prefix(axes))


@pytest.mark.parametrize("rank", [3, 25])
def test_principal_axes_make_the_bound_tight(rank):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(160, rank)) @ rng.normal(size=(rank, 150))
    codes = both_sides(rows[:100], Bytes(FULL_BYTES))[0].directions.codes
    assert check_bound(rows[100:], Prefix(principal_axes(codes[:, :150], 31))) < 0.005
