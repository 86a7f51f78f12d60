"""The page of changes: it stands alone, keeps text as text, and withholds what points to a person."""

import numpy as np
import polars as pl

import covary as cv
from tests.changes.tables import PLANTED, trips

MARKUP = "<img src=x onerror=alert(1)>"


def test_it_shows_each_change_and_each_column(show):
    new = trips(seed=1).with_columns(PLANTED["kilometres"][0], pl.col("zone").replace("west", MARKUP))
    result = cv.drift(trips(), new, target="fare", exclude="started")
    page = show(result, viewport={"width": 380, "height": 800})
    assert page.locator(".claim").all_inner_texts() == [finding.text for finding in result.findings]
    assert MARKUP in page.inner_text("#changes")
    assert page.locator("#shapes figure").count() == len(result.columns)
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_it_names_no_personal_key_and_no_level_of_a_few_rows(tmp_path):
    def table(first):
        people = np.repeat(np.arange(first, first + 10), 30)
        return {
            "contact": [f"person{person}@example.org" for person in people],
            "patient_id": people + 7_654_320,
            "illness": ["cold"] * 150 + ["flu"] * 30 + [f"rare{first}x{row // 4}" for row in range(120)],
        }

    result = cv.drift(table(0), table(5))
    result.save(tmp_path / "page.html")
    text = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert set(result.changed) == {"contact", "patient_id", "illness"}
    assert "cold" in text
    assert [secret for secret in ("@example", "765432", "654,32", "rare0", "rare5") if secret in text] == []
