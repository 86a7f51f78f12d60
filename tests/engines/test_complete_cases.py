"""The choice of incomplete columns to drop, against dropping them one at a time."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from covary._engine import complete_cases
from covary._engine.choosing import choose
from covary._engine.opening import open_source
from covary._summaries.complete_counts import CompleteCounts

ROWS = 40
seeds = st.integers(0, 9999)


def presence(seed, rates=(0, 0.03, 0.05, 0.1, 0.3, 0.6)):
    """Columns × rows."""
    random = np.random.default_rng(seed)
    return random.random((7, ROWS)) >= random.choice(rates, (7, 1))


def source_with(present):
    values = np.where(present, np.random.default_rng(0).normal(size=present.shape), np.nan)
    frame = pl.DataFrame(dict(zip("yabcdef", values, strict=True)))
    return open_source(frame)


@given(seeds, st.integers(0, ROWS))
def test_counts_merge_and_lie_between_their_bounds(seed, cut):
    eligible, *columns = presence(seed)
    present = np.array(columns)
    head = CompleteCounts.of(eligible[:cut], present[:, :cut])
    counts = head.merge(CompleteCounts.of(eligible[cut:], present[:, cut:]))
    assert counts.rows == eligible.sum()
    assert counts.complete.tolist() == [present[: k + 1, eligible].all(axis=0).sum() for k in range(6)]

    n_missing = (~present[:, eligible]).sum(axis=1)
    assert (CompleteCounts.lower_bound(counts.rows, n_missing).complete <= counts.complete).all()
    assert (CompleteCounts.upper_bound(counts.rows, n_missing).complete >= counts.complete).all()


@given(seeds, st.sampled_from([0.9, 0.5, 0.25]))
def test_affordable_columns_are_those_left_by_dropping_one_at_a_time(seed, share):
    has_target, *columns = presence(seed)
    kept = np.array(columns)[:, has_target]
    while len(kept) and kept.all(axis=0).mean() < share:
        kept = kept[:-1]

    counts = CompleteCounts.of(has_target, np.array(columns))
    assert complete_cases.count_affordable(counts, share) == len(kept)


@pytest.mark.parametrize("rows", [10, 70, 1_000_000_010])
def test_exactly_the_share_is_enough(rows):
    counts = CompleteCounts(rows, np.array([rows, rows * 9 // 10, rows * 9 // 10 - 1]))
    assert complete_cases.count_affordable(counts, 0.9) == 2


@given(seeds)
def test_surely_affordable_columns_are_the_fullest_whose_missing_values_fit(seed):
    present = presence(seed)
    n_missing = (~present).sum(axis=1)
    kept = complete_cases.surely_affordable(n_missing, ROWS, 0.25)
    assert kept.tolist() == [n_missing[n_missing <= count].sum() <= 0.75 * ROWS for count in n_missing]
    assert present[kept].all(axis=0).mean() >= 0.25


@pytest.mark.parametrize(
    ("n_missing", "skipped"), [([21, 20, 0, 20, 39, 1, 0], ["y", "d"]), ([20] * 7, []), ([21] * 7, [])]
)
def test_a_column_is_mostly_missing_beyond_half_unless_all_are(n_missing, skipped):
    choice = choose(source_with(presence(0, rates=[0])))
    fuller = complete_cases.without_mostly_missing(choice, np.array(n_missing), ROWS)
    assert list(fuller.skipped) == skipped
    assert (fuller is choice) == (not skipped)
