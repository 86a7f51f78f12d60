"""New rows are typed as the rows of the fit were, however few they are."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import covary as cv
from covary.cli import main

LEVELS = {
    "region": ["NA", "EU", "AS", "OC"],
    "answer": ["yes", "no", "maybe", "Maybe "],
    "version": ["1.1", "1.10", "007", "beta", "rc", "alpha", "dev"],
    "smoker": ["Yes", "no"],
}
CELLS = [list(row) for row in itertools.product(*LEVELS.values())]
LINES = [",".join([*cells, str(row % 17 / 4)]) for row, cells in enumerate(CELLS)]
HEADER = ",".join([*LEVELS, "dose"])


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """A folder with a saved model, and what it predicts for each of the lines."""
    folder = tmp_path_factory.mktemp("fitted")
    noise = np.random.default_rng(0).normal(size=len(LINES))
    rows = [f"{line},{y}" for line, y in zip(LINES, noise, strict=True)]
    (folder / "old.csv").write_text("\n".join([f"{HEADER},y", *rows]))
    model = cv.regress(folder / "old.csv", "y", [*LEVELS, "dose"])
    model.save(folder / "model.json")
    return folder, model.diagnostics()["fitted"].to_numpy()


@settings(max_examples=10)
@given(rows=st.lists(st.integers(0, len(LINES) - 1), min_size=1, max_size=4))
@example(rows=[0])
@example(rows=[2, 17, 4])
def test_any_few_rows_get_the_predictions_that_they_had_among_all(fitted, rows):
    folder, expected = fitted
    new = folder / "new.csv"
    new.write_text("\n".join([HEADER, *(LINES[row] for row in rows)]))
    model = cv.Model.load(folder / "model.json")

    assert_allclose(model.predict(new), expected[rows])
    assert_allclose(model.predict(cv.scan(new)).collect()["prediction"], expected[rows])
    with pytest.raises(SystemExit, match="0"):
        main(["predict", str(folder / "model.json"), str(new), "-o", str(folder / "out.csv")])
    assert_allclose(pl.read_csv(folder / "out.csv")["prediction"], expected[rows])


@pytest.mark.parametrize("levels", [["NA", "low", "high"], ["no", "yes", "always"], ["1", "2", "3+"]])
def test_a_recipe_reads_a_file_that_holds_only_some_of_its_levels(tmp_path, levels):
    recipe = cv.normalize({"v": levels}, "minmax", columns="v", kinds={"v": levels}, recipe=True)
    for count in (1, 2):
        (tmp_path / "new.csv").write_text("\n".join(["v,n", *(f"{level},5" for level in levels[:count])]))
        assert recipe.apply(tmp_path / "new.csv")["v"].to_list() == [0, 0.5][:count]


@pytest.mark.parametrize(
    ("learnt", "new"),
    [
        ([False, True], ["No", "yes"]),  # 0.1.0 read a file's yes and no as Booleans.
        (["no", "yes"], [False, True]),
        (["1", "2"], [1, 2]),
        (["North", "South"], ["north ", "SOUTH"]),
        ([1.5, 2.0], ["1.5", "2"]),
        (pd.Categorical([1, 2]), ["1", "2"]),
    ],
)
def test_a_value_in_another_type_or_spelling_is_the_same_value(learnt, new):
    table = pd.DataFrame({"v": pd.Series(learnt).repeat(2), "y": [0.0, 2, 10, 12]})
    model = cv.regress(table, "y")
    assert_allclose(model.predict({"v": new}), [1, 11])
    assert_allclose(model.predict(pl.LazyFrame({"v": new})).collect()["prediction"], [1, 11])
    assert np.isnan(model.predict({"v": ["n/a"]})).all()


@pytest.mark.parametrize(
    ("learnt", "new"), [(["1.1", "b"], "1.10"), (["AA", "BB"], "aa"), ([1.5, 2.0], "two")]
)
def test_another_value_is_refused(learnt, new):
    model = cv.regress({"v": learnt * 2, "y": [0.0, 10, 2, 12]}, "y")
    with pytest.raises(cv.CovaryError, match="'v' holds"):
        model.predict({"v": [new]})


def test_a_files_yes_and_no_keep_their_words(tmp_path):
    (tmp_path / "t.csv").write_text("smoker,guess,y\nYes,1,3\nNo,0,1\nYes,0,4\nno,0,2\nn/a,1,9\nNo,0,1\n")
    model = cv.regress(tmp_path / "t.csv", "y", ["smoker"])
    assert (model.terms, model.reference, model.n) == (["intercept", "smoker=Yes"], {"smoker": "No"}, 5)
    assert cv.score("smoker", "guess", data=tmp_path / "t.csv", task="classes").accuracy == 0.8
    flipped = cv.correlate(tmp_path / "t.csv", positive={"smoker": False})
    assert flipped["smoker", "y"].r < 0


def test_words_do_not_outvote_learnt_numbers_and_an_unused_column_stops_nothing(tmp_path):
    model = cv.regress({"v": [1.0, 1, 2, 2], "y": [0.0, 2, 10, 12]}, "y")
    (tmp_path / "new.csv").write_text("v,day\n2,01/02/2020\nunknown,01/03/2020\nrefused,01/03/2020\n")
    with pytest.warns(cv.CovaryWarning, match="unknown"):
        table = model.augment(tmp_path / "new.csv")
    assert table["prediction"].to_list() == [pytest.approx(11), None, None]
    assert table["day"][0] == "01/02/2020"
