import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import covary as cv
from covary.subgroups import discovery
from tests.subgroups.tables import members, planted

TABLE = planted().with_columns(site=np.arange(4000) % 50, score=pl.when("member").then("score"))


@pytest.mark.parametrize("options", [{}, {"cluster": "site", "weights": "spend"}], ids=["plain", "survey"])
def test_segments_are_those_found_in_memory(at_scale, options):
    in_memory = cv.segments(TABLE, "y", **options).segments
    large = at_scale(TABLE)
    assert in_memory
    for segment, expected in zip(cv.segments(large, "y", **options).segments, in_memory, strict=True):
        assert (segment.text, segment.n) == (expected.text, expected.n)
        assert (segment.mean, segment.se) == pytest.approx((expected.mean, expected.se))
        assert segment.contains(large).sum() == segment.n


def test_past_the_limit_a_sample_chooses_and_all_the_other_rows_estimate(at_scale, monkeypatch):
    monkeypatch.setattr(discovery, "_MOST_POOL_ROWS", 1500)
    result = cv.segments(at_scale(TABLE), "y")
    assert result.exactness.method == "sampled"
    assert result[0].n == result[0].contains(TABLE).sum()
    assert result[0].n_held_out > 0.75 * result[0].n
    assert result.overall == pytest.approx(TABLE["y"].mean())


def test_a_stream_keeps_its_order():
    assert_array_equal(cv.segments(TABLE, "y")[0].contains(TABLE.lazy()), members(TABLE))
