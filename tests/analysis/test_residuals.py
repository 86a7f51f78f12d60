import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import covary as cv
from covary.analysis.model.fit import ModelFit
from covary.analysis.model.residuals import residuals_of

N = 400


@pytest.mark.parametrize(
    ("labels", "options", "levels"),
    [
        (None, {}, [None]),
        ([3, 7], {}, [7]),
        (["no", "yes"], {"positive": "no"}, ["no"]),
        (["low", "mid", "top"], {}, ["low", "mid", "top"]),
    ],
)
def test_residuals_are_observed_less_predicted_on_complete_rows(labels, options, levels):
    rng = np.random.default_rng(0)
    x = rng.normal(size=N)
    y = rng.normal(x, 2)
    if labels:
        y = np.array(labels)[y.argsort().argsort() * len(labels) // N]
    table = pl.DataFrame({"x": x, "y": y})
    table[0, "x"] = None
    table[1, "y"] = None

    analysis = cv.analyze(table, "y", **options)
    each_class = residuals_of(analysis._study, ModelFit(analysis.model), analysis._study.sample)
    assert {residuals.level for residuals in each_class} == set(levels)
    for residuals in each_class:
        assert np.flatnonzero(~residuals.is_present).tolist() == [0, 1]
        observed = y if residuals.level is None else y == residuals.level
        assert_allclose((residuals.predicted + residuals.values)[2:], observed[2:], atol=1e-12)
        # The score equations hold only for the class that was really modelled.
        assert_allclose([residuals.values[2:].sum(), residuals.values[2:] @ x[2:]], 0, atol=1e-5)
