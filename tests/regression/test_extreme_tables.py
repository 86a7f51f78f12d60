"""Each kind of model on tables that break things gives the right answer or a `CovaryError`."""

import contextlib
import json
import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import covary as cv
from covary._numeric import memory
from tests.every_call import FEATURES, MODELS, columns

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::covary.CovaryWarning")

TABLE = pd.DataFrame(columns(120))
ODD_ONE = [1] + [0] * 119
TABLES = {
    "six rows": TABLE[:6],
    "one group": TABLE.assign(group="a", wave=1, region=0),
    "a group for each row": TABLE.assign(group=range(120)),
    "constant features": TABLE.assign(x=1.0, arm="a"),
    "a lone level": TABLE.assign(arm=np.where(ODD_ONE, "a", "b")),
    "exact": TABLE.assign(y=2 * TABLE.x, time=np.exp(TABLE.x), flag=TABLE.x > 0, count=3 * (TABLE.x > 0)),
    "one odd target": TABLE.assign(**dict.fromkeys(["y", "flag", "count", "grade", "successes"], ODD_ONE)),
    "huge": TABLE.assign(y=TABLE.y * 1e300, time=TABLE.time * 1e300, x=TABLE.x * 1e300),
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("table", TABLES)
def test_a_model_is_refused_or_can_be_used_every_way(table, name, tmp_path):
    rows = TABLES[table]
    try:
        model = MODELS[name](rows)
    except cv.CovaryError:
        return
    assert str(model)
    assert str(model.explain())
    json.dumps(model.to_dict(), allow_nan=False)
    model.save(tmp_path / "model.json")
    assert_allclose(cv.Model.load(tmp_path / "model.json").predict(rows), model.predict(rows))
    for question in (model.slopes, lambda: model.contrasts("arm")):
        with contextlib.suppress(cv.CovaryError):
            assert str(question())


@pytest.mark.parametrize(("origin", "unit"), [(1e9, 1), (0, 1e-200), (0, 1e200)])
def test_a_quantile_moves_with_the_targets_origin_and_unit(origin, unit):
    usual = MODELS["quantile"](TABLE)
    moved = MODELS["quantile"](TABLE.assign(y=origin + unit * TABLE.y))
    assert_allclose((moved.predict(TABLE) - origin) / unit, usual.predict(TABLE), atol=1e-5)
    assert_allclose(moved.se / unit, usual.se, rtol=1e-4)
    assert_allclose(moved.diagnostics().loss.sum() / unit, usual.deviance, rtol=1e-5)


def test_the_jackknifes_degrees_of_freedom_ignore_the_targets_unit():
    usual, huge = (
        MODELS["clustered"](TABLE.assign(y=unit * TABLE.y)).contrasts("arm") for unit in (1, 1e100)
    )
    assert_allclose(huge.p, usual.p)


def test_a_constant_count_has_a_share_or_a_rate():
    rows = TABLE.assign(successes=1)
    share = cv.regress(rows, "successes", [], trials="trials")["intercept"].estimate
    rate = cv.regress(rows, "successes", [], exposure="trials")["intercept"].estimate
    assert share == pytest.approx(math.log(120 / (rows.trials.sum() - 120)))
    assert rate == pytest.approx(math.log(120 / rows.trials.sum()))


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("trials", {"successes": 2, "trials": 4}, "constant as a share of 'trials'"),
        ("negbin", {"count": TABLE["count"] + 10**9}, "varies too little"),
        ("survey", {"weight": 0.0}, "The rest have a weight of 0"),
        ("survey", {"weight": 1e300}, "too large or too small to be squared"),
        ("clustered", {"group": None}, r"'group' \(120\); leave those out\.$"),
        ("imputed", {"x": TABLE.x * 1e200}, "variance of 'x' is beyond"),
    ],
)
def test_a_refusal_names_its_cause(name, change, cause):
    with pytest.raises(cv.CovaryError, match=cause):
        MODELS[name](TABLE.assign(**change))


@pytest.mark.parametrize("absorb", [None, "group"])
def test_a_penalty_is_suggested_only_where_it_can_be_used(absorb):
    model = cv.regress(TABLES["a lone level"], "flag", FEATURES, absorb=absorb)
    (note,) = [note for note in model.notes if note.startswith("Separation")]
    assert ("penalty" in note) == (absorb is None)


def test_a_pooled_theta_is_finite_though_one_table_has_no_overdispersion():
    for seed in range(30):
        rows = TABLE.assign(count=np.random.default_rng(seed).poisson(np.exp(1 + TABLE.x / 4)))
        model = cv.regress(rows, "count", ["patchy"], family="negbin", missing="impute", imputations=4)
        thetas = np.array([member.theta for member in model._members])
        if np.isinf(thetas).any() and np.isfinite(thetas).any():
            assert model.theta == pytest.approx(1 / np.mean(1 / thetas))
            return
    pytest.fail("No seed gave both kinds of table.")


@pytest.mark.parametrize(
    ("name", "cause"), [("random", "A mixed model of 12 groups"), ("imputed", "Imputing")]
)
def test_a_fit_past_the_memory_cap_is_refused(name, cause, monkeypatch):
    monkeypatch.setattr(memory, "_ALWAYS_FITS_BYTES", 0)
    monkeypatch.setattr(memory, "memory_limit", lambda: 8000)
    with pytest.raises(cv.CovaryError, match=cause):
        MODELS[name](TABLE)
