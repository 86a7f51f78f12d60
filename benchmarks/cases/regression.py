"""Models: least squares, logistic, Poisson, penalised paths and predictions."""

from functools import partial

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks.grid import column_names, complete_rows, is_tiny, on_shapes
from benchmarks.harness import Race, case
from benchmarks.inputs import as_numpy, as_pandas, as_polars, normal, real_table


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


def _whole_table(name, table, **options):
    """The statsmodels calls for what a Model holds: the table, the measures of fit, and the VIFs."""
    import statsmodels.api as sm
    from statsmodels.stats.outliers_influence import variance_inflation_factor

    def fit():
        found = getattr(sm, name)(table.iloc[:, -1], sm.add_constant(table.iloc[:, :-1])).fit(**options)
        vif = [variance_inflation_factor(found.model.exog, place) for place in range(1, table.shape[1])]
        return found.params, found.bse, found.pvalues, found.conf_int(), found.aic, vif

    return fit


def _polars_ds(table):
    import polars_ds as pds

    frame = as_polars(table).drop_nulls()
    *features, target = frame.columns
    found = frame.select(pds.lin_reg_report(*features, target=target, add_bias=True).alias("r")).unnest("r")
    return np.roll(found["beta"], 1), np.roll(found["std_err"], 1)


def _last_by_the_rest(table, **options):
    *features, target = column_names(table)
    return _with_table(table, target, features=features, **options)


def _on_rows(estimator, table):
    rows = complete_rows(table)

    def fit():
        values = rows()
        return _fitted(estimator, values[:, :-1], values[:, -1])()

    return fit


def _tolerance(table, usual):
    """A peer that is given float32 works in it."""
    return 5e-2 if getattr(table, "dtype", None) == np.float32 else usual


def _least_squares(table):
    from sklearn.linear_model import LinearRegression

    peers = {"polars-ds": partial(_polars_ds, table), "scikit-learn": _on_rows(LinearRegression(), table)}
    if is_tiny(table):
        peers = {"statsmodels": _whole_table("OLS", table)}
    return Race(_last_by_the_rest(table), peers, _agree(_tolerance(table, 1e-6)))


def _logistic(table):
    from sklearn.linear_model import LogisticRegression

    peers = {
        "scikit-learn": _on_rows(LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-6), table)
    }
    if is_tiny(table):
        peers = {"statsmodels": _whole_table("Logit", table, disp=0)}
    return Race(_last_by_the_rest(table), peers, _agree(_tolerance(table, 1e-3)))


def _with_flag(array):
    """The last column becomes whether it is above its median."""
    last = array[:, -1]
    array[:, -1] = np.where(np.isnan(last), last, last > np.nanmedian(last))
    return array


def _slimmer(columns):
    return {"wide": (f"2,000 × {columns}, as it needs more rows than columns", lambda: normal(2000, columns))}


on_shapes("regress least squares", _least_squares, resized=_slimmer(1000))
on_shapes(
    "regress logistic",
    _logistic,
    without=["column-major NumPy", "Polars"],
    resized=_slimmer(200),
    adapt=_with_flag,
)


@case("regress least squares", 2.5, "1M × 50, Polars")
def least_squares():
    from sklearn.linear_model import LinearRegression

    x, y, frame = _table(1_000_000, 50)
    peers = {
        "statsmodels": _statsmodels("OLS", x, y),
        "polars-ds": partial(_polars_ds, frame),
        "scikit-learn": _fitted(LinearRegression(), x, y),
    }
    return Race(_with_table(frame, "y"), peers, _agree(1e-9), floor=lambda: x.T @ x)


@case("regress logistic", 2, "500k × 30, Polars")
def logistic():
    from glum import GeneralizedLinearRegressor
    from sklearn.linear_model import LogisticRegression

    x, y, frame = _table(500_000, 30, "logistic")
    peers = {
        "statsmodels": _statsmodels("Logit", x, y, disp=0),
        "scikit-learn": _fitted(LogisticRegression(C=np.inf, solver="newton-cholesky"), x, y),
        "glum": _fitted(GeneralizedLinearRegressor(family="binomial", alpha=0), x, y),
    }
    return Race(_with_table(frame, "y"), peers, _agree(1e-3))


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


def _with_text(table, target, features, family="linear"):
    """Each category's reference is its first level, as it is for the peers."""
    import statsmodels.formula.api as smf
    from glum import GeneralizedLinearRegressor

    table = table.select(*features, target)
    texts = [name for name in features if table[name].dtype == pl.String]
    first = {name: table.drop_nulls()[name].min() for name in texts}

    def glum():
        rows = table.drop_nulls().to_pandas().astype(dict.fromkeys(texts, "category"))
        peer = GeneralizedLinearRegressor(family=family.replace("linear", "normal"), alpha=0, drop_first=True)
        return _fitted(peer, rows[features], rows[target])()

    def statsmodels():
        formula = f"{target} ~ " + " + ".join(f"Q({name!r})" for name in features)
        fit = smf.ols if family == "linear" else smf.poisson
        found = fit(formula, table.to_pandas()).fit(disp=0)
        return found.params, found.bse, found.pvalues, found.conf_int()

    def agree(ours, theirs):
        assert_allclose(np.sort(ours[0]), np.sort(theirs[0]), rtol=1e-3, atol=1e-3)

    peers = {"glum": glum} | ({"statsmodels": statsmodels} if len(table) < 10_000 else {})
    return Race(_with_table(table, target, features=features, family=family, reference=first), peers, agree)


@case("regress least squares, many-level text", 2, "1M × 5 and 1,000 levels, Polars")
def many_levels():
    frame = _table(1_000_000, 5)[2]
    sites = pl.Series(np.random.default_rng(1).integers(1000, size=len(frame))).cast(pl.String)
    return _with_text(frame.with_columns(site=sites), "y", [*frame.columns[:-1], "site"])


REAL_MODELS = {
    "flights": ("arr_delay", ["dep_delay", "distance", "hour", "temp", "carrier", "origin", "dest"]),
    "ames": ("price", ["area", "Lot.Area", "Year.Built", "Overall.Qual", "Neighborhood", "Bldg.Type"]),
    "nmes": ("visits", ["age", "chronic", "school", "health", "gender", "insurance", "region"], "poisson"),
}
for _name, _model in REAL_MODELS.items():
    case(f"regress, {_name}", 2, f"{len(_model[1])} features with text, Polars")(
        lambda name=_name: _with_text(real_table(name), *REAL_MODELS[name])
    )


@case("regress with a formula", 2, "200k rows, a spline and an interaction, pandas")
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


@case("regress elastic net, 5-fold path", 15, "200k × 100")
def elastic_net():
    from sklearn.linear_model import ElasticNetCV

    x, y, frame = _table(200_000, 100)
    return _cross_validated(frame, ElasticNetCV(cv=5, n_jobs=-1), x, y, 2e-3, penalty="elasticnet")


@case("regress ridge, cross-validated", 2, "50k × 100")
def ridge():
    from sklearn.linear_model import RidgeCV

    x, y, frame = _table(50_000, 100)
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


@case("regress ridge, wide", 2, "2,000 × 2,000, NumPy")
def wide_ridge():
    from sklearn.linear_model import Ridge

    table = normal(2000, 2000)
    return Race(
        lambda: (cv.regress(table, "x1999", penalty="ridge", alpha=0.1, standardize=False).estimate,),
        {"scikit-learn": _on_rows(Ridge(0.1 * len(table)), table)},
        _agree(1e-7),
    )


def _prediction(table):
    """From a model of all the table's columns, fitted on other rows."""
    import statsmodels.api as sm
    from sklearn.linear_model import LinearRegression

    names = column_names(table)
    known = normal(3 * len(names), len(names) + 1)
    model = cv.regress(known, f"x{len(names)}")
    peer = LinearRegression().fit(known[:, :-1], known[:, -1])
    values = np.asarray(as_numpy(table), np.float64)
    peers = {"scikit-learn": lambda: peer.predict(as_numpy(table))}
    if is_tiny(table) or np.isnan(values).any():
        fitted = sm.OLS(known[:, -1], sm.add_constant(known[:, :-1])).fit()
        peers = {"statsmodels": lambda: fitted.predict(sm.add_constant(table))}
    agree = partial(assert_allclose, atol=_tolerance(table, 1e-6))
    return Race(lambda: model.predict(table), peers, agree, floor=lambda: values @ peer.coef_)


case("predict", 2, "1M × 50, pandas")(
    lambda: _prediction(as_pandas(np.asfortranarray(normal(1_000_000, 50))))
)
on_shapes("predict", _prediction, without=["ties"])


def _after_a_fit(ours, theirs):
    import statsmodels.api as sm

    x, y, frame = _table(200_000, 20)
    model, design = cv.regress(frame, "y"), sm.add_constant(x)
    fitted = sm.OLS(y, design).fit()
    peers = {"statsmodels": lambda: theirs(fitted, design)}
    return Race(lambda: ours(model, frame), peers, partial(assert_allclose, rtol=1e-7, atol=1e-12))


case("predict with intervals", 2, "200k × 20, Polars")(
    lambda: _after_a_fit(
        lambda model, frame: model.predict(frame, interval="prediction")[:, 1:],
        lambda fitted, design: fitted.get_prediction(design).conf_int(obs=True),
    )
)
case("regress diagnostics", 2, "200k × 20, Polars")(
    lambda: _after_a_fit(
        lambda model, frame: model.diagnostics()["cook"],
        lambda fitted, design: fitted.get_influence().cooks_distance[0],
    )
)
