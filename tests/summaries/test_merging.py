"""However the rows are split, merged summaries equal the summary of the whole."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from covary._summaries.counts import PairCounts
from covary._summaries.cross_product import CrossProduct
from covary._summaries.moments import Moments
from covary._summaries.pair_products import PairProducts
from tests.association.naive import tables_with_missing

split_tables = given(table=tables_with_missing(), cut=st.integers(0, 40))


def whole_and_merged(summarise, rows, cut):
    return summarise(rows), summarise(rows[:cut]).merge(summarise(rows[cut:]))


@split_tables
def test_moments(table, cut):
    whole, merged = whole_and_merged(
        lambda x: Moments.of(x, np.ones(len(x)), 1.0), table[~np.isnan(table)], cut
    )
    assert_allclose(*([m.mean, m.sd(), m.skewness(), m.kurtosis()] for m in (merged, whole)), atol=1e-8)


@split_tables
def test_cross_products(table, cut):
    whole, merged = whole_and_merged(
        lambda rows: CrossProduct.of(rows.T.copy(), np.ones(rows.shape[1])), table, cut
    )
    assert_allclose(merged.correlation(), whole.correlation(), atol=1e-11)
    assert (merged.rows, merged.dropped) == (whole.rows, whole.dropped)


@split_tables
def test_pair_products(table, cut):
    whole, merged = whole_and_merged(
        lambda rows: PairProducts.of(rows.T.copy(), np.ones(rows.shape[1])), table, cut
    )
    assert_allclose(merged.correlation(), whole.correlation(), atol=1e-11)
    assert_array_equal(merged.counts(), whole.counts())


@split_tables
def test_dense_and_sparse_counts(table, cut):
    codes, sizes = (np.nan_to_num(table) % 5).astype(np.uint16), np.full(table.shape[1], 5)
    expected = np.histogram2d(codes[:, 0], codes[:, 1], [range(6)] * 2)[0]
    for summarise in (
        lambda rows: PairCounts.dense(rows.T.copy(), sizes, np.array([0]), np.array([1]), None),
        lambda rows: PairCounts.sparse(rows.T.copy(), sizes, 0, 1, None),
    ):
        assert_array_equal(whole_and_merged(summarise, codes, cut)[1].table(), expected)
