"""The figures, against statsmodels, SciPy, `regress` and naive twins."""

import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

import covary as cv
from covary.comparison.fit.sensitivity import robustness_value
from tests.comparison.tables import clinic, codes, figures

TABLE = clinic()
GIVEN = ["age", "sex", "site"]


def lines(table=TABLE, given=GIVEN, **options):
    return cv.compare(table, "y", "arm", given, **{"reference": "a", "curves": False} | options)


def test_parts_may_pull_opposite_ways():
    d, x, z = (np.array(list(digits), int) for digits in ["00001111", "01011212", "00110001"])
    result = cv.compare({"d": d, "x": x, "z": z, "y": d + 2 * x + 4 * z}, "y", "d", ["x", "z"])[1]
    assert (result.crude.estimate, result.adjusted.estimate) == pytest.approx((2, 1))
    assert result.explained == pytest.approx({"x": 2, "z": -1})
    assert (result.adjusted.se, result.robustness) == (0, 1)


def test_the_robustness_value_of_the_published_example():
    assert robustness_value(np.array(4.18445**2 / 783)) == pytest.approx(0.13878, abs=5e-6)


def test_a_total_can_fall_while_every_rate_rises():
    cells = [("old", "x", 500, 50), ("old", "y", 500, 10), ("new", "x", 200, 22), ("new", "y", 800, 24)]
    rows = [
        (period, channel, sold, 100 * count)
        for period, channel, visits, sales in cells
        for sold, count in [(True, sales), (False, visits - sales)]
    ]
    table = pd.DataFrame(rows, columns=["period", "channel", "sold", "n"])
    result = cv.compare(
        table, "sold", "period", "channel", weights="n", weight_kind="frequency", reference="old"
    )

    new = result["new"]
    assert (new.crude.estimate, new.adjusted.estimate, new.explained["channel"]) == pytest.approx(
        (-0.014, 0.01, -0.024)
    )
    assert "1.40 percentage points lower" in result.text
    assert "reverses: it is 1.00 percentage points higher" in result.text


def test_with_nothing_given_it_is_welchs_test():
    table = TABLE[TABLE.arm != "b"].head(25)
    expected = stats.ttest_ind(table.y[table.arm == "c"], table.y[table.arm == "a"], equal_var=False)
    result = cv.compare(table, "y", "arm", reference="a")["c"]
    assert_allclose(
        [result.crude.p, result.crude.ci_low], [expected.pvalue, expected.confidence_interval().low]
    )
    assert vars(result.adjusted) == pytest.approx(vars(result.crude))


def test_intervals_and_tests_allow_for_the_number_of_groups():
    fit = smf.ols("y ~ arm + age + sex + site", TABLE).fit(cov_type="HC1", use_t=True)
    adjusted = lines(se="hc1")["c"].adjusted
    assert adjusted.p == pytest.approx(1 - (1 - fit.pvalues["arm[T.c]"]) ** 2)
    assert_allclose([adjusted.ci_low, adjusted.ci_high], fit.conf_int(1 - 0.95**0.5).loc["arm[T.c]"])


@pytest.mark.parametrize("absorb", [None, ["site"], ["site", "day"]])
@pytest.mark.parametrize(
    "options",
    [
        {"se": "hc1"},
        {"se": "hc3"},
        {"se": "classical"},
        {"cluster": "ward"},
        {"cluster": "ward", "se": "hc1", "weights": "w"},
        {"cluster": ["ward", "day"]},
        {"se": "hc1", "weights": "w", "weight_kind": "sampling"},
        {"se": "hc1", "weights": "w", "weight_kind": "frequency"},
    ],
    ids=str,
)
def test_the_differences_are_those_of_regress(options, absorb):
    result = lines(given=["age", "sex"], absorb=absorb, **options)
    crude = cv.regress(TABLE, "y", ["arm"], reference={"arm": "a"}, **options)
    adjusted = cv.regress(TABLE, "y", ["arm", "age", "sex"], reference={"arm": "a"}, absorb=absorb, **options)
    for level, (name, model) in itertools.product("bc", [("crude", crude), ("adjusted", adjusted)]):
        found, expected = getattr(result[level], name), model[f"arm={level}"]
        assert_allclose([found.estimate, found.se], [expected.estimate, expected.se], rtol=1e-6)


def test_adjusted_means_are_those_of_regress():
    expected = cv.regress(TABLE, "y", ["arm", *GIVEN], se="hc1").means("arm")
    for level, mean in lines(se="hc1").means.items():
        assert_allclose(
            [mean.adjusted.estimate, mean.adjusted.se], [expected[level].estimate, expected[level].se]
        )
        assert mean.crude.estimate == pytest.approx(TABLE.y[TABLE.arm == level].mean())


@pytest.mark.parametrize("absorb", [["site"], ["day", "site"]])
def test_absorbed_columns_explain_what_their_dummies_do(absorb):
    absorbed = lines(given=["age", "sex"], absorb=absorb, weights="w")
    assert_allclose(figures(absorbed), figures(lines(given=["age", "sex", *absorb], weights="w")), rtol=1e-6)


def test_nested_absorbed_columns_share_one_part():
    result = lines(given=["age"], absorb=["site", "ward"])["b"]
    expected = lines(given=["age", "ward"])["b"].explained["ward"]
    part = result.explained["ward and site"]
    assert_allclose([part, part.se], [expected, expected.se], rtol=1e-6)


def test_a_parts_error_is_the_infinitesimal_jackknifes():
    table = TABLE.head(120)
    design = pd.get_dummies(table[["age", "arm", "sex"]], drop_first=True).assign(one=1).to_numpy(float)

    def part_of_age(weights):
        root = np.sqrt(weights)
        slope = np.linalg.lstsq(design * root[:, None], table.y * root)[0][0]
        b, a = (np.average(table.age, weights=weights * (table.arm == arm)) for arm in "ba")
        return slope * (b - a)

    moves = [(part_of_age(1 + step) - part_of_age(1 - step)) / 2e-5 for step in 1e-5 * np.eye(120)]
    part = lines(table, ["age", "sex"], se="hc1")["b"].explained["age"]
    assert part.se == pytest.approx(np.linalg.norm(moves) * np.sqrt(120 / 115), rel=1e-6)


def test_the_strongest_column_is_measured_by_partial_r2():
    def partial_r2(left, rest):
        return (
            1
            - smf.ols(f"{left} ~ {rest} + age", table).fit().ssr
            / smf.ols(f"{left} ~ {rest}", table).fit().ssr
        )

    table = TABLE.assign(c=1.0 * (TABLE.arm == "c"), b=1.0 * (TABLE.arm == "b"))
    strongest = lines(given=["age", "sex"])["c"].strongest
    assert strongest.column == "age"
    assert_allclose(
        [strongest.group_share, strongest.target_share],
        [partial_r2("c", "b + sex"), partial_r2("y", "arm + sex")],
    )


def test_counted_rows_are_repeated_rows():
    counted = cv.compare(TABLE, "y", "arm", GIVEN, weights="w", weight_kind="frequency")
    repeated = cv.compare(TABLE.loc[TABLE.index.repeat(TABLE.w)], "y", "arm", GIVEN)
    assert counted.n == repeated.n
    assert_allclose(figures(counted), figures(repeated), rtol=1e-7)
    assert counted.balance["age"][0].sd == pytest.approx(repeated.balance["age"][0].sd)


def test_the_scale_of_other_weights_changes_nothing():
    assert_allclose(figures(lines(TABLE.assign(w=TABLE.w * 1000), weights="w")), figures(lines(weights="w")))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_units_and_offsets_change_nothing(scale):
    table = TABLE.assign(age=TABLE.age.round())
    moved = table.assign(y=table.y * scale, age=table.age + 1e12)
    assert_allclose(figures(lines(moved, curves=True)) / scale, figures(lines(table, curves=True)), rtol=1e-4)


def test_the_order_of_columns_that_repeat_one_another_changes_nothing():
    table = TABLE.assign(months=12 * TABLE.age)
    given = ["age", "months", "site", "ward"]
    result = lines(table, given)
    assert_allclose(figures(result), figures(lines(table, given[::-1])))
    assert sum(result["b"].explained.values()) == pytest.approx(
        result["b"].crude.estimate - result["b"].adjusted.estimate
    )
    assert "aliased_columns" in codes(result)


def test_the_range_holds_absorbed_columns_fixed_throughout():
    formulas = [f"y ~ arm + site {terms}" for terms in ["", "+ age", "+ sex", "+ age + sex"]]
    differences = [smf.ols(formula, TABLE).fit().params["arm[T.b]"] for formula in formulas]
    assert_allclose(
        lines(given=["age", "sex"], absorb="site")["b"].range, [min(differences), max(differences)]
    )


def test_too_many_subsets_are_searched_and_that_is_said():
    rng = np.random.default_rng(0)
    group = rng.random(2000) < 0.5
    x = rng.normal(size=(30, 2000)) + 0.2 * group
    signs = np.resize([1, -1], 30)
    table = {"y": signs @ x, "group": group} | {f"x{index}": values for index, values in enumerate(x)}
    table["y"] += rng.normal(size=2000)
    result = cv.compare(table, "y", "group", list(table)[2:], curves=False, reference=False)

    design = np.column_stack([group, np.ones(2000), x[signs < 0].T])
    assert result[True].range[1] >= np.linalg.lstsq(design, table["y"])[0][0] - 1e-9
    assert "subsets_searched" in codes(result)


@pytest.mark.parametrize(
    "shape", [np.square, np.abs, lambda x: 2 * np.sin(2 * x), lambda x: 2 * np.tanh(3 * x)]
)
def test_a_curve_holds_fixed_what_a_line_cannot(shape):
    rng = np.random.default_rng(1)
    x = rng.normal(size=10_000)
    table = {
        "x": x,
        "group": shape(x) + rng.normal(size=10_000) > 1.2,
        "y": shape(x) + rng.normal(size=10_000),
    }
    curved, straight = (cv.compare(table, "y", "group", "x", curves=curves)[True] for curves in (True, False))
    assert abs(curved.adjusted.estimate) < 2.5 * curved.adjusted.se
    assert abs(straight.adjusted.estimate) > 2.5 * straight.adjusted.se


def test_a_number_of_many_values_gives_one_slope():
    result = cv.compare(TABLE, "y", "age", ["sex", "site"])
    for estimate, formula in [
        (result["age"].crude, "y ~ age"),
        (result["age"].adjusted, "y ~ age + sex + site"),
    ]:
        fit = smf.ols(formula, TABLE).fit(cov_type="HC1")
        assert_allclose([estimate.estimate, estimate.se], [fit.params["age"], fit.bse["age"]])
    assert (result.reference, result.means) == (None, {})
    older = TABLE[TABLE.age > TABLE.age.median()]
    assert result.balance["sex"][1].mean["upper half"] == pytest.approx((older.sex == "m").mean())


def test_a_number_of_few_values_names_groups():
    assert list(cv.compare(TABLE, "y", "w", reference=1)) == [2, 3, 4]
    assert list(cv.compare(TABLE, "y", "w", kinds={"w": "continuous"})) == ["w"]


def test_two_classes_give_a_difference_in_shares():
    shares = (TABLE.sex == "f").groupby(TABLE.arm).mean()
    result = cv.compare(TABLE, "sex", "arm", reference="a", positive="f")
    assert result["c"].crude.estimate == pytest.approx(shares["c"] - shares["a"])


def test_a_small_group_without_events_is_not_certain():
    table = {"died": [0] * 8 + [1] * 200 + [0] * 800, "ward": ["small"] * 8 + ["large"] * 1000}
    assert cv.compare(table, "died", "ward")["small"].crude.p > 0.05


def test_the_balance_table_matches_pandas():
    balance = lines().balance
    ages = TABLE.groupby("arm").age
    (age,) = balance["age"]
    assert (age.mean, age.sd) == (pytest.approx(dict(ages.mean())), pytest.approx(dict(ages.std())))
    pooled = np.sqrt((ages.var()["c"] + ages.var()["a"]) / 2)
    assert age.standardized["c"] == pytest.approx((ages.mean()["c"] - ages.mean()["a"]) / pooled)
    assert balance["sex"][1].mean == pytest.approx(dict((TABLE.sex == "m").groupby(TABLE.arm).mean()))


@pytest.mark.simulation
def test_many_small_equal_groups_seldom_raise_a_false_alarm():
    rng = np.random.default_rng(0)
    group = np.repeat(list("abcdefghi"), [200] + [5] * 8)
    alarms = 0
    for _ in range(300):
        x, noise = rng.normal(size=(2, 240))
        result = cv.compare(
            {"g": group, "x": x, "y": x + noise * np.where(group == "a", 1, 2)}, "y", "g", "x"
        )
        alarms += min(result[level].adjusted.p for level in result) < 0.05
    assert alarms <= 24


@pytest.mark.simulation
@pytest.mark.parametrize("options", [{}, {"cluster": "ward"}, {"absorb": "site"}], ids=str)
def test_a_parts_interval_covers(options):
    parts = [lines(clinic(400, seed), ["age"], **options)["c"].explained["age"] for seed in range(150)]
    truth = np.mean(parts)
    assert 0.9 <= np.mean([part.ci_low < truth < part.ci_high for part in parts]) < 1
