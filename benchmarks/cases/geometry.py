"""Covariance, PCA, canonical and partial correlation, conditioning, autocorrelation and scores."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks.harness import Race, case

FRAMES = {"NumPy": np.asarray, "pandas": pd.DataFrame, "Polars": pl.DataFrame}
close = partial(assert_allclose, rtol=1e-7, atol=1e-9)


def related(rows, width, gaps=0.0):
    random = np.random.default_rng(0)
    values = random.standard_normal((rows, width))
    values += random.standard_normal((rows, 1))
    values[random.random(values.shape) < gaps if gaps else slice(0)] = np.nan
    return values


def sized(name, large, target=2):
    """Register a builder for a large table in each library, and for a tiny one."""

    def register(build):
        for library, frame in FRAMES.items():
            shape = f"{large[0]:,} × {large[1]}, {library}"
            case(f"{name}, {library}", target, shape)(lambda frame=frame: build(frame(related(*large))))
        case(f"{name}, tiny", 1, "100 × 5, pandas")(lambda: build(pd.DataFrame(related(100, 5))))
        return build

    return register


def blas_floor(table):
    """The one product that no method avoids, with no centring."""
    values = np.asarray(table)
    return (lambda: values.T @ values) if len(values) > 100 else None


@sized("covariance", (1_000_000, 100))
def covariance(table):
    peers = {"NumPy": lambda: np.cov(np.asarray(table), rowvar=False)}
    if isinstance(table, pd.DataFrame):
        peers = {"pandas": table.cov} | (peers if len(table) > 100 else {})
    return Race(lambda: cv.covariance(table).matrix, peers, close, blas_floor(table))


@case("covariance, gaps", 15, "200,000 × 100, 5% gaps")
def covariance_with_gaps():
    import numbagg

    table = pd.DataFrame(related(200_000, 100, 0.05))
    peers = {"pandas": table.cov, "numbagg": lambda: numbagg.nancovmatrix(table.to_numpy().T)}
    return Race(lambda: cv.covariance(table).matrix, peers, close)


@sized("Ledoit-Wolf", (400_000, 70))
def shrinkage(table):
    from sklearn.covariance import ledoit_wolf

    peers = {"scikit-learn": lambda: ledoit_wolf(np.asarray(table))[0]}
    return Race(lambda: cv.covariance(table, shrink=True, ddof=0).matrix, peers, close)


@sized("PCA, unscaled", (400_000, 70), target=1)
def unscaled_components(table):
    from sklearn.decomposition import PCA

    peers = {"scikit-learn": lambda: PCA().fit(table).explained_variance_}
    return Race(lambda: cv.pca(table, scale=False).variances, peers, close, blas_floor(table))


@sized("PCA, scaled, with scores", (400_000, 70))
def scores_of_components(table):
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import scale

    def agree(ours, theirs):
        close(np.asarray(ours)[:, 0], theirs[:, 0] * np.sqrt(1 - 1 / len(theirs)))

    peers = {"scikit-learn": lambda: PCA(2).fit_transform(scale(table))}
    return Race(lambda: cv.pca(table, components=2).transform(table), peers, agree)


def names_of(table):
    return (
        [f"x{place}" for place in range(table.shape[1])]
        if isinstance(table, np.ndarray)
        else list(table.columns)
    )


@sized("canonical", (200_000, 40))
def canonical(table):
    from statsmodels.multivariate.cancorr import CanCorr

    names, cut = names_of(table), table.shape[1] // 2

    def ours():
        result = cv.canonical(table, names[:cut], names[cut:])
        return result.correlations, result.p

    def statsmodels():
        model = CanCorr(*np.split(np.asarray(table), [cut], axis=1))
        return model.cancorr, model.corr_test()

    return Race(ours, {"statsmodels": statsmodels}, lambda a, b: close(a[0], b[0]))


@sized("partial correlation", (500_000, 30))
def partial_correlation(table):
    def by_residuals():
        held, rest = np.split(np.asarray(table), [3], axis=1)
        design = np.column_stack([np.ones(len(held)), held])
        return pd.DataFrame(rest - design @ np.linalg.lstsq(design, rest)[0]).corr()

    def by_covariance():
        matrix = np.cov(np.asarray(table), rowvar=False)
        left = matrix[3:, 3:] - matrix[3:, :3] @ np.linalg.solve(matrix[:3, :3], matrix[:3, 3:])
        return left / np.sqrt(np.outer(left.diagonal(), left.diagonal()))

    def by_statsmodels():
        from statsmodels.api import OLS, add_constant

        return pd.DataFrame(
            {k: OLS(table[k], add_constant(table[[0, 1, 2]])).fit().resid for k in (3, 4)}
        ).corr()

    peers = {"NumPy residuals": by_residuals, "NumPy covariance": by_covariance}
    peers = peers if len(table) > 100 else {"statsmodels": by_statsmodels}
    return Race(lambda: cv.correlate(table, given=names_of(table)[:3]).matrix, peers, close)


@case("partial correlation, category", 2, "1,000,000 × 10, given 1,000 levels")
def partial_given_category():
    names = list("ABCDEFGHIJ")
    table = pd.DataFrame(related(1_000_000, 10), columns=names)
    table["g"] = pd.Categorical.from_codes(np.arange(1_000_000) * 7919 % 1000, [f"g{k}" for k in range(1000)])
    frame = pl.from_pandas(table)
    peers = {
        "pandas": lambda: np.corrcoef((table[names] - table.groupby("g").transform("mean")).to_numpy().T),
        "Polars": lambda: frame.select(pl.col(names) - pl.col(names).mean().over("g")).corr(),
    }
    return Race(lambda: cv.correlate(table, given="g").matrix, peers, close)


def conditioning_race(matrix, gram):
    def ours():
        result = cv.conditioning(matrix, gram=gram)
        return (
            result.rank,
            result.condition,
            result.condition_frobenius,
            result.log_determinant,
            result.inverse,
        )

    def numpy():
        square, la = matrix.T @ matrix if gram else matrix, np.linalg
        return (
            la.matrix_rank(square),
            la.cond(square),
            la.cond(square, "fro"),
            la.slogdet(square)[1],
            la.inv(square),
        )

    return Race(ours, {"NumPy": numpy}, lambda a, b: [close(*pair) for pair in zip(a, b, strict=True)])


case("conditioning, symmetric", 2, "600 × 600")(
    lambda: conditioning_race(np.cov(related(2000, 600).T), False)
)
case("conditioning, general", 2, "600 × 600")(lambda: conditioning_race(related(600, 600), False))
case("conditioning, tiny", 1, "MᵀM of 100 × 5")(lambda: conditioning_race(related(100, 5), True))


def autocorrelation_race(frame, rows, lags):
    from statsmodels.tsa import stattools

    values = related(rows, 1)[:, 0] + np.sin(np.arange(rows) * np.pi / 6)
    table = frame(values)

    def ours():
        result = cv.autocorrelate(table, max_lag=lags)
        return np.append(result.acf, result.pacf)

    def statsmodels(fft):
        acf = stattools.acf(values, nlags=lags, fft=fft)
        return np.append(acf, stattools.levinson_durbin(acf, lags, isacov=True)[2][1:])

    def by_lag():
        covariances = stattools.acovf(values, nlag=lags, fft=False)
        pacf = stattools.levinson_durbin(covariances, lags, isacov=True)[2]
        return np.append(covariances / covariances[0], pacf[1:])

    return Race(ours, {"statsmodels acf": partial(statsmodels, True), "statsmodels acovf": by_lag}, close)


for library, frame in FRAMES.items():
    build = partial(autocorrelation_race, frame, 1_000_000, 200)
    case(f"autocorrelate, {library}", 2, f"1,000,000 values, 200 lags, {library}")(build)
case("autocorrelate, tiny", 1, "100 values, 20 lags")(partial(autocorrelation_race, np.asarray, 100, 20))


def scoring_race(kind, rows):
    from sklearn import metrics

    random = np.random.default_rng(0)
    chance = random.random(rows)
    outcome, labels = (random.random(rows) < chance).astype(int), random.integers(0, 5, (2, rows))
    inputs, measures = {
        "numbers": (
            (chance + 1, chance + 1 + random.random(rows)),
            {
                "mse": metrics.mean_squared_error,
                "mae": metrics.mean_absolute_error,
                "mape": metrics.mean_absolute_percentage_error,
                "median_ae": metrics.median_absolute_error,
                "r2": metrics.r2_score,
            },
        ),
        "classes": (
            labels,
            {
                "accuracy": metrics.accuracy_score,
                "f1": partial(metrics.f1_score, average="macro"),
                "mcc": metrics.matthews_corrcoef,
            },
        ),
        "probabilities": ((outcome, chance), {"auc": metrics.roc_auc_score, "log_loss": metrics.log_loss}),
    }[kind]

    def ours():
        result = cv.score(*inputs)
        return [getattr(result, name) for name in measures]

    return Race(ours, {"scikit-learn": lambda: [measure(*inputs) for measure in measures.values()]}, close)


for kind in ("numbers", "classes", "probabilities"):
    case(f"score, {kind}", 2, "1,000,000 rows")(partial(scoring_race, kind, 1_000_000))
    case(f"score, {kind}, tiny", 1, "100 rows")(partial(scoring_race, kind, 100))
