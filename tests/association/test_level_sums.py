"""Each summary of sums by level, merged from two batches, against products with explicit dummies."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from covary._summaries.cluster_sums import ClusterSums
from covary._summaries.gram import Gram
from covary._summaries.group_sums import GroupSums
from covary._summaries.level_effects import LevelEffects
from covary._summaries.level_sums import LevelSums

ROWS = 40
designs = given(
    seed=st.integers(0, 99), sizes=st.sampled_from([(7,), (7, 3), (12, 4, 2)]), cut=st.integers(1, ROWS - 1)
)


def design(seed, sizes):
    """Codes numbered as one list, their dummies, two columns, and weights of which some are 0."""
    random = np.random.default_rng(seed)
    starts = np.cumsum([0, *sizes[:-1]])
    codes = np.ascontiguousarray((random.integers(0, sizes, (ROWS, len(sizes))) + starts).T, np.int32)
    dummies = np.eye(sum(sizes))[codes].sum(axis=0)
    return codes, dummies, random.normal(size=(2, ROWS)), random.integers(0, 4, ROWS) / 2


def merged(summarise, cut, *arrays):
    head = summarise(*(array[..., :cut].copy() for array in arrays))
    return head.merge(summarise(*(array[..., cut:].copy() for array in arrays)))


@designs
def test_level_sums_and_their_effects(seed, sizes, cut):
    codes, dummies, block, weights = design(seed, sizes)
    with_missing = np.where(weights > 0, block, np.nan)
    sums = merged(lambda c, b, w: LevelSums.of(c, sizes, b, w), cut, codes, with_missing, weights)
    assert_allclose(sums.sums, block * weights @ dummies, atol=1e-12)
    assert_allclose(sums.weights, weights @ dummies)

    root = np.sqrt(weights)
    coefficients, _, rank, _ = np.linalg.lstsq(dummies * root[:, None], (block * root).T, rcond=1e-9)
    fitted = (dummies @ coefficients).T
    effects = LevelEffects.fit(sums)
    residuals = block.copy()
    effects.subtract(codes, residuals)
    assert_allclose(residuals * root, (block - fitted) * root, atol=1e-9)
    assert_allclose(effects.explained_squares, fitted**2 @ weights)
    assert effects.df_used == rank - 1


@designs
def test_group_sums_leave_out_each_columns_missing_values(seed, sizes, cut):
    codes, _, block, weights = design(seed, sizes)
    levels = codes[0] - 1  # The first level stands for a missing one.
    block[0, weights == 0] = np.nan
    sums = merged(lambda c, b: GroupSums.of(c, sizes[0], b.T.copy()), cut, levels, block)
    for index, column in enumerate(block):
        kept = (levels >= 0) & ~np.isnan(column)
        values = column[kept]
        means = np.array([values[levels[kept] == level].mean() for level in levels[kept]])
        assert_allclose(sums.means()[levels[kept], index], means, atol=1e-12)
        assert_allclose(sums.total_squares()[index], len(values) * values.var())
        assert_allclose(sums.eta()[index], means.std() / values.std())


@designs
def test_gram_and_cluster_sums(seed, sizes, cut):
    codes, dummies, block, weights = design(seed, sizes)
    full = np.column_stack([np.ones(ROWS), block.T, dummies])
    arrays = (block, codes + 1 + len(block), weights)
    gram = merged(lambda b, c, w: Gram.of(b, c, sizes, w), cut, *arrays)
    assert_allclose(gram.matrix(), full.T * weights @ full, atol=1e-12)

    clusters = np.arange(ROWS) % 9
    scores = np.eye(9)[clusters].T * weights @ full
    sums = merged(lambda b, c, w, k: ClusterSums.of(k, w, b, c, full.shape[1]), cut, *arrays, clusters)
    n_clusters, meat = sums.products()
    assert n_clusters == 9
    assert_allclose(meat, scores.T @ scores, atol=1e-11)
