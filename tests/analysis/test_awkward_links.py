"""Links that a straight line, or a bar set for plain numbers, would get wrong."""

import re

import numpy as np
import pytest
from scipy import stats

import covary as cv
from tests.analysis.test_findings import findings_of

N = 3000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("form", ["long tail", "U", "many levels", "missing values"])
def test_a_confounder_is_found_in_any_form(rng, form):
    cause, groups = rng.normal(size=N), rng.integers(0, 80, N)
    if form == "many levels":
        cause = rng.normal(size=80)[groups]
    third = {
        "long tail": np.exp(1.3 * cause),
        "U": stats.norm.cdf(cause) * rng.choice([-1, 1], N),
        "many levels": np.char.add("school ", groups.astype(str)),
        "missing values": np.where(rng.random(N) < 0.35, np.nan, cause),
    }[form]
    a, y = cause + rng.normal(0, 0.75, (2, N))
    assert (
        abs(
            findings_of(
                cv.analyze({"third": third, "a": a, "y": y}, "y", keep="third"), "confounded", "a", "third"
            )[0].value
        )
        < 0.1
    )


def test_a_curve_makes_no_reversal(rng):
    third = rng.uniform(0, 2, N)
    a, y = np.sqrt(third) + rng.normal(0, 0.2, N), third**4 + rng.normal(0, 2, N)
    table = {"third": third, "a": a - 0.5 * np.maximum(third - 1.5, 0), "y": y}
    assert cv.correlate(table, given=["third"])["a", "y"].r < -0.1
    analysis = cv.analyze(table, "y")
    assert not findings_of(analysis, "reversal")


def test_groups_far_apart_reverse_a_link(rng):
    group, own = rng.integers(0, 3, N), rng.normal(size=N)
    table = {
        "unrelated": rng.random(N),
        "group": np.array(list("pqr"))[group],
        "a": 4 * group + own,
        "y": 5 * group - own + rng.normal(size=N),
    }
    assert findings_of(cv.analyze(table, "y"), "reversal", "a", "group")[0].value == pytest.approx(
        -0.707, abs=0.03
    )


def test_a_rare_outcome_can_reverse(rng):
    n = 20_000
    student = rng.random(n) < 0.3
    balance = rng.normal(size=n) + 0.6 * student
    defaults = rng.logistic(size=n) < 2.6 * balance - 0.8 * student - 6
    analysis = cv.analyze({"student": student, "balance": balance, "defaults": defaults}, "defaults")
    assert -0.1 < findings_of(analysis, "reversal", "student", "balance")[0].value < 0


def test_a_tight_curve_is_told_beside_an_unrelated_column(rng):
    a = rng.uniform(-1, 1, N)
    analysis = cv.analyze({"a": a, "other": rng.random(N), "y": a**2 + rng.normal(0, 0.05, N)}, "y")
    assert "a U" in findings_of(analysis, "nonlinear", "a")[0].text


def test_a_long_tail_does_not_hide_a_curve(rng):
    a = rng.lognormal(0, 1.3, N)
    assert findings_of(cv.analyze({"a": a, "y": np.log(a) + rng.normal(0, 0.8, N)}, "y"), "nonlinear", "a")


@pytest.mark.parametrize("wild", ["a", "y"])
def test_a_wild_row_makes_no_curve(rng, wild):
    table = {"a": (a := rng.normal(size=N)), "y": a + rng.normal(0, 0.7, N)}
    table[wild][0] = 1e6
    analysis = cv.analyze(table, "y")
    assert findings_of(analysis, "outliers", wild)
    assert not findings_of(analysis, "nonlinear")


def test_a_link_names_both_ends_of_an_inner_bin(rng):
    a = rng.uniform(-1, 1, N)
    classes = np.array(["p", "q", "r"])[np.digitize(np.abs(a) + rng.normal(0, 0.2, N), [0.3, 0.7])]
    text = findings_of(cv.analyze({"a": a, "y": classes}, "y"), "driver")[0].text
    assert re.search(r"where a is \S+ to under \S+,", text)


def test_sentinels_in_a_flag_and_at_zero(rng):
    table = {
        "flag": np.where(rng.random(N) < 0.03, -999, rng.integers(0, 2, N)),
        "pressure": np.where(rng.random(N) < 0.05, 0, rng.normal(72, 12, N).round()),
        "spend": np.where(rng.random(N) < 0.3, 0, rng.gamma(3, 20, N)),
        "vote": rng.integers(-1, 2, N),
    }
    assert [finding.columns for finding in findings_of(cv.analyze(table), "sentinel")] == [
        ["flag", "pressure"]
    ]


def test_a_target_of_numbered_classes_is_coded(rng):
    label = rng.integers(0, 8, N)
    table = {"label": label, "a": np.array([3, 0, 5, 1, 4, -1, 2, 6])[label] + rng.normal(0, 2, N)}
    assert findings_of(cv.analyze(table, "label"), "coded", "label")


def test_a_nested_category_is_not_called_a_repeat(rng):
    model = rng.integers(0, 12, N)
    table = {
        "model": np.char.add("m", model.astype(str)),
        "maker": np.char.add("k", (model // 2).astype(str)),
    }
    assert "overlap" in findings_of(cv.analyze(table), "redundant")[0].text


@pytest.mark.parametrize(("noise", "is_leak"), [(0, True), (0.2, False)])
def test_an_exact_product_is_a_leak(rng, noise, is_leak):
    price, quantity = rng.uniform(2, 20, N).round(2), rng.integers(1, 12, N)
    bill = (1.2 * price * quantity * rng.lognormal(0, noise, N)).round(2)
    analysis = cv.analyze(
        {"price": price, "quantity": quantity, "age": rng.uniform(20, 80, N), "bill": bill}, "bill"
    )
    assert bool(findings_of(analysis, "leak", "price", "quantity")) == is_leak
    assert ("price" in analysis.model.features) != is_leak


def test_levels_are_quoted_as_they_are_written(rng):
    ward = rng.choice(["Ear and throat", "Eyes", "Heart", "Skin"], N)
    is_lost = np.isin(ward, ["Ear and throat", "Eyes"]) & (rng.random(N) < 0.5)
    analysis = cv.analyze({"ward": ward, "x": np.where(is_lost, np.nan, rng.normal(size=N))})
    (finding,) = (finding for finding in analysis.findings if finding.kind == "missingness")
    assert "where ward is Ear and throat or Eyes," in finding.text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_sums_and_copies_are_found_at_extreme_sizes(rng, unit):
    a, b, c = rng.normal(size=(3, N))
    analysis = cv.analyze(
        {"a": a * unit, "b": b * unit, "sum": (a + b) * unit, "c": c * unit, "copy": c / unit}
    )
    named = {finding.kind: sorted(finding.columns) for finding in analysis.findings}
    assert named == {"identity": ["a", "b", "sum"], "redundant": ["c", "copy"]}
    assert any(finding.text.startswith("sum = a + b") for finding in analysis.findings)
