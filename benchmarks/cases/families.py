"""Models of overdispersed counts, of ordered classes and of unordered classes."""

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks.harness import Race, case
from benchmarks.r import RSession

ROWS = 200_000
CLASSES = 5
FEATURES = [f"x{index}" for index in range(20)]
FORMULA = f"y ~ {' + '.join(FEATURES)}"


def _features(n_signals):
    """The features, and signals of about unit variance."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(ROWS, len(FEATURES)))
    return rng, x, x @ rng.normal(size=(len(FEATURES), n_signals)) / np.sqrt(len(FEATURES))


def _frame(x, y):
    return pl.DataFrame(x, schema=FEATURES).with_columns(y=y)


def _ours(frame, **options):
    def fit():
        model = cv.regress(frame, "y", FEATURES, **options)
        return model.estimate, model.se, model.p

    return fit


def _agree(ours, theirs):
    """Peers give the estimates, and most the errors too. Those may use the observed information."""
    assert_allclose(ours[0], theirs[0], atol=3e-3)  # At its defaults, scikit-learn stops 2e-3 short.
    if len(theirs) > 1:
        assert_allclose(ours[1], theirs[1], rtol=2e-2)


@case("negative binomial", 10, "200k × 20")
def negative_binomial():
    import statsmodels.api as sm

    rng, x, signal = _features(1)
    y = rng.poisson(np.exp(1 + signal[:, 0] / 2) * rng.gamma(2, 1 / 2, ROWS))
    frame = _frame(x, y)
    r = RSession(frame, "fixest")

    def statsmodels():
        found = sm.NegativeBinomial(y, sm.add_constant(x)).fit(disp=0)
        return found.params[:-1], found.bse[:-1]

    terms = f"1:{len(FEATURES) + 1}"
    fixest = r.peer(
        f"fenegbin({FORMULA}, d, nthreads = cores)",
        f"list(unname(coef(fit)[{terms}]), as.vector(se(fit)[{terms}]))",
    )
    peers = {"statsmodels": statsmodels, "fixest": fixest}
    return Race(_ours(frame, family="negbin"), peers, _agree, cleanup=[r.close])


@case("ordinal", 8, "200k × 20, 5 levels")
def ordinal():
    rng, x, signal = _features(1)
    frame = _frame(x, np.digitize(signal[:, 0] + rng.logistic(size=ROWS), [-1.5, -0.5, 0.5, 1.5]))
    r = RSession(frame, "ordinal")
    r.run("d$y <- ordered(d$y)")

    answer = "list(unname(fit$beta), unname(sqrt(diag(vcov(fit)))[names(fit$beta)]))"
    peers = {"R ordinal": r.peer(f"clm({FORMULA}, data = d)", answer)}
    return Race(_ours(frame, family="ordinal"), peers, _agree, cleanup=[r.close])


@case("multinomial", 3, "200k × 20, 5 classes")
def multinomial():
    import statsmodels.api as sm
    from sklearn.linear_model import LogisticRegression

    rng, x, signals = _features(CLASSES)
    y = (signals + rng.gumbel(size=signals.shape)).argmax(axis=1)

    def scikit_learn(**options):
        def fit():
            found = LogisticRegression(C=np.inf, **options).fit(x, y)
            by_class = np.column_stack([found.intercept_, found.coef_])
            return ((by_class[1:] - by_class[0]).T.ravel(),)

        return fit

    def statsmodels():
        found = sm.MNLogit(y, sm.add_constant(x)).fit(disp=0)
        return found.params.ravel(), found.bse.ravel()

    peers = {
        "scikit-learn, no errors": scikit_learn(),
        "scikit-learn's Newton, no errors": scikit_learn(solver="newton-cholesky"),
        "statsmodels": statsmodels,
    }
    return Race(_ours(_frame(x, y), family="multinomial", reference={"y": 0}), peers, _agree)
