"""Every public function on tables that break things: an answer that can be shown, or a CovaryError."""

import datetime
import decimal
import json
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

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
    "all gaps": {"y": [None] * 60, "x": [np.nan] * 60},
    "a column of gaps": {"y": Y, "x": [None] * 60, "z": Z},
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
    "conditioning": lambda t, y, rest: cv.conditioning(t, gram=True),
    "score": lambda t, y, rest: cv.score(y, rest[0], data=t),
    "distances": lambda t, y, rest: cv.distances(t),
    "mahalanobis": lambda t, y, rest: cv.distances(t, metric="mahalanobis"),
    "nearest": lambda t, y, rest: cv.nearest(t, k=1, metric="euclidean"),
}


def show_every_way(result, folder):
    shown = [
        str(result),
        result._repr_html_(),
        json.dumps(result.to_dict(), allow_nan=False),
        result.to_frame(),
    ]
    shown += [draw() for draw in result._charts().values()]
    if hasattr(result, "save"):
        result.save(folder / "saved")
    if hasattr(result, "explain"):
        shown.append(str(result.explain()))
    return shown


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("call", CALLS)
def test_an_answer_or_a_clear_error(call, table, tmp_path):
    data = TABLES[table]
    y, *rest = getattr(data, "columns", data)
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("ignore", cv.CovaryWarning)
        try:
            result = CALLS[call](data, y, rest or [y])
            shown = show_every_way(result, tmp_path) if hasattr(result, "_blocks") else [str(result)]
        except cv.CovaryError as error:
            shown = [str(error)]
    assert len(shown[0].split()) >= 5
