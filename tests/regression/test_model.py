"""What a Model does once fitted: files, pictures, working and commands."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
import vl_convert
from numpy.testing import assert_allclose, assert_array_equal

import covary as cv
from covary.cli import main
from tests.regression.model_tables import FEATURES, MODELS
from tests.regression.model_tables import VARIED as TABLE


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
        (lambda text: text.replace('"version": 2', '"version": 3'), "newer"),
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


LAYOUTS = {
    "row-major": np.ascontiguousarray,
    "column-major": np.asfortranarray,
    "integers": lambda array: array.astype(np.int64),
    "strided": lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    "Polars": lambda array: pl.from_numpy(array, [f"x{index}" for index in range(array.shape[1])]),
}


@pytest.mark.parametrize("width", [1, 2, 4, 7])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_predictions_keep_their_digits_far_from_zero_in_any_layout(layout, width):
    steps = np.random.default_rng(0).integers(100, size=(50, width))
    target = steps @ np.arange(1.0, width + 1)
    array = np.column_stack([steps + 2.0**50, target])
    assert_allclose(cv.regress(array, f"x{width}").predict(LAYOUTS[layout](array)), target, atol=1e-9)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_predictions_are_the_same_on_any_number_of_threads(layout, monkeypatch):
    array = np.random.default_rng(0).normal(size=(100_003, 12)) * 1000
    model, table = cv.regress(array[:100], "x11"), LAYOUTS[layout](array)
    found = []
    for threads in "137":
        monkeypatch.setenv("COVARY_THREADS", threads)
        found.append(model.predict(table))
    assert_allclose(found[0], model.estimate[0] + np.asarray(table)[:, :-1] @ model.estimate[1:], atol=1e-9)
    assert_array_equal(found[1:], [found[0]] * 2)


@pytest.mark.parametrize("layout", ["row-major", "column-major", "Polars"])
def test_a_missing_value_predicts_nothing_and_an_infinity_is_refused(layout):
    array = TABLE[["team", "count", "poisson"]].to_numpy()
    model, array = cv.regress(array, "x2", family="poisson"), array.astype(float)
    array[3, 0] = np.nan
    assert np.flatnonzero(np.isnan(model.predict(LAYOUTS[layout](array)))).tolist() == [3]
    array[3, 1] = np.inf
    with pytest.raises(cv.CovaryError, match=r"'x1' holds an infinity.*row 3"):
        model.predict(LAYOUTS[layout](array))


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
