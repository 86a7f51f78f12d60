import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

import covary as cv
from covary.cli import main
from covary.subgroups import discovery
from covary.subgroups.conditions import Rule
from tests import reference
from tests.subgroups.tables import NORTHERN_ELDERS, jaccard, members, people, planted

TABLE = planted()


def figures(result):
    return [(s.text, s.n, s.n_held_out, f"{s.mean:.9g} {s.se:.9g} {s.p:.6g}") for s in result.segments]


@pytest.fixture
def searched(monkeypatch):
    """The indices of the rows that the last search saw."""
    indices = []
    draw = discovery.draw_search_rows

    def recording(*arguments):
        drawn = draw(*arguments)
        indices[:] = drawn[0]
        return drawn

    monkeypatch.setattr(discovery, "draw_search_rows", recording)
    return indices


def test_one_planted_segment_gives_one_and_not_its_children_parents_or_mirror_image():
    (segment,) = cv.segments(TABLE, "y").segments
    assert segment.text == "age ≥ 60 and region = 'north'"
    assert segment.columns == ["age", "region"]
    assert_array_equal(segment.contains(TABLE), members(TABLE))
    assert segment.n == members(TABLE).sum()
    assert segment.ci_low < 2 < segment.ci_high


def test_a_cut_that_is_not_round_leaves_no_sliver():
    table = planted(pl.col("score") > 0.637, effect=5, rows=20_000)
    assert len(cv.segments(table, "y").segments) == 1


def test_a_copy_of_a_column_gives_no_second_segment():
    table = TABLE.with_columns(born=2024 - pl.col("age"), area=pl.col("region").str.to_uppercase())
    assert len(cv.segments(table, "y").segments) == 1


def test_a_slope_gives_its_two_ends_and_no_staircase():
    table = people().with_columns(y=pl.col("y") + 2 * pl.col("score"))
    assert sorted(np.sign(segment.mean) for segment in cv.segments(table, "y").segments) == [-1, 1]


def test_two_facts_give_two_segments_the_stronger_first():
    low = pl.col("member") & (pl.col("spend") >= 100)
    table = TABLE.with_columns(y=pl.col("y") - low)
    first, second = cv.segments(table, "y").segments
    assert jaccard(first.contains(table), members(table)) > 0.9
    assert jaccard(second.contains(table), members(table, low)) > 0.9
    assert [segment.text for segment in cv.segments(table, "y", k=1).segments] == [first.text]


def test_depth_and_min_share_are_kept():
    assert {len(segment.columns) for segment in cv.segments(TABLE, "y", depth=1).segments} == {1}
    assert min(segment.n for segment in cv.segments(TABLE, "y", min_share=0.2).segments) >= 0.2 * len(TABLE)


def test_the_telephone_customers_who_leave():
    table = pl.read_parquet(reference.path("lessons/telco.parquet"))
    result = cv.segments(table, "Churn")
    first_year = (
        (pl.col("Contract") == "Month-to-month")
        & (pl.col("InternetService") == "Fiber optic")
        & (pl.col("tenure") <= 12)
    )
    assert result.overall == pytest.approx((table["Churn"] == "Yes").mean())
    assert result[0].ci_low < 0.70 < result[0].ci_high
    assert jaccard(result[0].contains(table), members(table, first_year)) > 0.75


def test_the_estimate_is_that_of_the_rows_which_the_search_never_saw(searched):
    segment = cv.segments(TABLE, "y")[0]
    held_out = np.delete(TABLE["y"].to_numpy(), searched)[np.delete(members(TABLE), searched)]
    assert segment.n_held_out == len(held_out)
    assert_allclose([segment.mean, segment.se], [held_out.mean(), stats.sem(held_out)])
    assert_allclose([segment.ci_low, segment.ci_high], stats.ttest_1samp(held_out, 0).confidence_interval())


def test_a_share_has_wilsons_interval(searched):
    table = TABLE.with_columns(pl.col("y") > 1.5)
    segment = cv.segments(table, "y")[0]
    held_out = np.delete(table["y"].to_numpy(), searched)[np.delete(segment.contains(table), searched)]
    expected = proportion_confint(held_out.sum(), len(held_out), method="wilson")
    assert_allclose([segment.ci_low, segment.ci_high], expected)


@pytest.mark.parametrize(("kind", "errors"), [(None, "HC0"), ("sampling", "HC0"), ("precision", "nonrobust")])
def test_weights_give_the_errors_of_weighted_least_squares(kind, errors, searched):
    table = TABLE.with_columns(w=np.random.default_rng(1).uniform(100, 500, len(TABLE)))
    segment = cv.segments(table, "y", weights="w", weight_kind=kind)[0]
    y, w = np.delete(table["y", "w"].to_numpy(), searched, 0)[np.delete(segment.contains(table), searched)].T
    fit = sm.WLS(y, np.ones(len(y)), w).fit(cov_type=errors)
    kish = w.sum() ** 2 / (w @ w)
    correction = np.sqrt(kish / (kish - 1)) if errors == "HC0" else 1
    assert_allclose([segment.mean, segment.se], [fit.params[0], fit.bse[0] * correction])


def test_frequencies_are_repeated_rows():
    rows = TABLE.select("region", "member", age=pl.col("age") // 10 * 10, y=pl.col("y") > 1.5)
    counted = cv.segments(rows.group_by(pl.all()).len(), "y", weights="len", weight_kind="frequency")
    assert figures(counted) == figures(cv.segments(rows, "y"))
    assert_array_equal(counted[0].contains(rows), members(rows))


def test_clusters_are_held_out_whole_and_widen_the_interval(searched):
    rng = np.random.default_rng(2)
    site = rng.integers(80, size=len(TABLE))
    table = TABLE.with_columns(site=site, y=pl.col("y") + rng.normal(size=80)[site])
    segment = cv.segments(table, "y", cluster="site")[0]
    assert not set(site[searched]) & set(np.delete(site, searched))

    inside = np.delete(segment.contains(table), searched)
    y, groups = np.delete(table["y", "site"].to_numpy(), searched, 0)[inside].T
    left_out = np.array([y[groups != group].mean() for group in np.unique(groups)])
    assert_allclose([segment.mean, segment.se], [y.mean(), np.linalg.norm(left_out - y.mean())])


@pytest.mark.parametrize("rule", [NORTHERN_ELDERS, pl.col("size") > 0.7], ids=["of rows", "of clusters"])
def test_the_clusters_own_levels_do_not_distract_the_search(rule):
    rng = np.random.default_rng(4)
    site = rng.integers(200, size=len(TABLE))
    size, height, level = rng.random((3, 200))[:, site]
    table = people().with_columns(site=site, size=size, height=height)
    table = table.with_columns(y=pl.col("y") + 3 * pl.Series(level) + 2 * rule)
    (segment,) = cv.segments(table, "y", cluster="site").segments
    assert jaccard(segment.contains(table), members(table, rule)) > 0.8


def test_the_order_of_rows_and_columns_changes_nothing():
    shuffled = TABLE.sample(fraction=1, shuffle=True, seed=0).select(reversed(TABLE.columns))
    assert figures(cv.segments(shuffled, "y")) == figures(cv.segments(TABLE, "y"))


def test_every_library_gives_the_same_answer(make_frame):
    frame = make_frame(TABLE.to_dict(as_series=False))
    assert figures(cv.segments(frame, "y")) == figures(cv.segments(TABLE, "y"))


@pytest.mark.parametrize(("unit", "origin"), [(1e300, 0), (1e-300, 0), (1, 1e12)])
def test_extreme_units_of_the_target_leave_the_segment_as_it_is(unit, origin):
    (segment,) = cv.segments(TABLE.with_columns(pl.col("y") * unit + origin), "y").segments
    assert_array_equal(segment.contains(TABLE), members(TABLE))
    assert segment.se / unit == pytest.approx(segment.n_held_out**-0.5, rel=0.15)


def test_rows_without_a_target_are_left_out_and_counted():
    result = cv.segments(TABLE.with_columns(y=pl.when("member").then("y")), "y")
    assert result.n == TABLE["member"].sum()
    assert result[0].n == members(TABLE, NORTHERN_ELDERS & pl.col("member")).sum()
    assert f"Left out {len(TABLE) - result.n:,} rows with a missing value in 'y'." in result.notes


def test_each_of_several_classes_can_have_a_segment():
    choice = np.random.default_rng(3).choice(["bus", "car", "train"], len(TABLE))
    young = pl.col("age") < 30
    mode = pl.when(NORTHERN_ELDERS).then(pl.lit("car")).when(young).then(pl.lit("bus")).otherwise("y")
    result = cv.segments(TABLE.with_columns(y=choice).with_columns(y=mode), "y")
    assert {segment.level: segment.text for segment in result.segments} == {
        "bus": "age < 30",
        "car": "age ≥ 60 and region = 'north'",
    }
    assert sum(result.overall.values()) == pytest.approx(1)


def test_a_result_is_shown_every_way():
    result = cv.segments(TABLE, "y")
    assert result[0].text in str(result)
    assert result[0].text in str(result.explain())
    assert result.to_frame()["mean"].to_list() == [result[0].mean]
    assert result.to_dict()["segments"][0]["ci_low"] == result[0].ci_low
    assert result.plot().to_dict()["layer"]


def test_no_segment_is_an_answer():
    result = cv.segments(people(seed=1), "y")
    assert result.segments == []
    assert "No segment stands out" in str(result)
    assert result.plot().to_dict()["layer"]


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"depth": 0}, "not_whole"),
        ({"depth": 7}, "out_of_range"),
        ({"k": 0}, "not_whole"),
        ({"min_share": 5}, "out_of_range"),
        ({"weights": "y"}, "two_roles"),
        ({"weights": "score"}, "negative_weight"),
        ({"cluster": "region"}, "too_few_clusters"),
        ({"columns": "y"}, "too_few_columns"),
    ],
)
def test_bad_options_are_refused(options, code):
    with pytest.raises(cv.CovaryError) as raised:
        cv.segments(TABLE, "y", **options)
    assert raised.value.code == code


def test_the_command_gives_the_same_answer(tmp_path, capsys):
    TABLE.write_parquet(path := tmp_path / "people.parquet")
    with pytest.raises(SystemExit, match="0"):
        main(["segments", str(path), "-t", "y", "--depth", "1", "--exclude", "spend", "--json"])
    assert json.loads(capsys.readouterr().out) == cv.segments(TABLE, "y", depth=1, exclude="spend").to_dict()


def test_a_broad_segment_of_a_small_table_is_found():
    found = 0
    for rng in np.random.default_rng(0).spawn(10):
        x = rng.normal(size=(6, 120))
        y = 1.5 * (x[0] > 0.25) + rng.normal(size=120)
        segments = cv.segments(dict(zip("abcdef", x, strict=True)) | {"y": y}, "y").segments
        found += bool(segments) and segments[0].columns == ["a"]
    assert found >= 8


def test_a_rule_that_owes_most_of_its_excess_to_earlier_ones_is_not_told():
    rng = np.random.default_rng(0)
    is_small = rng.random(8000) < 0.2
    is_plain = rng.random(8000) < np.where(is_small, 0.4, 0.08)
    y = 5 * is_small + 2 * (is_plain & ~is_small) + rng.normal(size=8000)
    result = cv.segments({"small": is_small, "plain": is_plain, "y": y}, "y", depth=1)
    assert [segment.columns for segment in result.segments] == [["small"]]


def test_the_target_on_another_scale_describes_no_segment():
    result = cv.segments(TABLE.with_columns(scaled=pl.col("y").exp().round(2)), "y")
    assert [segment.columns for segment in result.segments] == [["age", "region"]]
    assert result.skipped["scaled"] == "the target on another scale"


def test_shares_are_printed_with_like_decimals_and_a_count_of_none_as_equal_to_0():
    rng = np.random.default_rng(0)
    visits = rng.poisson(1.5, 4000)
    result = cv.segments({"visits": visits, "left": rng.random(4000) < np.where(visits, 0.03, 0.5)}, "left")
    assert result[0].text == "visits = 0"
    assert f"{result[0].ci_low:.1%} to {result[0].ci_high:.1%}" in str(result)
    assert f"{result.overall:.1%}" in str(result)


def test_no_condition_is_there_only_to_avoid_an_earlier_segment():
    table = pl.read_parquet(reference.path("lessons/diamonds.parquet"))
    for segment in cv.segments(table, "price").segments:
        sign = np.sign(segment.mean - segment.overall)
        conditions = segment._rule.conditions
        for parent in combinations(conditions, len(conditions) - 1) if len(conditions) > 1 else ():
            rows = replace(segment, _rule=Rule(parent)).contains(table)
            assert sign * table["price"].filter(rows).mean() < sign * segment.mean + 2 * segment.se
