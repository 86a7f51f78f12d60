"""select drops what adds nothing, whatever the columns' order, names and units."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.outliers_influence import variance_inflation_factor

import covary as cv
from tests import reference


def table(rows=600):
    rng = np.random.default_rng(0)
    a, b, c, d, noise = rng.normal(size=(5, rows))
    city = rng.integers(0, 9, rows)
    return {
        "a": a,
        "near_a": a + 0.3 * rng.normal(size=rows),
        "b": b,
        "c": c,
        "total": 2 * b + 3 * c + 2 * d + 7,
        "d": d,
        "noise": noise,
        "city": [f"city {code}" for code in city],
        "country": [f"country {code // 3}" for code in city],
        "flat": np.full(rows, 0.1),
        "rare": np.append(np.zeros(rows - 2), [5, 5]),
        "y": 2 * a + b + 0.5 * city + 0.3 * rng.normal(size=rows),
    }


def test_each_rule_drops_with_its_reason(make_frame):
    data = make_frame(table())
    selection = cv.select(data, target="y")
    assert selection.dropped.keys() & {"b", "c", "d", "total"} in ({"c"}, {"d"})
    assert selection.dropped["near_a"].startswith("redundant with 'a' (r = +0.9")
    assert selection.dropped["country"].startswith("redundant with 'city'")
    assert selection.dropped["flat"] == "constant"
    assert selection.dropped["rare"].startswith("near-constant")
    assert len(selection.kept) == 6
    assert pl.DataFrame(selection.apply(data)).columns == [*selection.kept, "y"]
    assert json.loads(json.dumps(selection.to_dict()))["kept"] == selection.kept
    assert selection.plot().to_dict()["data"]


def test_an_identity_is_named_even_with_missing_values():
    data = table()
    data["b"][:30] = data["noise"][100:160] = np.nan
    reason = cv.select(data, exclude="y").dropped
    (name,) = reason.keys() & {"b", "c", "d", "total"}
    assert reason[name].startswith(f"an identity: {name} = ")
    assert all(term in reason[name] for term in ("b", "c", "d", "total"))


def test_an_identity_on_some_rows_only_is_none():
    rng = np.random.default_rng(1)
    a, b, sparse = rng.normal(size=(3, 200))
    sparse[100:] = np.nan
    assert not cv.select(
        {"a": a, "b": b, "sum": np.where(np.isnan(sparse), a - b, a + b), "sparse": sparse}
    ).dropped


def test_sparse_columns_leave_the_search_for_identities_with_a_note():
    data = table()
    data["a"][300:] = data["near_a"][:300] = np.nan
    selection = cv.select(data, exclude="y")
    assert selection.notes == [
        "Identities were not sought among 'a' and 'near_a': too few rows are complete."
    ]
    assert len(selection.dropped.keys() & {"b", "c", "d", "total"}) == 1
    with pytest.raises(cv.CovaryError, match="max_vif needs more complete rows than columns, and has 0 rows"):
        cv.select(data, exclude="y", max_vif=5)


@given(
    st.permutations(range(11)),
    st.permutations(range(11)),
    st.integers(-80, 80),
    st.sampled_from(["y", None]),
    st.booleans(),
)
def test_order_names_and_units_never_change_the_choice(order, names, power, target, with_more):
    data = table(300)
    y, own = data.pop("y"), list(data)
    options = {"target": target, "exclude": None if target else "y"}
    options |= {"max_vif": 2, "k": target and 3, "min_variance": 0.005} if with_more else {}
    changed = {
        f"c{names[index]}": data[own[index]] * 10.0 ** (power * (-1) ** index)
        if isinstance(data[own[index]], np.ndarray)
        else data[own[index]]
        for index in order
    }
    kept = cv.select(changed | {"y": y}, **options).kept
    assert {own[names.index(int(name[1:]))] for name in kept} == set(
        cv.select(data | {"y": y}, **options).kept
    )


def test_of_two_columns_alone_the_choice_ignores_names():
    x, near = table()["a"], table()["near_a"]
    assert cv.select({"p": x, "q": near}).kept != cv.select({"q": x, "p": near}).kept


def test_the_house_sales_keep_area():
    selection = cv.select(reference.path("tables/ames.parquet"), target="price", max_correlation=0.8)
    assert "area" in selection.kept
    assert "'area'" in selection.dropped["TotRms.AbvGrd"]


@pytest.mark.parametrize("limit", [None, 1])
def test_exact_copies_always_go_even_in_a_small_table(limit):
    data = {"x": [1, 5, 2, 8], "minus": [-3, -15, -6, -24], "w": list("abca"), "w2": list("abca")}
    assert len(cv.select(data, max_correlation=limit).dropped.keys() & {"x", "minus"}) == 1
    assert "w2" in cv.select(data, max_correlation=limit).dropped


def test_a_sparse_column_never_displaces_a_full_one():
    data = table()
    data = {
        "full": data["near_a"],
        "sparse": np.where(np.arange(600) < 40, data["a"], np.nan),
        "y": data["a"],
    }
    assert cv.select(data, target="y").kept == ["full"]


def test_a_wild_value_or_a_telling_rare_flag_is_not_near_constant():
    rng = np.random.default_rng(2)
    rare, wild = np.arange(2000) < 12, np.append(rng.normal(size=1999), 1e9)
    assert cv.select(
        {"rare": rare, "wild": wild, "y": rng.normal(size=2000) + 9 * rare}, target="y"
    ).kept == ["rare", "wild"]


def test_min_variance_applies_after_min_max_scaling():
    data = {"tiny": 1e-9 * np.random.default_rng(3).random(100), "lopsided": 1e6 * (np.arange(100) < 4)}
    assert cv.select(data, min_variance=0.04 * 0.96).kept == ["tiny", "lopsided"]
    assert cv.select(data, min_variance=0.04).kept == ["tiny"]


@pytest.mark.parametrize("target", [None, "y"])
def test_no_kept_column_exceeds_the_vif_limit(target):
    rng = np.random.default_rng(4)
    frame = pd.DataFrame(
        rng.normal(size=(500, 4)) @ rng.normal(size=(4, 10)) + 0.5 * rng.normal(size=(500, 10))
    )
    frame = frame.add_prefix("x").assign(y=frame[0] + rng.normal(size=500))
    selection = cv.select(frame, target=target, max_correlation=None, max_vif=3)
    design = frame[selection.kept].assign(one=1.0).to_numpy()
    assert len(selection.kept) >= 3
    assert max(variance_inflation_factor(design, index) for index in range(len(selection.kept))) <= 3
    assert all("VIF" in reason for reason in selection.dropped.values())


def test_the_best_k_skip_what_the_chosen_already_tell():
    assert cv.select(table(), target="y", max_correlation=None, k=3).kept == ["a", "b", "city"]


def test_more_columns_than_rows_are_not_all_identities():
    assert len(cv.select(np.random.default_rng(5).normal(size=(30, 80))).kept) == 80


def test_one_category_among_many_numbers_is_still_compared():
    array = np.random.default_rng(6).normal(size=(300, 60))
    frame = pl.DataFrame(array).with_columns(sign=pl.Series(np.where(array[:, 7] > 0, "up", "down")))
    assert list(cv.select(frame, max_correlation=0.8).dropped) == ["sign"]


def test_a_stream_gives_the_same_choice(monkeypatch):
    monkeypatch.setattr("covary._engine.chunked.MOST_CHUNK_ROWS", 200)
    frame = pl.DataFrame(table())
    selection = cv.select(frame.lazy(), target="y", max_vif=5)
    assert selection.dropped == cv.select(frame, target="y", max_vif=5).dropped
    assert selection.apply(frame.lazy()).collect().equals(frame.drop(selection.dropped))


@pytest.mark.parametrize("data", [{"a": [1], "b": [2]}, {"a": [None, None], "b": ["x", "x"]}])
def test_a_table_with_nothing_to_keep(data):
    assert cv.select(data, max_vif=5).kept == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 2}, "target"),
        ({"k": 0, "target": "y"}, "1 or more"),
        ({"max_correlation": 9}, "0 to 1"),
        ({"target": "flat"}, "always"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(cv.CovaryError, match=message):
        cv.select(table(), **options)


def test_apply_needs_the_kept_columns():
    with pytest.raises(cv.CovaryError, match="lacks 'a'"):
        cv.select({"a": [1, 2, 4], "b": [7, 7, 7]}).apply({"b": [1]})
