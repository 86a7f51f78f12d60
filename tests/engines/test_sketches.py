"""The bounds that sketches state are true."""

from functools import reduce

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from covary._summaries import labels
from covary._summaries.distinct import DISTINCT_ERROR, DistinctCounter
from covary._summaries.distribution import Distribution
from covary._summaries.labels import LabelCounts
from covary._summaries.sketch import MOST_EXACT, Sketch

ROWS = 400_000
SHAPES = {
    "normal": lambda random: random.normal(size=ROWS),
    "rising": lambda random: np.arange(ROWS) + 1e15,
    "falling": lambda random: -np.sort(random.pareto(0.5, ROWS)),
    "mostly zeros": lambda random: random.exponential(size=ROWS) * (random.random(ROWS) < 0.2),
    "repeats": lambda random: random.integers(0, 30_000, ROWS).astype(float),
    "missing": lambda random: np.where(random.random(ROWS) < 0.4, np.nan, 1e-200 * random.random(ROWS)),
}


def in_turn(parts):
    return reduce(lambda total, part: total.merge(part), parts)


def in_a_tree(parts):
    half = len(parts) // 2
    return in_a_tree(parts[:half]).merge(in_a_tree(parts[half:])) if half else parts[0]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("batches", "merge"), [(3, in_turn), (300, in_turn), (57, in_a_tree)])
def test_ranks_stay_within_the_stated_error_and_the_rest_is_exact(shape, batches, merge):
    values = SHAPES[shape](np.random.default_rng(1))
    exact = Distribution.of(values)
    sketched = merge(
        [Sketch.of(Distribution.of(part)) for part in np.array_split(values, batches)]
    ).distribution()
    worst = np.abs(sketched.below(exact.values, or_equal=True) - exact.cumulative[1:]).max() / exact.n
    assert 0 < worst <= sketched.rank_error < 1e-3
    assert sketched.distinct == pytest.approx(exact.distinct, rel=DISTINCT_ERROR)
    assert (sketched.n, sketched.missing, sketched.whole) == (exact.n, exact.missing, exact.whole)
    for ends in (slice(64), slice(-64, None)):
        assert_array_equal(sketched.values[ends], exact.values[ends])
        assert_array_equal(sketched.counts[ends], exact.counts[ends])
    assert sketched.moments.sd() == pytest.approx(exact.moments.sd(), rel=1e-11, abs=0)


def test_weighted_ranks_stay_within_the_stated_error():
    random = np.random.default_rng(2)
    values, weights = random.normal(size=ROWS), random.pareto(1.5, ROWS) / ROWS
    parts = zip(np.split(values, 40), np.split(weights, 40), strict=True)
    sketched = in_turn([Sketch.of(Distribution.of(*part)) for part in parts]).distribution()
    exact = Distribution.of(values, weights)
    worst = np.abs(sketched.below(exact.values, or_equal=True) - exact.cumulative[1:]).max() / exact.n
    assert 0 < worst <= sketched.rank_error < 1e-3


@given(st.lists(st.lists(st.floats(-9, 9, width=16) | st.just(np.nan)), min_size=1))
def test_few_values_are_counted_exactly_however_they_are_split(batches):
    sketched = in_turn(
        [Sketch.of(Distribution.of(np.array(batch, float))) for batch in batches]
    ).distribution()
    values = np.concatenate(batches)
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    assert_array_equal(sketched.values, distinct)
    assert_array_equal(sketched.counts, counts)
    assert (sketched.rank_error, sketched.missing) == (0, np.isnan(values).sum())


def test_the_most_values_that_are_promised_to_be_exact_are():
    batch = Sketch.of(Distribution.of(np.arange(MOST_EXACT) / 3))
    sketched = in_turn([batch] * 9).distribution()
    assert (sketched.rank_error, sketched.distinct, set(sketched.counts)) == (0, MOST_EXACT, {9})


@pytest.mark.parametrize("distinct", [1, 1000, 60_000, 200_000, 3_000_000])
def test_distinct_counts_are_within_their_error(distinct):
    values = np.arange(distinct, dtype=float)
    counter = DistinctCounter().with_numbers(values[::2]).merge(DistinctCounter().with_numbers(values))
    assert counter.estimate() == pytest.approx(distinct, rel=DISTINCT_ERROR)


def test_labels_are_exact_up_to_the_limit_and_estimated_past_it(monkeypatch):
    words = pl.Series(np.random.default_rng(3).integers(0, 20_000, 60_000)).cast(pl.String)
    parts = [LabelCounts.of(words[start : start + 1000]) for start in range(0, len(words), 1000)]
    assert in_turn(parts).counts == dict(words.value_counts().rows())
    monkeypatch.setattr(labels, "MOST_LEVELS", 5000)
    for merged in (in_turn(parts), in_a_tree(parts)):
        assert (merged.counts, merged.present) == (None, len(words))
        assert merged.distinct == pytest.approx(words.n_unique(), rel=DISTINCT_ERROR)
