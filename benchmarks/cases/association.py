"""Correlations, information and strength. A peer gets the same object that we do."""

from functools import partial
from itertools import combinations

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks import inputs
from benchmarks.harness import Race, case
from benchmarks.inputs import as_numpy, as_polars


def square(pair_values, width):
    matrix = np.eye(width)
    first, second = np.triu_indices(width, 1)
    matrix[first, second] = matrix[second, first] = pair_values
    return matrix


def same(ours, theirs):
    assert_allclose(ours, np.asarray(theirs, dtype=float), atol=1e-9)


def by_polars(data, of_pair):
    table = as_polars(data)
    pairs = [of_pair(a, b).alias(f"{a} {b}") for a, b in combinations(table.columns, 2)]
    return square(table.select(pairs).row(0), table.width)


def by_pairs(data, of_pair):
    columns = np.ascontiguousarray(as_numpy(data).T, dtype=float)
    return square([of_pair(a, b) for a, b in combinations(columns, 2)], len(columns))


def shared_spearman(a, b):
    both = pl.col(a).is_not_null() & pl.col(b).is_not_null()
    return pl.corr(pl.col(a).filter(both), pl.col(b).filter(both), method="spearman")


def correlation_peers(method, data, has_missing):
    import hyper_corr
    import numbagg
    import polars_ds
    from scipy import stats

    if method == "pearson" and has_missing:
        return {"numbagg": lambda: numbagg.nancorrmatrix(as_numpy(data).T)}
    if method == "pearson":
        return {"NumPy": lambda: np.corrcoef(as_numpy(data), rowvar=False)}
    if has_missing:
        return {"Polars": lambda: by_polars(data, shared_spearman)}
    if method == "spearman":
        return {
            "Polars": lambda: as_polars(data).select(pl.all().rank()).corr(),
            "SciPy": lambda: stats.spearmanr(as_numpy(data)).statistic,
        }
    return {
        "hyper-corr": lambda: by_pairs(data, lambda a, b: hyper_corr.kendalltau(a, b, pvals=False)[0]),
        "polars-ds": lambda: by_polars(data, polars_ds.kendall_tau),
    }


def correlation(method, data):
    peers = correlation_peers(method, data, has_missing=bool(np.isnan(as_numpy(data)[:1000]).any()))
    return Race(lambda: cv.correlate(data, method=method).matrix, peers, same)


@case("Pearson, streamed", 2, "3M × 16, Parquet")
def streamed_correlation():
    path = inputs.as_parquet(inputs.normal(3_000_000, 16))
    pairs = [pl.corr(a, b).alias(f"{a} {b}") for a, b in combinations(pl.read_parquet_schema(path), 2)]

    def by_stream():
        return square(pl.scan_parquet(path).select(pairs).collect(engine="streaming").row(0), 16)

    peers = {"Polars, streaming": by_stream, "NumPy": lambda: np.corrcoef(as_numpy(path), rowvar=False)}
    return Race(lambda: cv.correlate(cv.scan(path)).matrix, peers, same)


@case("mutual information", 2.5, "200k × 50, 10 levels")
def information():
    from fast_select.mutual_information import calculate_mi_matrices

    codes = inputs.levels(200_000, 50)

    def agree(ours, theirs):
        assert_allclose(np.triu(ours, 1), np.triu(theirs, 1), atol=1e-6)

    peers = {"fast-select": lambda: calculate_mi_matrices(codes, codes[:, 0], backend="cpu", unit="bit")[1]}
    return Race(lambda: cv.information(codes, bins=10, strategy="width").matrix, peers, agree)


@case("association of all pairs", 20, "flights, 336,776 × 28")
def association():
    import skrub

    table = inputs.real_table("flights")

    def agree(ours, theirs):
        """skrub's Cramér's V pools levels, so only its Pearson values can be compared."""
        rows = as_polars(theirs).drop_nulls("pearson_corr").drop_nans("pearson_corr")
        assert len(theirs)
        for a, b, r in rows.select("left_column_name", "right_column_name", "pearson_corr").iter_rows():
            if a in ours.columns and b in ours.columns:
                assert_allclose(ours[a, b].pearson, r, atol=1e-6)

    return Race(partial(cv.associate, table), {"skrub": partial(skrub.column_associations, table)}, agree)


def on_normal(method, *shape):
    return lambda: correlation(method, inputs.normal(*shape))


case("Pearson", 2, "1M × 100")(on_normal("pearson", 1_000_000, 100))
case("Pearson, 5% missing", 15, "200k × 100")(on_normal("pearson", 200_000, 100, 0.05))
case("Pearson, wide, with tests", 1, "2,000 × 2,000")(on_normal("pearson", 2000, 2000))
case("Spearman", 4, "200k × 50")(on_normal("spearman", 200_000, 50))
case("Spearman, 5% missing", 20, "50k × 30")(on_normal("spearman", 50_000, 30, 0.05))
case("Kendall", 5, "100k × 20")(on_normal("kendall", 100_000, 20))
