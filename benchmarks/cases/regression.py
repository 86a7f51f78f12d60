"""Models: least squares, logistic, Poisson, penalised paths and predictions."""

from functools import partial

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks.harness import Race, case
from benchmarks.inputs import as_pandas, as_polars, normal, real_table


def _table(rows, columns, family="linear"):
    """The features, the target, and both as a Polars frame."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns))
    signal = x @ (rng.normal(size=columns) * (np.arange(columns) % 2) / np.sqrt(columns))
    if family == "linear":
        y = signal + rng.normal(size=rows)
    elif family == "logistic":
        y = (signal + rng.logistic(size=rows) > 0).astype(float)
    else:
        y = rng.poisson(np.exp(signal / 2)).astype(float)
    return x, y, pl.DataFrame(x, schema=[f"x{place}" for place in range(columns)]).with_columns(y=y)


def _with_table(data, target, **options):
    def fit():
        model = cv.regress(data, target, **options)
        return model.estimate, model.se, model.p, model.ci_low, model.ci_high

    return fit


def _agree(tolerance):
    """Peers give the estimates, and some the errors too."""

    def agree(ours, theirs):
        for mine, other in zip(ours, theirs[:2], strict=False):
            assert_allclose(mine, other, atol=tolerance)

    return agree


def _fitted(estimator, x, y):
    return lambda: (np.append(estimator.fit(x, y).intercept_, estimator.coef_),)


def _statsmodels(name, x, y, **options):
    import statsmodels.api as sm

    def fit():
        found = getattr(sm, name)(y, sm.add_constant(x)).fit(**options)
        return found.params, found.bse, found.pvalues, found.conf_int()

    return fit


def _polars_ds(table):
    import polars_ds as pds

    frame = as_polars(table).drop_nulls()
    *features, target = frame.columns
    found = frame.select(pds.lin_reg_report(*features, target=target, add_bias=True).alias("r")).unnest("r")
    return np.roll(found["beta"], 1), np.roll(found["std_err"], 1)


@case("least squares", 2.5, "1M × 50, Polars")
def least_squares():
    from sklearn.linear_model import LinearRegression

    x, y, frame = _table(1_000_000, 50)
    peers = {
        "polars-ds": partial(_polars_ds, frame),
        "scikit-learn": _fitted(LinearRegression(), x, y),
    }
    return Race(_with_table(frame, "y"), peers, _agree(1e-9))


@case("logistic", 2, "500k × 30, Polars")
def logistic():
    from glum import GeneralizedLinearRegressor
    from sklearn.linear_model import LogisticRegression

    x, y, frame = _table(500_000, 30, "logistic")
    peers = {
        "scikit-learn": _fitted(LogisticRegression(C=np.inf, solver="newton-cholesky"), x, y),
        "glum": _fitted(GeneralizedLinearRegressor(family="binomial", alpha=0), x, y),
    }
    return Race(_with_table(frame, "y"), peers, _agree(1e-3))


@case("Poisson", 2, "500k × 30")
def poisson():
    from glum import GeneralizedLinearRegressor
    from sklearn.linear_model import PoissonRegressor

    x, y, frame = _table(500_000, 30, "poisson")
    peers = {
        "scikit-learn": _fitted(PoissonRegressor(alpha=0, solver="newton-cholesky"), x, y),
        "glum": _fitted(GeneralizedLinearRegressor(family="poisson", alpha=0), x, y),
    }
    return Race(_with_table(frame, "y", family="poisson", se="classical"), peers, _agree(1e-3))


@case("clustered errors", 2, "200k × 50, 1,000 clusters")
def clustered():
    x, y, frame = _table(200_000, 50)
    groups = np.random.default_rng(1).integers(1000, size=len(y))
    peer = _statsmodels("OLS", x, y, cov_type="cluster", cov_kwds={"groups": groups})
    return Race(
        _with_table(frame.with_columns(group=groups), "y", cluster="group"),
        {"statsmodels": peer},
        _agree(1e-9),
    )


@case("least squares with text", 2, "flights: four numbers and three categories")
def with_text():
    """Each category's reference is its first level, as it is for the peer."""
    from glum import GeneralizedLinearRegressor

    texts = ["carrier", "origin", "dest"]
    features = ["dep_delay", "distance", "hour", "temp", *texts]
    table = real_table("flights").select(*features, "arr_delay")
    first = {name: table.drop_nulls()[name].min() for name in texts}

    def glum():
        rows = table.drop_nulls().to_pandas().astype(dict.fromkeys(texts, "category"))
        peer = GeneralizedLinearRegressor(family="normal", alpha=0, drop_first=True)
        return _fitted(peer, rows[features], rows["arr_delay"])()

    def agree(ours, theirs):
        assert_allclose(np.sort(ours[0]), np.sort(theirs[0]), rtol=1e-3, atol=1e-3)

    return Race(_with_table(table, "arr_delay", features=features, reference=first), {"glum": glum}, agree)


@case("least squares with a formula", 2, "200k rows, a spline and an interaction, pandas")
def formula():
    import formulaic
    import statsmodels.api as sm

    table, right = _table(200_000, 3)[2].to_pandas(), "bs(x0, df=5) + x1 * x2"

    def peer():
        found = sm.OLS(table["y"], formulaic.model_matrix(right, table)).fit()
        return found.params, found.bse, found.pvalues, found.conf_int()

    return Race(_with_table(table, "y", formula=right), {"formulaic and statsmodels": peer}, _agree(1e-7))


def _cross_validated(frame, estimator, x, y, tolerance, **options):
    """The folds differ, so the chosen alphas and estimates agree only as closely as the folds allow."""
    return Race(
        lambda: (cv.regress(frame, "y", **options).estimate,),
        {"scikit-learn": _fitted(estimator, x, y)},
        _agree(tolerance),
    )


@case("elastic net, 5-fold path", 15, "200k × 100")
def elastic_net():
    from sklearn.linear_model import ElasticNetCV

    x, y, frame = _table(200_000, 100)
    return _cross_validated(frame, ElasticNetCV(cv=5, n_jobs=-1), x, y, 2e-3, penalty="elasticnet")


@case("lasso, wide, 5-fold path", 2, "200 × 5,000")
def wide_lasso():
    from sklearn.linear_model import LassoCV

    x, noise, frame = _table(200, 5000)
    y = 3 * x[:, :5].sum(axis=1) + noise
    peer = LassoCV(cv=5, eps=1e-2, n_jobs=-1)
    return _cross_validated(frame.with_columns(y=y), peer, x, y, 0.2, penalty="lasso", standardize=False)


@case("predict", 2, "1M × 50, pandas")
def prediction():
    from sklearn.linear_model import LinearRegression

    known = as_pandas(normal(150, 51))
    model = cv.regress(known, "x50")
    peer = LinearRegression().fit(known.iloc[:, :-1], known["x50"])

    table = as_pandas(np.asfortranarray(normal(1_000_000, 50)))
    agree = partial(assert_allclose, atol=1e-6)
    return Race(partial(model.predict, table), {"scikit-learn": partial(peer.predict, table)}, agree)
