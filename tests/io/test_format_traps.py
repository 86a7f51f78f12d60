"""Values that a format's library would change or lose, and formats that are known but not read."""

import gzip
import io
import json
import pickle
import tarfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from pyarrow import feather, orc, parquet

import covary as cv
from covary._io.formats import json_records, sheets
from covary._io.read import read_table


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize("date_1904", [False, True])
def test_a_sheets_durations_times_and_early_dates_are_told_apart(read, date_1904):
    columns = {
        "worked": ("[h]:mm", [0.5, 1.5, "n/a", 400.25]),
        "short": ("[mm]:ss", [0.25, 0.5, 0.125, 0]),
        "start": ("hh:mm", [0.5, 0, 0.75, 0.25]),
        "born": ("yyyy-mm-dd", [date(1904, 3, day) for day in (1, 2, 3, 4)]),
    }

    def write(file):
        with xlsxwriter.Workbook(file, {"date_1904": date_1904}) as book:
            sheet = book.add_worksheet()
            sheet.write("B2", "Timesheet")
            for index, (name, (code, values)) in enumerate(columns.items(), start=1):
                sheet.write_column(3, index, [name, *values], book.add_format({"num_format": code}))
            sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))

    assert read(written(write))[0] == {
        "worked": [timedelta(hours=12), timedelta(hours=36), None, timedelta(days=400.25)],
        "short": [timedelta(hours=hours) for hours in (6, 12, 3, 0)],
        "start": [time(12), time(0), time(18), time(6)],
        "born": columns["born"][1],
    }


SHEET_COLUMNS = [
    [1, -20, None],
    [0.1234567890123, 1e-12, 3],
    [1.5, "n/a", 2],
    ["NA", "None", "x"],
    ["007", "12", None],
    [True, False, None],
    [True, 2, 3],
    [date(2024, 1, 31), None, date(1950, 1, 1)],
    [datetime(2024, 1, 31, 10, 30), datetime(2024, 2, 1), None],
    [time(10, 30), time(11), None],
    [None, None, None],
]


@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "a_1", "b", "2020"]), st.sampled_from(SHEET_COLUMNS)), max_size=3
    )
)
def test_a_plain_sheet_is_read_as_any_other_is(tmp_path, columns):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        for index, (name, values) in enumerate([("row", [7, 8, 9]), *columns]):
            sheet.write_column(0, index, [name, *values])
    quickly, quick_log = read_table(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sheets, "load_plain", lambda *arguments: None)
        by_text, log = read_table(path)
    assert_frame_equal(quickly, by_text, check_exact=True)
    assert quick_log.notes() == log.notes()


def test_a_wrong_length_in_a_compressed_arrow_file_is_refused(saved):
    content = bytearray(
        written(lambda file: pl.DataFrame({"a": range(99)}).write_ipc(file, compression="zstd"))
    )
    content[content.index(b"\x28\xb5\x2f\xfd") - 2] = 0x10
    for opened in (cv.read, cv.scan):
        with pytest.raises(cv.CovaryError, match="damaged"):
            opened(saved(bytes(content)))


def test_sparks_times_are_read_as_written(read):
    times = {"end": [datetime(9999, 12, 31), datetime(2020, 1, 1)], "start": [datetime(1, 1, 1), None]}
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    assert read(written(lambda file: parquet.write_table(pa.table(times), file, **options)))[0] == times


def write_stream(table, file):
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)


@pytest.mark.parametrize("write", [parquet.write_table, feather.write_feather, write_stream])
@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (pa.array([0], pa.timestamp("us", "+05:30")), [datetime(1970, 1, 1, tzinfo=UTC)]),
        (pa.array([Decimal("1.5")], pa.decimal256(50, 2)), [1.5]),
        (pa.array([Decimal("1.10")], pa.decimal256(20, 2)), [Decimal("1.10")]),
        (pa.array(pd.Categorical(["a", None, "b"])), ["a", None, "b"]),
    ],
    ids=["zone", "long decimal", "short decimal", "categorical"],
)
def test_types_that_polars_lacks_are_read(read, capfd, write, array, expected):
    assert read(written(lambda file: write(pa.table({"a": array}), file)))[0] == {"a": expected}
    assert not capfd.readouterr().err


def test_json_lines_lose_no_late_key_mixed_type_or_big_integer(read):
    records = [{"n": row, "id": 1, "x": 1, "in": {"a": 1}} for row in range(300)]
    records.append({"n": 0.5, "id": 2**70 + 1, "x": 2, "in": {"b": "q"}, "late": True})
    table, _ = read("\n".join(map(json.dumps, records)))
    last = {name: values[-1] for name, values in table.items()}
    assert last == {"n": 0.5, "id": str(2**70 + 1), "x": 2, "in.a": None, "in.b": "q", "late": True}


def test_text_keeps_the_numbers_of_json_lines_as_text(read):
    assert read('{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n', text="a")[0] == {"a": ["1", "3"], "b": [2, 4]}


SCALARS = st.sampled_from([None, True, 1, -7, 2**53 + 1, 2**64, 0.25, "a", 'x":1', '":null', ": n", "007"])
VALUES = SCALARS | st.just([1, {"a": None, "b": "c"}]) | st.fixed_dictionaries({"k": SCALARS})


@given(
    common=st.fixed_dictionaries({"a": VALUES, "b": SCALARS}),
    late=st.lists(st.fixed_dictionaries({}, optional=dict.fromkeys("abc", VALUES)), max_size=4),
    separators=st.sampled_from([(",", ":"), (", ", ": "), (" , ", " : ")]),
)
def test_polars_parses_json_lines_as_python_does(tmp_path, common, late, separators):
    records = [{"row": row, **record} for row, record in enumerate([common] * 101 + late)]
    path = tmp_path / "lines"
    path.write_text("\n".join(json.dumps(record, separators=separators) for record in records))
    by_polars = read_table(path)[0]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_records, "parse_json_lines", lambda source: None)
        by_python = read_table(path)[0]

    def filled(table):
        return {column.name: column.to_list() for column in table if column.count()}

    assert filled(by_polars) == filled(by_python)


def write_tar(file):
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (gzip.compress(b"X\n\0\0\0\x03\0\x04\x03\x01"), "an R data file.*write_parquet"),
        (gzip.compress(b"RDX3\nX\n\0\0\0\x03"), "an R data file"),
        (pickle.dumps({"a": [1]}), "a Python pickle"),
        (written(lambda file: np.save(file, [1])), "a NumPy array"),
        (written(lambda file: orc.write_table(pa.table({"a": [1]}), file)), "an ORC file"),
        (written(pl.DataFrame({"a": [1]}).write_avro), "an Avro file"),
        (written(write_tar), "a tar archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_known_format_is_named_with_a_way_out(saved, content, words):
    with pytest.raises(cv.CovaryError, match=f"It is {words}"):
        cv.read(saved(content))


@pytest.mark.parametrize("text", ["ORC\n1\n2\n", "X\n2\n3\n", "A\n2\n3\n", "CDF\n1\n2\n"])
def test_text_that_starts_like_a_signature_is_text(saved, text):
    assert cv.read(saved(text)).height == 2
