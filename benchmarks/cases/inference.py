"""Multiple imputation and adjusted contrasts, beside R's mice and marginaleffects."""

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks.harness import Race, case
from benchmarks.r import RSession


def _correlated(rows, columns):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(columns, rows)) + 0.6 * rng.normal(size=rows)
    return rng, {f"x{index}": column for index, column in enumerate(values)}


@case("20 imputations, pooled", 20, "20k × 11, five columns 15% missing")
def imputation():
    rng, columns = _correlated(20_000, 10)
    target = sum(columns.values()) / 3 + rng.normal(size=20_000)
    for name in list(columns)[:5]:
        columns[name] = np.where(rng.random(20_000) < 0.15, np.nan, columns[name])
    frame = pl.DataFrame(columns | {"y": target}).fill_nan(None)

    r = RSession(frame, "mice")
    fit = f"pool(with(mice(d, m = 20, seed = 1, printFlag = FALSE), lm(y ~ {' + '.join(columns)})))"

    def agree(model, theirs):
        estimate, se = np.array(theirs)
        # Both are random, so they can agree only to a share of the error.
        assert_allclose(model.estimate, estimate, atol=0.5 * se.max())
        assert_allclose(model.se, se, rtol=0.15)

    peer = r.peer(fit, "list(fit$pooled$estimate, sqrt(fit$pooled$t))")
    return Race(lambda: cv.regress(frame, "y", missing="impute"), {"mice": peer}, agree, cleanup=[r.close])


@case("contrasts of a logistic model", 200, "200k × 25")
def contrasts():
    rng, columns = _correlated(200_000, 20)
    level = rng.integers(5, size=200_000)
    target = (sum(columns.values()) / 10 + level / 4 + rng.logistic(size=200_000) > 0).astype(int)
    frame = pl.DataFrame(columns | {"g": np.array(list("abcde"))[level], "y": target})
    model = cv.regress(frame, "y", reference={"g": "a"})

    r = RSession(frame, "marginaleffects")
    r.run("model <- glm(y ~ ., binomial, d)")
    peer = r.peer("avg_comparisons(model, variables = 'g')", "list(fit$estimate, fit$std.error)")

    def agree(ours, theirs):
        assert_allclose([ours.estimate, ours.se], theirs, rtol=1e-3)

    return Race(lambda: model.contrasts("g"), {"marginaleffects": peer}, agree, cleanup=[r.close])
