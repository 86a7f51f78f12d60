import pytest

import covary as cv
from tests import reference


@pytest.mark.parametrize("case", reference.model_cases("given"))
def test_every_figure_matches_r(case):
    result = cv.compare(reference.model_table(case["table"]), **case["call"])

    def close(expected):
        return pytest.approx(expected, rel=case["rtol"])

    assert result.n == case["values"]["n"]
    assert set(result) == set(case["values"]["levels"])
    for level, expected in case["values"]["levels"].items():
        found = result[level]
        for name in ("crude", "adjusted"):
            estimate = getattr(found, name)
            assert {"estimate": estimate.estimate, "se": estimate.se} == close(expected[name])
        assert found.explained == close(expected["explained"])
        assert found.robustness == close(expected["robustness"])
        assert list(found.range) == close(expected["range"])
