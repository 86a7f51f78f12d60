"""Kaplan-Meier curves and the log-rank test, against statsmodels, SciPy and counting by hand."""

import copy
import datetime
import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.duration.survfunc import SurvfuncRight, survdiff

import covary as cv
from covary.cli import main
from tests import reference

RNG = np.random.default_rng(0)
SITE = RNG.integers(3, size=400)
ENDS = RNG.exponential(10 + 3 * SITE)
LAST_SEEN = RNG.exponential(25, 400)
WAITS = pl.DataFrame(
    {"weeks": np.minimum(ENDS, LAST_SEEN).round(), "treated": ENDS < LAST_SEEN, "site": SITE}
)
WEEKS = WAITS["weeks"].to_numpy()
TREATED = WAITS["treated"].to_numpy()


def test_the_curve_and_its_errors_are_statsmodels():
    theirs = SurvfuncRight(WEEKS, TREATED)
    ours = cv.survival(WAITS, "weeks", "treated").at(theirs.surv_times)
    assert_allclose(ours.estimate, theirs.surv_prob, atol=1e-14)
    assert_allclose(ours.se, theirs.surv_prob_se)
    assert_allclose(ours.at_risk, theirs.n_risk)


@pytest.mark.filterwarnings("ignore:The confidence interval is undefined")
def test_the_band_is_scipys_log_log():
    theirs = stats.ecdf(stats.CensoredData.right_censored(WEEKS, ~TREATED)).sf
    band = theirs.confidence_interval(0.9, method="log-log")
    ours = cv.survival(WAITS, "weeks", "treated", confidence=0.9).curve
    assert_allclose([ours.ci_low, ours.ci_high], [band.low.probabilities, band.high.probabilities])


@pytest.mark.parametrize("share", [0.25, 0.5, 0.8])
def test_quantiles_and_their_intervals_are_statsmodels(share):
    theirs = SurvfuncRight(WEEKS, TREATED)
    ours = cv.survival(WAITS, "weeks", "treated").quantile(share)
    assert ours == theirs.quantile(share)
    assert (ours.ci_low, ours.ci_high) == theirs.quantile_ci(share, method="cloglog")


def test_the_log_rank_test_is_statsmodels_and_each_group_is_its_own_curve():
    result = cv.survival(WAITS, "weeks", "treated", by="site")
    assert_allclose([result.statistic, result.p], survdiff(WEEKS, TREATED, SITE))
    assert sum(group.expected for group in result.groups.values()) == pytest.approx(result.events)
    for level, group in result.groups.items():
        alone = cv.survival(WAITS.filter(site=level), "weeks", "treated")
        assert group.to_frame().equals(alone.to_frame())


def test_frequency_weights_are_repeated_rows():
    counts = np.arange(400) % 4
    table = WAITS.with_columns(count=counts)
    weighted = cv.survival(table, "weeks", "treated", by="site", weights="count", weight_kind="frequency")
    repeated = cv.survival(WAITS[np.repeat(np.arange(400), counts)], "weeks", "treated", by="site")
    assert_allclose(weighted.to_frame(), repeated.to_frame())
    assert (weighted.n, weighted.events, weighted.p) == (
        repeated.n,
        repeated.events,
        pytest.approx(repeated.p),
    )


@pytest.mark.parametrize("unit", [1, 1e6])
def test_other_weights_give_the_infinitesimal_jackknife_and_the_robust_score_test(unit):
    weights = np.random.default_rng(1).lognormal(size=400)
    result = cv.survival(WAITS.with_columns(w=unit * weights), "weeks", "treated", by="site", weights="w")
    times = np.unique(WEEKS)[:, None]
    is_at_risk = times <= WEEKS
    has_ended = (times == WEEKS) & TREATED

    def hazards(weights):
        return (has_ended @ weights) / (is_at_risk @ weights)

    def share(weights):
        return np.prod(1 - hazards(weights)[times[:, 0] <= 10])

    influences = [(share(weights * (1 + 1e-6 * row)) - share(weights)) / 1e-6 for row in np.eye(400)]
    assert result.at(10) == pytest.approx(share(weights))
    assert result.at([10]).se[0] == pytest.approx(np.linalg.norm(influences), rel=1e-5)

    sites = np.eye(3)[SITE, 1:]
    means = (is_at_risk * weights) @ sites / (is_at_risk @ weights)[:, None]
    martingales = weights * (has_ended - is_at_risk * hazards(weights)[:, None])
    scores = np.einsum("ti,tik->ik", martingales, sites - means[:, None])
    total = scores.sum(axis=0)
    assert result.statistic == pytest.approx(total @ np.linalg.solve(scores.T @ scores, total))
    assert (result.n, result.events, result.df) == (400, TREATED.sum(), 2)
    assert "robust" in str(result.explain())


def test_the_lung_table_gives_the_figures_of_r():
    result = cv.survival(reference.model_table("lung"), "time", "died", by="sex")
    assert [result.median, result.groups["g1"].median, result.groups["g2"].median] == [310, 270, 426]
    assert result.statistic == pytest.approx(10.32674, rel=1e-6)


@given(st.lists(st.integers(0, 12), min_size=1, max_size=30))
def test_without_censoring_it_is_the_plain_median_and_share(times):
    result = cv.survival({"time": times, "ended": [1] * len(times)}, "time", "ended")
    assert result.median == np.median(times)
    assert_allclose(
        result.at(range(14)).estimate, [np.mean(np.array(times) > t) for t in range(14)], atol=1e-14
    )


def test_what_the_rows_do_not_reach_is_nan():
    result = cv.survival({"time": [1, 2, 3, 4], "ended": [1, 0, 0, 0]}, "time", "ended")
    assert np.isnan(result.median)
    assert_allclose(result.at([0.5, 4, 4.5]).estimate, [1, 0.75, np.nan])
    assert "not reached" in str(result)
    assert "median_not_reached" in [note.code for note in result.notes]


def test_times_that_differ_by_rounding_are_tied():
    result = cv.survival({"time": [0.3 - 0.1, 0.2, 1.0], "ended": [0, 1, 1]}, "time", "ended")
    assert result.at(0.5) == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("words", "positive"),
    [((0.0, 1.0), None), (("No", "Yes"), None), ((1, 2), 2), (("waits", "done"), "done")],
)
def test_every_coding_of_the_event_gives_one_curve(words, positive):
    coded = WAITS.with_columns(treated=np.array(words)[1 * TREATED])
    result = cv.survival(coded, "weeks", "treated", positive=positive)
    assert result.to_frame().equals(cv.survival(WAITS, "weeks", "treated").to_frame())


def test_durations_count_in_days():
    result = cv.survival(WAITS.with_columns(weeks=pl.duration(weeks="weeks")), "weeks", "treated")
    plain = cv.survival(WAITS, "weeks", "treated")
    assert result.median == 7 * plain.median
    assert result.at(datetime.timedelta(weeks=18)) == plain.at(18)


def test_rows_with_a_missing_value_are_left_out_and_counted():
    table = {"time": [1, None, 3, 4, 5], "ended": [1, 0, None, 1, 1], "arm": ["a", "a", "b", None, "b"]}
    result = cv.survival(table, "time", "ended", by="arm")
    notes = {note.code: note for note in result.notes}
    assert result.n == 2
    assert notes["dropped_rows"].fields == {"rows": 3, "columns": ["time", "ended", "arm"]}
    assert "missing_times" in notes


def test_one_group_has_no_test():
    result = cv.survival(WAITS.with_columns(site=1), "weeks", "treated", by="site")
    assert np.isnan(result.p)
    assert "undefined_test" in [note.code for note in result.notes]


@pytest.mark.parametrize(
    "fit",
    [
        lambda table: cv.survival(table, "weeks", "treated"),
        lambda table: cv.regress(table, "weeks", ["site"], event="treated"),
    ],
    ids=["survival", "cox"],
)
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"weeks": WEEKS - 1}, "'weeks' holds a negative value .first at row"),
        ({"weeks": pl.col("weeks").cast(int).cast(pl.Date)}, "holds dates"),
        ({"weeks": pl.col("weeks").cast(str)}, "neither numbers nor durations"),
        ({"treated": False}, "No time has ended"),
        ({"treated": TREATED + 1}, "positive=1 or positive=2"),
        ({"treated": np.where(TREATED, "dead", "alive")}, "positive='alive' or positive='dead'"),
        ({"treated": SITE}, "has 3 values"),
    ],
)
def test_bad_times_and_events_are_refused(fit, change, cause):
    with pytest.raises(cv.CovaryError, match=cause):
        fit(WAITS.with_columns(**change))


def test_it_prints_plots_explains_and_copies(make_frame):
    result = cv.survival(make_frame(WAITS.to_dict(as_series=False)), "weeks", "treated", by="site")
    assert f"{result.statistic:.7g}" in str(result.explain())
    assert "Log-rank test" in str(result)
    assert len(result.plot().to_dict()["layer"]) == 2
    assert len(result.to_frame()) == sum(len(group.curve) for group in result.groups.values())
    assert json.loads(json.dumps(result.to_dict()))["groups"]["1"]["median"] == result.groups[1].median
    assert copy.deepcopy(result.median).ci_high == result.median_interval[1]


def test_the_command(tmp_path, capsys):
    WAITS.write_csv(tmp_path / "waits.csv")
    options = "--time weeks --event treated --by site --at 18 --quantile 0.92"
    with pytest.raises(SystemExit, match="0"):
        main(["survival", str(tmp_path / "waits.csv"), *options.split()])

    printed = capsys.readouterr().out
    assert f"{cv.survival(WAITS.filter(site=2), 'weeks', 'treated').at(18):.4g}" in printed
    assert printed.count("92%") == 4
