"""What the model prints, draws and saves, its command, and what it refuses."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import covary as cv
from covary.cli import main

RNG = np.random.default_rng(1)
X, Z, NOISE = RNG.normal(size=(3, 400))
SITE = RNG.choice(["north", "south", "east"], 400)
TABLE = pl.DataFrame({"x": X, "z": Z, "site": SITE, "y": X**2 + 2 * Z * (SITE == "east") + NOISE / 2})
STORED = Path(__file__).parents[1] / "stored/additive-1.json"


@pytest.fixture(scope="module")
def model():
    return cv.additive(TABLE, "y")


def test_it_prints_its_score_shapes_and_pairs(model):
    text = " ".join(str(model).split())
    assert "In five-fold cross-validation on 400 rows" in text
    assert "falls, then rises" in text
    assert "The effect of z depends on site." in text
    assert "The curve of x" in str(model.explain())


def test_it_becomes_a_frame_a_dict_and_charts(model):
    frame = model.to_frame().filter(column="x")
    assert_array_equal(frame["number"], model.curves["x"].values)
    assert_array_equal(frame["ci_low"], model.curves["x"].ci_low)
    assert json.loads(json.dumps(model.to_dict(), allow_nan=False))["pairs"] == [["z", "site"]]
    for kind in ("curves", "importance", "pairs", "site"):
        assert "site" in model.plot(kind).to_json()


def test_contributions_add_up_and_come_in_the_callers_library(model):
    frame = TABLE.to_pandas().set_axis(np.arange(400) * 2)
    parts = model.contributions(frame)
    assert isinstance(parts, pd.DataFrame)
    assert parts.index.equals(frame.index)
    assert list(parts) == ["intercept", "x", "z", "site", "z × site"]
    assert_allclose(parts.sum(axis=1), model.predict(TABLE))
    assert_allclose(parts.mean()[1:], 0, atol=1e-12)


def test_an_array_goes_by_position():
    array = TABLE.select("x", "y", "z").to_numpy()
    fitted = cv.additive(array, cv.profile(array).columns[1])
    assert_array_equal(fitted.predict(array[:, [0, 2]]), fitted.predict(array))


@pytest.mark.parametrize("target", ["y", "site"])
def test_a_saved_model_prints_and_predicts_as_it_did(target, tmp_path):
    fitted = cv.additive(TABLE, target)
    fitted.save(tmp_path / "model.json")
    loaded = cv.Additive.load(tmp_path / "model.json")
    assert str(loaded) == str(fitted)
    assert loaded.to_dict() == fitted.to_dict()
    assert_array_equal(loaded.predict(TABLE), fitted.predict(TABLE))


def test_a_model_can_be_pickled(model):
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(TABLE), model.predict(TABLE))


def test_a_version_1_file_predicts_as_it_did_and_damage_is_told(tmp_path):
    # Fitted without noise to wait = 2 + dose × (1 at site a, 3 at site b).
    loaded = cv.Additive.load(STORED)
    assert_allclose(loaded.predict({"dose": [1, 1.5], "site": ["a", "b"]}), [3, 6.5], atol=1e-3)
    loaded.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == STORED.read_text()

    (tmp_path / "bad.json").write_text(STORED.read_text().replace('"intercept": ', '"intercept": 1'))
    with pytest.raises(cv.CovaryError, match="checksum"):
        cv.Additive.load(tmp_path / "bad.json")


def test_the_command_fits_saves_and_predicts(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TABLE.write_parquet("table.parquet")
    for line in (
        "additive table.parquet -t y --save model.json --contributions parts.csv",
        "predict model.json table.parquet -o predicted.csv",
        "additive table.parquet -t y --pair x,z",
    ):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        assert stop.value.code == 0
    assert "x × z" in capsys.readouterr().out
    assert_allclose(pl.read_csv("predicted.csv")["prediction"], model.predict(TABLE))
    assert_allclose(pl.read_csv("parts.csv").sum_horizontal(), model.predict(TABLE))


def test_rows_that_are_left_out_are_told():
    fitted = cv.additive(TABLE.with_columns(TABLE["y"].clone().scatter([0, 1], None)), "y")
    assert (fitted.n, fitted.dropped) == (398, 2)
    assert "Left out 2 rows with a missing value in 'y'." in fitted.notes


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pairs": [("x", "sit")]}, "Did you mean 'site'"),
        ({"pairs": ("x", "z")}, "two different columns"),
        ({"pairs": -1}, "whole number"),
        ({"pairs": "all"}, "not known"),
        ({"features": ["x", "y"]}, "both target and features"),
        ({"family": "poisson"}, "negative value"),
        ({"family": "logistic"}, "400 classes"),
        ({"weights": "x"}, "negative value"),
        ({"time": "site"}, "no order"),
        ({"cluster": "one"}, "too few values of 'one'"),
        ({"cluster": "y"}, "both target and cluster"),
    ],
)
def test_a_refusal_names_its_cause(options, cause):
    with pytest.raises(cv.CovaryError, match=cause):
        cv.additive(TABLE.with_columns(one=1), "y", **options)


def test_new_rows_must_have_the_columns(model):
    with pytest.raises(cv.CovaryError, match="lacks 'z'"):
        model.predict(TABLE.drop("z"))
