"""Every public function gives one answer, however its table lies in memory and whichever thread asks."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import covary as cv
from covary.sklearn import AdditiveClassification, AdditiveRegression, Classification, Regression, Selector
from tests.every_call import MODELS, QUESTIONS, columns
from tests.process.children import python

pytestmark = pytest.mark.filterwarnings("ignore::covary.CovaryWarning")

NUMBERS = ["y", "x", "z"]
CALLS = {
    **MODELS,
    **QUESTIONS,
    "margins": lambda t: MODELS["clustered twice"](t).contrasts("arm"),
    "analyze": lambda t: cv.analyze(t[[*NUMBERS, "arm"]], "y"),
    "profile": cv.profile,
    "outliers": cv.outliers,
    "correlate": lambda t: cv.correlate(t, method="spearman"),
    "covariance": cv.covariance,
    "associate": cv.associate,
    "information": cv.information,
    "autocorrelate": lambda t: cv.autocorrelate(t, "y"),
    "canonical": lambda t: cv.canonical(t, ["y"], ["x", "z"]),
    "pca": cv.pca,
    "conditioning": lambda t: cv.conditioning(t[NUMBERS]),
    "score": lambda t: cv.score("y", "x", data=t),
    "distances": lambda t: cv.distances(t[NUMBERS][:20]),
    "nearest": lambda t: cv.nearest(t[NUMBERS]),
    "normalize": lambda t: cv.normalize(t[NUMBERS]),
    "discretize": lambda t: cv.discretize(t[NUMBERS], 3),
    "prepare": lambda t: cv.prepare(t, target="y").apply(t),
    "table": lambda t: cv.table(MODELS["clustered"](t)),
    "Regression": lambda t: Regression().fit(t[["x", "z"]], t["y"]).predict(t[["x", "z"]]),
    "Classification": lambda t: Classification().fit(t[NUMBERS], t["flag"]).predict_proba(t[NUMBERS]),
    "AdditiveRegression": lambda t: AdditiveRegression().fit(t[["x", "z"]], t["y"]).predict(t[["x", "z"]]),
    "AdditiveClassification": lambda t: (
        AdditiveClassification().fit(t[NUMBERS], t["flag"]).predict(t[NUMBERS])
    ),
    "Selector": lambda t: Selector().fit(t[NUMBERS], t["flag"]).transform(t[NUMBERS]),
}


def column_by_column():
    frame = pd.DataFrame()
    for name, values in columns().items():
        frame[name] = values.copy()
    return frame


def sliced():
    """Every other row of a longer frame, backwards."""
    return pd.DataFrame({name: values[::-1].repeat(2) for name, values in columns().items()})[::-2]


def chunked():
    """Its chunks start within their buffers, and end at other rows in each column."""
    frame = pl.DataFrame(columns())
    return pl.DataFrame(
        [pl.concat([each[:cut], each[cut:]], rechunk=False) for cut, each in enumerate(frame, start=3)]
    )


def read_only():
    arrays = columns()
    for values in arrays.values():
        values.flags.writeable = False
    return pd.DataFrame(arrays, copy=False)


def answer(name, table):
    """The result's numbers."""
    result = CALLS[name](table)
    if isinstance(result, cv.Result):
        result = result.to_frame()
    if isinstance(result, pl.DataFrame):
        result = pd.DataFrame(result.to_dict(as_series=False))
    if isinstance(result, pd.DataFrame):
        result = result.select_dtypes("number").dropna(axis=1, how="all").assign(rows=len(result))
    return np.asarray(result, float).tolist()


def answers(table):
    return {name: answer(name, table) for name in CALLS}


def check_same(found, expected):
    for name in CALLS:
        assert_allclose(found[name], expected[name], rtol=1e-6, atol=1e-9, err_msg=name)


@pytest.fixture(scope="module")
def expected():
    return answers(pd.DataFrame(columns()))


def test_any_layout_in_memory_gives_the_same_answers(expected):
    """In a child, so that a crash fails this test alone."""
    done = python(
        """
        import json
        from tests.process.test_every_call import answers, chunked, column_by_column, read_only, sliced
        print(json.dumps([answers(make()) for make in (column_by_column, sliced, chunked, read_only)]))
        """,
        cwd=Path(__file__).parents[2],
    )
    assert done.returncode == 0, done.stderr
    for found in json.loads(done.stdout):
        check_same(found, expected)


def test_threads_that_share_a_table_get_the_same_answers(expected):
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(answers, [pd.DataFrame(columns())] * 3):
            check_same(found, expected)
