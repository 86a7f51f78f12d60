"""Chan's update, and each summary that uses it, against exact sums in fractions."""

from fractions import Fraction
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from covary._data.column import Column
from covary._engine.opening import open_source
from covary._summaries.cross_product import CrossProduct
from covary._summaries.moments import Moments
from covary._summaries.pair_products import PairProducts
from covary._summaries.pooling import Pooling
from covary._summaries.spreads import Spreads
from covary.distance.extent import Extent

UNIT = np.ones(2)
batches_of_values = st.lists(st.lists(st.integers(-50, 50), max_size=9), min_size=2, max_size=5).filter(any)


def naive_product(x, y, weights=None):
    """The weighted sum of (x − x̄)(y − ȳ), with no rounding until the end."""
    weights = np.ones(len(x)) if weights is None else weights
    x, y, w = (np.array([Fraction(value) for value in values]) for values in (x, y, weights))
    return float(w @ ((x - w @ x / w.sum()) * (y - w @ y / w.sum())))


def merged(summarise, batches):
    return reduce(lambda total, part: total.merge(part), map(summarise, batches))


def by_moments(batches):
    moments = merged(lambda x: Moments.of(x, np.ones(len(x)), 1.0), batches)
    return moments.n, moments.origin, moments.offset, moments.m2


def by_spreads(batches):
    def summarise(x):
        return Spreads.of(
            [Column("x", "continuous", "float")], open_source({"x": np.append(x, np.nan)}).whole()
        )

    spreads = merged(summarise, batches)
    return spreads.n[0], spreads.origin[0], spreads.offset[0], spreads.squares[0]


def by_extent(batches):
    spreads = merged(lambda x: Extent.of(x[None]), batches).spreads
    unit = spreads.unit[0]
    return spreads.n[0], spreads.origin[0], spreads.offset[0] * unit, spreads.squares[0] * unit * unit


def by_cross_product(batches):
    products = merged(lambda x: CrossProduct.of(np.array([x, x]), UNIT), batches)
    return products.n, products.origin[0], products.offset[0], products.scatter[0, 1]


def by_pair_products(batches):
    pairs = merged(lambda x: PairProducts.of(np.array([[*x, np.nan], [*x, 1.0]]), UNIT), batches)
    return pairs.n[0, 1], pairs.left.origin[0, 1], pairs.left.offset[0, 1], pairs.left.squares[0, 1]


@pytest.mark.parametrize("route", [by_moments, by_spreads, by_extent, by_cross_product, by_pair_products])
@pytest.mark.parametrize("level", [0, 10**15])
@given(batches=batches_of_values)
def test_merged_means_and_squares_match_exact_sums(route, level, batches):
    values = [value for batch in batches for value in batch]
    n, origin, offset, squares = route([np.array(batch, float) + level for batch in batches])
    assert n == len(values)
    assert origin - level + offset == pytest.approx(np.mean(values), abs=1e-12)
    assert squares == pytest.approx(naive_product(values, values), rel=1e-12, abs=0)


def test_pooling_takes_fractional_weights_and_empty_sets():
    pooling = Pooling(np.array([0.1, 0, 0.2, 0]), np.array([0.3, 0.5, 0, 0]))
    mean = pooling.mean((np.array([1.0, 0, 4, 0]), np.zeros(4)), (np.array([5.0, 7, 0, 0]), np.zeros(4)))
    assert_allclose(mean.origin + mean.offset, [4, 7, 4, 0])
    assert_allclose(pooling.squares(0, 0, mean.shift), [naive_product([1, 5], [1, 5], [0.1, 0.3]), 0, 0, 0])


@pytest.mark.parametrize("sizes", [(1e-300, 1e-300), (1e-101, 1e-99), (1, 1e101), (1e307, 1), (0, 1e-200)])
def test_an_extent_merges_batches_of_any_size(sizes):
    batches = [np.array([-9.0, 2, 9]) * sizes[0], np.array([np.nan]), np.array([4.0, -7]) * sizes[1]]
    extent = merged(lambda x: Extent.of(x[None]), batches)
    assert extent.sd[0] / max(sizes) == pytest.approx(np.nanstd(np.concatenate(batches) / max(sizes)))
    assert (extent.n[0], extent.records, extent.has_missing) == (5, 6, True)


@pytest.mark.parametrize("level", [0, 1e3, 1e5, 1e7, 1e9, 1e12, 1e15])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_cross_product_keeps_its_digits_however_far_the_mean_is_from_zero(level, weighted):
    random = np.random.default_rng(0)
    noise = random.normal(size=(2, 301))
    block = np.array([noise[0], noise[0] + noise[1], np.full(301, 0.1)]) + level
    weights = random.random(301) if weighted else None
    expected = [[naive_product(x, y, weights) for y in block[:2]] for x in block[:2]]

    scatter = CrossProduct.of(block, np.ones(3), weights).scatter
    assert_allclose(scatter[:2, :2], expected, rtol=3e-15)
    assert_array_equal(scatter[2], 0)
