"""Correlations, information and strength. A peer gets the same object that we do."""

from functools import partial
from itertools import combinations

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks import inputs
from benchmarks.harness import Race, case
from benchmarks.inputs import DOORS, SHAPES, as_numpy, as_pandas, as_polars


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


def correlation_peers(method, data, has_gaps):
    import hyper_corr
    import numbagg
    import polars_ds
    from scipy import stats

    by_pandas = {"pandas": lambda: as_pandas(data).corr(method)}
    if method == "pearson" and has_gaps:
        return {"numbagg": lambda: numbagg.nancorrmatrix(as_numpy(data).T), **by_pandas}
    if method == "pearson":
        return {"NumPy": lambda: np.corrcoef(as_numpy(data), rowvar=False)}
    if has_gaps:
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


def correlation(method, door, make, floor=False):
    array = make()
    data = DOORS[door](array)
    if len(array) <= 100:
        return with_tests(method, data)
    peers = correlation_peers(method, data, has_gaps=bool(np.isnan(array[:1000]).any()))
    blas = (lambda: array.T @ array) if floor else None
    return Race(lambda: cv.correlate(data, method=method).matrix, peers, same, blas)


def information(door, make):
    from fast_select.mutual_information import calculate_mi_matrices

    data = DOORS[door](make())

    def peer():
        array = as_numpy(data)
        return calculate_mi_matrices(array, array[:, 0], backend="cpu", unit="bit")[1]

    def agree(ours, theirs):
        assert_allclose(np.triu(ours, 1), np.triu(theirs, 1), atol=1e-6)

    return Race(lambda: cv.information(data, bins=10).matrix, {"fast-select": peer}, agree)


def association(make):
    import skrub

    data = make()

    def agree(ours, theirs):
        """skrub's Cramér's V pools levels, so only its Pearson values can be compared."""
        rows = as_polars(theirs).drop_nulls("pearson_corr").drop_nans("pearson_corr")
        assert len(theirs)
        for a, b, r in rows.select("left_column_name", "right_column_name", "pearson_corr").iter_rows():
            if a in ours.columns and b in ours.columns:
                assert_allclose(ours[a, b].pearson, r, atol=1e-9)

    return Race(lambda: cv.associate(data), {"skrub": lambda: skrub.column_associations(data)}, agree)


def many_levels():
    codes = inputs.levels(300_000, 6, 50_000)
    return pl.DataFrame(codes).select(pl.format("level {}", pl.nth(k)).alias(f"x{k}") for k in range(6))


def ranking(by, door, make):
    from sklearn.feature_selection import mutual_info_classif, r_regression

    data = DOORS[door](make())

    def peer():
        array = as_numpy(data)
        if by == "pearson":
            return r_regression(array[:, 1:], array[:, 0])
        return mutual_info_classif(array[:, 1:], array[:, 0], discrete_features=True) / np.log(2)

    def agree(ours, theirs):
        same([ours[f"x{place + 1}"] for place in range(len(theirs))], theirs)

    return Race(lambda: cv.rank(data, "x0", by=by), {"scikit-learn": peer}, agree)


HEADLINES = [
    ("Pearson", 2, "pearson", 1_000_000, 100, 0),
    ("Pearson, 5% gaps", 15, "pearson", 200_000, 100, 0.05),
    ("Spearman", 4, "spearman", 200_000, 50, 0),
    ("Spearman, 5% gaps", 20, "spearman", 50_000, 30, 0.05),
    ("Kendall", 5, "kendall", 100_000, 20, 0),
]
for name, target, method, rows, width, gaps in HEADLINES:
    make = partial(inputs.normal, rows, width, gaps)
    case(name, target, f"{rows:,} × {width}")(partial(correlation, method, "NumPy", make, name == "Pearson"))
case("Mutual information", 2.5, "200,000 × 50, 10 levels")(
    partial(information, "NumPy", partial(inputs.levels, 200_000, 50))
)
case("Association", 20, "flights")(partial(association, partial(inputs.real_table, "flights")))

for shape, (size, door, make) in SHAPES.items():
    target, described = 1 if shape == "tiny" else 2, f"{size}, {door}"
    for method in ("pearson", "spearman", "kendall"):
        if method != "kendall" or shape not in ("tall", "wide"):  # The peers would take many minutes.
            case(f"correlate {method}: {shape}", target, described)(partial(correlation, method, door, make))
    if shape not in ("30% gaps", "float32"):  # The peer takes no gaps, and keeps single precision.
        case(f"rank pearson: {shape}", target, described)(partial(ranking, "pearson", door, make))
for shape, door, rows, width in [
    ("tiny", "pandas", 100, 5),
    ("tall", "NumPy", 10_000_000, 10),
    ("wide", "NumPy", 2000, 2000),
    *((door, door, 300_000, 30) for door in ("pandas", "Polars", "a Parquet path")),
]:
    target, described = 1 if shape == "tiny" else 2, f"{rows:,} × {width:,}, {door}"
    case(f"information: {shape}", target, described)(
        partial(information, door, partial(inputs.levels, rows, width))
    )
case("rank mi: pandas", 2, "300,000 × 30")(
    partial(ranking, "mi", "pandas", partial(inputs.levels, 300_000, 30))
)
for shape, described, make in [
    ("tiny", "100 × 5, pandas", lambda: as_pandas(inputs.normal(100, 5))),
    ("house sales", "2,930 × 82, Polars", partial(inputs.real_table, "ames")),
    ("health care", "4,406 × 19, Polars", partial(inputs.real_table, "nmes")),
    ("many-level text", "300k × 6, 50,000 levels, Polars", many_levels),
]:
    case(f"associate: {shape}", 1 if shape == "tiny" else 2, described)(partial(association, make))
