import csv
from datetime import UTC, date, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from covary import CovaryError
from covary._io.read import read_table
from covary._io.writing import write_table

FORMULAS = [
    "=1+1",
    "+A1",
    "-2+3",
    "@SUM(A1)",
    "\t=1",
    "\r=1",
    "'=1",
    "'plain",
    "a,b",
    'say "hi"',
    "two\nlines",
]


@pytest.mark.parametrize("name", ["out.csv", "out.PARQUET"])
@pytest.mark.parametrize("lazy", [False, True])
def test_what_is_written_is_read_back(tmp_path, name, lazy):
    frame = pl.DataFrame(
        {
            "whole": [-1, None, 2**60],
            "=real": [-1.125, None, 1e-300],
            "flag": [True, None, False],
            "code": ["007", None, "12"],
            "day": [date(2024, 1, 2), None, date(1900, 3, 4)],
            "moment": [datetime(2024, 1, 2, 3, 4, 5, 6, UTC), None, datetime(2024, 7, 1, tzinfo=UTC)],
        }
    )
    write_table(frame.lazy() if lazy else frame, tmp_path / name)
    assert_frame_equal(read_table(tmp_path / name)[0], frame, check_exact=True)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_formulas_stay_text_and_come_back(tmp_path, dtype):
    write_table(pl.DataFrame({"=a": pl.Series(FORMULAS, dtype=dtype), "n": 1}), tmp_path / "out.csv")
    with open(tmp_path / "out.csv", newline="") as file:
        assert not any(row[0].startswith(tuple("=+-@\t\r")) for row in csv.reader(file))
    assert read_table(tmp_path / "out.csv")[0]["=a"].to_list() == FORMULAS


def test_an_unknown_extension_is_refused(tmp_path):
    with pytest.raises(CovaryError, match=r"\.csv or \.parquet"):
        write_table(pl.DataFrame({"b": [2]}), tmp_path / "out.xlsx")


@pytest.mark.parametrize(
    "frame",
    [pl.DataFrame({"b": [[1]]}), pl.LazyFrame({"b": ["x"]}).cast(pl.Int64)],
    ids=["nested", "failing"],
)
def test_a_failed_write_leaves_the_old_file(saved, tmp_path, frame):
    old = saved("a\n1\n")
    with pytest.raises(CovaryError):
        write_table(frame, old)
    assert old.read_text() == "a\n1\n"
    assert list(tmp_path.iterdir()) == [old]
