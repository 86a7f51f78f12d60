"""What an xlsx file's XML says, and the spreadsheet library does not."""

import re
import zipfile
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from covary._io.limits import check_memory

_BYTES_PER_CELL = 32
_SHEET_HEAD_BYTES = 4096
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]+)([0-9]+)"')
_ERROR_CELL = re.compile(rb'<c r="([A-Z]+)([0-9]+)"[^>]* t="e"[^>]*>(?:<f[^<]*(?:</f>)?)?<v>([^<]+)</v>')


class ErrorCell(NamedTuple):
    """A cell such as #DIV/0!. Its row and column count from 0."""

    row: int
    column: int
    text: str


def check_extent(archive: zipfile.ZipFile) -> None:
    """A sheet is loaded as a full rectangle, so one far cell can ask for more memory than there is."""
    for name in archive.namelist():
        if not name.startswith("xl/worksheets/"):
            continue
        with archive.open(name) as sheet:
            last_cell = _LAST_CELL.search(sheet.read(_SHEET_HEAD_BYTES))
        if last_cell:
            letters, row_number = last_cell.groups()
            check_memory(_column_number(letters) * int(row_number) * _BYTES_PER_CELL)


def error_cells(archive: zipfile.ZipFile, sheet: str) -> Iterator[ErrorCell]:
    """The sheet's error cells, which would otherwise look empty."""
    for part in _sheet_parts(archive, sheet):
        xml = archive.read(part)
        if b't="e"' in xml:  # Far quicker than the pattern.
            for letters, row_number, text in _ERROR_CELL.findall(xml):
                yield ErrorCell(int(row_number) - 1, _column_number(letters) - 1, text.decode())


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
