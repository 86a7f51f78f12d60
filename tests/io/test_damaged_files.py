"""Whatever is done to a file's bytes, reading gives a table or a CovaryError."""

import contextlib
import io
import json
import re
import zipfile
from datetime import date

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from covary import CovaryError
from covary._io.read import read_table, scan_table

FRAME = pl.DataFrame(
    {
        "name": ["Zoë", 'a "b"', "c,\nd", None] * 2,
        "n": [1, -20, 300, None] * 2,
        "x": [0.5, 1e-9, None, 1250.125] * 2,
        "day": [date(2024, 1, 28 + n) for n in range(4)] * 2,
        "ill": [True, False, None, True] * 2,
    }
)
AWKWARD = (
    "# Costs\r\n\r\nclinic;opened;visits;cost\r\n;;count;€\r\nNörth;31.01.2019 10:30;1.250;12,50 €\r\n"
    "north;01.06.2020 11:00;980;n/a\r\nSouth;15.03.2021 12:15;2.040;(9,75)\r\nTotal;;4.270;\r\nSource: us\r\n"
)
PIECES = [
    *(bytes([mark]) for mark in b'\0\t\n\r "#,-.09:;[\\]e{|}\xc3\xff'),
    *(b"\n\n", b"NA", b"null", b"1e999", b"9" * 25, b"Total", b"31/12/99", b"\\ud800", b"^a$"),
]


def _written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def _workbook(file):
    with xlsxwriter.Workbook(file) as book:
        FRAME.write_excel(book, sheet := book.add_worksheet())
        sheet.write_formula("B3", "=1/0", None, "#DIV/0!")
        book.add_worksheet().write("A1", "Notes")


FILES = {
    "csv": FRAME.write_csv().encode(),
    "awkward": AWKWARD.encode("cp1252"),
    "utf-16": FRAME.write_csv(separator="\t").encode("utf-16"),
    "aligned": b"A title\n\nname     n     x\nAnn Lee  1   0.5\nBo      20\nCy       3  1.25\n",
    "one column": b"x\n1\n\n2.5\n3\n",
    "json": FRAME.write_json().encode(),
    "json lines": FRAME.select("name", inner=pl.struct("n", "x")).write_ndjson().encode(),
    "json split": json.dumps({"columns": FRAME.columns, "data": FRAME.rows()}, default=str).encode(),
    "xlsx": _written(_workbook),
}
TYPED = {
    "arrow": _written(FRAME.write_ipc),
    "parquet": _written(lambda file: FRAME.write_parquet(file, compression="uncompressed")),
    "ordered parquet": _written(pd.DataFrame({"a": pd.Categorical(list("bab"), ordered=True)}).to_parquet),
}

edits = st.lists(
    st.tuples(
        st.integers(0, 10_000),
        st.sampled_from([0, 1, 1, 1, 3, 20, 10_000]),
        st.sampled_from([b"", *PIECES]) | st.binary(min_size=1, max_size=2),
    ),
    min_size=1,
    max_size=4,
)


def edited(content, changes):
    """Each change replaces a run of bytes, which may reach the end."""
    for offset, length, piece in changes:
        start = offset * 7919 % (len(content) + 1)
        content = content[:start] + piece + content[start + length :]
    return content


def with_part_edited(workbook, part, changes):
    """The zip stays sound, so that the damage reaches the XML's parsers."""
    parts = _parts(workbook)
    return _zipped({**parts, part: edited(parts[part], changes)})


def _parts(workbook):
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _zipped(parts):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def check_read_or_refused(path, content):
    path.write_bytes(content)
    with contextlib.suppress(CovaryError):
        table, log = read_table(path)
        assert all(isinstance(note, str) for note in log.notes())
        assert scan_table(path)[0].collect().equals(table)


@pytest.mark.parametrize("name", FILES)
@given(changes=edits)
def test_a_damaged_file_is_read_or_refused(tmp_path, name, changes):
    check_read_or_refused(tmp_path / "table", edited(FILES[name], changes))


@pytest.mark.parametrize(
    "part", ["worksheets/sheet1.xml", "sharedStrings.xml", "workbook.xml", "_rels/workbook.xml.rels"]
)
@given(changes=edits)
def test_a_workbook_with_a_damaged_part_is_read_or_refused(tmp_path, part, changes):
    check_read_or_refused(tmp_path / "table", with_part_edited(FILES["xlsx"], f"xl/{part}", changes))


@pytest.mark.parametrize("name", TYPED)
@given(offset=st.integers(4, 10_000), bit=st.integers(0, 7))
def test_a_typed_file_with_a_flipped_bit_is_read_or_refused(tmp_path, name, offset, bit):
    content = bytearray(TYPED[name])
    content[offset * 7919 % len(content)] ^= 1 << bit
    (path := tmp_path / "table").write_bytes(content)
    with contextlib.suppress(CovaryError):
        assert read_table(path)[0].height <= FRAME.height


def test_a_negative_count_in_any_page_of_a_parquet_file_is_refused(saved):
    counts = [match.end() - 1 for match in re.finditer(rb"\x2c\x15\x10", TYPED["parquet"])]
    assert len(counts) == FRAME.width
    for offset in counts:
        content = bytearray(TYPED["parquet"])
        content[offset] |= 1
        for opened in (read_table, scan_table):
            with pytest.raises(CovaryError, match="negative length"):
                opened(saved(bytes(content)))


@pytest.mark.parametrize("name", TYPED)
@given(offset=st.integers(4, 10_000), keeps_end=st.booleans())
def test_a_typed_file_that_is_cut_short_or_blanked_is_read_or_refused(tmp_path, name, offset, keeps_end):
    content = TYPED[name]
    start = offset % len(content)
    rest = bytes(len(content) - start)[:-10] + content[start:][-10:] if keeps_end else b""
    check_read_or_refused(tmp_path / "table", content[:start] + rest)


def test_a_workbook_without_sheets_is_refused(saved):
    parts = {name: xml.replace(b"<sheet ", b"<other ") for name, xml in _parts(FILES["xlsx"]).items()}
    with pytest.raises(CovaryError, match="holds no sheet"):
        read_table(saved(_zipped(parts)))
