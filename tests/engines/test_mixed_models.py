"""Mixed models give the same answers when a group's rows lie in different chunks or partitions."""

import pytest
from numpy.testing import assert_allclose

import covary as cv
from tests.engines.tables import collected
from tests.regression.mixed.grouped import FEATURES, grouped_table

TABLE = grouped_table(n_groups=800, size=2)
"""It has more groups than a chunk has rows."""


def assert_same_model(large, **options):
    model = cv.regress(large, features=FEATURES, random="group", **options)
    held = cv.regress(TABLE, features=FEATURES, random="group", **options)

    assert_allclose([model.estimate, model.se], [held.estimate, held.se], rtol=1e-7)
    assert_allclose(model.group_effects.ci_low, held.group_effects.ci_low, atol=1e-7)
    predicted = collected(model.predict(large)).sort("x")["prediction"]
    assert_allclose(predicted, held.predict(TABLE.sort("x")), atol=1e-7)


def test_a_linear_mixed_model_is_the_same_at_scale(at_scale):
    assert_same_model(at_scale(TABLE), target="linear", random_slopes=["x"])


@pytest.mark.parametrize("at_scale", ["stream"], indirect=True)
@pytest.mark.parametrize("target", ["linear", "logistic"])
def test_fits_of_many_passes_are_the_same_on_a_stream(at_scale, target):
    assert_same_model(at_scale(TABLE), target=target, cluster="region")
