"""Several files as one table."""

import itertools
import os
import tempfile
from pathlib import Path

import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import covary as cv

SPELLINGS = [
    ["70 kg", "154 lb"],
    ["NA", "EU", "AS"],
    ["1", "2.50", "1.10", "beta", ""],
    ["007", "12", "340"],
    ["yes", "no", "maybe"],
    ["01/02/2024", "25/02/2024", "n/a"],
    ["North", "north", "South"],
    ["1.250", "0,5", "3"],
]
ROWS = st.lists(st.tuples(*map(st.sampled_from, SPELLINGS)), min_size=2, max_size=9)


def save(path, rows):
    names = ["row", *(f"name_{letter}" for letter in "abcdefgh")]
    path.write_text("".join(";".join(cells) + "\n" for cells in [names, *rows]))


def outcome(path):
    """The table and its kinds, or the reason that it is refused."""
    try:
        table = cv.scan(path, header=1)
    except cv.CovaryError as error:
        return error.code
    frame = table.frame.collect()
    return frame.schema, frame.rows(), [column.kind for column in table.describe(table.names)]


@pytest.mark.filterwarnings("ignore::covary.CovaryWarning")
@given(rows=ROWS, cuts=st.sets(st.integers(1, 8), min_size=1, max_size=2))
@example(rows=[[cells[index] for cells in SPELLINGS] for index in (0, 0, 1, 1)], cuts={2})
def test_the_same_rows_give_the_same_table_and_kinds_in_one_file_or_many(rows, cuts):
    rows = [[str(100 + index), *row] for index, row in enumerate(rows)]
    with tempfile.TemporaryDirectory() as folder:
        save(whole := Path(folder, "whole.csv"), rows)
        for start, stop in itertools.pairwise([0, *sorted(cuts), None]):
            save(Path(folder, f"part{start}.csv"), rows[start:stop])
        assert outcome(f"{folder}/part*") == outcome(whole)


def test_a_word_among_numbers_is_told_with_its_own_file_and_line(tmp_path):
    lines = [f"{row},{row * 1.5}\n" for row in range(30)]
    (tmp_path / "a.csv").write_text("".join(["n,x\n", *lines]))
    (tmp_path / "b.csv").write_text("".join(["n,x\n", *lines[:3], "3,lost\n", *lines]))
    with pytest.warns(cv.CovaryWarning, match=r"b\.csv: Column 'x' .* 'lost' \(line 5\)"):
        cv.scan(tmp_path)


def test_each_files_own_decimal_mark_is_kept(tmp_path):
    (tmp_path / "a.csv").write_text("n;x\n1;0,5\n2;1,25\n")
    (tmp_path / "b.csv").write_text("n,x\n3,0.75\n4,2.5\n")
    assert cv.scan(tmp_path).frame.collect()["x"].to_list() == [0.5, 1.25, 0.75, 2.5]


def test_files_with_opposite_date_orders_never_have_days_and_months_swapped(tmp_path):
    (tmp_path / "a.csv").write_text("day,x\n" + "".join(f"{day}/01/2024,1\n" for day in range(1, 29)) * 9)
    (tmp_path / "b.csv").write_text("day,x\n" + "".join(f"02/{day}/2024,2\n" for day in range(1, 20)))
    with pytest.warns(cv.CovaryWarning, match="day_first"):
        assert cv.scan(tmp_path).frame.collect_schema()["day"] == pl.String


def test_ordered_levels_keep_their_order_across_files(tmp_path):
    for index, levels in enumerate([["M", "L"], ["S", "M"]]):
        pl.DataFrame({"size": pl.Series(levels, dtype=pl.Enum(levels))}).write_parquet(
            tmp_path / f"{index}.pq"
        )
    assert cv.scan(tmp_path).frame.collect_schema()["size"] == pl.Enum(["S", "M", "L"])


def test_text_and_parquet_files_share_a_folder_and_its_partitions(tmp_path):
    table = pl.DataFrame({"x": [1.5, 2.5, 3.5], "year": [1, 2, 3]})
    for year, suffix in [(1, "parquet"), (2, "csv"), (3, "csv")]:
        (folder := tmp_path / f"year={year}").mkdir()
        getattr(table.filter(year=year).drop("year"), f"write_{suffix}")(folder / f"0.{suffix}")
    assert_frame_equal(cv.scan(tmp_path).frame.collect(), table)


@pytest.mark.parametrize("log", ["_delta_log/0.json", "metadata/v1.metadata.json"])
@pytest.mark.parametrize("location", ["lake", "lake/t", "lake/t/data/y=1", "lake/t/**/*.parquet", "link"])
def test_a_table_with_a_log_is_refused_however_it_is_reached(tmp_path, log, location):
    for name in (log, "data/y=1/0.parquet"):
        (path := tmp_path / "lake/t" / name).parent.mkdir(parents=True)
        pl.DataFrame({"x": [1, 2]}).write_parquet(path)
    (tmp_path / "link").symlink_to(path.parent)
    with pytest.raises(cv.CovaryError, match=r"deleted rows\. Open it with polars\.scan_"):
        cv.profile(tmp_path / location)
    assert cv.read(path).height == 2


@pytest.mark.parametrize("call", [cv.profile, cv.correlate, lambda table: cv.regress(table, "y")])
def test_a_kept_scan_refuses_a_file_that_was_replaced(tmp_path, call):
    table = pl.DataFrame({"x": [1.5, 2.5, 4.0, 3.0], "y": [2.0, 1.0, 5.0, 7.0]})
    table.write_csv(path := tmp_path / "a.csv")
    call(kept := cv.scan(path))
    table.reverse().write_csv(tmp_path / "new")
    os.replace(tmp_path / "new", path)
    with pytest.raises(cv.CovaryError, match="has changed"):
        call(kept)
