"""Cox's model and quantile regression."""

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks.harness import Race, case
from benchmarks.r import RSession

ROWS = 200_000
FEATURES = [f"x{index}" for index in range(20)]
TERMS = " + ".join(FEATURES)


def _features():
    """The features as a frame, and a signal of about unit variance."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(ROWS, len(FEATURES)))
    signal = x @ rng.normal(size=len(FEATURES)) / np.sqrt(len(FEATURES))
    return rng, pl.DataFrame(x, schema=FEATURES), signal


def _agree(ours, theirs):
    """Peers give the estimates, and for Cox's model the errors too."""
    for mine, other in zip(ours, theirs, strict=False):
        assert_allclose(mine, other, rtol=1e-4, atol=1e-5)


@case("Cox, whole days", 4, "200k × 20")
def cox():
    from lifelines import CoxPHFitter

    rng, features, signal = _features()
    ends = rng.exponential(365, ROWS) * np.exp(-signal)
    last_seen = rng.exponential(900, ROWS)
    times = np.minimum(ends, last_seen)
    table = features.with_columns(time=np.ceil(times), ended=1 * (ends <= last_seen))
    as_pandas = table.to_pandas()
    r = RSession(table, "survival")

    def ours():
        model = cv.regress(table, "time", FEATURES, event="ended")
        return model.estimate, model.se, model.p

    def lifelines():
        fit = CoxPHFitter().fit(as_pandas, "time", "ended")
        return fit.params_, fit.standard_errors_

    survival = r.peer(f"coxph(Surv(time, ended) ~ {TERMS}, d)", "list(coef(fit), sqrt(diag(vcov(fit))))")
    return Race(ours, {"R survival": survival, "lifelines": lifelines}, _agree, cleanup=[r.close])


def _quantile(share):
    rng, features, signal = _features()
    table = features.with_columns(y=signal + rng.normal(size=ROWS))
    r = RSession(table, "quantreg")

    def ours():
        model = cv.regress(table, "y", FEATURES, quantile=share)
        return model.estimate, model.se, model.p

    # The peer gives no errors.
    pfn = r.peer(f"suppressWarnings(rq(y ~ {TERMS}, {share}, d, method = 'pfn'))", "list(coef(fit))")
    return Race(ours, {"quantreg's pfn": pfn}, _agree, cleanup=[r.close])


@case("quantile, the median", 2, "200k × 20")
def median():
    return _quantile(0.5)
