"""Ranks by bin, against SciPy's ranks."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import covary as cv
from covary._engine.opening import open_source
from covary.association.correlation.rank_bins import RankBins, look_up_ranks
from tests.association import naive


def example(rows, decimals):
    random = np.random.default_rng(0)
    table = (random.normal(size=(rows, 3)) + random.normal(size=(rows, 1))).round(decimals)
    table[:, :2][random.random((rows, 2)) < 0.1] = np.nan
    return table


@pytest.mark.parametrize(("n_bins", "is_exact"), [(15, False), (255, True)])
def test_ranks_are_exact_or_within_their_error(n_bins, is_exact):
    table = example(300, 1)
    source = open_source(table, None)
    bins = RankBins.of(source, source.describe(source.names), n_bins)
    codes = bins.codes(table.T.copy())
    ranks = bins.ranks(bins.tally(bins.slots(codes), None))

    exact = stats.rankdata(table, axis=0, nan_policy="omit")
    exact = np.nan_to_num(exact - np.nanmean(exact, axis=0)).T
    distances = np.linalg.norm(look_up_ranks(ranks.table, codes) - exact, axis=1)
    assert (distances <= ranks.errors).all()
    assert (not ranks.errors.any()) == is_exact


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("decimals", [1, 9])
def test_a_stream_ranks_each_pair_on_its_own_rows(monkeypatch, decimals, weighted):
    monkeypatch.setattr("covary._engine.chunked.MOST_CHUNK_ROWS", 700)
    table = example(3000, decimals)
    counts = np.arange(3000) % 3 if weighted else np.ones(3000, int)
    stream = pl.DataFrame(table).with_columns(w=counts).lazy()
    options = (
        {"weights": "w", "weight_kind": "frequency"}
        if weighted
        else {"columns": stream.collect_schema().names()[:3]}
    )
    result = cv.correlate(stream, method="spearman", **options)

    repeated = table.repeat(counts, axis=0)
    present = 1 - np.isnan(repeated)
    assert result.exactness.bound < 0.01
    assert_allclose(result.matrix, naive.matrix(repeated, "spearman"), atol=result.exactness.bound + 1e-12)
    assert_array_equal(result.n, present.T @ present)
