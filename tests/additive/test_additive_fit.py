"""Curves, bands, importance and the score, on tables whose truth is known."""

import json
import tracemalloc

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import covary as cv
from tests import reference


def test_bands_cover_a_curve_under_uneven_noise(rng):
    covered, widths = [], []
    for _ in range(15):
        x, z, noise = rng.uniform(-2, 2, (3, 400))
        curve = cv.additive({"x": x, "z": z, "y": np.sin(2 * x) + z + noise * np.exp(x / 2) / 2}, "y").curves[
            "x"
        ]
        truth = np.sin(2 * np.array(curve.values)) - np.sin(2 * x).mean()
        covered.append(np.mean((curve.ci_low <= truth) & (truth <= curve.ci_high)))
        widths.append(np.median(curve.ci_high - curve.ci_low))
    assert np.mean(covered) > 0.9
    assert np.mean(widths) < 0.5
    assert curve.rows.sum() == pytest.approx(400)


def test_a_small_table_gives_a_line_and_noise_gives_next_to_nothing(rng):
    x = rng.normal(size=(21, 100))
    model = cv.additive({f"x{index}": x[index] for index in range(20)} | {"y": 2 * x[0] + x[20]}, "y")
    curve = model.curves["x0"]
    assert np.corrcoef(curve.values, curve.effect)[0, 1] > 0.995
    assert model.df < 8
    assert max(list(model.importance.values())[1:]) < 0.02


def test_a_few_features_that_matter_are_found_among_more_than_there_are_rows(rng):
    x = rng.normal(size=(600, 120))
    table = pl.DataFrame(x).with_columns(y=x[:, :2].sum(axis=1) + rng.normal(size=600) / 2)
    errors = cv.additive(table[:60], "y", pairs=0).predict(table[60:]) - x[60:, :2].sum(axis=1)
    assert np.mean(errors**2) < 0.15  # Of a variance of 2.


def test_two_copies_are_important_together(rng):
    a, c, noise = rng.normal(size=(3, 2000))
    importance = cv.additive({"a": a, "b": a * 3, "c": c, "y": 2 * a + c + noise}, "y").importance
    assert max(importance["a"], importance["b"]) < 0.01
    assert importance["a", "b"] == pytest.approx(0.8, abs=0.03)
    assert importance["c"] == pytest.approx(0.2, abs=0.03)


def test_a_number_that_is_a_code_gets_an_effect_for_each_value(rng):
    code = rng.integers(150, size=3000)
    model = cv.additive({"code": code * 7, "y": rng.normal(size=150)[code] + rng.normal(size=3000) / 2}, "y")
    assert model.held_out.value > 0.72


@pytest.mark.parametrize("sample", [None, "small_sample"])
def test_every_level_of_a_wide_category_has_an_effect(rng, request, sample):
    if sample:
        request.getfixturevalue(sample)
    level, effects = rng.integers(1000, size=10_000), rng.normal(size=1000)
    table = {"g": level, "y": effects[level] + rng.normal(size=10_000) / 2}
    model = cv.additive(table, "y", kinds={"g": "nominal"})
    assert np.corrcoef(model.predict({"g": np.arange(1000)}), effects)[0, 1] > 0.97
    assert model.held_out.value > 0.7


def test_missing_unseen_and_distant_values_predict_sensibly(rng):
    x, group = rng.uniform(0, 1, 900), rng.choice(["u", "v", "w"], 900)
    y = np.where(x > 0.9, 5, x) + (group == "u") + rng.normal(size=900) / 10
    model = cv.additive({"x": np.where(x > 0.9, np.nan, x), "g": group, "y": y}, "y")
    new = {"x": [np.nan, 0.9, 1e12, 0.5, 0.5], "g": ["v", "v", "v", "new", None]}
    assert_allclose(model.predict(new), [5, 0.9, 0.9, 0.83, 0.83], atol=0.06)
    assert model.contributions(new)["g"].to_list()[3:] == [0, 0]
    assert (model.n, model.curves["x"].values[-1]) == (900, None)


def test_wild_values_do_not_bend_the_curves(rng):
    x, noise = rng.normal(size=(2, 500))
    y = x + noise / 2
    y[:2] = 99_999
    x[2] = 1e9
    model = cv.additive({"x": x, "y": y}, "y")
    assert_allclose(model.predict({"x": [-1.0, 1.0]}), [-1, 1], atol=0.15)
    assert [note.code for note in model.notes] == ["winsorised"]


def test_a_rare_cause_of_huge_values_is_kept(rng):
    flag = np.arange(1000) < 5
    model = cv.additive({"flag": flag, "y": 100 * flag + rng.normal(size=1000)}, "y")
    assert model.predict({"flag": [True]})[0] == pytest.approx(100, abs=1.5)


def test_counts_whose_effects_multiply_get_a_log_link(rng):
    a, b = rng.uniform(-1, 1, (2, 2000))
    table = {"a": a, "b": b, "y": rng.poisson(np.exp(1 + a + b))}
    model = cv.additive(table, "y")
    assert (model.family, model.pairs) == ("poisson", [])
    assert_allclose(model.predict({"a": [0, 0.5], "b": [0, 0.5]}), np.exp([1, 2]), rtol=0.08)
    assert_allclose(np.exp(model.contributions(table).sum_horizontal()), model.predict(table))


def test_two_classes_give_the_probability_of_the_positive_one(rng):
    x = rng.uniform(-2, 2, 4000)
    table = {"x": x, "y": np.where(x**2 - 1 + rng.logistic(size=4000) > 0, "ill", "well")}
    model = cv.additive(table, "y", positive="ill")
    assert (model.positive, model.held_out.measure) == ("ill", "AUC")
    assert_allclose(model.predict({"x": [0.0, 1.0, 1.8]}), 1 / (1 + np.exp([1, 0, -2.24])), atol=0.04)


def test_three_classes_give_probabilities_that_sum_to_one(rng):
    x = rng.normal(size=900)
    model = cv.additive(
        {"x": x, "y": np.array(["low", "mid", "top"])[np.digitize(x + rng.normal(size=900) / 4, [-1, 1])]},
        "y",
    )
    probabilities = model.predict({"x": [-2.0, 0.0, 2.0]})
    assert_allclose(probabilities, np.eye(3), atol=0.03)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert set(model.curves["x"].classes) == set(model.classes) == {"low", "mid", "top"}


@pytest.mark.parametrize("sample", [None, "small_sample"])
def test_classes_on_a_linear_truth_get_the_multinomial_logit_and_no_pair(rng, request, sample):
    from sklearn.linear_model import LogisticRegression

    if sample:
        request.getfixturevalue(sample)
    x = rng.normal(size=(8000, 3))
    scores = np.outer(x.sum(axis=1), [-1.5, 0, 1.5]) + np.array([0, 1, 0]) + rng.gumbel(size=(8000, 3))
    table = pl.DataFrame(x, schema=["a", "b", "c"]).with_columns(
        y=np.array(list("pqr"))[scores.argmax(axis=1)]
    )
    model = cv.additive(table, "y")
    assert model.pairs == []  # Against the rest, the middle class would need all three.

    predicted = model.predict(table)
    expected = LogisticRegression(C=1e6).fit(x, table["y"]).predict_proba(x)
    assert np.abs(predicted - expected).mean() < 0.01
    sums = model.contributions(table).to_numpy().reshape(8000, 3, -1).sum(axis=2)
    assert_allclose(sums[:, 0] - sums[:, 1], np.log(predicted[:, 0] / predicted[:, 1]), atol=1e-9)


@pytest.mark.parametrize("sample", [None, "small_sample"])
def test_nothing_follows_the_order_of_the_rows_or_columns(rng, request, sample):
    if sample:
        request.getfixturevalue(sample)
    a, b, noise = rng.normal(size=(3, 2000))
    table = pl.DataFrame({"a": a, "b": b, "y": a * b + noise})
    model, shuffled = cv.additive(table, "y"), cv.additive(table.sort("y").select("y", "a", "b"), "y")
    assert shuffled.held_out.value == pytest.approx(model.held_out.value, abs=1e-9)
    assert_allclose(shuffled.predict(table), model.predict(table), atol=1e-8)


def test_the_score_is_what_new_rows_get(rng):
    errors = []
    for _ in range(12):
        x = rng.normal(size=(9, 2200))
        table = pl.DataFrame(x[:8].T).with_columns(y=x[0] * x[1] + x[2] + x[8])
        model = cv.additive(table[:200], "y")
        errors.append(model.held_out.value - cv.score(table[200:]["y"], model.predict(table[200:])).r2)
    assert -0.07 < np.mean(errors) < 0.02


def test_a_record_is_not_predicted_from_its_own_copies(rng):
    x, y = np.repeat(rng.normal(size=(2, 100)), 5, axis=1)
    assert cv.additive({"x": x, "y": y}, "y").held_out.value < 0.05


def test_copies_of_records_do_not_make_a_number_a_code(rng):
    x, noise = np.repeat(rng.normal(size=(2, 400)), 3, axis=1)
    model = cv.additive({"x": x, "y": x + noise}, "y")
    new = np.linspace(-1.5, 1.5, 200)
    assert np.std(model.predict({"x": new}) - new) < 0.4  # An effect for each value would leave about 0.8.


def test_a_pair_stays_bounded_where_no_rows_lie(rng):
    a, noise = rng.normal(size=(2, 400))
    b = a + rng.normal(size=400) / 3
    table = {"a": 10 ** (8 * a), "b": 10 ** (8 * b), "y": 3 * np.abs(a - b) + noise / 4}
    model = cv.additive(table, "y", pairs=[("a", "b")])
    corners = model.contributions({"a": [1e30, 1e-30], "b": [1e-30, 1e30]})["a × b"]
    assert corners.abs().max() < 2 * np.ptp(table["y"])
    assert model.held_out.value > 0


def test_clusters_and_times_are_held_out_whole(rng):
    unit = np.repeat(np.arange(60), 10)
    table = {
        "unit": unit,
        "x": rng.normal(size=60)[unit],
        "y": rng.normal(size=60)[unit] + rng.normal(size=600) / 10,
    }
    assert cv.additive(table, "y", "x").held_out.value > 0.9
    assert cv.additive(table, "y", "x", cluster="unit").held_out.value < 0.1
    assert cv.additive(table, "y", "x", time="unit").held_out.value < 0.1


def test_frequencies_are_rows_written_out_and_other_weights_have_no_scale(rng):
    x, noise = rng.normal(size=(2, 200))
    table = pl.DataFrame({"x": x, "y": np.abs(x) + noise, "w": rng.integers(1, 5, 200)})
    table = table.with_columns(g=np.tile([0, 1], 100)).with_columns(pl.col("y") + pl.col("g"))
    counted = cv.additive(table, "y", weights="w", weight_kind="frequency")
    written = cv.additive(table[np.repeat(np.arange(200), table["w"])], "y", ["x", "g"])
    assert counted.held_out == written.held_out
    assert_allclose(counted.curves["x"].ci_high, written.curves["x"].ci_high)

    plain, scaled = (
        cv.additive(table.with_columns(pl.col("w") * k), "y", weights="w").curves["g"] for k in (1, 1000)
    )
    assert_allclose(scaled.effect, plain.effect, atol=1e-8)
    as_counts = written.curves["g"]  # It has 500 observations, where sampling weights leave about 170.
    assert np.all(scaled.ci_high - scaled.ci_low > 1.3 * (as_counts.ci_high - as_counts.ci_low))


@pytest.mark.parametrize("has_classes", [False, True])
def test_a_large_table_is_fitted_on_every_row(small_sample, rng, has_classes):
    x, group = rng.uniform(-2, 2, 40_000), np.where(rng.random(40_000) < 0.01, "rare", "common")
    linear = np.sin(x) + 2 * (group == "rare")
    y = linear + rng.logistic(size=40_000)
    table = {"x": x, "g": group, "y": y > 0 if has_classes else y}
    model = cv.additive(table, "y")
    fitted = model.contributions(table).sum_horizontal().to_numpy()
    assert np.sqrt(np.mean((fitted - linear) ** 2)) < 0.05  # The sample alone would leave about 0.2.
    assert model.predict(table).mean() == pytest.approx(table["y"].mean(), abs=1e-3)
    assert model.curves["x"].rows.sum() == pytest.approx(40_000)
    assert model.held_out.n + model.held_out.fitted_on == 40_000
    assert model.exactness.method == "sampled"


def test_memory_does_not_follow_the_rows(small_sample, rng, monkeypatch):
    monkeypatch.setenv("COVARY_THREADS", "1")

    def peak(n):
        x, noise = rng.normal(size=(2, n))
        table = pl.DataFrame({"x": x, "y": x + noise})
        tracemalloc.start()
        try:
            cv.additive(table, "y")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(2000)  # Imports and compiling are not counted.
    assert peak(1_600_000) < 1.2 * peak(400_000)


@pytest.mark.parametrize("name", ["insurance", "titanic", "concrete", "sleepstudy"])
def test_real_tables_score_near_boosting(name):
    case = json.loads(reference.path("lessons/lessons.json").read_text())[name]
    model = cv.additive(reference.path(f"lessons/{name}.parquet"), case["target"], exclude=case["exclude"])
    assert model.held_out.value > case["boosting"] - 0.025
