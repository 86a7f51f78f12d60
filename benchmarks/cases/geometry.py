"""Covariance, PCA, canonical and partial correlation, conditioning, autocorrelation and scores."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks.grid import column_names, complete_rows, is_tiny, on_shapes
from benchmarks.harness import Race, case
from benchmarks.inputs import DOORS, as_numpy, as_pandas, as_polars, normal, real_table

close = partial(assert_allclose, rtol=1e-7, atol=1e-9)
FLIGHTS = ["dep_delay", "distance", "hour", "air_time", "arr_delay", "temp", "humid", "wind_speed", "visib"]
HOUSES = [
    "area",
    "Lot.Area",
    "Year.Built",
    "price",
    "Overall.Qual",
    "Lot.Frontage",
    "Garage.Area",
    "Fireplaces",
]
# Covariance times these for the one pass that all share. The real tables come through Polars.
SAME_PASS = ["ties", "integers", "column-major NumPy", "Polars"]
SLIMMER = {"wide": ("2,000 × 500, as it needs more rows than columns", lambda: normal(2000, 500))}


def on_real_tables(name, build):
    for table, columns in (("flights", FLIGHTS), ("ames", HOUSES)):
        case(f"{name}, {table}", 2, f"{len(columns)} numeric columns, Polars")(
            lambda table=table, columns=columns: build(real_table(table).select(columns))
        )


def agreement(table):
    """A peer that is given float32 works in it."""
    is_single = getattr(table, "dtype", None) == np.float32
    return partial(assert_allclose, rtol=5e-3, atol=5e-3) if is_single else close


def blas_floor(table):
    """The one product that no method avoids, with no centring."""
    values = np.asarray(as_numpy(table), np.float64)
    return lambda: values.T @ values


def covariance(table):
    import numbagg

    peers = {"NumPy": lambda: np.cov(as_numpy(table), rowvar=False)}
    floor = peers["NumPy"] if is_tiny(table) else blas_floor(table)
    if is_tiny(table):
        peers = {"pandas": table.cov}
    elif np.isnan(as_numpy(table)).any():
        peers = {
            "pandas": lambda: as_pandas(table).cov(),
            "numbagg": lambda: numbagg.nancovmatrix(as_numpy(table).T),
        }
    return Race(lambda: cv.covariance(table).matrix, peers, close, floor)


case("covariance", 2, "1M × 100, NumPy")(lambda: covariance(normal(1_000_000, 100)))
on_shapes("covariance", covariance)
on_real_tables("covariance", covariance)


def shrinkage(table):
    from sklearn.covariance import ledoit_wolf

    peers = {"scikit-learn": lambda: ledoit_wolf(table)[0]}
    return Race(lambda: cv.covariance(table, shrink=True, ddof=0).matrix, peers, close)


case("Ledoit-Wolf", 2, "400k × 70, NumPy")(lambda: shrinkage(normal(400_000, 70)))
case("Ledoit-Wolf, wide", 2, "2,000 × 2,000, NumPy")(lambda: shrinkage(normal(2000, 2000)))
case("Ledoit-Wolf, tiny", 1, "100 × 5, pandas")(lambda: shrinkage(as_pandas(normal(100, 5))))


def components(table):
    from sklearn.decomposition import PCA

    rows = complete_rows(table)
    peers = {"scikit-learn": lambda: (PCA().fit(rows()).explained_variance_, agreement(table))}
    if len(column_names(table)) > 1000:
        # This solver is quicker than the default, but squares uncentred columns and so keeps fewer digits.
        rough = partial(assert_allclose, rtol=1e-7, atol=1e-7)
        peers["scikit-learn eigh"] = lambda: (
            PCA(svd_solver="covariance_eigh").fit(rows()).explained_variance_,
            rough,
        )
    return Race(
        lambda: cv.pca(table, scale=False).variances,
        peers,
        lambda ours, theirs: theirs[1](ours, theirs[0]),
        blas_floor(table),
    )


for door in ("NumPy", "pandas", "Polars"):
    case(f"PCA, 70 columns, {door}", 1, f"400k × 70, {door}")(
        lambda door=door: components(DOORS[door](normal(400_000, 70)))
    )
on_shapes("PCA", components)
on_real_tables("PCA", components)


def scores_of_components(table):
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import scale

    def agree(ours, theirs):
        close(np.asarray(ours)[:, 0], theirs[:, 0] * np.sqrt(1 - 1 / len(theirs)))

    peers = {"scikit-learn": lambda: PCA(2).fit_transform(scale(table))}
    return Race(lambda: cv.pca(table, components=2).transform(table), peers, agree)


case("PCA, scaled, with scores", 2, "400k × 70, NumPy")(lambda: scores_of_components(normal(400_000, 70)))
case("PCA, scaled, with scores, tiny", 1, "100 × 5, pandas")(
    lambda: scores_of_components(as_pandas(normal(100, 5)))
)


def canonical(table):
    from statsmodels.multivariate.cancorr import CanCorr

    names, rows = column_names(table), complete_rows(table)
    cut = len(names) // 2

    def ours():
        result = cv.canonical(table, names[:cut], names[cut:])
        return result.correlations, result.p

    def statsmodels():
        model = CanCorr(*np.split(rows(), [cut], axis=1))
        return model.cancorr, model.corr_test()

    return Race(ours, {"statsmodels": statsmodels}, lambda a, b: agreement(table)(a[0], b[0]))


on_shapes("canonical", canonical, without=[*SAME_PASS, "tall"], resized=SLIMMER)
on_real_tables("canonical", canonical)


def partial_correlation(table):
    names, rows = column_names(table), complete_rows(table)

    def by_covariance():
        matrix = np.cov(rows(), rowvar=False)
        left = matrix[3:, 3:] - matrix[3:, :3] @ np.linalg.solve(matrix[:3, :3], matrix[:3, 3:])
        return left / np.sqrt(np.outer(left.diagonal(), left.diagonal()))

    def by_residuals():
        from statsmodels.api import OLS, add_constant

        held = add_constant(table[names[:3]])
        return pd.DataFrame({name: OLS(table[name], held).fit().resid for name in names[3:]}).corr()

    def ours():
        return cv.correlate(table, given=names[:3], missing="complete").matrix

    if is_tiny(table):
        return Race(ours, {"statsmodels": by_residuals}, close, by_covariance)
    return Race(ours, {"NumPy": by_covariance}, close)


on_shapes("partial correlation", partial_correlation, without=SAME_PASS)
on_real_tables("partial correlation", partial_correlation)


@case("partial correlation, many-level text", 2, "1M × 10, given 1,000 levels, Polars")
def partial_given_text():
    numbers = as_polars(normal(1_000_000, 10))
    names = numbers.columns
    table = numbers.with_columns(g=pl.format("site {}", pl.int_range(pl.len()) * 7919 % 1000))
    peers = {"Polars": lambda: table.select(pl.col(names) - pl.col(names).mean().over("g")).corr()}
    return Race(lambda: cv.correlate(table, given="g").matrix, peers, close)


def conditioning(table, gram=True):
    rows = complete_rows(table)

    def ours():
        found = cv.conditioning(table, gram=gram)
        return found.rank, found.condition, found.condition_frobenius, found.log_determinant, found.inverse

    def measures(la, square):
        """From one set of singular values where the library has no call for each."""
        singular, inverse = la.svdvals(square), la.inv(square)
        rank = np.count_nonzero(singular > singular[0] * len(square) * np.finfo(float).eps)
        frobenius = la.norm(square) * la.norm(inverse)
        return rank, singular[0] / singular[-1], frobenius, np.log(singular).sum(), inverse

    def square():
        values = np.asarray(rows(), np.float64)
        return values.T @ values if gram else values

    def numpy():
        la, matrix = np.linalg, square()
        return (
            la.matrix_rank(matrix),
            la.cond(matrix),
            la.cond(matrix, "fro"),
            la.slogdet(matrix)[1],
            la.inv(matrix),
        )

    def agree(ours, theirs):
        for mine, other in zip(ours, theirs, strict=True):
            assert_allclose(mine, other, rtol=1e-6, atol=1e-9 * np.abs(other).max())

    if is_tiny(table):
        import scipy.linalg

        return Race(ours, {"SciPy": lambda: measures(scipy.linalg, square())}, agree, numpy)
    return Race(ours, {"NumPy": numpy}, agree)


case("conditioning, symmetric", 2, "600 × 600, NumPy")(
    lambda: conditioning(np.cov(normal(2000, 600).T), False)
)
case("conditioning, general", 2, "600 × 600, NumPy")(
    lambda: conditioning(normal(600, 600) - np.arange(600), False)
)
on_shapes("conditioning of MᵀM", conditioning, without=SAME_PASS, resized=SLIMMER)


def autocorrelation(table):
    from statsmodels.tsa import stattools

    has_missing, lags = np.isnan(as_numpy(table)).any(), 20 if is_tiny(table) else 200
    missing = "conservative" if has_missing else "none"

    def ours():
        result = cv.autocorrelate(table, max_lag=lags)
        return np.append(result.acf, result.pacf)

    def statsmodels(fft):
        values = np.asarray(as_numpy(table)[:, 0], np.float64)
        covariances = stattools.acovf(values, nlag=lags, fft=fft, missing=missing, adjusted=has_missing)
        pacf = stattools.levinson_durbin(covariances, lags, isacov=True)[2]
        return np.append(covariances / covariances[0], pacf[1:])

    peers = {"statsmodels by lag": partial(statsmodels, False)}
    if len(as_numpy(table)) <= 1_000_000:
        peers["statsmodels by FFT"] = partial(statsmodels, True)
    # If values are missing, statsmodels divides each lag by its pairs, and covary by its pairs plus the lag.
    return Race(ours, peers, partial(assert_allclose, atol=5e-3) if has_missing else close)


def seasonal(array):
    wave = np.sin(np.arange(len(array)) * np.pi / 6).round()
    return array[:, :1] + wave[:, None].astype(array.dtype)


on_shapes("autocorrelate one column", autocorrelation, without=["wide", *SAME_PASS], adapt=seasonal)


@case("autocorrelate by time, flights", 2, "336,776 rows in 8,756 hours, Polars")
def autocorrelation_by_time():
    from statsmodels.tsa import stattools

    table = real_table("flights")

    def peer():
        hourly = table.group_by("time_hour").agg(pl.col("distance").mean()).sort("time_hour")
        values = hourly.upsample("time_hour", every="1h")["distance"].to_numpy()
        covariances = stattools.acovf(values, nlag=48, missing="conservative", adjusted=True)
        return covariances / covariances[0], stattools.levinson_durbin(covariances, 48, isacov=True)

    return Race(
        lambda: cv.autocorrelate(table, "distance", time="time_hour", max_lag=48).acf,
        {"Polars and statsmodels": peer},
        lambda ours, theirs: assert_allclose(ours, theirs[0], atol=1e-2),
    )


def scoring(table, measures):
    """Of the table's second column as a prediction of its first."""
    actual, predicted = column_names(table)
    is_text = as_polars(table).dtypes[0] == pl.String
    rows = table.to_numpy if is_text else complete_rows(table)

    def ours():
        result = cv.score(actual, predicted, data=table)
        return [getattr(result, name) for name in measures]

    def peer():
        values = rows()
        return [measure(*(values.T.astype(str) if is_text else values.T)) for measure in measures.values()]

    return Race(ours, {"scikit-learn": peer}, agreement(table))


def scoring_numbers(table):
    from sklearn import metrics

    measures = {
        "mse": metrics.mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "median_ae": metrics.median_absolute_error,
        "max_error": metrics.max_error,
        "r2": metrics.r2_score,
    }
    return scoring(table, measures)


def scoring_classes(rows, count, label=int):
    from sklearn import metrics

    labels = np.array([label(place) for place in range(count)])[
        np.random.default_rng(0).integers(count, size=(2, rows))
    ]
    measures = {
        "accuracy": metrics.accuracy_score,
        "f1": partial(metrics.f1_score, average="macro"),
        "mcc": metrics.matthews_corrcoef,
    }
    return scoring(pl.DataFrame({"actual": labels[0], "predicted": labels[1]}), measures)


def scoring_probabilities(rows):
    from sklearn import metrics

    chance, draw = np.random.default_rng(0).random((2, rows))
    table = pl.DataFrame({"actual": 1 * (draw < chance), "predicted": chance})
    return scoring(table, {"auc": metrics.roc_auc_score, "log_loss": metrics.log_loss})


on_shapes(
    "score numbers of two columns",
    scoring_numbers,
    without=["wide", "column-major NumPy", "Polars"],
    adapt=lambda array: array[:, :2].copy(),
)
for size, rows, target in (("1M rows", 1_000_000, 2), ("tiny", 100, 1)):
    case(f"score classes, {size}", target, f"{rows:,} rows, Polars")(partial(scoring_classes, rows, 5))
    case(f"score probabilities, {size}", target, f"{rows:,} rows, Polars")(
        partial(scoring_probabilities, rows)
    )
case("score classes, many-level text", 2, "200k rows, 1,000 classes, Polars")(
    partial(scoring_classes, 200_000, 1000, "class {}".format)
)
