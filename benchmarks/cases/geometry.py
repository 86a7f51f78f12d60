"""Covariance, PCA, canonical and partial correlation, autocorrelation and scores."""

from functools import partial

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks.harness import Race, case
from benchmarks.inputs import as_polars, names, normal, real_table

close = partial(assert_allclose, rtol=1e-7, atol=1e-9)


@case("covariance", 2, "1M × 100")
def covariance():
    array = normal(1_000_000, 100)
    return Race(lambda: cv.covariance(array).matrix, {"NumPy": lambda: np.cov(array, rowvar=False)}, close)


@case("PCA", 1, "400k × 70")
def components():
    from sklearn.decomposition import PCA

    array = normal(400_000, 70)
    peers = {"scikit-learn": lambda: PCA().fit(array).explained_variance_}
    return Race(lambda: cv.pca(array, scale=False).variances, peers, close)


@case("canonical correlation", 2, "300k × 16")
def canonical():
    from statsmodels.multivariate.cancorr import CanCorr

    array = normal(300_000, 16)

    def ours():
        result = cv.canonical(array, names(array)[:8], names(array)[8:])
        return result.correlations, result.p

    def statsmodels():
        model = CanCorr(array[:, :8], array[:, 8:])
        return model.cancorr, model.corr_test()

    return Race(ours, {"statsmodels": statsmodels}, lambda mine, other: close(mine[0], other[0]))


@case("partial correlation", 2, "1M × 10, given 1,000 levels, Polars")
def partial_given_text():
    numbers = as_polars(normal(1_000_000, 10))
    columns = numbers.columns
    table = numbers.with_columns(g=pl.format("site {}", pl.int_range(pl.len()) * 7919 % 1000))
    peers = {"Polars": lambda: table.select(pl.col(columns) - pl.col(columns).mean().over("g")).corr()}
    return Race(lambda: cv.correlate(table, given="g").matrix, peers, close)


@case("autocorrelate by time", 2, "336,776 rows in 8,756 hours, Polars")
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


@case("score probabilities", 2, "1M rows")
def scoring():
    from sklearn import metrics

    chance, draw = np.random.default_rng(0).random((2, 1_000_000))
    actual = 1 * (draw < chance)

    def ours():
        result = cv.score(actual, chance)
        return result.auc, result.log_loss

    peers = {
        "scikit-learn": lambda: (metrics.roc_auc_score(actual, chance), metrics.log_loss(actual, chance))
    }
    return Race(ours, peers, close)
