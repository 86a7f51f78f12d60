import re

import pytest

import covary as cv
from covary._display.blocks import number, percent

HOSTILE = {
    "<script>alert(1)</script>": [1, 2, 4, 3],
    "\x1b[31m[bold]$x$\u202e": [2, 1, 5, 7],
    "g": ["<b>", "\x07", "&", "&"],
}


@pytest.mark.parametrize("function", [cv.profile, cv.correlate, cv.associate, cv.information, cv.outliers])
def test_names_and_values_stay_text(function):
    result = function(HOSTILE)
    assert "\\x1b[31m[bold]" in str(result)
    assert not {"\x1b", "\x07", "\u202e"} & set(str(result))
    assert "&lt;script&gt;" in result._repr_html_()
    assert "<script>" not in result._repr_html_()


def test_a_notebook_typesets_formulas_but_never_names():
    page = cv.correlate(HOSTILE).explain()._repr_html_()
    formulas = re.findall("<math.*?</math>", page)
    assert any("<mfrac>" in formula and "<msqrt>" in formula for formula in formulas)
    assert "$$" not in page
    assert not any("script" in formula or "bold" in formula for formula in formulas)


def test_numbers_keep_their_whole_part_and_shares_their_meaning():
    assert [number(value) for value in (180796.06, 2013.0, 0.00123456, 1.5e-9)] == [
        "180,796",
        "2013",
        "0.001235",
        "1.5e-09",
    ]
    assert [percent(share).text for share in (0, 1e-5, 0.024, 0.9999, 1)] == [
        "0%",
        "<0.1%",
        "2.4%",
        ">99.9%",
        "100%",
    ]
