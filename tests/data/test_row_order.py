"""The order of the rows, and so the first 256 of them, never changes a kind or a statistic."""

from dataclasses import astuple

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import covary as cv
from covary._engine.choosing import choose
from covary._engine.memory import MemorySource
from covary._engine.opening import open_source
from covary._engine.source import HEAD_ROWS

FLOATS = {
    "missing": lambda rows: np.full(rows, np.nan),
    "zeros": lambda rows: np.zeros(rows),
    "flags": lambda rows: np.arange(rows) % 2.0,
    "steps": lambda rows: np.arange(rows) % 7 / 2,
    "counts": lambda rows: np.arange(rows) % 30.0,
    "row numbers": lambda rows: np.arange(rows) + 100.0,
    "signed": lambda rows: np.sin(np.arange(rows)),
    "tiny": lambda rows: np.geomspace(1e-200, 1e-170, rows),
    "small": lambda rows: np.geomspace(1e-60, 1e-40, rows),
}
EXTREMES = {name: FLOATS[name] for name in ("missing", "zeros", "tiny", "small")} | {
    "large": lambda rows: np.geomspace(1e40, 1e60, rows),
    "huge": lambda rows: np.geomspace(1e170, 1e200, rows),
}
INTEGERS = {
    "flags": lambda rows: np.arange(rows) % 2,
    "counts": lambda rows: np.arange(rows) % 30,
    "row numbers": lambda rows: np.arange(rows) + 100,
    "negative": lambda rows: -np.arange(rows),
    "under 2^53": lambda rows: 2**53 - 1 - np.arange(rows),
    "over 2^53": lambda rows: 2**53 + 2 * np.arange(rows),
    "hashes": lambda rows: 2**60 + 2**40 * np.arange(rows),
}
TEXTS = {
    "missing": lambda rows: [None] * rows,
    "answers": lambda rows: [("yes", "no")[row % 2] for row in range(rows)],
    "codes": lambda rows: [f"K-{row}" for row in range(rows)],
    "names": lambda rows: [f"Ann Lee {row}" for row in range(rows)],
    "notes": lambda rows: [f"the patient was seen again on day {row}" for row in range(rows)],
}


def runs_of(patterns, dtype):
    """A column as a few runs, each of one pattern and some long enough to fill the first rows."""
    run = st.tuples(st.sampled_from(list(patterns)), st.sampled_from([1, 20, HEAD_ROWS + 4, 6000]))
    return st.lists(run, min_size=2, max_size=3).map(
        lambda runs: [pl.Series(patterns[name](rows), dtype=dtype) for name, rows in runs]
    )


def orders(runs):
    """As they came, backwards, with each other run first, and shuffled."""
    rotations = [pl.concat(runs[start:] + runs[:start]) for start in range(len(runs))]
    return [*rotations, rotations[0].reverse(), rotations[0].shuffle(seed=0)]


def outcome(work, *arguments):
    try:
        return work(*arguments)
    except cv.CovaryError as error:
        return error.code


def exact_kind(source):
    return astuple(source.describe(source.names)[0])


def rough_choice(source):
    choice = choose(source, numeric=True, least=0)
    kinds = ["measure" if column.is_measure else column.kind for column in choice.columns]
    return kinds, [(column.levels, column.unit) for column in choice.columns], choice.skipped


def assert_one_answer(runs, name, kinds=None):
    frames = [values.to_frame(name) for values in orders(runs)]
    for work in (exact_kind, rough_choice):
        answers = [
            outcome(work, open_source(data, kinds)) for frame in frames for data in (frame, frame.lazy())
        ]
        assert answers == [answers[0]] * len(answers)


@given(
    runs=runs_of(FLOATS, pl.Float64) | runs_of(EXTREMES, pl.Float64) | runs_of(INTEGERS, pl.Int64),
    name=st.sampled_from(["v", "user_id", "dose"]),
    declared=st.sampled_from([None, None, "numeric", "continuous", "discrete"]),
)
@example([pl.Series(FLOATS["tiny"](300)), pl.Series(FLOATS["signed"](300))], "v", None)
@example([pl.Series(INTEGERS["negative"](300)), pl.Series(INTEGERS["hashes"](20))], "user_id", None)
@example([pl.Series(INTEGERS["counts"](6000)), pl.Series(INTEGERS["hashes"](1))], "user_id", None)
@example([pl.Series(INTEGERS["under 2^53"](300)), pl.Series(INTEGERS["over 2^53"](20))], "dose", None)
def test_numbers_get_one_kind_and_unit_in_any_order(runs, name, declared):
    assert_one_answer(runs, name, declared and {name: declared})


@given(runs=runs_of(TEXTS, pl.String))
@example([pl.Series(TEXTS["notes"](260)), pl.Series(TEXTS["codes"](6000))])
@example([pl.Series(TEXTS["answers"](260)), pl.Series(TEXTS["notes"](6000))])
def test_texts_get_one_kind_in_any_order(runs):
    assert_one_answer(runs, "v")


@pytest.mark.parametrize(("n_notes", "expected"), [(300, "identifier"), (2000, "text")])
def test_free_text_is_told_by_the_mean_words_of_all_its_values(n_notes, expected, monkeypatch):
    runs = [pl.Series(TEXTS["notes"](n_notes)), pl.Series(TEXTS["codes"](1500))]
    for values in orders(runs):
        assert cv.profile(pd.DataFrame({"v": values.to_list()}))["v"].kind == expected

    # A stream with too many labels to hold judges by a sample of them.
    monkeypatch.setattr("covary._summaries.labels.MOST_LEVELS", 500)
    monkeypatch.setattr("covary._engine.chunked.MOST_CHUNK_ROWS", 400)
    for values in orders(runs):
        source = open_source(values.to_frame("v").lazy())
        assert source.label_facts(["v"])[0].is_estimate
        assert source.describe(["v"])[0].kind == expected


STATISTICS = {
    "pearson": lambda data: cv.correlate(data).matrix,
    "covariance": lambda data: cv.covariance(data).matrix,
    "pca": lambda data: cv.pca(data).to_frame()["variance"],
    "regress on it": lambda data: cv.regress(data, "y").r2,
    "regress it": lambda data: cv.regress(data, "p").r2,
    "profile": lambda data: cv.profile(data).to_frame()["sd"],
}


@pytest.mark.parametrize("statistic", STATISTICS.values(), ids=STATISTICS)
@given(exponent=st.integers(-300, -10), seed=st.integers(0, 100))
@example(exponent=-171, seed=0)
def test_sorted_p_values_give_the_statistics_of_shuffled_ones(statistic, exponent, seed):
    random = np.random.default_rng(seed)
    p = np.append(np.sort(random.random(300)) * 10.0**exponent, np.sort(random.random(300)))
    table = pl.DataFrame({"p": p, "y": p + random.normal(size=len(p))})
    expected = statistic(table.sample(fraction=1, shuffle=True, seed=seed))
    for data in (table, table.lazy()):
        assert_allclose(statistic(data), expected, rtol=1e-10)


def test_plain_floats_and_repeating_keys_are_not_sorted_for_their_kinds(monkeypatch):
    monkeypatch.setattr(MemorySource, "each_distribution", None)
    floats = np.random.default_rng(0).normal(size=(5000, 3))
    assert cv.correlate(floats).columns == ["x0", "x1", "x2"]
    assert cv.correlate({"store_id": np.arange(5000) % 9, "y": floats[:, 0]}).columns == ["store_id", "y"]
