"""Models: least squares, logistic, Poisson, penalised paths and predictions."""

import numpy as np
import pandas as pd
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks.harness import Race, case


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


def _as(library, frame):
    """The table, and its target's name."""
    if library == "NumPy":
        return frame.to_numpy(order="c"), f"x{frame.width - 1}"
    return frame.to_pandas() if library == "pandas" else frame, "y"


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


def _whole_table(name, data, target, **options):
    """The statsmodels calls for what a Model holds: the table, the measures of fit, and the VIFs."""
    import statsmodels.api as sm
    from statsmodels.stats.outliers_influence import variance_inflation_factor

    def fit():
        table = data.to_numpy() if isinstance(data, pl.DataFrame) else data
        x, y = (
            (table.drop(columns=target), table[target])
            if isinstance(table, pd.DataFrame)
            else (table[:, :-1], table[:, -1])
        )
        found = getattr(sm, name)(y, sm.add_constant(x)).fit(**options)
        vif = [variance_inflation_factor(found.model.exog, place + 1) for place in range(x.shape[1])]
        return found.params, found.bse, found.pvalues, found.conf_int(), found.aic, vif

    return fit


def _tiny(library, family):
    data, target = _as(library, _table(100, 5, family)[2])
    peer = (
        _whole_table("OLS", data, target)
        if family == "linear"
        else _whole_table("Logit", data, target, disp=0)
    )
    return Race(_with_table(data, target), {"statsmodels": peer}, _agree(1e-7))


def _least_squares(library, rows, columns):
    import polars_ds as pds
    from sklearn.linear_model import LinearRegression

    x, y, frame = _table(rows, columns)

    def report():
        found = frame.select(
            pds.lin_reg_report(*frame.columns[:-1], target="y", add_bias=True).alias("r")
        ).unnest("r")
        return np.roll(found["beta"], 1), np.roll(found["std_err"], 1)

    peers = {"statsmodels": _statsmodels("OLS", x, y)}
    peers |= {"polars-ds": report, "scikit-learn": _fitted(LinearRegression(), x, y)}
    return Race(
        _with_table(*_as(library, frame)),
        peers,
        _agree(1e-9),
        floor=lambda: x.T @ x,
    )


def _logistic(library, rows, columns):
    from glum import GeneralizedLinearRegressor
    from sklearn.linear_model import LogisticRegression

    x, y, frame = _table(rows, columns, "logistic")
    peers = {"statsmodels": _statsmodels("Logit", x, y, disp=0)}
    peers["scikit-learn"] = _fitted(LogisticRegression(C=np.inf, solver="newton-cholesky"), x, y)
    peers["glum"] = _fitted(GeneralizedLinearRegressor(family="binomial", alpha=0), x, y)
    return Race(_with_table(*_as(library, frame)), peers, _agree(1e-3))


for _library in ("Polars", "pandas", "NumPy"):
    case(f"regress least squares, {_library}", 2.5, "1M × 50")(
        lambda name=_library: _least_squares(name, 1_000_000, 50)
    )
    case(f"regress logistic, {_library}", 2, "500k × 30")(lambda name=_library: _logistic(name, 500_000, 30))
    case(f"regress least squares, tiny, {_library}", 1, "100 × 5")(
        lambda name=_library: _tiny(name, "linear")
    )
    case(f"regress logistic, tiny, {_library}", 1, "100 × 5")(lambda name=_library: _tiny(name, "logistic"))


@case("regress Poisson", 2, "500k × 30")
def poisson():
    from glum import GeneralizedLinearRegressor
    from sklearn.linear_model import PoissonRegressor

    x, y, frame = _table(500_000, 30, "poisson")
    peers = {
        "scikit-learn": _fitted(PoissonRegressor(alpha=0, solver="newton-cholesky"), x, y),
        "glum": _fitted(GeneralizedLinearRegressor(family="poisson", alpha=0), x, y),
    }
    return Race(_with_table(frame, "y", family="poisson", se="classical"), peers, _agree(1e-3))


@case("regress HC3 errors", 2, "200k × 50")
def robust():
    x, y, frame = _table(200_000, 50)
    return Race(
        _with_table(frame, "y", se="hc3"),
        {"statsmodels": _statsmodels("OLS", x, y, cov_type="HC3")},
        _agree(1e-9),
    )


@case("regress clustered errors", 2, "200k × 50, 1,000 clusters")
def clustered():
    x, y, frame = _table(200_000, 50)
    groups = np.random.default_rng(1).integers(1000, size=len(y))
    peer = _statsmodels("OLS", x, y, cov_type="cluster", cov_kwds={"groups": groups})
    return Race(
        _with_table(frame.with_columns(group=groups), "y", cluster="group"),
        {"statsmodels": peer},
        _agree(1e-9),
    )


@case("regress with a large category", 2, "1M × 5, 1,000 levels")
def large_category():
    from glum import GeneralizedLinearRegressor

    _, y, frame = _table(1_000_000, 5)
    levels = [f"level {place:03}" for place in range(1000)]
    table = frame.to_pandas()
    table["site"] = pd.Categorical.from_codes(np.random.default_rng(1).integers(1000, size=len(y)), levels)
    peer = _fitted(GeneralizedLinearRegressor(alpha=0, drop_first=True), table.drop(columns="y"), y)
    return Race(_with_table(table, "y", reference={"site": levels[0]}), {"glum": peer}, _agree(1e-6))


def _cross_validated(frame, estimator, x, y, tolerance, **options):
    """The folds differ, so the chosen alphas and estimates agree only as closely as the folds allow."""
    return Race(
        lambda: (cv.regress(frame, "y", **options).estimate,),
        {"scikit-learn": _fitted(estimator, x, y)},
        _agree(tolerance),
    )


@case("regress elastic net, 5-fold path", 15, "200k × 100")
def elastic_net():
    from sklearn.linear_model import ElasticNetCV

    x, y, frame = _table(200_000, 100)
    return _cross_validated(frame, ElasticNetCV(cv=5, n_jobs=-1), x, y, 2e-3, penalty="elasticnet")


@case("regress ridge, cross-validated", 2, "200k × 100")
def ridge():
    from sklearn.linear_model import RidgeCV

    x, y, frame = _table(200_000, 100)
    return _cross_validated(
        frame, RidgeCV(len(y) * np.geomspace(1e-5, 1e3, 100)), x, y, 2e-3, penalty="ridge"
    )


@case("regress lasso, wide, 5-fold path", 2, "200 × 5,000")
def wide_lasso():
    from sklearn.linear_model import LassoCV

    x, noise, frame = _table(200, 5000)
    y = 3 * x[:, :5].sum(axis=1) + noise
    peer = LassoCV(cv=5, eps=1e-2, n_jobs=-1)
    return _cross_validated(frame.with_columns(y=y), peer, x, y, 0.2, penalty="lasso", standardize=False)


@case("regress logistic ridge, 5-fold path", 2, "100k × 30")
def logistic_ridge():
    from sklearn.linear_model import LogisticRegressionCV

    x, y, frame = _table(100_000, 30, "logistic")
    strengths = 1 / (len(y) * cv.regress(frame, "y", penalty="ridge").path.alphas)
    peer = LogisticRegressionCV(Cs=strengths, cv=5, scoring="neg_log_loss", n_jobs=-1)
    return _cross_validated(frame, peer, x, y, 1e-2, penalty="ridge")


@case("predict", 2, "1M × 50")
def predict():
    from sklearn.linear_model import LinearRegression

    _, y, frame = _table(1_000_000, 50)
    features = frame.drop("y").to_pandas()
    model, peer = cv.regress(frame[:1000], "y"), LinearRegression().fit(features[:1000], y[:1000])
    values = features.to_numpy()
    return Race(
        lambda: (model.predict(features),),
        {"scikit-learn": lambda: (peer.predict(features),)},
        _agree(1e-9),
        floor=lambda: values @ peer.coef_,
    )
