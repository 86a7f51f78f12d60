"""Logistic fits with few rows a level."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import covary as cv

SLOPE = 1.0


def short_panel(units, waves, seed=0):
    rng = np.random.default_rng(seed)
    unit, wave = np.indices((units, waves)).reshape(2, -1)
    effect = rng.normal(size=units)[unit]
    x = effect / 2 + rng.normal(size=len(unit))
    y = SLOPE * x + effect + wave / waves + rng.logistic(size=len(unit)) > 0.5
    return pl.DataFrame({"y": y.astype(int), "x": x, "unit": unit, "wave": wave, "w": 1 + unit % 3})


def correction_of(model):
    return next(note for note in model.notes if note.code == "incidental_parameters")


def test_it_is_statsmodels_conditional_logit():
    from statsmodels.discrete.conditional_models import ConditionalLogit

    table = short_panel(90, 5).sample(fraction=0.9, seed=0, shuffle=True)
    design = np.column_stack([table["x"], np.eye(5)[table["wave"], 1:]])
    with pytest.warns(UserWarning, match="no within-group variance"):
        peer = ConditionalLogit(table["y"].to_numpy(), design, groups=table["unit"].to_numpy())
    expected = peer.fit(method="newton", disp=0)

    model = cv.regress(table, "y", ["x"], absorb=["wave", "unit"])
    assert "conditional logistic" in correction_of(model)
    assert_allclose([model.estimate[0], model.se[0]], [expected.params[0], expected.bse[0]], rtol=1e-5)
    assert_allclose(model.predict(table).mean(), table["y"].mean())


@pytest.mark.parametrize("options", [{}, {"se": "hc1"}, {"se": "hc1", "cluster": "pair"}], ids=str)
def test_matched_pairs_give_the_ratio_of_discordant_pairs(options):
    outcomes = [(0, 1)] * 90 + [(1, 0)] * 30 + [(0, 0), (1, 1)] * 20
    table = {"y": np.ravel(outcomes), "x": [0, 1] * 160, "pair": np.arange(320) // 2}
    model = cv.regress(table, "y", ["x"], absorb="pair", **options)
    assert_allclose(model.ratio, 3)
    assert_allclose(model.se, np.sqrt(1 / 90 + 1 / 30), rtol=0.01)


def test_frequency_weights_count_as_copies():
    table = short_panel(200, 3)
    copies = table[np.repeat(np.arange(len(table)), table["w"])]
    weighted = cv.regress(table, "y", ["x"], absorb="unit", weights="w", weight_kind="frequency")
    repeated = cv.regress(copies, "y", ["x"], absorb="unit")
    assert_allclose([weighted.estimate, weighted.se], [repeated.estimate, repeated.se], rtol=1e-7)


def test_a_weighted_fit_is_corrected_analytically():
    model = cv.regress(short_panel(500, 9), "y", ["x"], absorb=["unit", "wave"], weights="w")
    exact = cv.regress(short_panel(500, 9), "y", ["x"], absorb=["unit", "wave"])
    assert "corrected for that bias" in correction_of(model)
    assert abs(model.estimate[0] - exact.estimate[0]) < exact.se[0]


def test_a_slight_bias_that_would_spoil_the_interval_is_corrected():
    from statsmodels.discrete.conditional_models import ConditionalLogit

    table = short_panel(150, 30).filter(pl.col("y").n_unique().over("unit") == 2)
    peer = ConditionalLogit(table["y"].to_numpy(), table[["x"]].to_numpy(), groups=table["unit"].to_numpy())
    exact = peer.fit(method="newton", disp=0)
    dummies = cv.regress(table, "y", ["x", "unit"], kinds={"unit": "nominal"})
    assert dummies["x"].estimate - exact.params[0] > 0.5 * exact.bse[0]

    model = cv.regress(table, "y", ["x"], absorb="unit")
    assert "corrected for that bias" in correction_of(model)
    assert model["x"].estimate == pytest.approx(exact.params[0], abs=0.05 * exact.bse[0])


def test_a_bias_that_cannot_be_removed_is_told():
    with pytest.warns(cv.CovaryWarning, match="may still be off"):
        cv.regress(short_panel(2000, 2), "y", ["x"], absorb="unit", weights="w")


def test_averages_come_from_the_plain_fit():
    table = short_panel(120, 5).with_columns(pl.col("unit").cast(str))
    varying = table.filter(pl.col("y").n_unique().over("unit") == 2)
    model = cv.regress(varying, "y", ["x"], absorb="unit")
    dummies = cv.regress(varying, "y", ["x", "unit"])
    assert model["x"].estimate < 0.85 * dummies["x"].estimate
    assert_allclose(model.slopes().estimate, dummies.slopes().estimate, rtol=1e-6)
    assert_allclose(model.slopes().se, dummies.slopes().se, rtol=1e-6)
