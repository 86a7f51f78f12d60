"""The whole of `compare`, against statsmodels' crude and adjusted fits alone."""

from functools import partial

import numpy as np
import polars as pl

import covary as cv
from benchmarks.harness import Race, case

_ROWS = 1_000_000
_GIVEN = [f"x{index}" for index in range(10)]
_LEVELS = list("abcde")


def _table(n_categories):
    """Two groups that differ in every given column."""
    rng = np.random.default_rng(0)
    treated = rng.random(_ROWS) < 0.4
    x = rng.normal(size=(len(_GIVEN), _ROWS)) + 0.2 * treated
    y = 0.5 * treated + np.linspace(0.1, 1, len(_GIVEN)) @ x + rng.normal(size=_ROWS)
    cuts = np.linspace(-1, 1, len(_LEVELS) - 1)
    categories = [
        pl.col(name).cut(cuts, labels=_LEVELS).cast(pl.Enum(_LEVELS)) for name in _GIVEN[:n_categories]
    ]
    columns = {"y": y, "treated": treated.astype(np.int8), **dict(zip(_GIVEN, x, strict=True))}
    return pl.DataFrame(columns).with_columns(categories)


def _race(n_categories, *, curves):
    """statsmodels is handed its matrices ready made, and fits straight lines even where we fit curves."""
    import statsmodels.api as sm

    frame = _table(n_categories)
    terms = (
        frame.drop("y").to_dummies(_GIVEN[:n_categories], drop_first=True)
        if n_categories
        else frame.drop("y")
    )
    design = sm.add_constant(terms.to_numpy().astype(float))
    crude_design = design[:, :2].copy()
    y = frame["y"].to_numpy()

    def two_fits():
        return [sm.OLS(y, matrix).fit(cov_type="HC1") for matrix in (crude_design, design)]

    def agree(ours, theirs):
        for estimate, fit in zip((ours[1].crude, ours[1].adjusted), theirs, strict=True):
            expected = [fit.params[1], fit.bse[1]]
            np.testing.assert_allclose(
                [estimate.estimate, estimate.se], expected, rtol=1e-3 if curves else 1e-5
            )

    return Race(
        partial(cv.compare, frame, "y", "treated", _GIVEN, curves=curves), {"statsmodels": two_fits}, agree
    )


@case("compare", 10, "1M rows; 5 numbers and 5 categories given, as lines")
def compare():
    return _race(5, curves=False)


@case("compare, numbers", 10, "1M rows; 10 numbers given, as lines")
def compare_numbers():
    return _race(0, curves=False)


@case("compare, with curves", 10, "1M rows; 5 numbers and 5 categories given; the peer fits lines")
def compare_with_curves():
    return _race(5, curves=True)
