"""Recipes repeat, invert and survive a file."""

import datetime
import json
import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal

import covary as cv
from covary.messages import Cell

METHODS = ["auto", "zscore", "minmax", "robust", "percentile", "normal", "log", "unit", "share"]
CHAIN = [
    "select",
    ("minmax", {"columns": ["size"]}),
    ("zscore", {"axis": "rows", "keep_stats": True, "columns": ["age", "rooms"]}),
    ("normal", {"columns": "rooms"}),
    ("discretize", {"bins": {"age": [0]}, "labels": True}),
    {"normalize": {"method": "robust"}},
    "log_target",
]


@pytest.fixture
def houses():
    rng = np.random.default_rng(0)
    area = rng.lognormal(4.5, 0.3, 200)
    return pl.DataFrame(
        {
            "area": area,
            "area_feet": area * 10.76,
            "age": rng.integers(1, 9, 200),
            "rooms": rng.normal(4, 1, 200),
            "size": pl.Series(rng.choice(["S", "M", "L"], 200), dtype=pl.Enum(["S", "M", "L"])),
            "sold": [
                datetime.datetime(2024, 1, 1) + datetime.timedelta(hours=int(h))
                for h in rng.integers(0, 9000, 200)
            ],
            "price": area * rng.lognormal(0, 0.8, 200),
        }
    )


@given(
    st.sampled_from(METHODS),
    st.lists(st.none() | st.integers(0, 10**6), min_size=1, max_size=30),
    st.integers(-30, 30),
)
def test_invert_after_apply_returns_the_input(method, values, power):
    column = np.array(values, float) * 10.0**power
    recipe = cv.normalize(column, method, columns="x0", recipe=True)
    scale = np.nanmax([*column, 0])
    assert_allclose(recipe.invert(recipe.apply(column)), column, rtol=1e-12, atol=1e-12 * scale)


@pytest.mark.parametrize("steps", [None, CHAIN, *METHODS])
def test_a_loaded_recipe_equals_the_saved_one(houses, steps, tmp_path):
    recipe = cv.prepare(houses, target="price", steps=steps)
    recipe.save(tmp_path / "recipe.json")
    loaded = cv.Recipe.load(tmp_path / "recipe.json")
    assert loaded == recipe == pickle.loads(pickle.dumps(recipe))
    assert loaded != cv.prepare(houses[100:], target="price", steps=steps)
    assert_frame_equal(loaded.apply(houses), recipe.apply(houses), check_exact=True)
    assert str(loaded) == str(recipe)
    assert json.dumps(loaded.to_dict(), allow_nan=False) == json.dumps(recipe.to_dict())
    assert loaded.plot().to_dict() == recipe.plot().to_dict()
    assert all(step.reason in " ".join(str(loaded.explain(step.columns[0])).split()) for step in loaded.steps)


def test_the_default_logs_a_skewed_target_and_can_be_inverted(houses):
    recipe = cv.prepare(houses, target="price")
    prepared = recipe.apply(houses)
    assert prepared.columns == houses.columns
    assert_allclose(prepared["price"], np.log(houses["price"]))
    assert_frame_equal(recipe.invert(prepared), houses, check_dtypes=False)
    assert_allclose(recipe.invert(prepared.select("price"), columns="price")["price"], houses["price"])
    assert "not skewed" in cv.prepare(houses, target="rooms").skipped["rooms"]


def test_each_step_learns_from_the_last_ones_result(houses):
    recipe = cv.prepare(
        houses, target="price", steps=["select", "log", ("discretize", {"bins": 4, "strategy": "width"})]
    )
    by_hand = cv.normalize(cv.select(houses, target="price").apply(houses), "log", target="price")
    assert_frame_equal(recipe.apply(houses), cv.discretize(by_hand, 4, strategy="width", target="price"))


def test_an_array_keeps_its_positions_through_a_drop(houses):
    array = houses.select("area", "area_feet", "rooms", "price").to_numpy()
    recipe = cv.prepare(array, target="x3", steps=["select", "minmax"])
    expected = cv.normalize(array[:, [0, 2]], "minmax")
    assert_allclose(recipe.apply(array[:, :3]), expected)
    with pytest.warns(cv.CovaryWarning, match="'x1'"):
        assert_allclose(recipe.invert(recipe.apply(array)), array[:, [0, 2, 3]])
    with pytest.raises(cv.CovaryError, match="has 2 columns"):
        recipe.apply(array[:, :2])


def test_new_rows_teach_nothing_and_may_lack_the_target(houses):
    recipe = cv.prepare(houses, target="price", steps=CHAIN)
    whole = recipe.apply(houses).drop("price")
    assert_frame_equal(recipe.apply(houses.drop("price")[7]), whole[7])
    assert_frame_equal(recipe.apply(houses[houses.columns[-2::-1]])[whole.columns], whole)
    assert_frame_equal(recipe.apply(houses.lazy()).collect().drop("price"), whole)
    assert_frame_equal(
        cv.prepare(houses.lazy(), target="price", steps=CHAIN).apply(houses).drop("price"), whole
    )


def test_named_dates_and_levels_come_back(houses):
    recipe = cv.normalize(houses, "zscore", columns=["size", "sold"], recipe=True)
    assert_frame_equal(recipe.invert(recipe.apply(houses)), houses)
    with pytest.raises(cv.CovaryError, match=r"'XL'.*one of 'S'"):
        recipe.apply({"size": ["S", "XL"], "sold": houses["sold"][:2]})


@pytest.mark.parametrize(
    ("method", "expected"),
    [("minmax", [-1 / 3, 1 / 6, 3]), ("percentile", [0.125, 0.25, 0.875])],
)
def test_values_outside_the_fitted_range(method, expected):
    recipe = cv.normalize(np.array([1.0, 2, 3, 4]), method, recipe=True)
    assert_allclose(recipe.apply(np.array([0, 1.5, 10])), expected)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"y": [1.0]}, "lacks 'x'"),
        ({"x": ["1", "two"]}, "'x' holds text, and the recipe needs numbers"),
        ({"x": [datetime.date(2024, 1, 1)]}, "'x' holds dates"),
        ({"x": [1, 0]}, "'x': it holds a zero.*row 1"),
        ({"x": [-1]}, "negative"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(table, message):
    with pytest.raises(cv.CovaryError, match=message):
        cv.normalize({"x": [1.0, 2, 3]}, "log", recipe=True).apply(table)


def test_a_column_of_missing_values_may_have_any_type():
    recipe = cv.normalize({"x": [1.0, 2, 3]}, recipe=True)
    assert recipe.apply(pl.DataFrame({"x": [None]}, {"x": pl.String}))["x"].to_list() == [None]


def test_bins_cannot_be_inverted():
    recipe = cv.discretize({"x": [1, 2, 3, 4]}, 2, recipe=True)
    with pytest.raises(cv.CovaryError, match="Cannot invert 'x'"):
        recipe.invert({"x": [0, 1]})


def leaves(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 9)):
            yield from leaves(value[key], (*path, key))


def test_any_damage_is_refused_or_changes_no_number(houses, tmp_path):
    path, recipe = tmp_path / "recipe.json", cv.prepare(houses[:12], target="price", steps=CHAIN[1:5])
    recipe.save(path)
    text, expected = path.read_text(), recipe.apply(houses)
    for *parents, last in filter(None, leaves(json.loads(text))):
        for damage in ("oops", {}):
            document = part = json.loads(text)
            for key in parents:
                part = part[key]
            part[last] = damage
            path.write_text(json.dumps(document))
            try:
                result = cv.Recipe.load(path).apply(houses)
            except cv.CovaryError:
                continue
            assert_array_equal(*(table.select(pl.all().to_physical()) for table in (result, expected)))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "[1]", "not a covary recipe"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "newer"),
        (lambda text: text.replace('"spread": 1.0', '"spread": 0'), "damaged"),
        (lambda text: text.replace('"center": 2.0', '"center": NaN'), "damaged"),
    ],
)
def test_a_bad_file_is_refused(edit, message, tmp_path):
    path = tmp_path / "recipe.json"
    cv.prepare({"x": [1, 2, 3]}).save(path)
    path.write_text(edit(path.read_text()))
    with pytest.raises(cv.CovaryError, match=message):
        cv.Recipe.load(path)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (["normalise"], "Did you mean 'normalize'"),
        ([("select", {"kk": 1})], "no option 'kk'"),
        (["discretize"], "needs its bins"),
        ([("zscore", {"method": "log"})], "no option 'method'"),
        ([3], "A step is a name"),
        (["log_target"], "needs a target"),
    ],
)
def test_bad_steps_are_refused(steps, message):
    with pytest.raises(cv.CovaryError, match=message):
        cv.prepare({"x": [1, 2, 3]}, steps=steps)


@pytest.mark.parametrize("levels", [[3, 1, 2], [datetime.datetime(2024, 1, day) for day in (3, 1, 2)]])
def test_declared_levels_of_any_type_come_back(levels):
    table = {"x": sorted(levels)}
    recipe = cv.normalize(table, "minmax", columns="x", kinds={"x": levels}, recipe=True)
    assert recipe.apply(table)["x"].to_list() == [0.5, 1, 0]
    assert recipe.invert(recipe.apply(table))["x"].to_list() == table["x"]


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, pl.DataFrame])
def test_a_large_table_is_restored_and_an_overflow_is_named(layout):
    array = np.random.default_rng(0).normal(1e3, 50, (300_000, 4))
    recipe = cv.normalize(layout(array), "zscore", recipe=True)
    assert_allclose(recipe.invert(recipe.apply(layout(array))), array, rtol=1e-15)
    array[299_000, 2] = 1e308
    with pytest.raises(cv.CovaryError, match=r"invert '\w+2'.*row 299,000"):
        recipe.invert(layout(array))


def test_a_value_outside_its_bounds_is_marked_as_the_tables_own():
    with pytest.raises(cv.CovaryError) as caught:
        cv.prepare({"x": [1.5, 12.25, 3]}, bounds={"x": (0, 10)})
    assert caught.value.code == "outside_bounds"
    assert caught.value.fields["value"] == Cell(12.25)


def test_recipes_with_other_levels_differ():
    def fitted(levels):
        return cv.normalize({"x": levels}, "minmax", columns="x", kinds={"x": levels}, recipe=True)

    assert fitted(["S", "M", "L"]) == fitted(["S", "M", "L"])
    assert fitted(["S", "M", "L"]) != fitted(["S", "M", "XL"])


@pytest.mark.parametrize("step", [("discretize", {"bins": {"site": 2}}), ("zscore", {"columns": "site"})])
def test_a_step_passes_over_a_column_that_select_dropped(step):
    table = {"site": [7, 7, 7, 7], "age": [5, 9, 6, 1]}
    assert cv.prepare(table, steps=["select", step]).apply(table).to_dict(as_series=False) == {
        "age": [5, 9, 6, 1]
    }
