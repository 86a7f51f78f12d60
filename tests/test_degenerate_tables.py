"""Every public function on tables that break things. Each must answer, unless its refusal is listed here."""

import contextlib
import datetime
import decimal
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import covary as cv

RNG = np.random.default_rng(0)
X, Y, Z = RNG.normal(size=(3, 60)) + RNG.normal(size=60)
WORDS = RNG.choice(["u", "v", "w"], 60).tolist()
DAYS = [datetime.date(2024, 1, 1) + datetime.timedelta(days=k) for k in range(60)]

# The first column is the target, or the series, wherever a function needs one.
TABLES = {
    "no rows": pl.DataFrame(schema={"y": pl.Float64, "x": pl.Float64}),
    "one row": {"y": [1.5], "x": [2], "g": ["u"]},
    "two rows": {"y": [1.5, 3], "x": [2, 7], "g": ["u", "v"]},
    "three rows": {"y": [1.5, 3, 2], "x": [2, 7, 1], "g": ["u", "v", "w"]},
    "one column": {"y": Y},
    "all missing": {"y": [None] * 60, "x": [np.nan] * 60},
    "an empty column": {"y": Y, "x": [None] * 60, "z": Z},
    "no shared rows": {"y": np.where(X > 0, Y, np.nan), "x": np.where(X > 0, np.nan, X), "z": Z},
    "all constant": {"y": [0.1] * 60, "x": [7] * 60, "g": ["u"] * 60},
    "constant features": {"y": Y, "x": [7] * 60, "g": ["u"] * 60},
    "exact copies": {"y": Y, "x": Y, "z": -Y, "w": Y},
    "one odd row": {"y": [0] * 59 + [1], "x": [0] * 59 + [5], "z": Z},
    "huge": {"y": Y * 1e300, "x": X * 1e300, "z": Z},
    "near the largest float": {
        "y": (np.arange(90) % 9 - 4) * 4e307,
        "x": np.arange(90) % 9 + np.arange(90) % 2,
    },
    "minute": {"y": Y * 1e-300, "x": X * 1e-310, "z": Z},
    "one huge value": {"y": Y, "x": np.append(X[1:], 1.7e308), "z": np.append(Z[2:], [-1.7e308, 1.7e308])},
    "far from zero": {"y": 1e15 + (10 * Y).round(), "x": 2**62 + (1000 * X).astype(np.int64), "z": Z},
    "an infinity": {"y": Y, "x": np.append(X[1:], np.inf)},
    "only words": {"y": WORDS, "x": WORDS[::-1]},
    "only identifiers": {"y": [f"K{k}" for k in range(60)], "id": range(60)},
    "only flags": {"y": Y > 0, "x": X > 0, "z": [None, *(Z[1:] > 0)]},
    "only dates": {
        "y": DAYS,
        "x": [*DAYS[:0:-1], None],
        "far": [datetime.date.max, datetime.date.min, *DAYS[2:]],
    },
    "mixed objects": pd.DataFrame({"y": Y, "x": [1, "two", None, 3.5, DAYS[0], True] * 10, "z": Z}),
    "nested": pl.DataFrame({"y": Y, "x": [[1, 2]] * 60, "s": [{"a": 1}] * 60, "b": [b"\xff"] * 60, "z": Z}),
    "unusual types": pd.DataFrame(
        {
            "y": [decimal.Decimal(k) / 7 for k in range(60)],
            "wait": pd.to_timedelta(X, unit="h"),
            "month": pd.period_range("2020-01", periods=60, freq="M"),
            "band": pd.cut(Z, 3),
            "wave": X + 1j,
            "unused": pd.Categorical(WORDS, ["t", "u", "v", "w"], ordered=True),
        }
    ),
    "odd names": pl.DataFrame(
        {
            "": Y,
            "a.b [c]": X,
            "^.*$": pl.Series(Z).shift(),
            "*": WORDS,
            "intercept": X * Z,
            "\n</script>": Y * Z,
        }
    ),
    "numbers as names": pd.DataFrame({0: Y, 1: X, 2.5: Z}, index=[5] * 60),
}

CALLS = {
    "analyze": lambda t, y, rest: cv.analyze(t),
    "analyze a target": lambda t, y, rest: cv.analyze(t, y),
    "profile": lambda t, y, rest: cv.profile(t),
    "profile by": lambda t, y, rest: cv.profile(t, by=rest[-1]),
    "outliers": lambda t, y, rest: cv.outliers(t),
    "outliers by mad": lambda t, y, rest: cv.outliers(t, method="mad"),
    "pearson": lambda t, y, rest: cv.correlate(t),
    "spearman": lambda t, y, rest: cv.correlate(t, method="spearman", missing="complete"),
    "kendall": lambda t, y, rest: cv.correlate(t, method="kendall", against=y),
    "partial": lambda t, y, rest: cv.correlate(t, given=rest[-1]),
    "covariance": lambda t, y, rest: cv.covariance(t),
    "associate": lambda t, y, rest: cv.associate(t),
    "information": lambda t, y, rest: cv.information(t),
    "information by width": lambda t, y, rest: cv.information(t, strategy="width"),
    "autocorrelate": lambda t, y, rest: cv.autocorrelate(t, y),
    "drift": lambda t, y, rest: cv.drift(t, t),
    "canonical": lambda t, y, rest: cv.canonical(t, [y], rest),
    "pca": lambda t, y, rest: cv.pca(t),
    "normalize": lambda t, y, rest: cv.normalize(t),
    "normalize rows": lambda t, y, rest: cv.normalize(t, "zscore", axis="rows", keep_stats=True),
    "discretize": lambda t, y, rest: cv.discretize(t, 3, labels=True),
    "prepare": lambda t, y, rest: cv.prepare(t, target=y),
    "rank": lambda t, y, rest: cv.rank(t, y),
    "select": lambda t, y, rest: cv.select(t, target=y, max_vif=5),
    "regress": lambda t, y, rest: cv.regress(t, y),
    "lasso": lambda t, y, rest: cv.regress(t, y, penalty="lasso"),
    "additive": lambda t, y, rest: cv.additive(t, y),
    "compare": lambda t, y, rest: cv.compare(t, y, rest[-1], rest[:-1]),
    "segments": lambda t, y, rest: cv.segments(t, y),
    "conditioning": lambda t, y, rest: cv.conditioning(t, gram=True),
    "score": lambda t, y, rest: cv.score(y, rest[0], data=t),
    "distances": lambda t, y, rest: cv.distances(t),
    "mahalanobis": lambda t, y, rest: cv.distances(t, metric="mahalanobis"),
    "nearest": lambda t, y, rest: cv.nearest(t, k=1, metric="euclidean"),
}


MODELS = ["regress", "lasso"]
TARGETED = ["additive", "analyze a target", "rank", "segments", "select"]
RESCALERS = ["normalize", "normalize rows", "discretize"]
OUTLIERS = ["outliers", "outliers by mad"]
ON_NUMBERS = [*OUTLIERS, "pearson", "spearman", "partial", "covariance", "pca", "conditioning"]
ON_NUMBERS += ["mahalanobis", "nearest"]
ON_NAMED_NUMBERS = ["kendall", "autocorrelate", "canonical"]

# For each table, the cause that a refusal must name, and the calls that must refuse for it.
REFUSALS = {
    "no rows": {"has no rows": list(CALLS)},
    "one row": {
        "tell a change from chance": ["drift"],
        "nothing to explain": [*TARGETED, *MODELS],
        "at least [23]": ["autocorrelate", "canonical", "pca"],
        "fewer bins": ["discretize"],
        "more complete rows than columns": ["mahalanobis"],
        "not its own neighbour": ["nearest"],
    },
    "two rows": {
        "tell a change from chance": ["drift"],
        "at least 3 complete rows": ["canonical"],
        "fewer bins": ["discretize"],
        "more complete rows than columns": ["select", "mahalanobis"],
        "Too few rows": [*MODELS, "additive", "segments"],
    },
    "three rows": {
        "tell a change from chance": ["drift"],
        "'g' is a category with no order": ["canonical"],
        "Too few rows": [*MODELS, "additive", "segments"],
    },
    "one column": {
        "no column": ["profile by"],
        "at least 1 usable": ["additive", "kendall", "partial", "rank", "segments", "select"],
        "in both sets": ["canonical"],
        "No column is left": MODELS,
    },
    "all missing": {
        "no values": [*TARGETED, *MODELS],
        "has 0 values": ["autocorrelate"],
        "complete row": ["canonical", "pca", "conditioning", "mahalanobis"],
        "no numeric column": ["normalize", "discretize"],
        "No row has both": ["score"],
    },
    "an empty column": {"complete rows": ["canonical", "mahalanobis"], "No row has both": ["score"]},
    "no shared rows": {
        "Too few rows": ["segments"],
        "complete rows": ["canonical", "mahalanobis"],
        "No row has both": ["score"],
    },
    "all constant": {
        "nothing to explain": [*TARGETED, *MODELS],
        "varies": ["canonical", "pca", "mahalanobis"],
    },
    "constant features": {"Nothing varies": ["canonical"], "constant": ["additive", "rank", *MODELS]},
    "huge": {"variance is too large": ["normalize rows"]},
    "near the largest float": {"too large": ["normalize rows", "conditioning"]},
    "one huge value": {"too large": ["normalize rows", "conditioning"]},
    "far from zero": {"'x' holds whole numbers that differ only in digits": ["canonical", "score"]},
    "an infinity": {
        "'x' holds an infinity .first at row 59": sorted(set(CALLS) - {"profile by", "autocorrelate"})
    },
    "only words": {
        "'y' is text with no order": [*ON_NUMBERS, *RESCALERS],
        "'y' is a category with no order": ON_NAMED_NUMBERS,
        "3 classes with no order": ["lasso"],
    },
    "only identifiers": {
        "identifier": ["analyze", "associate", "information", "information by width", "distances"],
        "'id' is an identifier": ["rank", "segments", "select"],
        "'y' is text with no order": [*ON_NUMBERS, *RESCALERS],
        "'y' is a category with no order": ON_NAMED_NUMBERS,
        "60 classes": ["additive", "lasso", "score"],
        "No column is left": ["regress"],
    },
    "only flags": {"no column of numbers": OUTLIERS, "'y' is a flag": RESCALERS},
    "only dates": {"'y' is a date": RESCALERS},
    "mixed objects": {"'x' is a category with no order": ["canonical"], "but 'x' holds": ["score"]},
    "nested": {"'x' holds lists": ["canonical", "score"]},
    "unusual types": {"'wave' holds lists": ["canonical"]},
    "odd names": {"is a category with no order": ["canonical"]},
}
COMPARE_REFUSALS = {
    "nothing to explain": ["one row", "all missing", "all constant"],
    "Too few rows": ["two rows", "three rows", "an empty column", "no shared rows"],
    "only one role": ["one column"],
    "only one group": ["constant features"],
    "digits that a float cannot keep": ["far from zero"],
    "no mean to compare": ["only words", "only identifiers"],
    "holds lists": ["nested", "unusual types"],
}
CAUSES = {
    (table, call): cause
    for table, refusals in REFUSALS.items()
    for cause, calls in refusals.items()
    for call in calls
}
CAUSES |= {(table, "compare"): cause for cause, tables in COMPARE_REFUSALS.items() for table in tables}
ANSWERED = [(table, call) for table in TABLES for call in CALLS if (table, call) not in CAUSES]

# These answer, but leave nothing to work through.
UNEXPLAINED = {
    ("one column", "pearson"): "no pair",
    ("one column", "spearman"): "no pair",
    ("all missing", "partial"): "no pair",
    ("near the largest float", "partial"): "no pair",
    ("far from zero", "partial"): "no pair",
    ("mixed objects", "partial"): "no pair",
    ("nested", "partial"): "no pair",
    **{(table, "profile by"): "no working" for table in TABLES},
}
UNPLOTTED = {("huge", "conditioning"): "beyond a float's range"}

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::covary.CovaryWarning")


def run(call, table):
    data = TABLES[table]
    y, *rest = getattr(data, "columns", data)
    return CALLS[call](data, y, rest or [y])


def refusing(cause):
    return pytest.raises(cv.CovaryError, match=cause) if cause else contextlib.nullcontext()


@pytest.mark.parametrize(("table", "call"), CAUSES)
def test_a_refusal_names_its_cause(table, call):
    with refusing(CAUSES[table, call]):
        run(call, table)


@pytest.mark.parametrize(("table", "call"), ANSWERED)
def test_an_answer_can_be_shown_every_way(table, call, tmp_path):
    result = run(call, table)
    if call in RESCALERS:
        assert len(result) == len(pd.DataFrame(TABLES[table]))
        return

    assert len(str(result).split()) >= 5
    assert result._repr_html_().startswith("<")
    assert "exactness" in json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert result.to_frame().shape[1]
    with refusing(UNPLOTTED.get((table, call))):
        assert all(draw() for draw in result._charts().values())
    if hasattr(result, "explain"):
        with refusing(UNEXPLAINED.get((table, call))):
            assert str(result.explain())
    if hasattr(result, "save"):
        result.save(tmp_path / "saved")
        assert (tmp_path / "saved").stat().st_size


@pytest.mark.parametrize(("table", "call"), [pair for pair in ANSWERED if pair[1] in MODELS])
def test_any_model_makes_a_table_for_a_paper(table, call, tmp_path):
    result = cv.table(run(call, table), stars=True)
    assert "observations" in str(result)
    for suffix in [".xlsx", ".tex"]:
        result.save(path := tmp_path / f"table{suffix}")
        assert path.stat().st_size


@pytest.mark.parametrize("table", ["huge", "minute"])
def test_extreme_units_leave_the_answers_as_they_are(table):
    usual = {"y": Y, "x": X, "z": Z}
    assert_allclose(run("pearson", table).matrix, np.corrcoef([Y, X, Z]), rtol=1e-9)
    assert_allclose(run("associate", table).matrix, cv.associate(usual).matrix, rtol=1e-9)
    assert run("regress", table).r2 == pytest.approx(cv.regress(usual, "y").r2)


@pytest.mark.parametrize("call", ["pearson", "spearman", "associate"])
@pytest.mark.parametrize("table", ["an empty column", "no shared rows", "constant features"])
def test_an_undefined_pair_is_nan_with_a_reason(table, call):
    result = run(call, table)
    assert np.isnan(result.matrix[0, 1])
    assert any("NaN" in note and "'x'" in note for note in result.notes)


def test_exact_copies_are_told():
    assert_allclose(run("pearson", "exact copies").matrix[0], [1, 1, -1, 1])
    assert run("conditioning", "exact copies").rank == 1
    assert run("select", "exact copies").kept == ["w"]
