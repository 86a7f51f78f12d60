"""SQLite files, and anything that gives an Arrow stream."""

import gzip
import sqlite3
import sys
from contextlib import closing, suppress
from datetime import date, timedelta

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import covary as cv
from covary._engine import opening
from covary._io import spilling
from covary._io.formats import sqlite

ODD_NAME = 'a"; DROP TABLE visits; --'


@pytest.fixture
def database(tmp_path):
    path = tmp_path / "clinic #1?.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            """
            CREATE TABLE visits (id INTEGER PRIMARY KEY AUTOINCREMENT, day TEXT, cost, code TEXT, scan BLOB);
            INSERT INTO visits VALUES (1, '2024-01-31', 1, '007', NULL), (2, NULL, 2.5, 'Total', x'00ff'),
                (3, '2024-02-01', '', 'NA', NULL);
            CREATE VIEW "a""; DROP TABLE visits; --" AS SELECT id FROM visits WHERE id > 2;
            """
        )
    return path


@pytest.mark.parametrize("batch_cells", [5, 1000])
def test_a_table_is_typed_as_text_is(database, read, monkeypatch, batch_cells):
    monkeypatch.setattr(sqlite, "_BATCH_CELLS", batch_cells)
    expected = {
        "id": [1, 2, 3],
        "day": [date(2024, 1, 31), None, date(2024, 2, 1)],
        "cost": [1, 2.5, None],
        "code": ["007", "Total", "NA"],
        "scan": [None, "x'00ff'", None],
    }
    assert read(database.read_bytes(), sheet="visits")[0] == expected
    assert read(gzip.compress(database.read_bytes()), sheet="visits")[0] == expected


def test_a_tables_name_is_only_a_name_and_the_file_is_untouched(database):
    before = database.read_bytes()
    assert cv.read(database, sheet=ODD_NAME).rows() == [(3,)]
    with pytest.raises(cv.CovaryError, match=r"holds 'visits' and .*Choose one with sheet="):
        cv.read(database)
    with pytest.raises(cv.CovaryError, match="has no table"):
        cv.read(database, sheet="visits WHERE id = 1")
    assert database.read_bytes() == before
    assert list(database.parent.iterdir()) == [database]


def test_rows_in_a_write_ahead_log_are_read(database):
    with closing(sqlite3.connect(database, isolation_level=None)) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; INSERT INTO visits (id) VALUES (4)")
        assert cv.scan(database, sheet="visits").rows == 4


@given(edits=st.lists(st.tuples(st.integers(1, 1100), st.binary(min_size=1, max_size=8)), max_size=3))
@example(edits=[(578, b"\xff" * 8)])
def test_a_database_with_damaged_records_is_read_or_refused(tmp_path, edits):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE t (x, g)")
        connection.executemany("INSERT INTO t VALUES (?, 'word')", [(row / 7,) for row in range(60)])
        connection.commit()
        content = bytearray(connection.serialize())
    for offset, replacement in edits:
        content[-offset : len(content) - offset + len(replacement)] = replacement
    (path := tmp_path / "a.db").write_bytes(content)
    with suppress(cv.CovaryError):
        assert cv.read(path).width == 2


def test_a_database_that_is_cut_short_is_refused(database):
    database.write_bytes(database.read_bytes()[:5000])
    with pytest.raises(cv.CovaryError, match="truncated"):
        cv.read(database, sheet="visits")


RANDOM = np.random.default_rng(0)
FRAME = pl.DataFrame({"x": RANDOM.normal(size=900), "y": RANDOM.normal(size=900), "g": ["a", "b", "c"] * 300})


def reader():
    return FRAME.to_arrow().to_reader(max_chunksize=100)


class BareStream:
    def __arrow_c_stream__(self, requested_schema=None):
        return FRAME.__arrow_c_stream__(requested_schema)


@pytest.mark.parametrize(
    ("make", "is_large"),
    [
        (reader, False),
        (reader, True),
        (BareStream, False),
        (lambda: duckdb.from_arrow(FRAME.to_arrow()), False),
    ],
)
def test_a_stream_serves_statistics_of_several_passes(make, is_large, monkeypatch):
    if is_large:
        monkeypatch.setattr(opening, "memory_limit", lambda: 8000)
        monkeypatch.setattr(spilling, "_FILE_BYTES", 5000)
    assert opening.open_source(make()).in_memory is not is_large
    assert_frame_equal(
        cv.regress(make(), "y", se="hc1").to_frame(), cv.regress(FRAME, "y", se="hc1").to_frame()
    )
    assert_frame_equal(cv.normalize(make()).lazy().collect(), cv.normalize(FRAME))


def test_a_stream_needs_no_pyarrow(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert opening.open_source(BareStream()).rows == len(FRAME)


def test_a_reader_that_is_used_up_says_so():
    cv.profile(used := reader())
    with pytest.raises(cv.CovaryError, match="only once"):
        cv.profile(used)


def test_a_stream_that_fails_midway_is_refused():
    def batches():
        yield from FRAME.to_arrow().to_batches()
        raise ConnectionError("the server went away")

    with pytest.raises(cv.CovaryError, match="went away"):
        cv.profile(pa.RecordBatchReader.from_batches(FRAME.to_arrow().schema, batches()))


def test_types_that_polars_lacks_are_converted():
    query = duckdb.sql("SELECT INTERVAL 36 HOURS AS stay, 1.5::DECIMAL(4, 1) AS dose")
    assert opening.open_source(query).table.native.rows() == [(timedelta(hours=36), 1.5)]
