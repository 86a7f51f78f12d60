"""Drift on a stream and on Spark."""

import polars as pl
import pytest

import covary as cv
from tests.changes.tables import PLANTED, trips


def test_the_changes_are_those_found_in_memory(at_scale):
    weight = (1 + pl.col("stops") / 2).alias("w")
    old = trips().with_columns(weight)
    planted = [PLANTED[name][0] for name in ("up", "renamed", "missing keys", "unlinked", "a flag")]
    new = trips(seed=1, month=1).with_columns(weight, *planted)

    result = cv.drift(at_scale(old), at_scale(new), target="age", weights="w")
    expected = cv.drift(old, new, target="age", weights="w")
    assert len(expected.findings) == len(planted)
    assert [finding.text for finding in result.findings] == [finding.text for finding in expected.findings]
    assert result.target.rate == pytest.approx(expected.target.rate)
