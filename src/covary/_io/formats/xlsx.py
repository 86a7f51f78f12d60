"""What an xlsx file's XML says, and the spreadsheet library does not."""

import re
import zipfile
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from covary._numeric.memory import check_fits

_BYTES_PER_CELL = 96
"""The sheet is held twice, and then as text."""
_SURELY_FITTING_CELLS = 20_000_000
_SHEET_PART = re.compile(r"xl/worksheets/[^/]+\.xml")
_SHEET_HEAD_BYTES = 4096
_FIRST_ROW_BYTES = 1 << 17
_TEXT_IN_FIRST_ROW = re.compile(rb'<c r="[A-Z]+1"[^>]* t="(?:s|inlineStr)"')
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]+)([0-9]+)"')
_FILLED_CELL = re.compile(rb'c r="([A-Z]+)([0-9]+)"[^>]*(?<!/)>(?!</)')
_ERROR_CELL = re.compile(rb'<c r="([A-Z]+)([0-9]+)"[^>]* t="e"[^>]*>(?:<f[^<]*(?:</f>)?)?<v>([^<]+)</v>')


class ErrorCell(NamedTuple):
    """A cell such as #DIV/0!. Its row and column count from 0."""

    row: int
    column: int
    text: str


def check_extent(archive: zipfile.ZipFile, sheet: str | int | None) -> None:
    """A sheet is loaded as the rectangle round its values, so one far value can ask for all the memory.

    The dimension that a sheet declares also covers cells that are only formatted, so it is just a bound.
    """
    parts = _sheet_parts(archive, sheet) if isinstance(sheet, str) else []
    for part in parts or [name for name in archive.namelist() if _SHEET_PART.fullmatch(name)]:
        with archive.open(part) as xml:
            declared = _LAST_CELL.search(xml.read(_SHEET_HEAD_BYTES))
        if declared and _column_number(declared[1]) * int(declared[2]) <= _SURELY_FITTING_CELLS:
            continue

        last_rows = {match[1]: int(match[2]) for match in _FILLED_CELL.finditer(archive.read(part))}
        if last_rows:
            letters = max(last_rows, key=_column_number)
            row = max(last_rows.values())
            check_fits(
                _column_number(letters) * row * _BYTES_PER_CELL,
                f"A sheet with values as far as column {letters.decode()} and row {row:,}",
                "Delete any stray values, or save the table as CSV.",
            )


def error_cells(archive: zipfile.ZipFile, sheet: str) -> Iterator[ErrorCell]:
    """The sheet's error cells, which would otherwise look empty."""
    for part in _sheet_parts(archive, sheet):
        xml = archive.read(part)
        if b't="e"' in xml:  # Far quicker than the pattern.
            for letters, row_number, text in _ERROR_CELL.findall(xml):
                yield ErrorCell(int(row_number) - 1, _column_number(letters) - 1, text.decode())


def starts_with_full_row(archive: zipfile.ZipFile, sheet: str) -> bool:
    """Whether row 1 has a cell of text in every column that the sheet declares."""
    for part in _sheet_parts(archive, sheet):
        with archive.open(part) as xml:
            head = xml.read(_FIRST_ROW_BYTES)
        if declared := _LAST_CELL.search(head):
            return len(_TEXT_IN_FIRST_ROW.findall(head)) == _column_number(declared[1])
    return False


def count_filled_cells(archive: zipfile.ZipFile, sheet: str) -> int:
    """The cells that hold a value or their own text."""
    sheets = map(archive.read, _sheet_parts(archive, sheet))
    return sum(xml.count(b"</v>") + xml.count(b"</is>") for xml in sheets)


def _sheet_parts(archive: zipfile.ZipFile, sheet: str) -> list[str]:
    """Where in the zip the sheet's XML is. A workbook that is not xlsx has no such part."""
    if "xl/workbook.xml" not in archive.namelist():
        return []
    workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    entries = [entry for entry in workbook.iterfind(".//{*}sheet") if entry.get("name") == sheet]
    ids = {value for entry in entries for attribute, value in entry.items() if attribute.endswith("}id")}

    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = [link.get("Target", "") for link in relationships if link.get("Id") in ids]
    return [target[1:] if target.startswith("/") else f"xl/{target}" for target in targets]


def _column_number(letters: bytes) -> int:
    """1 for A, and 27 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number
