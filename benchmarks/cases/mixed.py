"""Mixed models: a random intercept, and a random slope too."""

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks.harness import Race, case

ROWS = 1_000_000
GROUPS = 5_000
FEATURES = [f"x{index}" for index in range(5)]


def _race(has_slope):
    from mixedlm_rs import MixedLM

    rng = np.random.default_rng(0)
    x = rng.normal(size=(ROWS, len(FEATURES)))
    groups = rng.integers(GROUPS, size=ROWS)
    y = x @ rng.normal(size=len(FEATURES)) + rng.normal(size=GROUPS)[groups] + rng.normal(size=ROWS)
    if has_slope:
        y += rng.normal(scale=0.5, size=GROUPS)[groups] * x[:, 0]
    table = pl.DataFrame(x, schema=FEATURES).with_columns(y=y, group=groups)

    # The peer is handed its matrices ready made.
    fixed = np.column_stack([np.ones(ROWS), x])
    random = np.ascontiguousarray(fixed[:, :2]) if has_slope else None

    def ours():
        slopes = FEATURES[:1] if has_slope else None
        model = cv.regress(table, "y", FEATURES, random="group", random_slopes=slopes)
        return model.estimate, model.se, list(model.group_sd.values()), model.p

    def theirs():
        fit = MixedLM(y, fixed, groups, exog_re=random).fit(reml=True)
        return fit.fe_params, fit.bse_fe, np.sqrt(np.diag(fit.cov_re))

    def agree(mine, other):
        for values, wanted in zip(mine, other, strict=False):
            assert_allclose(values, wanted, rtol=1e-3)

    return Race(ours, {"mixedlm-rs": theirs}, agree)


@case("random intercept", 4, "1M × 5, 5,000 groups")
def random_intercept():
    return _race(has_slope=False)


@case("random intercept and slope", 4, "1M × 5, 5,000 groups")
def random_slope():
    return _race(has_slope=True)
