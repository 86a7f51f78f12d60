"""Subgroup discovery."""

import polars as pl

import covary as cv
from benchmarks.harness import Race, case
from benchmarks.inputs import real_table

TARGET = "arr_delay"


@case("segments", 10, "flights")
def flights():
    import pysubgroup as ps

    # The peer fails on times and on a missing target, and is at its fastest on categories of few levels.
    rows = real_table("flights").drop_nulls(TARGET).drop("time_hour", "tailnum")
    table = rows.cast({pl.String: pl.Categorical}).to_pandas()

    def ours():
        return cv.segments(table, TARGET)[0].columns

    def pysubgroup():
        """Its fastest search, with its default bins, and our depth, number of results and quality."""
        selectors = ps.create_selectors(table, ignore=[TARGET])
        task = ps.SubgroupDiscoveryTask(
            table, ps.NumericTarget(TARGET), selectors, ps.StandardQFNumeric(0.5), result_set_size=5, depth=3
        )
        _, best, _ = ps.BeamSearch(beam_width=6).execute(task).results[0]
        return [selector.attribute_name for selector in best.selectors]

    def agree(mine, theirs):
        """The cuts differ, but the best segments must rest on the same column."""
        assert set(mine) & set(theirs)

    return Race(ours, {"pysubgroup": pysubgroup}, agree)
