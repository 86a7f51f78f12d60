"""The answer that opens the page, and the decisions behind it."""

import numpy as np
import polars as pl
import pytest

import covary as cv
from tests.report.tables import page_of, text_of


def opening(analysis):
    return [text_of(paragraph) for paragraph in page_of(analysis).find_class("answer")]


def test_it_names_the_table_the_drivers_the_score_and_the_caution(example):
    answer, caution = opening(example)
    assert answer.startswith("The table has 5,000 rows and 15 columns.")
    assert "is specialty, then priority and hospital." in answer
    assert f"{example.additive.held_out.value:.0%} of the variance" in answer
    assert caution.startswith("Main caution (leak): days_to_discharge")


def test_without_a_target_it_gives_the_strongest_links():
    a, b, c = np.random.default_rng(0).normal(size=(3, 500))
    analysis = cv.analyze({"a": a, "b": a + 0.6 * b, "c": c})
    assert f"link is a with b ({analysis.associations['a', 'b'].strength:.2f})" in opening(analysis)[0]
    assert "Nothing stands out" not in analysis._report_html()


def test_noise_is_called_noise():
    x, y = np.random.default_rng(0).normal(size=(2, 300))
    assert "No column tells clearly more about y" in opening(cv.analyze({"x": x, "y": y}, "y"))[0]


def test_a_stop_in_a_name_does_not_end_the_caution():
    x, noise, other = np.random.default_rng(0).normal(size=(3, 300))
    name = "St. Louis" + ", and so on" * 12
    _, caution = opening(cv.analyze({name: x + noise / 100, "other": other, "y": x}, "y"))
    assert f"{name} alone" in caution


@pytest.mark.parametrize("subject", ["class", "clustered", "identifier"])
def test_each_decisions_keyword_overrides_it(subject):
    rng = np.random.default_rng(0)
    school = np.repeat(np.arange(40), 20)
    x = rng.normal(size=800)
    passed = x + 2 * rng.normal(size=40)[school] > rng.logistic(size=800)
    table = pl.DataFrame(
        {
            "row_id": range(800),
            "school": [f"s{code}" for code in school],
            "x": x,
            "y": np.where(passed, "yes", "no"),
        }
    )

    def decision(analysis):
        return page_of(analysis).xpath(
            "//*[@id='decisions']//dt[. = $subject]/following::dd[2]", subject=subject
        )

    (before,) = decision(cv.analyze(table, "y"))
    after = decision(eval(f"cv.analyze(table, 'y', {before.findall('code')[-1].text})"))
    assert text_of(before) not in map(text_of, after)
