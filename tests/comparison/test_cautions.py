"""What is refused, what is NaN, and what is said to weaken the answer."""

import math

import numpy as np
import pytest

import covary as cv
from tests.comparison.tables import clinic, codes

TABLE = clinic()


def simple(rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    return rng, rng.random(rows) < 0.5, rng.normal(size=rows), rng.normal(size=rows)


def note(result, code):
    return next(each for each in result.notes if each.code == code)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by": "one"}, "only one group"),
        ({"by": "y"}, "both target and by"),
        ({"given": ["age", "arm"]}, "both by and given"),
        ({"given": "y"}, "both target and given"),
        ({"given": "site", "absorb": "site"}, "both given and absorb"),
        ({"given": "empty"}, "Too few rows.*'empty'"),
        ({"by": "name"}, "600 groups"),
        ({"by": None}, "by must name a column"),
        ({"target": "site"}, "6 classes with no order"),
        ({"target": "one"}, "constant"),
        ({"reference": "z"}, "not a level"),
        ({"by": "age", "reference": 50}, "one slope"),
        ({"se": "classical", "cluster": "ward"}, "independent"),
    ],
    ids=str,
)
def test_a_bad_question_is_refused_with_its_cause(options, cause):
    table = TABLE.assign(one="x", empty=np.nan, name=[f"n{row}" for row in range(600)])
    with pytest.raises(cv.CovaryError, match=cause):
        cv.compare(table, **{"target": "y", "by": "arm"} | options)


@pytest.mark.parametrize("keyword", ["given", "absorb"])
@pytest.mark.parametrize(("reference", "unknown"), [("a", ["c"]), ("c", ["a", "b"])])
def test_a_group_that_a_column_determines_has_no_adjusted_difference(keyword, reference, unknown):
    table = TABLE.assign(site=TABLE.site.where(TABLE.arm != "c", "own"))
    result = cv.compare(table, "y", "arm", reference=reference, **{keyword: "site"})

    assert [level for level in result if math.isnan(result[level].adjusted.estimate)] == unknown
    lost = result[unknown[0]]
    assert lost.crude.se > 0
    assert np.isnan([lost.robustness, *lost.range, lost.explained["site"]]).all()
    assert "determined by 'site'" in lost.reason
    assert lost.reason in note(result, "not_estimable")


def test_clusters_that_are_the_groups_give_no_error():
    result = cv.compare(TABLE, "y", "sex", "age", cluster="sex")
    (difference,) = result.differences.values()
    assert np.isnan([difference.crude.p, difference.adjusted.p, difference.explained["age"].se]).all()
    assert "one cluster" in difference.reason


def test_a_group_of_one_row_has_no_interval_and_is_noted():
    result = cv.compare(TABLE.assign(arm=TABLE.arm.where(TABLE.index > 0, "d")), "y", "arm", "age")
    assert math.isnan(result["d"].adjusted.se)
    assert result["b"].adjusted.se > 0
    assert "'d'" in note(result, "small_groups")


def test_every_figure_uses_the_same_rows():
    table = TABLE.assign(age=TABLE.age.where(TABLE.index % 4 > 0))
    result = cv.compare(table, "y", "arm", "age", reference="a")
    means = table.dropna().groupby("arm").y.mean()
    assert result.n == 450
    assert result["b"].crude.estimate == pytest.approx(means["b"] - means["a"])
    assert "150 rows (25%)" in note(result, "rows_dropped")


@pytest.mark.parametrize("share", [0.5, 0.01])
def test_groups_that_barely_overlap_are_noted(share):
    rng, _, x, noise = simple()
    group = rng.random(3000) < share
    result = cv.compare({"g": group, "x": x + 4 * group, "y": x + noise}, "y", "g", "x")
    assert "'x'" in note(result, "poor_overlap")
    assert "overlap" in result.text


@pytest.mark.parametrize("is_category", [False, True])
def test_a_difference_that_varies_is_noted(is_category):
    rng, group, x, noise = simple()
    table = {"g": group, "x": np.where(x > 0, "hi", "lo") if is_category else x, "z": rng.normal(size=3000)}
    result = cv.compare(table | {"y": group * (x > 0) + noise}, "y", "g", ["x", "z"])
    assert [each.fields["column"] for each in result.notes] == ["x"]


def test_a_slope_that_varies_is_noted():
    _, group, x, noise = simple()
    result = cv.compare({"g": group, "x": x, "y": x * group + noise}, "y", "x", "g")
    assert "varying_difference" in codes(result)


@pytest.mark.parametrize("label", [int, "school {}".format])
def test_rows_that_come_in_groups_are_noted(label):
    rng, _, _, noise = simple()
    unit = rng.integers(0, 60, 3000)
    table = {"g": unit < 30, "unit": list(map(label, unit)), "y": rng.normal(size=60)[unit] + noise}
    assert "cluster='unit'" in note(cv.compare(table, "y", "g"), "unclustered")
    assert cv.compare(table, "y", "g", cluster="unit").notes == []


@pytest.mark.parametrize("seed", range(10))
def test_a_sound_comparison_has_no_notes(seed):
    rng, group, x, noise = simple(seed=seed)
    age = rng.integers(20, 80, 3000) + 5 * group
    table = {"g": group, "x": x + group / 2, "site": rng.choice(list("abcdefghij"), 3000), "age": age}
    table["y"] = x + age / 20 + group + noise * (1 + group)
    assert cv.compare(table, "y", "g", ["x", "site"]).notes == []


def test_candidates_are_ranked_and_never_added():
    rng, group, strong, noise = simple()
    weak, cause_only, group_only, bent = rng.normal(size=(4, 3000))
    table = {
        "g": group,
        "group_only": group_only + group,
        "cause_only": cause_only,
        "weak": np.where(rng.random(3000) < 0.1, np.nan, weak + group / 3),
        "strong": strong + 2 * group,
        "bent": bent * (1 + group / 2),
        "renamed": np.where(group, "p", "q"),
        "broken": np.append(noise[1:], np.inf),
    }
    table["y"] = table["strong"] + weak + group / 3 + cause_only + 0.7 * table["bent"] ** 2 + noise
    result = cv.compare(table, "y", "g", reference=False)

    assert result.candidates == ["strong", "bent", "weak"]
    assert result[True].adjusted.estimate == pytest.approx(result[True].crude.estimate)
    held = cv.compare(table, "y", "g", "strong", reference=False, exclude="bent")
    assert result.shifts["strong"][True] == pytest.approx(-held[True].explained["strong"])
    assert held.candidates == ["weak"]


def test_the_parts_of_the_target_and_its_copies_are_no_candidates():
    rng, group, ability, noise = simple()
    reading, maths = ability + group + rng.normal(size=(2, 3000)) / 4
    score = np.round((reading + maths) / 2, 3)
    table = {"g": group, "score": score, "reading": reading, "maths": maths, "scaled": np.exp(score)}
    result = cv.compare(table | {"income": ability + group + noise}, "score", "g")
    assert result.candidates == ["income"]
    assert note(result, "restated_target").fields["columns"] == ["scaled", "reading", "maths"]


def test_a_grade_or_a_measure_that_every_group_shares_is_no_cluster():
    rng, group, _, noise = simple()
    grade = rng.binomial(9, 0.3 + 0.3 * group)
    months = np.where(rng.random(3000) < 0.1 + 0.2 * group, 1, rng.integers(2, 73, 3000))
    table = {"g": group, "grade": np.array(list("abcdefghij"))[grade], "months": months}
    result = cv.compare(table | {"y": grade - 2 * np.log(months) + noise}, "y", "g")
    assert "unclustered" not in codes(result)
    assert sorted(result.candidates) == ["grade", "months"]


def test_a_varying_slope_is_told_by_the_least_squares_slopes_of_its_strata():
    _, group, x, noise = simple()
    x = np.exp(x)
    y = np.log(x) * (1 + 2 * group) + noise
    fields = note(cv.compare({"g": group, "x": x, "y": y}, "y", "x", "g"), "varying_difference").fields
    slopes = [np.polyfit(x[rows], y[rows], 1)[0] for rows in (~group, group)]
    assert [float(fields["least"]), float(fields["greatest"])] == pytest.approx(slopes, abs=0.01)


def test_groups_that_barely_overlap_share_one_note_and_numbered_groups_are_called_groups():
    rng, _, x, noise = simple()
    group = rng.integers(1, 4, 3000)
    result = cv.compare({"g": group, "x": x + 4 * group, "y": x + noise}, "y", "g", "x", reference=1)
    (overlap,) = (each for each in result.notes if each.code == "poor_overlap")
    assert "of group 3 have" in overlap
    assert overlap.endswith("The same goes for group 2.")
    assert "compared with group 1" in result.text


def test_a_date_is_no_candidate_when_the_groups_are_its_periods():
    rng, _, x, noise = simple()
    day = rng.uniform(0, 60, 3000)
    table = {"month": day >= 30, "day": day, "x": x + day / 60}
    assert cv.compare(
        table | {"y": day / 10 + table["x"] + noise}, "y", "month", curves=False
    ).candidates == ["x"]


@pytest.mark.simulation
def test_a_constant_slope_on_a_skewed_number_is_seldom_said_to_vary():
    def is_said_to_vary(rng):
        x = rng.lognormal(size=400)
        table = {"x": x, "g": rng.choice(list("abcd"), 400), "y": x + rng.normal(size=400) * (1 + x / 2)}
        return "varying_difference" in codes(cv.compare(table, "y", "x", "g"))

    assert np.mean(list(map(is_said_to_vary, np.random.default_rng(0).spawn(200)))) <= 0.02
