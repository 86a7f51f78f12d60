"""Against R, NIST and exact arithmetic."""

import mpmath
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import covary as cv
from tests import reference

NIST_SETS = [
    "Norris",
    "Pontius",
    "NoInt1",
    "NoInt2",
    "Filip",
    "Longley",
    *(f"Wampler{k}" for k in range(1, 6)),
]


@pytest.mark.parametrize("case", [*reference.r_cases("lm"), *reference.r_cases("glm")])
def test_matches_r(case):
    options, values = dict(case["options"]), dict(case["values"])
    levels = options.pop("reference")
    if family := options.pop("family", None):
        options |= {"family": family.replace("binomial", "logistic"), "se": "classical"}
    if "weights" in options:
        options["weight_kind"] = "precision"
    model = cv.regress(reference.r_table(case["table"]), **options)
    assert (model.terms, model.reference) == (values.pop("terms"), levels)
    assert model.vif == pytest.approx(values.pop("vif", model.vif), rel=1e-8)
    for name, expected in values.items():
        assert_allclose(getattr(model, name), expected, rtol=1e-8, err_msg=name)


@pytest.mark.parametrize("case", reference.r_cases("enet"))
def test_penalties_match_glmnet(case):
    model = cv.regress(reference.r_table(case["table"]), penalty="elasticnet", **case["options"])
    assert_allclose(model.estimate, case["values"]["estimate"], rtol=1e-5)


@pytest.mark.parametrize("name", NIST_SETS)
def test_nist_is_within_a_digit_of_the_ceiling(name):
    certified = reference.nist_certified()
    truth = certified["regression"][name]
    table = pl.read_csv(reference.path(f"nist/{name}.csv"), infer_schema=False).cast(pl.Float64)
    if truth["degree"]:
        powers = {f"x{k}": table["x"].to_numpy() ** k for k in range(1, truth["degree"] + 1)}
        table = {"y": table["y"], **powers}
    model, tolerance = (
        cv.regress(table, "y", intercept=truth["intercept"]),
        10 ** (1 - certified["ceiling"][name]),
    )
    assert_allclose(model.estimate, np.array(truth["estimate"], float), rtol=tolerance)
    for figure in ("se", "sigma", "r2"):
        assert_allclose(getattr(model, figure), np.array(truth[figure], float), rtol=max(tolerance, 1e-12))


def test_robust_errors_of_a_collinear_design_match_exact_arithmetic():
    rng = np.random.default_rng(0)
    x, group = rng.uniform(5, 9, 60), rng.choice(["a", "b"], 60, p=[0.7, 0.3])
    table = {f"p{k}": x**k for k in range(1, 8)} | {"group": group, "y": np.sin(x) + rng.normal(size=60) / 9}
    model = cv.regress(table, "y", se="hc3")
    with mpmath.workdps(60):
        design = mpmath.matrix(np.column_stack([x**k for k in range(8)] + [group == "b"]).tolist())
        solver = (design.T * design) ** -1 * design.T
        estimate = solver * mpmath.matrix(table["y"].tolist())
        hat, residual = design * solver, mpmath.matrix(table["y"].tolist()) - design * estimate
        scaled = solver * mpmath.diag([residual[i] / (1 - hat[i, i]) for i in range(60)])
        se = [float(mpmath.norm(scaled[j, :])) for j in range(9)]
    assert model.condition > 1e7
    assert_allclose(model.estimate, [float(value) for value in estimate], rtol=1e-12)
    assert_allclose(model.se, se, rtol=1e-6)
    assert_allclose(model.predict(table), [float(value) for value in design * estimate], atol=1e-6)


def test_a_timestamp_regressor_keeps_its_digits():
    table = {"x": 1.7e9 + 60 * np.array([3, 1, 4, 8, 5, 9, 2, 6]), "y": [2, 2, 5, 7, 4, 9, 1, 8]}
    row = cv.regress(table, "y")["x"]
    assert (row.estimate, row.p) == pytest.approx((0.016366366366366368, 0.0012930319252501738), rel=1e-12)


def test_an_offset_of_1e15_changes_no_slope():
    x, y = np.array([0.0, 1, 1, 3, 2, 6]), [2, 1, 4, 3, 7, 8]
    far, near = cv.regress({"x": 1e15 + x, "y": y}, "y"), cv.regress({"x": x, "y": y}, "y")
    assert_allclose([far.estimate[1], far.se[1]], [near.estimate[1], near.se[1]], rtol=1e-13)
    assert_allclose(far.predict({"x": 1e15 + x}), near.predict({"x": x}), rtol=1e-13)


def test_a_price_beside_a_flag_is_exact():
    price, flag = 5e6 + np.arange(12) ** 2 * 1024.0, np.arange(12) % 2
    model = cv.regress({"price": price, "flag": flag, "y": 3 + price / 1024 + 7 * flag}, "y")
    assert_allclose(model.estimate, [3, 1 / 1024, 7], rtol=1e-15)
    assert np.isnan(model.p).all()
    assert "The fit is exact" in str(model)


def test_the_dummy_trap_is_named():
    a = np.repeat([0, 1], 4)
    model = cv.regress({"a": a, "b": 1 - a, "y": [21, 19, 22, 18, 20, 22, 19, 21]}, "y")
    assert (model["a"].estimate, model["a"].p) == pytest.approx((0.5, 0.6704121226595031), rel=1e-12)
    assert model.identities == {"b": "b = 1 − a"}
    assert model.aliased == ["b"]
    assert np.isnan(model["b"].estimate)


@pytest.mark.parametrize("intercept", [True, False])
def test_vif_is_of_centred_columns(intercept):
    model = cv.regress({"a": [1, 2, 3, 4], "b": [1, 3, 2, 4], "y": [5, 1, 2, 9]}, "y", intercept=intercept)
    assert model.vif == pytest.approx({"a": 25 / 9, "b": 25 / 9})
    assert model.condition == pytest.approx(3)


@pytest.mark.parametrize(
    ("name", "target", "r2"),
    [("ames", "price", 0.9), ("nmes", "visits", 0.15), ("flights", "arr_delay", 0.85)],
)
def test_defaults_are_sensible_on_real_tables(name, target, r2):
    table = reference.table(name)
    model = cv.regress(table, target)
    assert model.r2 > r2
    assert model.n >= 0.9 * table[target].count()
    assert not {"Order", "PID", "tailnum", "year", "Pool.QC"} & set(model.features)
    if name == "ames":
        assert "Total.Bsmt.SF = BsmtFin.SF.1 + BsmtFin.SF.2 + Bsmt.Unf.SF" in model.skipped["Total.Bsmt.SF"]
        assert {"Lot.Frontage", "Garage.Type", "Fireplace.Qu"} <= set(model.features)
        assert {"Garage.Type", "Fireplace.Qu"}.isdisjoint(model.gaps)
