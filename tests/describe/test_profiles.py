import datetime
import json
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import covary as cv
from tests import reference

NAMES = ["mean", "sd", "min", "q1", "median", "q3", "max", "skewness", "kurtosis"]


def described(values, **options):
    return cv.profile({"x": values}, **options)["x"]


def statistics(column):
    return [getattr(column, name) for name in NAMES]


def by_scipy(x):
    shape = stats.skew(x, bias=False), stats.kurtosis(x, bias=False)
    return [x.mean(), x.std(ddof=1), *np.quantile(x, [0, 0.25, 0.5, 0.75, 1]), *shape]


@pytest.mark.parametrize("case", reference.r_cases("summary"))
def test_matches_r(case):
    column = cv.profile(reference.r_table(case["table"]))[case["columns"][0]]
    assert {name: getattr(column, name) for name in case["values"]} == pytest.approx(case["values"], rel=1e-9)


@pytest.mark.parametrize(
    "name", ["Lew", "Lottery", "Mavro", "Michelso", *(f"NumAcc{k}" for k in (1, 2, 3, 4))]
)
def test_nist_summaries_come_within_a_digit_of_the_ceiling(name):
    certified = reference.nist_certified()
    (column,) = cv.profile(reference.path(f"nist/{name}.csv")).profiles.values()
    expected = [float(certified["univariate"][name][statistic]) for statistic in ("mean", "sd")]
    assert_allclose([column.mean, column.sd], expected, rtol=10 ** (1 - certified["ceiling"][name]))


@given(st.lists(st.integers(-50, 50), min_size=4, max_size=45).filter(lambda values: len(set(values)) > 1))
def test_matches_scipy(values):
    x = np.array(values) / 4
    column = described([*x, None])
    assert_allclose(statistics(column), by_scipy(x), atol=1e-10)
    assert (column.n, column.missing, column.distinct) == (len(x), 1, len(set(x)))


@pytest.mark.parametrize("decimals", [1, 12])
def test_long_columns_match_scipy(decimals):
    x = np.random.default_rng(0).gamma(3, size=100_001).round(decimals)
    column = described(np.append(x, [np.nan] * 5))
    assert_allclose(statistics(column), by_scipy(x), rtol=1e-11)
    assert_allclose(column.within, [np.mean(np.abs(x - x.mean()) <= k * x.std(ddof=1)) for k in (1, 2, 3)])
    assert_array_equal(column.histogram.counts, np.histogram(x, column.histogram.edges)[0])
    assert (column.missing, column.distinct) == (5, len(np.unique(x)))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_units_keep_their_shape(unit):
    x = np.array([1, 2, 3, 5, 11.0])
    column = described(x * unit)
    assert_allclose([column.sd / unit, column.skewness, column.kurtosis], np.array(by_scipy(x))[[1, 7, 8]])


@pytest.mark.parametrize(
    ("shape", "peak"),
    [(stats.norm(5), 5), (stats.gamma(4), 3), (stats.expon(), 0), (stats.lognorm(0.5), np.exp(-0.25))],
)
def test_the_mode_of_a_measurement_is_its_densitys_peak(shape, peak):
    assert described(shape.rvs(20_000, random_state=1)).mode == pytest.approx(peak, abs=0.15 * shape.std())


def test_the_mode_of_counts_or_a_mass_of_zeros_is_the_commonest_value():
    assert described([1, 2, 2, 3, 7]).mode == 2
    assert described(np.maximum(np.random.default_rng(2).normal(size=1000), 0)).mode == 0


@given(st.lists(st.integers(-(10**6), 10**6), min_size=3, max_size=40, unique=True))
def test_whole_numbers_get_whole_bins_of_one_width(values):
    histogram = described(values).histogram
    assert (histogram.edges % 1 == 0).all()
    assert len(set(np.diff(histogram.edges))) == 1
    assert_array_equal(histogram.counts, np.histogram(values, histogram.edges)[0])


def test_a_power_law_is_fitted_only_where_it_holds():
    rng = np.random.default_rng(3)
    sizes = rng.pareto(1.5, 20_000) + 1
    tail = described(sizes).tail
    assert tail.exponent == pytest.approx(2.5, abs=0.1)
    assert tail.top_10 == pytest.approx(np.sort(sizes)[-2000:].sum() / sizes.sum())
    assert described(rng.zipf(2.2, 20_000)).tail.exponent == pytest.approx(2.2, abs=0.1)
    assert np.isnan(
        [described(draw(size=20_000)).tail.exponent for draw in (rng.lognormal, rng.exponential)]
    ).all()


def test_levels_dates_and_identifiers(make_frame):
    days = [datetime.datetime(2024, 1, 1, 12) + datetime.timedelta(days=k) for k in range(60)]
    result = cv.profile(
        make_frame(
            {
                "site": ["NA", "None", "NA", "x", None, "NA"] * 10,
                "day": days,
                "ref": [f"R{k}" for k in range(60)],
            }
        )
    )
    assert result["site"].top == [("NA", 30), ("None", 10), ("x", 10)]
    assert (result["day"].min, result["day"].max, result["day"].range) == (days[0], days[-1], 59)
    assert (result["ref"].kind, result["ref"].distinct) == ("identifier", 60)
    assert (
        json.loads(json.dumps(result.to_dict(), allow_nan=False))["profiles"]["day"]["min"]
        == "2024-01-01T12:00:00"
    )
    assert len(result.to_frame()) == 3
    assert len(result.plot().to_dict()["concat"]) == 2


def test_counts_as_weights_repeat_rows():
    weighted = cv.profile({"x": [1.5, 2, 7, 9, 4], "count": [3, 1, 4, 2, 0]}, weights="count")["x"]
    assert_allclose(statistics(weighted), by_scipy(np.repeat([1.5, 2, 7, 9], [3, 1, 4, 2])))


def test_probabilities_describe_a_population():
    die = cv.profile({"face": range(1, 7), "p": [1 / 6] * 6}, weights="p")["face"]
    assert_allclose([die.mean, die.variance, die.median, die.q1], [3.5, 35 / 12, 3.5, 2])


def test_groups_keep_the_tables_kinds_and_its_missing_values():
    table = pl.DataFrame({"g": ["a", "a", "b", "b", None], "x": [1.0, 1, 2.5, 4, 9]})
    result = cv.profile(table, by="g")
    assert {level: group["x"].mean for level, group in result.groups.items()} == {"a": 1, "b": 3.25, None: 9}
    assert result.groups["a"]["x"].kind == "continuous"
    assert len(result.plot("box").to_dict()["concat"]) == 1


def test_what_is_undefined_has_a_reason():
    text = str(cv.profile({"one": [1.5], "none": [None]}))
    assert "too few values" in text
    assert "no values" in text


@pytest.mark.parametrize("levels", [3, 13, 3000])
def test_the_commonest_levels_match_a_plain_count(levels):
    codes = np.random.default_rng(levels).integers(0, levels, 20_000)
    words = [f"é{code}" if code % 2 else f"Z{code}" for code in codes]
    expected = sorted(Counter(words).items(), key=lambda item: (-item[1], item[0]))[:12]
    assert cv.profile(pl.DataFrame({"word": words}))["word"].top == expected


def test_an_order_counts_from_one_in_its_statistics_and_groups(tmp_path):
    pl.DataFrame({"size": list("MSMLL"), "x": [1, 2, 3, 4, 6]}).write_parquet(tmp_path / "t.parquet")
    kinds = {"size": list("SML")}
    for table in (tmp_path / "t.parquet", cv.scan(tmp_path / "t.parquet")):
        size = cv.profile(table, kinds=kinds)["size"]
        assert (size.mean, size.min, size.top) == (2.2, 1, [("M", 2), ("L", 2), ("S", 1)])
        groups = cv.profile(table, kinds=kinds, by="size").groups
        assert {level: group["x"].mean for level, group in groups.items()} == {"S": 2, "M": 2, "L": 5}


def test_excluded_columns_are_not_described():
    table = {"x": [1, 2, 4], "y": [3, 9, 4], "site": list("aab")}
    assert cv.profile(table, exclude="y").columns == ["x", "site"]
    assert cv.profile(table, columns=["x", "y"], exclude=["x"]).columns == ["y"]
    assert cv.profile(table, by="site", exclude="x").columns == ["y"]
    with pytest.raises(cv.CovaryError, match="'z' is not in the table"):
        cv.profile(table, exclude="z")


def test_a_box_plot_draws_the_quartiles_and_whiskers():
    (box,) = described([1.5, 2, 3, 4, 40]).plot("box").to_dict()["datasets"].popitem()[1]
    assert box == {"group": "", "min": 1.5, "q1": 2, "median": 3, "q3": 4, "max": 40, "low": 1.5, "high": 4}
