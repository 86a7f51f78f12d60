"""Tables on which advice is easily false or harmful, and what a careful analyst says of them."""

import numpy as np
import polars as pl
import pytest

import covary as cv
from benchmarks import lessons
from benchmarks.noise import NOISE, alarm_share, days, walks
from benchmarks.planted import ABOUT_RELATIONSHIPS
from covary.analysis.thresholds.study import STUDY
from tests import reference
from tests.analysis.test_findings import findings_of
from tests.analysis.test_structure import N, cohort, study_of

EXAMPLE = reference.PROJECT / "examples/waiting_list.csv"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def kinds(analysis):
    return [finding.kind for finding in analysis.findings]


def words(analysis):
    return " ".join(f"{finding.text} {finding.action}" for finding in analysis.findings)


def test_a_strong_predictor_is_dominant_and_stays(rng):
    height = rng.normal(170, 10, N)
    analysis = cv.analyze({"height": height, "noise": rng.random(N), "span": rng.normal(height, 5)}, "span")
    assert kinds(analysis) == ["dominant"]
    assert analysis.model.r2 == pytest.approx(0.8, abs=0.02)


def test_with_nothing_to_hold_fixed_a_link_keeps_its_size_however_uneven_the_spread(rng):
    x = rng.lognormal(0, 0.7, N)
    y = x + x * rng.normal(0, 1.2, N)
    (effect,) = cv.analyze({"x": x, "y": y}, "y").effects
    assert [effect.alone, effect.adjusted] == pytest.approx([np.corrcoef(x, y)[0, 1]] * 2)


def test_the_held_fixed_figure_is_the_partial_correlation():
    table = pl.read_csv(EXAMPLE).select("wait_weeks", "priority", "specialty", "hospital", "age")
    effect = next(each for each in cv.analyze(table, "wait_weeks").effects if each.column == "priority")
    full = cv.regress(table, "wait_weeks").r2
    without = cv.regress(table.drop("priority"), "wait_weeks").r2
    assert effect.adjusted == pytest.approx(np.sqrt((full - without) / (1 - without)), abs=1e-6)


def test_both_figures_have_the_sign_of_the_class_that_is_modelled(rng):
    x = rng.normal(size=N)
    analysis = cv.analyze({"x": x, "y": 1 + (rng.logistic(size=N) < x)}, "y")
    assert analysis.model.estimate[1] < 0
    assert analysis.effects[0].alone == pytest.approx(analysis.effects[0].adjusted)
    assert analysis.effects[0].alone < 0


@pytest.mark.simulation
@pytest.mark.parametrize("noise", NOISE)
def test_noise_seldom_raises_an_alarm(noise):
    assert alarm_share(NOISE[noise], 60) <= 0.05


@pytest.mark.simulation
def test_the_lessons_of_real_tables_are_told_without_harm():
    scores = lessons.scores(reference.path("lessons"))
    assert sum(score.told for score in scores) >= 0.9 * sum(score.lessons for score in scores)
    assert sum(score.is_harmed for score in scores) <= 2


def test_unrelated_walks_have_a_trend_and_no_driver(rng):
    found = kinds(cv.analyze(walks(rng), "y"))
    assert found[0] == "trend"
    assert ABOUT_RELATIONSHIPS.isdisjoint(found)


def test_series_that_drift_are_quoted_by_their_changes(rng):
    table = walks(rng)
    table["y"] = table["y"] - 0.8 * table["a"]
    r = np.corrcoef(np.diff([table["a"], table["y"]]))[0, 1]
    assert f"changes have r = −{-r:.2f}" in findings_of(cv.analyze(table, "y"), "driver", "a")[0].text


def test_a_panels_drivers_are_what_moves_within_its_units(rng):
    firm = np.repeat(np.arange(60), 10)
    size, within = rng.normal(0, 5, 60)[firm], rng.normal(size=600)
    table = {
        "firm": firm,
        "year": np.tile(2000 + np.arange(10), 60),
        "capital": size + rng.normal(0, 0.3, 600),
        "price": within,
        "y": size + within + rng.normal(size=600),
    }
    (driver,) = cv.analyze(table, "y").added
    assert (driver.column, driver.gain) == ("price", pytest.approx(0.5, abs=0.06))


@pytest.mark.parametrize("count", [6, 40])
def test_a_hospitals_number_gets_no_slope(rng, count):
    hospital = rng.integers(0, count, N)
    numbers = np.sort(rng.choice(np.rint(rng.lognormal(5, 1.5, 200)), count, replace=False)).astype(int)
    table = {"hospital_no": numbers[hospital], "x": rng.normal(size=N)}
    analysis = cv.analyze(table | {"y": table["x"] + rng.normal(rng.normal(size=count)[hospital])}, "y")
    assert "hospital_no" not in analysis.model.terms
    assert not findings_of(analysis, "skewed", "hospital_no") + findings_of(analysis, "nonlinear")


def test_a_consequence_of_the_target_gets_no_order(rng):
    cause = rng.normal(size=N)
    y = rng.normal(cause)
    analysis = cv.analyze({"cause": cause, "result": rng.normal(y, 0.4), "y": y}, "y")
    assert "known only after y" in findings_of(analysis, "dominant", "result")[0].action
    assert "Keep" not in words(analysis)


def test_later_patients_do_not_seem_to_die_sooner(rng):
    analysis = cv.analyze(cohort(rng), "y")
    assert kinds(analysis)[0] == "censored"
    assert not analysis.added
    assert analysis.model.family == "cox"
    assert analysis.model.p[analysis.model.terms.index("diagnosed")] > 0.01


def test_of_one_and_two_the_two_ends_a_time(rng):
    table = cohort(rng)
    analysis = cv.analyze({"time": table["y"], "status": table["flag"] + 1, "age": table["age"]}, "time")
    waiting = np.count_nonzero(table["flag"] == 0)
    assert f"where status is 2. The other {waiting} rows" in analysis.findings[0].text


def test_the_time_to_an_earlier_event_is_no_feature(rng):
    table = cohort(rng)
    relapse = rng.exponential(2000, N)
    table |= {"until": np.minimum(relapse, table["y"]), "again": (relapse < table["y"]).astype(int)}
    assert cv.analyze(table, "y").model.features == ["diagnosed", "age"]


def test_a_placeholder_among_dates_is_no_curve(rng):
    day = rng.integers(0, 900, N)
    dates = np.where(rng.random(N) < 0.1, np.datetime64("9999-12-31").item(), days(day)).tolist()
    analysis = cv.analyze({"ended": dates, "y": rng.normal(day, 200)}, "y")
    assert findings_of(analysis, "sentinel", "ended")
    assert "nonlinear" not in kinds(analysis)


def test_a_total_that_was_rounded_apart_is_an_identity(rng):
    parts = {
        "fare": rng.gamma(3, 5, N),
        "tip": rng.gamma(2, 1, N),
        "toll": np.where(rng.random(N) < 0.02, rng.gamma(4, 1, N), 0),
    }
    table = {name: values.round(2) for name, values in (parts | {"total": sum(parts.values())}).items()}
    analysis = cv.analyze(table)
    assert findings_of(analysis, "identity", *table)
    assert "ill_conditioned" not in kinds(analysis)


def test_sorted_columns_in_step_do_not_implicate_a_third(rng):
    step = np.sort(rng.integers(0, 7, 300))
    table = {"year": 1980 + step, "index": 3.0 + 0.1 * step, "other": np.sort(rng.normal(size=300)).round(1)}
    analysis = cv.analyze(table)
    assert "identity" not in kinds(analysis)
    assert findings_of(analysis, "redundant", "year", "index")


@pytest.mark.parametrize("rows", [60, 2500])
def test_the_order_of_the_rows_changes_nothing(rows):
    table = pl.read_csv(EXAMPLE).drop("referral_id").head(rows)
    first = cv.analyze(table, "wait_weeks")
    second = cv.analyze(table.sort("wait_weeks"), "wait_weeks")
    assert words(second) == words(first)
    assert second.held_out.value == pytest.approx(first.held_out.value)
    assert second.additive.held_out.value == pytest.approx(first.additive.held_out.value)


def test_the_sample_does_not_depend_on_the_order_of_the_rows(monkeypatch):
    monkeypatch.setattr(STUDY, "sample_rows", 500)
    table = pl.read_csv(EXAMPLE)
    first, second = (study_of(rows, "wait_weeks") for rows in (table, table.sort("age")))
    assert sorted(first.numbers(first.target)) == sorted(second.numbers(second.target))
    assert first.sample.rows == 500


def test_a_log_of_a_driver_is_no_second_driver(rng):
    size = rng.lognormal(0, 1, N)
    analysis = cv.analyze({"size": size, "log": np.log(size), "y": rng.normal(np.log(size))}, "y")
    assert [(driver.column, driver.stand_ins) for driver in analysis.added] == [("size", ("log",))]
    assert "the other adds little" in findings_of(analysis, "redundant")[0].action


def test_a_flag_that_is_cut_from_a_number_is_not_compared_at_equal_values_of_it(rng):
    weeks = rng.normal(39, 2, N)
    analysis = cv.analyze({"weeks": weeks, "early": weeks < 37, "y": rng.normal(weeks, 2)}, "y")
    assert {"confounded", "reversal"}.isdisjoint(kinds(analysis))


def test_rows_that_agree_in_their_usual_values_are_no_copies(rng):
    is_idle = rng.random(3000) < 0.15
    table = {f"pay{year}": np.where(is_idle, 0, rng.gamma(3, 9, 3000)) for year in range(3)}
    assert "duplicate_rows" not in kinds(cv.analyze(table | {"age": rng.integers(18, 60, 3000)}))


def test_focus_reports_a_column_that_shows_nothing():
    analysis = cv.analyze(EXAMPLE, "wait_weeks", focus="sex")
    comparison = analysis.comparisons["sex"]
    compared = pl.read_csv(EXAMPLE).drop_nulls(comparison.given)
    means = dict(compared.group_by("sex").agg(pl.col("wait_weeks").mean()).iter_rows())
    assert (kinds(analysis)[:2], analysis.findings[1].columns[0]) == (["leak", "focus"], "sex")
    assert f"{means['Male'] - means['Female']:+.2f} (95% interval" in analysis.findings[1].text
    assert "specialty" in comparison.given
    assert "days_to_discharge" not in comparison.given


@pytest.mark.parametrize("keyword", ["keep", "focus"])
def test_a_column_that_the_user_names_is_no_leak(keyword):
    analysis = cv.analyze(EXAMPLE, "wait_weeks", **{keyword: "days_to_discharge"})
    assert "leak" not in kinds(analysis)
    assert "days_to_discharge" in analysis.model.features


def test_the_terminal_shows_the_main_terms_and_what_was_left_out():
    analysis = cv.analyze(EXAMPLE, "wait_weeks")
    printed = " ".join(str(analysis).split())
    assert "priority=Urgent (against Routine)" in printed
    assert "Not among its features: 'days_to_discharge' (a possible leak)" in printed
    assert analysis.additive.held_out.value == pytest.approx(analysis.held_out.value, abs=0.05)


def test_a_strong_predictor_does_not_leave_with_the_targets_log(rng):
    size = rng.normal(size=N)
    log = rng.normal(size, 0.25)
    analysis = cv.analyze({"size": size, "log": log, "y": np.exp(log)}, "y")
    assert analysis.model.features == ["size"]


def test_a_copy_of_a_series_leaks_although_both_drift(rng):
    table = walks(rng)
    analysis = cv.analyze(table | {"copy": 2 * table["y"], "near": rng.normal(table["y"], 0.5)}, "y")
    assert findings_of(analysis, "leak")[0].columns == ["copy", "y"]


def test_a_total_that_drives_the_target_stands_for_its_parts(rng):
    parts = {name: rng.gamma(5, 10, N).round() for name in ("ground", "upper", "attic")}
    area = sum(parts.values())
    analysis = cv.analyze(parts | {"area": area, "y": rng.normal(area, 20)}, "y")
    assert analysis.model.features == ["area"]
    assert analysis.model.estimate[1] == pytest.approx(1, abs=0.05)


def test_rows_with_no_exposure_do_not_stop_the_model(rng):
    size = np.where(np.arange(N) < 30, 0, rng.lognormal(0, 1, N))
    x = rng.normal(size=N)
    analysis = cv.analyze({"exposure": size, "x": x, "y": rng.poisson(size * np.exp(x / 2))}, "y")
    assert (analysis.model.n, analysis.model.estimate[1]) == (N - 30, pytest.approx(0.5, abs=0.06))
    assert "30 rows with an exposure of 0 had no rate to model." in analysis.notes


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_numbers_held_as_text_are_numbers_from_a_file_too_unless_asked_for_as_text(rng, tmp_path, suffix):
    charge = rng.uniform(20, 900, N).round(2)
    table = pl.DataFrame({"charge": [" ", *map(str, charge[1:])], "y": rng.normal(charge, 100)})
    path = tmp_path / f"bills.{suffix}"
    getattr(table, f"write_{suffix}")(path)
    assert cv.analyze(path, "y").model.terms == cv.analyze(table, "y").model.terms == ["intercept", "charge"]
    assert "mistyped" not in kinds(cv.analyze(cv.scan(path, text=["charge"]), "y"))


@pytest.mark.parametrize("target", ["y", None])
def test_a_few_rows_can_show_a_curve_but_one_far_row_cannot(rng, target):
    x = np.arange(12.0)
    noise = rng.normal(0, 0.3, 12)
    assert findings_of(cv.analyze({"x": x / 3, "y": x**2 / 5 + noise}, target), "nonlinear", "x", "y")
    assert "nonlinear" not in kinds(cv.analyze({"x": x / 3, "y": x + noise + 30 * (x == 11)}, target))


def test_the_terminal_gives_a_ratio_for_a_step_that_shows_it(rng):
    income = rng.normal(50_000, 12_000, N)
    analysis = cv.analyze({"income": income, "y": rng.logistic(size=N) < (income - 50_000) / 10_000}, "y")
    (row,) = (line for line in str(analysis).splitlines() if line.startswith("income (per 10,000)"))
    assert float(row.split()[3]) == pytest.approx(np.exp(10_000 * analysis.model.estimate[1]), rel=0.005)
