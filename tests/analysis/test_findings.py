import json

import numpy as np
import polars as pl
import pytest

import covary as cv
from benchmarks import planted
from tests import reference

N = 2000


def findings_of(analysis, kind, *columns):
    return [
        finding
        for finding in analysis.findings
        if finding.kind == kind and set(columns) <= set(finding.columns)
    ]


@pytest.fixture(scope="module")
def houses():
    return cv.analyze(reference.table("ames"), "price")


@pytest.fixture(scope="module")
def flights():
    return cv.analyze(reference.table("flights"), "arr_delay")


@pytest.fixture(scope="module")
def waits():
    return cv.analyze(reference.PROJECT / "examples/waiting_list.csv", "wait_weeks")


def test_house_sales(houses):
    assert findings_of(houses, "reversal", "Bedroom.AbvGr", "area")[0].value < 0
    assert findings_of(houses, "reversal", "Overall.Cond")
    assert (
        "area = X1st.Flr.SF + X2nd.Flr.SF + Low.Qual.Fin.SF"
        in findings_of(houses, "identity", "area")[0].text
    )
    assert findings_of(houses, "redundant", "Garage.Cars", "Garage.Area")
    assert "log" in findings_of(houses, "skewed", "price")[0].action
    assert "kinds={'MS.SubClass': 'numeric'}" in findings_of(houses, "coded", "MS.SubClass")[0].action
    assert findings_of(houses, "identifier", "Order", "PID")
    assert findings_of(houses, "driver", "Overall.Qual")
    assert not findings_of(houses, "leak")
    assert houses.model.n >= 0.9 * houses.rows


def test_flights(flights):
    assert findings_of(flights, "dominant", "dep_delay") == flights.findings[:1]
    assert (flights.drivers.columns[0], flights.drivers.marks) == ("dep_delay", {})
    assert "dep_delay" in flights.model.features
    assert "wind_gust (76% missing)" in findings_of(flights, "row_loss", "wind_gust")[0].text
    assert flights.model.n > 0.9 * flights.profile["arr_delay"].n
    assert [finding.text for finding in findings_of(flights, "identity", "minute")] == [
        "sched_dep_time = 100 × hour + minute on every row."
    ]
    assert findings_of(flights, "missingness", "arr_delay", "precip")[0].value == pytest.approx(
        0.09, abs=0.005
    )
    assert flights.sampling


def test_the_example_gives_up_what_was_planted_in_it(waits):
    assert findings_of(waits, "leak", "days_to_discharge")
    assert findings_of(waits, "confounded", "age", "specialty")
    assert findings_of(waits, "missingness", "bmi", "priority")
    assert findings_of(waits, "identifier", "referral_id")
    assert (waits.model.se_kind, waits.held_out.measure) == ("hc1", "R²")
    assert waits.held_out.value == pytest.approx(waits.model.r2, abs=0.03)


def test_every_finding_has_a_number_a_sentence_an_action_and_a_picture(houses):
    for finding in json.loads(json.dumps(houses.to_dict(), allow_nan=False))["findings"]:
        assert finding["value"] is not None
        assert finding["text"].endswith(".")
        assert finding["action"].endswith(".")
        assert len(finding["picture"]["labels"]) == len(finding["picture"]["values"]) > 0
    assert findings_of(houses, "reversal")[0].plot().to_dict()["mark"]["type"] == "bar"


def test_a_link_given_a_third_column_is_the_partial_correlation(waits):
    pair = cv.correlate(
        reference.PROJECT / "examples/waiting_list.csv", columns=["age", "wait_weeks"], given="specialty"
    )
    assert findings_of(waits, "confounded", "age")[0].value == pytest.approx(pair.matrix[0, 1], abs=1e-7)


def test_each_bin_holds_the_targets_mean(waits):
    effect = next(effect for effect in waits.effects if effect.column == "specialty")
    table = pl.read_csv(reference.PROJECT / "examples/waiting_list.csv")
    means = dict(table.group_by("specialty").agg(pl.col("wait_weeks").mean()).iter_rows())
    assert dict(zip(effect.labels, effect.means[:, 0], strict=True)) == pytest.approx(means)


@pytest.mark.parametrize("kind", planted.PLANTERS)
def test_each_planted_kind_is_found(kind):
    assert sum(planted.is_found(kind, 1000, seed) for seed in range(4)) >= 3


def test_independent_columns_seldom_raise_an_alarm():
    assert sum(bool(planted.false_alarms(500, seed)) for seed in range(60)) <= 3


@pytest.mark.parametrize("target", [None, "crimes"])
@pytest.mark.parametrize("noise", [0.05, 0.2, 0.6])
def test_population_lies_behind_churches_and_crimes(target, noise):
    rng = np.random.default_rng(0)
    people = rng.uniform(1, 4, 400)
    table = {
        "population": people * 1e5,
        "churches": 40 * rng.normal(people, noise),
        "crimes": 900 * rng.normal(people, noise),
    }
    (finding,) = findings_of(cv.analyze(table, target), "confounded", "churches", "crimes")
    assert finding.columns[2] == "population"


def test_a_near_copy_is_not_a_confounder():
    rng = np.random.default_rng(1)
    x = rng.normal(size=N)
    analysis = cv.analyze({"x": x, "twin": rng.normal(x, 0.15), "y": rng.normal(x)}, "y")
    assert not findings_of(analysis, "confounded") + findings_of(analysis, "reversal")
    assert "Keep x" in findings_of(analysis, "redundant", "x", "twin")[0].action


def test_a_category_can_be_explained_away():
    rng = np.random.default_rng(2)
    age = rng.normal(size=N)
    ward = np.array(["b", "a", "c"])[np.digitize(rng.normal(age), [-1, 1])]
    assert findings_of(
        cv.analyze({"ward": ward, "age": age, "y": rng.normal(age)}, "y"), "confounded", "ward", "age"
    )


def test_a_square_is_found_where_pearson_sees_nothing():
    x = np.linspace(-1, 1, 101)
    for target in (None, "square"):
        assert (
            "(a U)"
            in findings_of(cv.analyze({"x": x, "square": x**2}, target), "nonlinear", "x", "square")[0].text
        )


def test_shares_suggest_log_ratios():
    shares = np.random.default_rng(3).dirichlet([2, 3, 4], N)
    assert "log-ratios" in findings_of(cv.analyze(shares), "composition", "x0", "x1", "x2")[0].action


def test_an_exact_combination_leaks_and_stays_out_of_the_model():
    a, b, c, d = np.random.default_rng(4).normal(size=(4, N))
    analysis = cv.analyze({"a": a, "b": b, "c": c, "d": d, "y": a + b - c}, "y")
    assert findings_of(analysis, "leak", "a", "b", "c")
    assert analysis.model.features == ["d"]


def test_missing_values_that_give_the_target_away_leak():
    rng = np.random.default_rng(5)
    left = rng.random(N) < 0.3
    table = {
        "left": left,
        "notice_days": np.where(left, rng.gamma(3, size=N), np.nan),
        "age": rng.normal(size=N),
    }
    assert findings_of(cv.analyze(table, "left"), "leak", "notice_days")


def test_few_distinct_values_are_not_duplicates():
    assert not findings_of(cv.analyze(np.random.default_rng(6).integers(0, 4, (N, 6))), "duplicate_rows")


def test_each_of_many_classes_is_modelled_against_the_rest():
    rng = np.random.default_rng(7)
    x = rng.normal(size=N)
    table = pl.DataFrame({"x": x, "y": np.array(["low", "mid", "top"])[np.digitize(rng.normal(x), [-1, 1])]})
    alone = cv.regress(table.with_columns(y=pl.col("y") == "top"), "y", se="hc1")
    assert cv.analyze(table, "y").model.groups["top"].p == pytest.approx(alone.p, rel=1e-6)


def test_features_picked_by_the_target_are_tested_on_other_rows():
    analysis = cv.analyze(np.random.default_rng(8).normal(size=(300, 200)), "x0")
    assert analysis.model.n == 210
    assert np.mean(analysis.model.p[1:] < 0.05) < 0.2
    assert "picked the features" in analysis.notes[0]


def test_excluded_columns_appear_nowhere():
    analysis = cv.analyze(reference.PROJECT / "examples/waiting_list.csv", "wait_weeks", exclude="specialty")
    assert "specialty" not in [
        *analysis.profile.columns,
        *analysis.associations.columns,
        *analysis.model.features,
    ]
    assert not [finding for finding in analysis.findings if "specialty" in finding.columns]
