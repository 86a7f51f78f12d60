"""What kind of table `analyze` takes each one for, and what it then does."""

import datetime

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import covary as cv
from benchmarks.noise import days, panel_of_walks, schools, undated_walks, walks
from covary._engine.opening import open_source
from covary.analysis.building import build_study
from covary.analysis.structure.stated import Stated

N = 1200


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def study_of(table, target="y", **stated):
    return build_study(open_source(table, None), Stated(target=target, **stated), None)


def told(study):
    return {decision.kind: decision.columns for decision in study.structure.decisions}


def cohort(rng):
    """Survival is the same for all, but later patients have been followed for less long."""
    start = rng.integers(0, 3000, N)
    lifetime = rng.exponential(2500, N)
    return {
        "diagnosed": days(start),
        "age": rng.normal(60, 10, N),
        "flag": (lifetime < 3200 - start).astype(int),
        "y": np.minimum(lifetime, 3200 - start),
    }


def test_plain_rows_get_no_decision(rng):
    table = {
        "age": rng.integers(18, 80, N),
        "children": rng.poisson(1.5, N),
        "grade": rng.binomial(4, 0.5, N) + 1,
        "weight": rng.normal(75, 12, N).round(),
        "spend": np.where(rng.random(N) < 0.3, 0, rng.gamma(2, 20, N)),
        "region": rng.choice(list("NESW"), N),
    }
    y = table["age"] / 20 + table["children"] + table["grade"] + rng.normal(size=N)
    frame = pl.DataFrame(table | {"y": y})
    for rows in (frame, frame.sort("y"), frame.sort("region", "age")):
        study = study_of(rows)
        assert (told(study), study.structure.family, study.design_effects) == ({}, "linear", None)


@pytest.mark.parametrize("make", [schools, walks, undated_walks, panel_of_walks])
def test_dependent_noise_seldom_has_a_driver(make):
    alarms = [bool(study_of(make(np.random.default_rng(seed))).real_drivers) for seed in range(20)]
    assert sum(alarms) <= 1


@pytest.mark.parametrize(("make", "cause"), [(schools, "x0"), (walks, "a"), (panel_of_walks, "a")])
def test_a_real_link_survives_the_dependence(rng, make, cause):
    table = make(rng)
    table["y"] = table["y"] + 0.8 * table[cause]
    assert [column.name for column in study_of(table).real_drivers] == [cause]


def test_groups_are_worth_what_the_analysis_of_variance_says(rng):
    table = schools(rng)
    f = stats.f_oneway(*table["y"].reshape(160, 12)).statistic
    icc = (f - 1) / (f + 11)
    study = study_of(table)
    groups = study.structure.groups
    assert (groups.name, groups.count) == ("school", 160)
    assert_allclose([groups.icc, groups.effective_rows], [icc, 1920 / (1 + 11 * icc)])
    assert "school" not in [column.name for column in study.features]
    assert study.design_effect(study.described["x0"], study.target) == pytest.approx(1 + 11 * icc, rel=0.1)


def test_groups_are_found_by_their_values_and_waived_by_keep(rng):
    table = schools(rng)
    table["k"] = table.pop("school")
    assert told(study_of(table)) == {"clustered": ["k"]}
    assert study_of(table, keep=("k",)).structure.groups is None


def test_a_panels_units_are_absorbed(rng):
    structure = study_of(panel_of_walks(rng)).structure
    assert (structure.groups.name, structure.time.name, structure.groups.is_absorbed) == (
        "firm",
        "year",
        True,
    )


def test_a_trend_quotes_the_link_in_levels_and_in_changes(rng):
    table = walks(rng)
    (decision,) = study_of(table).structure.decisions
    partner = table[decision.columns[1]]
    levels = stats.pearsonr(partner, table["y"]).statistic
    changes = stats.pearsonr(np.diff(partner), np.diff(table["y"])).statistic
    assert f"{levels:+.2f} in their levels, and {changes:+.2f}".replace("-", "−") in decision.text
    assert told(study_of(table, keep=("date",))) == {}


def test_a_table_of_counts_is_studied_as_its_cases():
    cells = pl.DataFrame(
        {"y": [1, 0] * 4, "sex": list("mmff") * 2, "dept": list("AAAAFFFF")}
        | {"n": [512, 313, 89, 19, 22, 351, 24, 317]}
    )
    cases = cells.select(pl.exclude("n").repeat_by("n").explode())
    analysis = cv.analyze(cells, "y")
    assert_allclose(analysis.associations.matrix, cv.associate(cases).matrix)
    assert_allclose(analysis.model.estimate, cv.regress(cases, "y").estimate)
    kinds = [finding.kind for finding in analysis.findings]
    assert "weights" in kinds
    assert "duplicate_rows" not in kinds


def test_survey_weights_are_no_feature(rng):
    table = {"x": rng.normal(size=N), "y": rng.normal(size=N), "weight": rng.lognormal(8, 0.3, 60).repeat(20)}
    study = study_of(pl.DataFrame(table).sample(fraction=1, shuffle=True, seed=0))
    assert (study.structure.weights, study.structure.weight_kind) == ("weight", "sampling")
    assert [column.name for column in study.features] == ["x"]


@pytest.mark.parametrize("name", ["population", "k"])
def test_a_count_in_proportion_to_a_size_has_an_exposure(rng, name):
    size = rng.lognormal(0, 1, N)
    structure = study_of({name: size, "x": rng.normal(size=N), "y": rng.poisson(2 * size)}).structure
    assert (structure.exposure, structure.family) == (name, "poisson")


def test_times_cut_off_at_one_date_are_censored_whatever_their_names(rng):
    structure = study_of(cohort(rng)).structure
    assert (structure.event, structure.event_level) == ("flag", 1)


def test_the_user_says_which_level_is_the_event(rng):
    table = cohort(rng)
    table["flag"] = np.where(table["flag"], "b", "a")
    source = open_source(table, None)
    assert build_study(source, Stated(target="y", event="flag"), "a").structure.event_level == "a"


def test_a_follow_up_time_does_not_explain_its_own_ending(rng):
    table = cohort(rng)
    study = study_of({"time": table["y"], "died": table["flag"], "age": table["age"]}, "died")
    assert told(study) == {"censored": ["time", "died"]}
    assert [column.name for column in study.features] == ["age"]


def test_a_pile_at_a_cap(rng):
    assert told(study_of({"x": rng.normal(size=N), "y": rng.normal(size=N).clip(max=1.5)})) == {
        "censored": ["y"]
    }


def test_codes_become_a_category_unless_declared(rng):
    job = rng.integers(1, 6, N)
    table = {"v": job, "y": np.array([0, 1, -1, 2, 0, 1])[job] + rng.normal(size=N)}
    assert study_of(table).described["v"].kind == "nominal"
    assert "coded" not in [
        finding.kind for finding in cv.analyze(table, "y", kinds={"v": "numeric"}).findings
    ]


def test_disguised_missing_values_are_read_as_missing(rng):
    x = rng.normal(50, 10, N)
    is_unknown = rng.random(N) < 0.05
    ended = np.where(is_unknown, datetime.date(9999, 12, 31), days(rng.integers(0, 900, N))).tolist()
    table = {"x": np.where(is_unknown, -999, x), "ended": ended, "y": x + rng.normal(size=N)}
    study = study_of(table)
    assert told(study) == {"sentinel": ["x", "ended"]}
    assert study.profile["x"].mean == pytest.approx(x[~is_unknown].mean())
    assert study.profile["ended"].n == np.count_nonzero(~is_unknown)


def test_a_top_code_is_told_and_kept(rng):
    income = rng.lognormal(9, 0.6, N)
    table = {"income": np.where(income > 20_000, 99_999, income), "y": np.log(income) + rng.normal(0, 0.3, N)}
    study = study_of(table)
    assert (told(study), study.profile["income"].n) == ({"sentinel": ["income"]}, N)


def test_numbers_held_as_text_are_read(rng):
    price = rng.lognormal(7, 1, N).round(2)
    study = study_of({"price": [f"${value:,.2f}" for value in price], "y": rng.normal(size=N)})
    assert told(study) == {"mistyped": ["price"]}
    assert study.profile["price"].mean == pytest.approx(price.mean())


def repeats(table):
    return [finding.value for finding in cv.analyze(table).findings if finding.kind == "duplicate_rows"]


def test_common_answers_and_early_stops_are_no_copies(rng):
    mood = rng.normal(size=N)
    answers = np.clip(np.rint(3 + mood + rng.normal(0, 0.6, (12, N))), 1, 5)
    answers[:, :80] = rng.integers(1, 6, 80)
    assert repeats({f"q{index}": row for index, row in enumerate(answers)}) == []

    scores = rng.normal(size=(8, N))
    scores[:, :150] = np.nan
    table = {"id": np.arange(N), "sex": rng.integers(0, 2, N)}
    assert repeats(table | {f"q{index}": row for index, row in enumerate(scores)}) == []


def test_copies_of_coarse_rows_are_still_found(rng):
    frame = pl.DataFrame({f"q{index}": rng.integers(1, 6, N) for index in range(20)})
    assert repeats(pl.concat([frame, frame.head(70)])) == [70]


def test_numbers_in_blocks_are_labels_whatever_their_name(rng):
    numbers = np.concatenate([30_001 + rng.choice(60, 36, replace=False), 32_000 + np.arange(4)])
    group = rng.choice(40, N, p=rng.dirichlet(np.full(40, 3)))
    alike = rng.normal(size=40)[group] + rng.normal(size=N)
    assert told(study_of({"prv": numbers[group], "y": alike})) == {"clustered": ["prv"]}
    assert told(study_of({"prv": numbers[group], "y": rng.normal(size=N)})) == {"coded": ["prv"]}


def test_a_flag_that_shares_its_stem_with_the_time_ends_it(rng):
    ends, stops = rng.exponential(5, (2, N))
    table = {
        "pgtime": np.minimum(ends, stops),
        "pgstat": (ends < stops) * 1,
        "marstat": rng.integers(0, 2, N),
    }
    assert study_of(table, "pgtime").structure.event == "pgstat"


def test_a_target_that_only_rises_is_a_series_if_other_columns_wander(rng):
    rising = rng.exponential(size=200).cumsum()
    wandering = dict(zip("abc", rng.normal(size=(3, 200)).cumsum(axis=1), strict=True))
    following = {name: rng.normal(rising, 20) for name in "abc"}
    assert "trend" in told(study_of(wandering | {"y": rising}))
    assert "trend" not in told(study_of(following | {"y": rising}))
