"""What a Model does once fitted: files, pictures, working and commands."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import vl_convert
from numpy.testing import assert_allclose, assert_array_equal

import covary as cv
from covary.cli import main
from tests.regression.model_tables import FEATURES, clinic

TABLE = clinic().assign(
    gappy=lambda rows: rows.dose.where(rows.team > 5),
    twice=lambda rows: 2 * rows.age,
    month=lambda rows: pd.Timestamp("2024-01-01") + pd.to_timedelta(31 * rows["count"], "D"),
)
MODELS = [
    {"target": "linear", "features": [*FEATURES, "twice", "month"], "kinds": {"month": "nominal"}},
    {"target": "logistic", "features": ["gappy", "site"], "missing": "indicator", "cluster": "team"},
    {"target": "poisson", "features": FEATURES, "exposure": "years"},
    {"formula": "log(years) ~ poly(age, 6, raw=True) + bs(dose, df=4) * site + poly(team, 2)"},
    {"target": "linear", "features": FEATURES, "penalty": "ridge"},
    {"target": "logistic", "features": FEATURES, "penalty": "lasso", "resamples": 3},
    {"target": "linear", "features": []},
]


@pytest.fixture(params=MODELS, scope="module")
def model(request):
    return cv.regress(TABLE, **request.param)


def test_a_loaded_model_prints_and_predicts_the_same(model, tmp_path):
    model.save(tmp_path / "model.json")
    for copy in (cv.Model.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert (str(copy), copy.to_dict()) == (str(model), model.to_dict())
        interval = None if model.penalty else "confidence"
        assert_array_equal(copy.predict(TABLE, interval=interval), model.predict(TABLE, interval=interval))
        with pytest.raises(cv.CovaryError, match="Fit it again"):
            copy.explain()


def test_every_view_of_a_model_works(model):
    assert json.loads(json.dumps(model.to_dict(), allow_nan=False))["terms"] == model.terms
    assert model.to_frame().term.tolist() == model.terms
    assert "The model accounts for" in str(model.explain()).replace("\n ", "")
    for kind in model._charts():
        assert "<svg" in vl_convert.vegalite_to_svg(model.plot(kind).to_dict())


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "newer"),
        (lambda text: text.replace("0.0", "0.1"), "checksum"),
        (lambda text: text.replace('"predictor"', '"other"'), "damaged"),
        (lambda text: "[]", "not a covary model"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage, message):
    path = tmp_path / "model.json"
    cv.regress(TABLE, "linear", FEATURES).save(path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(cv.CovaryError, match=message):
        cv.Model.load(path)


def test_predictions_need_the_same_columns_and_types():
    model = cv.regress(TABLE, "linear", FEATURES)
    with pytest.raises(cv.CovaryError, match="lacks 'age'"):
        model.predict(TABLE.drop(columns="age"))
    with pytest.raises(cv.CovaryError, match="'age' holds text"):
        model.predict(TABLE.assign(age="old"))


def test_an_array_may_leave_out_the_target():
    array = TABLE[["linear", "age", "dose"]].to_numpy()
    model = cv.regress(array, "x0")
    assert_array_equal(model.predict(array[:, 1:]), model.predict(array))


def test_the_working_shows_the_real_sums():
    table = {"x": [-2, -1, 0, 1, 2], "y": [96, 99, 100, 101, 104]}
    plain = str(cv.regress(table, "y").explain())
    assert "b[x] = 18 ÷ 10 = 1.8" in plain
    assert "1 − 1.6 ÷ 34" in plain
    assert "b[x] = 18 ÷ (10 + 5) = 1.2" in str(
        cv.regress(table, "y", penalty="ridge", alpha=1, standardize=False).explain()
    )
    assert "b[x] = 18 ÷ (10 + 10) = 0.9" in str(cv.regress(table, "y", penalty="ridge", alpha=1).explain())


def run(*arguments):
    with pytest.raises(SystemExit) as ended:
        main([str(argument) for argument in arguments])
    return ended.value.code


@pytest.mark.parametrize("stream", ["--stream", "--no-stream"])
def test_the_commands_fit_save_and_predict(tmp_path, capsys, stream):
    data, saved, out = tmp_path / "clinic.csv", tmp_path / "model.json", tmp_path / "out.parquet"
    TABLE.to_csv(data, index=False)
    expected = cv.regress(TABLE, "linear", ["age", "site"], reference={"site": "west"}, se="hc3")
    options = ["-f", "age,site", "--reference", "site=west", "--se", "hc3", "--save", saved, stream]
    assert run("regress", data, "-t", "linear", *options, "--json", "--explain") == 0
    printed = capsys.readouterr()
    assert_allclose(json.loads(printed.out)["se"], expected.se)
    assert "Sxx" in printed.err
    assert run("predict", saved, data, "-o", out, "--interval", "prediction", stream) == 0
    assert_allclose(np.array(pl.read_parquet(out)[:, -3:]), expected.predict(TABLE, interval="prediction"))
    assert run("regress", data, "-t", "linear", "--save", data) == 2
    assert run("regress", data, "-t", "linear", "--penalty", "ridge", "--alpha", "much") == 2
