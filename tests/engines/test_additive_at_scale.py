"""An additive model is the same in memory, on a stream and on Spark."""

import pytest
from numpy.testing import assert_allclose

import covary as cv
from covary.gam.data import sampling
from tests.engines.tables import CLINIC, collected


@pytest.mark.parametrize("most_rows", [1024, sampling.MOST_ROWS])
def test_the_model_is_that_of_the_table_in_memory(large_clinic, monkeypatch, most_rows):
    monkeypatch.setattr(sampling, "MOST_ROWS", most_rows)
    expected = cv.additive(CLINIC, "age.years")
    model = cv.additive(large_clinic, "age.years")
    assert (model.pairs, model.n, model.skipped) == (expected.pairs, expected.n, expected.skipped)
    assert model.held_out.value == pytest.approx(expected.held_out.value, abs=1e-8)
    assert_allclose(collected(model.predict(large_clinic))["prediction"], expected.predict(CLINIC), rtol=1e-7)


def test_classes_are_fitted_together_in_passes(large_clinic, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_ROWS", 1024)
    features = ["age.years", "wait weeks", "urgent"]
    expected = cv.additive(CLINIC, "site", features)
    model = cv.additive(large_clinic, "site", features)
    assert_allclose(model.predict(CLINIC), expected.predict(CLINIC), rtol=1e-6)
