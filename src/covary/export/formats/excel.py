"""Excel, through XlsxWriter: a sheet for each exhibit, and a cell for each number, with all its digits."""

import io
import math
from collections.abc import Sequence
from functools import cache
from itertools import zip_longest

from rich.cells import cell_len
from xlsxwriter import Workbook

from covary._display.blocks import clipped
from covary._display.text import printable
from covary.export.exhibit import ColumnHead, Compound, Entry, Exhibit, ExhibitRow
from covary.export.layout import INDENT
from covary.export.numbers import SMALLEST_P, Number

_LONGEST_TEXT = 32_767
_MOST_DECIMALS = 30
_LINE_HEIGHT = 15
_TALLEST_ROW = 409
# In characters.
_NARROWEST = 10
_WIDEST_TEXT = 40
_PADDING = 2


def render(exhibits: Sequence[Exhibit]) -> bytes:
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as workbook:
        for position, exhibit in enumerate(exhibits, start=1):
            _Sheet(workbook, f"Table {position}", exhibit).fill()
    return file.getvalue()


def _number_format(number: Number) -> str:
    digits = "0." + "0" * min(number.decimals, _MOST_DECIMALS) if number.decimals else "0"
    mark = f'"{number.mark}"' if number.mark else ""
    if number.notation == "percent":
        return f"{digits}%{mark}"
    if number.notation == "p":
        return f'[<{SMALLEST_P}]"<{SMALLEST_P}";{digits}'
    return f"0.00E+00{mark}" if number.is_scientific else f"#,##{digits}{mark}"


def _n_columns(header: ColumnHead) -> int:
    return max(len(header.parts), 1)


class _Sheet:
    """Writes an exhibit from the top down."""

    def __init__(self, workbook: Workbook, name: str, exhibit: Exhibit) -> None:
        self.exhibit = exhibit
        self.sheet = workbook.add_worksheet(name)
        self.style = cache(lambda **properties: workbook.add_format({"valign": "top", **properties}))
        self.widths = self._column_widths()
        self.row = 0

    def fill(self) -> None:
        exhibit = self.exhibit
        for column, width in enumerate(self.widths):
            self.sheet.set_column(column, column, width)
        self.sheet.hide_gridlines(2)
        self.sheet.fit_to_pages(1, 0)

        self._add_paragraph(exhibit.title, bold=True)
        self._add_headers()
        self.sheet.freeze_panes(self.row, 1)
        for section in exhibit.sections:
            for row in section:
                self._add_row(row, is_ruled=row is section[-1])

        # The lead goes below, where it is not among the frozen rows.
        for paragraph in [*exhibit.lead, *exhibit.footnotes]:
            self._add_paragraph(paragraph)

    def _column_widths(self) -> list[int]:
        def width(entry: Entry) -> int:
            return min(cell_len(str(entry or "")), _WIDEST_TEXT)

        rows = self.exhibit.rows
        widths = [max(width(row.label) + INDENT * row.is_indented for row in rows)]
        columns = zip(*map(self._spread, rows), strict=True)
        for header in self.exhibit.headers:
            share = math.ceil(max(map(width, header.lines)) / _n_columns(header))
            widths += [max(share, *map(width, [part, *next(columns)])) for part in header.parts or [""]]
        return [max(each + _PADDING, _NARROWEST) for each in widths]

    def _spread(self, row: ExhibitRow) -> list[Entry]:
        """The row's entries with a cell for each number."""
        cells: list[Entry] = []
        for header, entry in zip(self.exhibit.headers, row.entries, strict=True):
            parts = entry.numbers if isinstance(entry, Compound) else [entry]
            cells += [*parts, *[None] * (_n_columns(header) - len(parts))]
        return cells

    def _add_headers(self) -> None:
        headers = self.exhibit.headers
        for position, lines in enumerate(zip_longest(*(header.lines for header in headers))):
            is_first = position == 0
            self._write(0, None, top=int(is_first))
            column = 1
            for header, line in zip(headers, lines, strict=True):
                # Centred across the blanks, which looks merged and still sorts and copies.
                for entry in [line, *[None] * (_n_columns(header) - 1)]:
                    self._write(column, entry, align="center_across", bold=is_first, top=int(is_first))
                    column += 1
            self.row += 1

        parts = [part for header in headers for part in header.parts or [""]]
        for column, part in enumerate(["", *parts]):
            self._write(column, part or None, align="right", italic=True, bottom=1)
        self.row += 1

    def _add_row(self, row: ExhibitRow, *, is_ruled: bool) -> None:
        self._write(0, row.label, align="left", indent=int(row.is_indented), bottom=int(is_ruled))
        for column, entry in enumerate(self._spread(row), start=1):
            self._write(column, entry, align="right", bottom=int(is_ruled))
        self.row += 1

    def _add_paragraph(self, text: str, *, bold: bool = False) -> None:
        """Across the whole table. Excel does not fit the height of merged cells itself."""
        n_lines = math.ceil(cell_len(text) / (sum(self.widths) - _PADDING * len(self.widths)))
        self.sheet.set_row(self.row, min(max(n_lines, 1) * _LINE_HEIGHT, _TALLEST_ROW))
        self.sheet.merge_range(self.row, 0, self.row, len(self.widths) - 1, None, self.style())
        self._write(0, text, bold=bold)
        self.row += 1

    def _write(self, column: int, entry: Entry, **properties: object) -> None:
        if entry is None or (isinstance(entry, Number) and math.isnan(entry.value)):
            self.sheet.write_blank(self.row, column, None, self.style(**properties))
        elif isinstance(entry, Number) and math.isfinite(entry.value):
            style = self.style(num_format=_number_format(entry), **properties)
            self.sheet.write_number(self.row, column, entry.value, style)
        else:
            self._write_text(column, clipped(printable(str(entry)), _LONGEST_TEXT), **properties)

    def _write_text(self, column: int, text: str, **properties: object) -> None:
        # The quote prefix keeps it text even after the cell is edited.
        style = self.style(quote_prefix=True, text_wrap=True, **properties)
        if text.startswith("<r>"):  # XlsxWriter would take it for its own XML, unless it comes in pieces.
            self.sheet.write_rich_string(self.row, column, text[0], text[1], text[2:], style)
        else:
            self.sheet.write_string(self.row, column, text, style)
