import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import covary as cv
from tests import reference


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    y = rng.normal(size=2000)
    noisy = {
        name: slope * y + rng.normal(size=2000)
        for name, slope in {"weak": 0.3, "falls": -2, "rises": 1}.items()
    }
    return pd.DataFrame({"row": range(2000), **noisy, "flat": 1, "y": y})


@pytest.mark.parametrize("by", ["pearson", "spearman", "kendall"])
def test_correlations_sort_by_size_and_keep_their_signs(frame, by):
    result = cv.rank(frame, "y", by=by)
    assert result.columns == ["falls", "rises", "weak"]
    assert_allclose(result.scores, frame[result.columns].corrwith(frame.y, method=by))
    assert result.skipped == {"row": "an identifier", "flat": "constant"}


@pytest.mark.parametrize(("by", "attribute"), [("mi", "matrix"), ("nmi", "normalized")])
def test_information_scores_are_those_of_information(frame, by, attribute):
    result = cv.rank(frame, "y", by=by)
    assert_allclose(
        result.scores, getattr(cv.information(frame, columns=["y", *result.columns]), attribute)[0, 1:]
    )


def test_ties_go_to_the_smaller_p():
    table = {"y": [1, 2, 3, 4] * 2, "a": [1, 3, 2, 4, *[None] * 4], "b": [1, 3, 2, 4] * 2}
    assert cv.rank(table, "y", by="pearson").columns == ["b", "a"]


def test_quality_comes_first_for_house_prices():
    result = cv.rank(reference.table("ames"), "price")
    assert result.columns[0] == "Overall.Qual"
    assert list(result.skipped) == ["Order", "PID"]


def test_a_constant_target_is_refused(frame):
    with pytest.raises(cv.CovaryError, match="'flat' is always 1"):
        cv.rank(frame, "flat")
