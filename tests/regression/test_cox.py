"""Cox's model, against R, statsmodels and sums over risk sets that are written out in full."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from statsmodels.duration.hazard_regression import PHReg

import covary as cv
from covary._engine import batching
from covary.cli import main
from covary.regression.cox import baseline, cohort, concordance
from tests import reference

FEATURES = ["x", "site"]


def waits(n=300, *, seed=0, step=None):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    site = rng.choice(["a", "b", "c"], n, p=[0.6, 0.2, 0.2])
    ends = rng.exponential(10, n) * np.exp(-0.6 * x - 0.5 * (site == "b"))
    last_seen = rng.exponential(25, n)
    time = np.minimum(ends, last_seen)
    columns = {"time": np.ceil(time / step) * step if step else time, "ended": 1 * (ends < last_seen)}
    return pl.DataFrame({**columns, "x": x, "site": site, "ward": rng.integers(60, size=n)})


def cox(table, features=FEATURES, **options):
    return cv.regress(table, "time", features, event="ended", **options)


def design(table):
    return np.column_stack([table["x"], table["site"] == "b", table["site"] == "c"])


def codes(model):
    return [note.code for note in model.notes]


def efron_steps(table, b):
    """For each of Efron's steps: its time, the tied events, and each row's part in the risk set."""
    time = table["time"].to_numpy()
    ended = table["ended"].to_numpy() == 1
    risk = np.exp(design(table) @ b)
    for t in np.unique(time[ended]):
        tied = ended & (time == t)
        for step in range(tied.sum()):
            parts = risk * ((time >= t) - tied * step / tied.sum())
            yield t, tied, parts


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(batching, "_FEWEST_ROWS", 32)
    monkeypatch.setattr(batching, "_MOST_ROWS", 32)


@pytest.mark.parametrize("case", reference.model_cases("event"))
def test_it_agrees_with_r(case):
    model = cv.regress(reference.model_table(case["table"]), **case["call"])
    values = dict(case["values"])
    assert model.terms == values.pop("terms")
    for name, wanted in values.items():
        assert_allclose(getattr(model, name), wanted, rtol=case["rtol"])


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("step", [None, 1, 20])
@pytest.mark.parametrize("opened", [pl.DataFrame.clone, pl.DataFrame.lazy])
def test_it_agrees_with_statsmodels_under_any_ties(step, opened):
    table = waits(step=step)
    theirs = PHReg(table["time"].to_numpy(), design(table), table["ended"].to_numpy(), ties="efron").fit()
    ours = cox(opened(table))
    assert ours.terms == ["x", "site=b", "site=c"]
    assert_allclose([ours.estimate, ours.se], [theirs.params, theirs.bse], rtol=1e-6)
    assert ours.aic == pytest.approx(6 - 2 * theirs.llf)


@pytest.mark.usefixtures("small_blocks")
def test_robust_and_clustered_errors_are_sandwiches_of_the_score_residuals():
    table = waits(step=2)
    model = cox(table)
    x = design(table)
    scores = np.zeros_like(x)
    for _, tied, parts in efron_steps(table, model.estimate):
        shares = parts / parts.sum()
        scores += (tied / tied.sum() - shares)[:, None] * (x - shares @ x)
    moves = scores @ model.vcov
    assert_allclose(cox(table, se="hc1").vcov, 300 / 297 * moves.T @ moves, rtol=1e-5)

    wards = np.array([moves[table["ward"] == ward].sum(axis=0) for ward in table["ward"].unique()])
    correction = len(wards) / (len(wards) - 1) * 299 / 297
    assert_allclose(cox(table, cluster="ward", se="hc1").vcov, correction * wards.T @ wards, rtol=1e-5)


@pytest.mark.usefixtures("small_blocks")
def test_the_test_of_proportional_hazards_is_the_score_test_of_a_trend():
    table = waits(step=2)
    model = cox(table)
    curve = cv.survival(table, "time", "ended")
    gradient = np.zeros(6)
    information = np.zeros((6, 6))
    for t, tied, parts in efron_steps(table, model.estimate):
        x = np.hstack([design(table), design(table) * (1 - curve.at(t - 1))])
        gradient += x[tied].mean(axis=0) - np.average(x, axis=0, weights=parts)
        information += np.cov(x.T, aweights=parts, ddof=0)

    for name, kept in {"x": [0, 1, 2, 3], "site": [0, 1, 2, 4, 5]}.items():
        chi2 = gradient[kept] @ np.linalg.solve(information[np.ix_(kept, kept)], gradient[kept])
        test = model.proportionality[name]
        assert test.statistic * test.df == pytest.approx(chi2, rel=1e-5)


def test_hazards_that_cross_are_printed_and_heavy_weights_are_no_evidence():
    table = waits(600)
    crossing = table.with_columns(time=pl.when(site="b").then(pl.col("time") ** 3 / 25).otherwise("time"))
    assert "the ratio for 'site' changes with time" in " ".join(str(cox(crossing)).split())
    assert "not_proportional" not in codes(cox(table.with_columns(w=1000.0 + pl.col("ward")), weights="w"))


@given(st.integers(0, 1000), st.sampled_from([None, 5]))
def test_concordance_counts_every_pair_whose_order_is_known(seed, step):
    table = waits(60, seed=seed, step=step).with_columns(pl.col("x").round())
    model = cox(table, ["x"])
    time, ended, x = table["time", "ended", "x"].to_numpy().T
    is_first = (ended[:, None] == 1) & ((time[:, None] < time) | ((time[:, None] == time) & (ended == 0)))
    agrees = (np.sign((x[:, None] - x) * model.estimate[0]) + 1) / 2
    assert model.concordance == pytest.approx(agrees[is_first].mean())


def test_frequency_weights_are_repeated_rows():
    table = waits(step=2).with_columns(n=1 + pl.col("ward") % 3)
    weighted = cox(table, weights="n", weight_kind="frequency")
    repeated = cox(table[np.repeat(np.arange(300), table["n"])])
    for name in ("estimate", "se", "concordance", "events"):
        assert_allclose(getattr(weighted, name), getattr(repeated, name))
    assert_allclose(weighted.means("site").se, repeated.means("site").se, rtol=1e-6)


def test_predictions_and_means_follow_the_curves():
    table = waits(step=2)
    model = cox(table)
    times, rises = np.array([(t, 1 / parts.sum()) for t, _, parts in efron_steps(table, model.estimate)]).T

    def curves(rows):
        return np.exp(-np.outer(np.exp(design(rows) @ model.estimate), np.cumsum(rises)))

    def mean_times(rows):
        return times[0] + curves(rows) @ np.diff(np.append(times, 20).clip(max=20))

    assert_allclose(model.at(9).predict(table), curves(table)[:, times <= 9][:, -1], atol=1e-6)
    assert_allclose(model.up_to(20).predict(table), mean_times(table), atol=1e-5)
    wanted = [mean_times(table.with_columns(site=pl.lit(site))).mean() for site in "abc"]
    assert_allclose(model.up_to(20).means("site").estimate, wanted, rtol=1e-6)
    assert model.horizon == table["time"].max()
    with pytest.raises(cv.CovaryError, match="longest that any row was followed"):
        model.at(model.horizon + 1)


def test_the_errors_of_means_and_predictions_are_their_spread_over_samples():
    rows = waits(200)
    rng = np.random.default_rng(1)
    risk = np.exp(design(rows) @ [0.6, 0.5, 0])
    estimates = []
    errors = []
    for _ in range(200):
        model = cox(rows.with_columns(time=rng.exponential(1 / risk))).up_to(1)
        mean = model.means("site")["a"]
        prediction, low, high = model.predict(rows[:1], interval="confidence")[0]
        estimates.append([mean.estimate, prediction])
        errors.append([mean.se, (high - low) / 3.92])
    assert_allclose(np.mean(errors, axis=0), np.std(estimates, axis=0), rtol=0.15)


def test_a_long_baseline_is_thinned_within_its_bound(monkeypatch):
    table = waits(2000)
    whole = cox(table).at(8).predict(table)
    monkeypatch.setattr(baseline, "MOST_STEPS", 200)
    assert 0 < np.abs(cox(table).at(8).predict(table) - whole).max() < 2 / 200


def test_a_level_without_events_is_separated_and_the_rest_is_the_limit():
    table = waits().with_columns(ended=pl.col("ended") * (pl.col("site") != "c"))
    with pytest.warns(cv.CovaryWarning, match="Separation: 'site=c' predicts"):
        model = cox(table)
    rest = cox(table.filter(pl.col("site") != "c"))
    assert model.separated == ["site=c"]
    assert_allclose([model.estimate[:2], model.se[:2]], [rest.estimate, rest.se], rtol=1e-6)


def test_a_copy_of_the_time_is_named():
    with pytest.raises(cv.CovaryError, match="follows 'days' almost exactly"):
        cox(waits().with_columns(days=7 * pl.col("time")), ["x", "days"])


def test_an_aliased_term_gives_way_and_an_intercept_is_no_choice():
    table = waits().with_columns(twice=2 * pl.col("x") + 1)
    model = cox(table, [*FEATURES, "twice"], intercept=False)
    assert model.aliased == ["twice"]
    assert_allclose(model.estimate, [*cox(table).estimate, np.nan])


def test_a_far_value_on_the_first_event_leaves_the_fit_of_the_rest():
    table = waits().sort("time").with_columns(ended=1)
    far = table.with_columns(x=np.append(1e6, table["x"][1:]))
    assert_allclose(cox(far, ["x"]).estimate, cox(table[1:], ["x"]).estimate, rtol=1e-5)


def test_a_stream_refuses_too_many_times_and_samples_a_long_concordance(monkeypatch):
    table = waits(2000, step=1)
    monkeypatch.setattr(cohort, "_MOST_STREAMED_CELLS", 3000)
    monkeypatch.setattr(concordance, "_MOST_STREAMED_ROWS", 1000)
    streamed = cox(table.lazy())
    assert streamed.exactness.method == "sampled"
    assert 0 < abs(streamed.concordance - cox(table).concordance) < streamed.exactness.bound
    with pytest.raises(cv.CovaryError, match="Round the times"):
        cox(waits(2000).lazy())


def test_imputed_fits_all_move_to_a_new_horizon():
    table = waits().with_columns(x=pl.when(pl.col("ward") > 5).then("x"))
    pooled = cox(table, missing="impute", imputations=3).at(10)
    complete = cox(waits()).at(10)
    assert_allclose(pooled.predict(waits()), complete.predict(waits()), atol=0.05)
    assert_allclose(pooled.means("site").estimate, complete.means("site").estimate, atol=0.05)


def test_it_is_saved_plotted_and_explained(tmp_path):
    table = waits()
    model = cox(table, None, formula="x * site", cluster="ward").at(10)
    model.save(tmp_path / "cox.json")
    loaded = cv.Model.load(tmp_path / "cox.json")
    assert (str(loaded), loaded.to_dict()) == (str(model), model.to_dict())
    assert_allclose(loaded.predict(table, interval="confidence"), model.predict(table, interval="confidence"))

    assert len(model.plot("hazards").to_dict()["concat"]) == 5
    assert model.plot("survival").to_dict()["encoding"]["color"]["title"] == "risk"
    assert f"{model.deviance:.7g}" in str(model.explain())
    assert model.diagnostics()["expected"].sum() == pytest.approx(model.events)


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    waits().with_columns(pl.col("ended") + 1).write_csv("waits.csv")
    for line in (
        "regress waits.csv -t time -f x,site --event ended --positive 2 --save cox.json",
        "predict cox.json waits.csv --at 10 -o shares.csv",
    ):
        with pytest.raises(SystemExit, match="0"):
            main(line.split())
    assert_allclose(pl.read_csv("shares.csv")["prediction"], cox(waits()).at(10).predict(waits()))


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"family": "cox"}, "which times ended"), ({"event": "ended", "features": []}, "For the curve alone")],
)
def test_what_is_lacking_is_named(options, cause):
    with pytest.raises(cv.CovaryError, match=cause):
        cv.regress(waits(), "time", **options)
