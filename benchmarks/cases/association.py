"""Correlations, information and strength. A peer gets the same object that we do."""

from functools import partial
from itertools import combinations

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks import inputs
from benchmarks.grid import is_tiny, on_shapes
from benchmarks.harness import Race, case
from benchmarks.inputs import SHAPES, as_numpy, as_pandas, as_polars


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

    by_pandas = {"pandas": lambda: as_pandas(data).corr(method)}
    if method == "pearson" and has_missing:
        return {"numbagg": lambda: numbagg.nancorrmatrix(as_numpy(data).T), **by_pandas}
    if method == "pearson":
        return {"NumPy": lambda: np.corrcoef(as_numpy(data), rowvar=False)}
    if has_missing:
        return {
            **by_pandas,
            **({"Polars": lambda: by_polars(data, shared_spearman)} if method == "spearman" else {}),
        }
    if method == "spearman":
        return {
            "Polars": lambda: as_polars(data).select(pl.all().rank()).corr(),
            "SciPy": lambda: stats.spearmanr(as_numpy(data)).statistic,
        }
    return {
        "hyper-corr": lambda: by_pairs(data, lambda a, b: hyper_corr.kendalltau(a, b, pvals=False)[0]),
        "polars-ds": lambda: by_polars(data, polars_ds.kendall_tau),
    }


def with_tests(method, data):
    """On a tiny table the peers give all that we give: r and its p-value."""
    from scipy import stats

    test = {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}[method]
    peers = {"SciPy": lambda: by_pairs(data, lambda a, b: test(a, b).pvalue)}
    if method == "spearman":
        peers["SciPy, all pairs"] = lambda: stats.spearmanr(data).pvalue + np.eye(data.shape[1])
    return Race(lambda: np.nan_to_num(cv.correlate(data, method=method).p, nan=1), peers, same)


def correlation(method, data):
    if is_tiny(data):
        return with_tests(method, data)
    peers = correlation_peers(method, data, has_missing=bool(np.isnan(as_numpy(data)[:1000]).any()))
    blas = (lambda: data.T @ data) if method == "pearson" and isinstance(data, np.ndarray) else None
    return Race(lambda: cv.correlate(data, method=method).matrix, peers, same, blas)


def real_correlation(name, method):
    table = inputs.real_table(name)
    numbers = table.select(cv.correlate(table.select(pl.selectors.numeric())).columns)
    return correlation(method, numbers)


def correlation_by_group():
    frame = as_pandas(inputs.normal(300_000, 16)).assign(group=inputs.levels(300_000, 1, 20)[:, 0])

    def ours():
        return np.vstack([part.matrix for part in cv.correlate(frame, by="group").groups.values()])

    def by_numpy():
        return np.vstack([np.corrcoef(rows.iloc[:, :-1], rowvar=False) for _, rows in frame.groupby("group")])

    return Race(ours, {"pandas": lambda: frame.groupby("group").corr(), "NumPy": by_numpy}, same)


def weighted_correlation():
    frame = as_pandas(inputs.normal(300_000, 16)).assign(count=1 + inputs.levels(300_000, 1)[:, 0])

    def by_numpy():
        scatter = np.cov(frame.iloc[:, :-1], rowvar=False, fweights=frame["count"])
        return scatter / np.sqrt(np.outer(scatter.diagonal(), scatter.diagonal()))

    return Race(
        lambda: cv.correlate(frame, weights="count", weight_kind="frequency").matrix,
        {"NumPy": by_numpy},
        same,
    )


def streamed_correlation():
    path = inputs.as_parquet(inputs.normal(3_000_000, 16))
    pairs = [pl.corr(a, b).alias(f"{a} {b}") for a, b in combinations(pl.read_parquet_schema(path), 2)]

    def by_stream():
        return square(pl.scan_parquet(path).select(pairs).collect(engine="streaming").row(0), 16)

    peers = {"Polars, streaming": by_stream, "NumPy": lambda: np.corrcoef(as_numpy(path), rowvar=False)}
    return Race(lambda: cv.correlate(cv.scan(path)).matrix, peers, same, lambda: pl.read_parquet(path))


def information(data):
    """Floats are first cut into ten equal widths. With missing values each pair has its own rows."""
    from fast_select.mutual_information import calculate_mi_matrices
    from sklearn.metrics import mutual_info_score

    def coded():
        array = as_numpy(data)
        if array.dtype.kind == "i":
            return array
        low, high = np.nanmin(array, axis=0).astype(float), np.nanmax(array, axis=0).astype(float)
        return np.minimum(np.floor((array - low) * (10 / (high - low))), 9)

    def by_fast_select():
        array = coded().astype(np.int64, copy=False)
        return calculate_mi_matrices(array, array[:, 0], backend="cpu", unit="bit")[1]

    def of_pair(a, b):
        both = ~np.isnan(a + b)
        return mutual_info_score(a[both].astype(int), b[both].astype(int)) / np.log(2)

    def agree(ours, theirs):
        assert_allclose(np.triu(ours, 1), np.triu(theirs, 1), atol=1e-6)

    def ours():
        return cv.information(data, bins=10, strategy="width").matrix

    by_scikit_learn = {"scikit-learn": lambda: by_pairs(coded(), of_pair)}
    if is_tiny(data):
        return Race(ours, by_scikit_learn, agree, by_fast_select)
    return Race(ours, by_scikit_learn if np.isnan(coded()).any() else {"fast-select": by_fast_select}, agree)


def association(data):
    import skrub

    def agree(ours, theirs):
        """skrub's Cramér's V pools levels, so only its Pearson values can be compared."""
        rows = as_polars(theirs).drop_nulls("pearson_corr").drop_nans("pearson_corr")
        assert len(theirs)
        for a, b, r in rows.select("left_column_name", "right_column_name", "pearson_corr").iter_rows():
            if a in ours.columns and b in ours.columns:
                assert_allclose(ours[a, b].pearson, r, atol=1e-6)

    def peer():
        return skrub.column_associations(data if hasattr(data, "columns") else as_polars(data))

    return Race(lambda: cv.associate(data), {"skrub": peer}, agree)


def ranking(by, data):
    from scipy import stats
    from sklearn.feature_selection import f_regression, mutual_info_classif

    def by_scikit_learn():
        array = as_numpy(data).astype(float if by == "pearson" else int, copy=False)
        if by == "pearson":
            return f_regression(array[:, 1:], array[:, 0])[0]
        return mutual_info_classif(array[:, 1:], array[:, 0], discrete_features=True) / np.log(2)

    def by_polars():
        table = as_polars(data)
        r = np.array(table.select(pl.corr(name, "x0") for name in table.columns[1:]).row(0), float)
        rows = np.array(table.select((pl.exclude("x0") + pl.col("x0")).count()).row(0))
        statistic = r * r / (1 - r * r) * (rows - 2)
        return statistic, stats.f.sf(statistic, 1, rows - 2)

    def agree(ours, theirs):
        scores = ours.scores if by == "mi" else ours.scores**2 / (1 - ours.scores**2) * (ours.n - 2)
        places = [int(name[1:]) - 1 for name in ours.columns]
        assert_allclose(scores, theirs[places], rtol=1e-5, atol=1e-9)

    peers = {} if np.isnan(as_numpy(data)[:1000]).any() else {"scikit-learn": by_scikit_learn}
    if by == "pearson" and not is_tiny(data):
        peers["Polars"] = lambda: by_polars()[0]
    return Race(lambda: cv.rank(data, "x0", by=by), peers, agree)


def on(make, build):
    return lambda: build(make())


HEADLINES = [
    ("Pearson", 2, "pearson", 1_000_000, 100, 0),
    ("Pearson, 5% missing", 15, "pearson", 200_000, 100, 0.05),
    ("Spearman", 4, "spearman", 200_000, 50, 0),
    ("Spearman, 5% missing", 20, "spearman", 50_000, 30, 0.05),
    ("Kendall", 5, "kendall", 100_000, 20, 0),
]
for name, target, method, rows, width, missing_share in HEADLINES:
    make = partial(inputs.normal, rows, width, missing_share)
    case(name, target, f"{rows:,} × {width}")(on(make, partial(correlation, method)))
case("Mutual information", 2.5, "200,000 × 50, 10 levels")(
    on(partial(inputs.levels, 200_000, 50), information)
)
case("Association", 20, "flights")(on(partial(inputs.real_table, "flights"), association))

# The peers of Kendall's tau and of associate would take many minutes on the full shapes.
FEWER_PAIRS = {
    shape: (size.replace("× 16", "× 5"), lambda make=make: make()[:, :5].copy())
    for shape, (size, _, make) in SHAPES.items()
    if size.startswith("300k")
} | {
    "tall": ("3M × 3", partial(inputs.normal, 3_000_000, 3)),
    "wide": ("2,000 × 100", partial(inputs.normal, 2000, 100)),
}
on_shapes("correlate pearson", partial(correlation, "pearson"))
on_shapes("correlate spearman", partial(correlation, "spearman"))
on_shapes("correlate kendall", partial(correlation, "kendall"), resized=FEWER_PAIRS)
on_shapes("associate", association, resized=FEWER_PAIRS)
on_shapes("information", information, without=["ties"], adapt=lambda a: a % 10 if a.dtype.kind == "i" else a)
on_shapes("rank pearson", partial(ranking, "pearson"))
case("rank mi", 2, "300k × 30, pandas")(
    on(lambda: as_pandas(inputs.levels(300_000, 30)), partial(ranking, "mi"))
)
case("correlate by group", 2, "300k × 16 in 20 groups, pandas")(correlation_by_group)
case("correlate with weights", 2, "300k × 16, pandas")(weighted_correlation)
case("correlate a scan", 2, "3M × 16, Parquet")(streamed_correlation)
case("associate, many-level text", 2, "300k × 6, 50,000 levels, Polars")(on(inputs.many_levels, association))
for name, title in {"ames": "house sales", "nmes": "health care"}.items():
    case(f"associate, {title}", 2, "Polars")(on(partial(inputs.real_table, name), association))
    for method in ("pearson", "spearman"):
        case(f"correlate {method}, {title}", 2, "its numbers, Polars")(
            partial(real_correlation, name, method)
        )
