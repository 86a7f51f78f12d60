"""Whatever part a column plays, no personal key and no level of under five rows is anywhere in the file."""

import re

import numpy as np
import polars as pl
import pytest

import covary as cv

GRADES = ["low", "mid", "high", "SECRETgrade"]


@pytest.fixture(scope="module")
def table():
    """The rare levels lie where the target is extreme, so that every search is drawn to them."""
    rng = np.random.default_rng(0)
    rows = 480
    person = np.arange(rows) % 12
    is_rare = np.arange(rows) < 4
    cause = rng.integers(0, 3, rows)
    grade = rng.integers(0, 3, rows)
    x = rng.normal(size=rows)
    y = person / 3 + cause + grade + x * (cause + person % 2) + 12 * is_rare + rng.normal(size=rows)
    return pl.DataFrame(
        {
            "contact": [f"SECRET{code}@example.org" for code in person],
            "ssn": 778_051_120 + np.arange(rows) % 9 * 1111,
            "cause": np.where(is_rare, "SECRETcause", np.array(["flu", "cold", "gout"])[cause]),
            "grade": np.array(GRADES)[np.where(is_rare, 3, grade)],
            "flag": np.where(is_rare, "SECRETflag", "Usual"),
            "x": x,
            "y": y + np.arange(rows) % 9 / 3,
        }
    )


@pytest.mark.parametrize(
    ("target", "options"),
    [
        (None, {}),
        ("y", {}),
        ("y", {"keep": ["contact", "ssn"], "kinds": {"grade": GRADES}}),
        ("y", {"focus": ["contact", "ssn", "cause", "flag"]}),
        ("y", {"cluster": "contact", "focus": "x"}),
        ("cause", {"focus": "flag"}),
        ("grade", {"kinds": {"grade": GRADES}}),
        ("flag", {}),
        ("flag", {"positive": "SECRETflag", "focus": "cause"}),
        ("contact", {}),
        ("ssn", {}),
    ],
    ids=str,
)
def test_no_secret_is_in_the_file(table, target, options):
    page = cv.analyze(table, target, **options)._report_html()
    assert "gout" in page
    assert not [
        page[found.start() - 90 : found.end() + 20] for found in re.finditer(r"SECRET|778,?0[56]", page)
    ]
