"""A recipe file that is damaged in any way either works or is refused in covary's own words."""

import contextlib
import copy
import datetime
import json
import math
import warnings

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import covary as cv

ROWS = 40
STEPS = [
    [("zscore", {"columns": ["a", "b"]})],
    [("log", {"columns": ["b"]})],
    [("unit", {"axis": "rows", "columns": ["a", "b"]})],
    [("minmax", {"columns": ["size", "day", "flag"]}), ("normal", {"columns": "whole"}), "log_target"],
    [("zscore", {"axis": "rows", "keep_stats": True, "columns": ["a", "b"]}), "robust", "select"],
    [("discretize", {"bins": {"a": 3, "day": 2}, "labels": True}), ("discretize", {"bins": {"b": [1.0]}})],
]
WORDS = [
    *["", "a", "b", "size", "day", "y", "row_mean", "S", "\ud800", "a\x00"],
    *["zscore", "log", "normal", "percentile", "share", "robust", "width", "cuts", "keep", "drop"],
    *["text", "datetime", "boolean", "unsupported", "integer", "ordinal", "nominal", "binary", "constant"],
    *["levels", "shift", "values", "keep_stats", "information", "information_kept", "sd", "n"],
]
NUMBERS = [0, 1, -1, 2, 0.5, -0.0, 5e-324, 1e-300, 1e18, 1.7e308, -1.7e308, 10**400, math.inf, math.nan]
SCALARS = st.sampled_from([None, True, False, *WORDS, *NUMBERS])
VALUES = (
    SCALARS | st.lists(SCALARS, max_size=3) | st.dictionaries(st.sampled_from(WORDS), SCALARS, max_size=2)
)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "a": [None, *rng.normal(size=ROWS - 1).tolist()],
            "b": rng.lognormal(size=ROWS),
            "whole": rng.integers(0, 4, ROWS),
            "flag": rng.random(ROWS) < 0.5,
            "size": pl.Series(rng.choice(["S", "M", "L"], ROWS), dtype=pl.Enum(["S", "M", "L"])),
            "day": [datetime.date(2024, 1, 1) + datetime.timedelta(7 * row) for row in range(ROWS)],
            "y": rng.lognormal(0, 2, ROWS),
        }
    )


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("recipes") / "recipe.json"


@pytest.fixture(scope="module")
def documents(table, path):
    def saved(steps):
        cv.prepare(table, target="y", steps=steps).save(path)
        return json.loads(path.read_text())

    return [saved(steps) for steps in STEPS]


def entries(value):
    """Every container in a document, with each of its keys."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from entries(value[key])


def damage(document, draw):
    found = list(entries(document))
    container, key = draw(st.sampled_from(found))
    match draw(st.sampled_from(["replace", "replace", "borrow", "delete", "rename"])):
        case "replace":
            container[key] = copy.deepcopy(draw(VALUES))
        case "borrow":
            other, other_key = draw(st.sampled_from(found))
            container[key] = copy.deepcopy(other[other_key])
        case "delete":
            del container[key]
        case "rename" if isinstance(container, dict):
            container[draw(st.sampled_from(WORDS))] = container.pop(key)
        case "rename":
            container.insert(key, copy.deepcopy(container[key]))


def use_in_every_way(path, table):
    try:
        recipe = cv.Recipe.load(path)
    except cv.CovaryError:
        return
    uses = [
        lambda: recipe.invert(recipe.apply(table)),
        lambda: recipe.invert(table),
        lambda: recipe.apply(table.to_pandas()),
        lambda: (repr(recipe), repr(recipe.explain()), recipe.to_dict(), recipe.to_frame()),
        lambda: [draw() for draw in recipe._charts().values()],
        lambda: recipe.save(path),
    ]
    for use in uses:
        with contextlib.suppress(cv.CovaryError), warnings.catch_warnings():
            warnings.simplefilter("ignore", cv.CovaryWarning)
            use()


@settings(max_examples=400)
@given(st.data())
def test_a_damaged_recipe_works_or_is_refused(table, path, documents, data):
    document = copy.deepcopy(data.draw(st.sampled_from(documents)))
    for _ in range(data.draw(st.integers(1, 2))):
        damage(document, data.draw)
    path.write_text(json.dumps(document))
    use_in_every_way(path, table)


@given(st.data())
def test_a_truncated_recipe_is_refused(path, documents, data):
    text = json.dumps(data.draw(st.sampled_from(documents)))
    path.write_text(text[: data.draw(st.integers(0, len(text) - 1))])
    with pytest.raises(cv.CovaryError, match="damaged"):
        cv.Recipe.load(path)
