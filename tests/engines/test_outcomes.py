"""Models of counts, trials and classes are the same on a stream and on Spark."""

import polars as pl
import pytest
from numpy.testing import assert_allclose

import covary as cv
from tests.regression.outcomes.outcome_tables import FEATURES, OUTCOMES, outcomes

TABLE = pl.from_pandas(outcomes(1500))


@pytest.mark.parametrize("family", OUTCOMES)
def test_a_large_table_gives_the_same_model(at_scale, family):
    options = OUTCOMES[family] | {"features": FEATURES, "se": "hc1"}
    held = cv.regress(TABLE, **options)
    model = cv.regress(at_scale(TABLE.sort(options["target"])), **options)

    assert model.terms == held.terms
    assert_allclose([model.estimate, model.se], [held.estimate, held.se], rtol=1e-7)
    assert_allclose(model.contrasts("site").se, held.contrasts("site").se, rtol=1e-7)
    for name, test in held.proportional_odds.items():
        assert_allclose(model.proportional_odds[name].p, test.p, rtol=1e-6)
