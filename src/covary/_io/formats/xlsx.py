"""What an xlsx file's XML says, and the spreadsheet library does not."""

import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from covary._io.limits import check_memory

_BYTES_PER_CELL = 32
_ERROR_CELL = re.compile(rb'<c r="([A-Z]+)([0-9]+)"[^>]* t="e"[^>]*>(?:<f[^<]*(?:</f>)?)?<v>([^<]+)</v>')


def check_extent(archive: zipfile.ZipFile) -> None:
    """A sheet is loaded as a full rectangle, so one far cell can ask for more memory than there is."""
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            with archive.open(name) as sheet:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)([0-9]+)"', sheet.read(4096))
            if corner:
                check_memory((_column(corner[1]) + 1) * int(corner[2]) * _BYTES_PER_CELL)


def error_cells(archive: zipfile.ZipFile, sheet: str) -> Iterator[tuple[int, int, str]]:
    """The row, column and text of each cell such as #DIV/0!, which would otherwise look empty."""
    if "xl/workbook.xml" not in archive.namelist():
        return
    entries = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = {
        value
        for entry in entries
        if entry.get("name") == sheet
        for key, value in entry.items()
        if key.endswith("}id")
    }
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    for target in (link.get("Target", "") for link in links if link.get("Id") in ids):
        content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
        for letters, row, text in _ERROR_CELL.findall(content) if b't="e"' in content else ():
            yield int(row) - 1, _column(letters), text.decode()


def _column(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters))) - 1
