"""The target's change, split into mix and rate."""

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf

import covary as cv


def customers(sizes, rates):
    left = [np.arange(size) < round(size * rate) for size, rate in zip(sizes, rates, strict=True)]
    return pl.DataFrame({"plan": np.repeat(["basic", "full"], sizes), "left": np.concatenate(left)})


OLD = customers([5000, 5000], [0.10, 0.02])
NEW = customers([2000, 8000], [0.11, 0.03])


def test_the_total_falls_while_both_rates_rise():
    result = cv.drift(OLD, NEW, target="left")
    target = result.target
    assert [target.old, target.new, target.mix, target.rate] == pytest.approx([0.06, 0.046, -0.024, 0.01])
    assert result.changed == ["plan"]
    assert "The mix of plan accounts for −2.4 points" in result.findings[-1].text
    assert "the rate changed by +1 point" in str(result)


def test_without_the_new_target_the_old_rates_give_the_mix():
    result = cv.drift(OLD, NEW.drop("left"), target="left", exclude="left")
    assert result.changed == ["plan"]
    assert result.target.mix == pytest.approx(-0.024)
    assert np.isnan(result.target.rate)


def test_the_rate_is_least_squares_with_the_changed_columns_held_fixed():
    def table(seed, shares):
        rng = np.random.default_rng(seed)
        a, b = rng.choice(3, size=(2, 3000), p=shares)
        y = 1e6 + a**2 - 3 * (b == 1) + seed + rng.normal(size=3000)
        return pl.DataFrame({"a": a, "b": b, "y": y, "is_new": seed})

    old, new = table(0, [0.5, 0.3, 0.2]), table(1, [0.2, 0.5, 0.3])
    target = cv.drift(old, new, target="y", exclude="is_new").target
    fit = smf.ols("y ~ is_new + C(a) + C(b)", pl.concat([old, new]).to_pandas()).fit()
    assert target.rate == pytest.approx(fit.params["is_new"])
    assert sorted(target.columns) == ["a", "b"]


@pytest.mark.parametrize("idle_shift", [2, 5, 20])
def test_a_small_change_that_moves_the_target_comes_before_a_large_one_that_does_not(idle_shift):
    def table(seed):
        idle, driver, noise = np.random.default_rng(seed).normal(size=(3, 3000))
        driver += 0.4 * seed
        return {"idle": idle + idle_shift * seed, "driver": driver, "y": 2 * driver + noise}

    assert cv.drift(table(0), table(1)).changed[0] == "idle"
    result = cv.drift(table(0), table(1), target="y")
    assert result.changed[0] == "driver"
    assert result.target.mix == pytest.approx(0.8, abs=0.15)


def test_a_change_of_unit_is_no_change_of_mix():
    rng = np.random.default_rng(0)
    miles = rng.lognormal(size=(2, 2000))
    fare = miles + rng.normal(size=miles.shape)
    result = cv.drift(
        {"d": miles[0], "fare": fare[0]}, {"d": 1.609 * miles[1], "fare": fare[1]}, target="fare"
    )
    assert (result.changed, result.target.mix) == (["d"], 0)


def test_growth_that_looks_like_a_unit_is_mix_if_the_target_follows_it():
    rng = np.random.default_rng(0)
    miles = rng.lognormal(0, 0.5, size=(2, 2000)) * [[1], [1.609]]
    fare = miles + rng.normal(size=miles.shape)
    old, new = ({"d": d, "fare": y} for d, y in zip(miles, fare, strict=True))
    growth = miles[1].mean() - miles[0].mean()
    assert cv.drift(old, new, target="fare").target.mix == pytest.approx(growth, abs=0.1)


def test_of_many_classes_the_one_that_changed_most_is_followed():
    old = {"grade": np.repeat(["a", "b", "c"], [450, 450, 100])}
    new = {"grade": np.repeat(["a", "b", "c"], [350, 350, 300])}
    target = cv.drift(old, new, target="grade").target
    assert (target.measure, target.rate) == ("share with grade = c", pytest.approx(0.2))


def earnings(seed):
    rng = np.random.default_rng(seed)
    hours, tenure, noise = rng.normal(size=(3, 3000)) + seed * np.array([[0.3], [0.08], [1]])
    return pl.DataFrame({"pay": hours + tenure + noise, "hours": hours, "tenure": tenure})


def test_the_targets_own_change_is_told_with_it_and_not_ranked_among_its_causes():
    result = cv.drift(earnings(0), earnings(1), target="pay")
    assert result.changed == ["hours", "pay"]
    assert str(result).index("pay shifted up") < str(result).index("1. shift")


def test_the_target_on_another_scale_is_no_part_of_the_mix():
    old, new = (earnings(seed).with_columns(scaled=pl.col("pay").exp()) for seed in (0, 1))
    assert cv.drift(old, new, target="pay").target.columns == ["hours"]


def test_missing_values_at_random_move_the_target_by_nothing():
    new = earnings(1).with_columns(tenure=pl.when(pl.int_range(pl.len()) % 5 > 0).then("tenure"))
    old = earnings(0).with_columns(tenure=pl.when(pl.int_range(pl.len()) % 10 > 0).then("tenure"))
    assert cv.drift(old, new, target="pay").target.moves["tenure"] == pytest.approx(0, abs=0.02)


def test_a_column_that_hardly_overlaps_is_not_said_to_account_for_nothing():
    def season(seed):
        heat, noise = np.random.default_rng(seed).normal(size=(2, 1000))
        return {"heat": heat + 10 * seed, "sales": heat + 10 * seed + noise}

    text = cv.drift(season(0), season(1), target="sales").target.text
    assert text.endswith("Some of that may go with heat, in which the tables hardly overlap.")
