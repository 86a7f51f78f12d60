"""Read a table from a file as people save it, and show how it was read."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from covary._display.blocks import Block, Grid, Heading, shortened
from covary._display.result import Result
from covary._io.log import LeftOutLines, MergedLevel, MissingCells, line_list
from covary._io.options import ReadOptions, separator_name
from covary._io.read import read_table
from covary.errors import public, warn
from covary.messages import counted

_MOST_ROWS_SHOWN = 60
_DECIMAL_NAMES = {".": "point", ",": "comma"}


@public
def read(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: int | bool | None = None,
    day_first: bool | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    last_line: int | None = None,
    text: str | Sequence[str] | None = None,
) -> pl.DataFrame:
    """Read a table from text, Excel, ODS, Parquet, Arrow, JSON, SPSS, Stata, SAS or SQLite.

    It warns of anything left out that could be data.

    Args:
        path: The file, which may be compressed. "-" is standard input.
        sheet: A sheet's name or number from 1, a table of a SQLite file, or a file within a zip.
        encoding: Such as "cp1252".
        separator: One character, "tab", "space" for aligned text, or "none" for one column.
        decimal: "." or ",".
        header: The line that holds the names, from 1. False if there are none; True if there are.
        day_first: Whether 01/02/2024 is in February.
        missing: More spellings of a missing value, for every column, such as ["-999", "unknown"].
        last_line: The table's last line. No line up to it is taken for a total or a footnote.
        text: Columns to keep as text, just as written.

    Returns:
        The table, with each column typed from all its rows.

    Example:
        >>> import covary as cv, pathlib, tempfile
        >>> file = pathlib.Path(tempfile.mkdtemp(), "prices.csv")
        >>> _ = file.write_text("Prices in May\\n\\nitem;price\\ntea;0,75\\nurn;1.250\\n")
        >>> cv.read(file).rows()
        [('tea', 0.75), ('urn', 1250.0)]
    """
    options = ReadOptions(
        sheet=sheet,
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        header=header,
        day_first=day_first,
        missing=missing,
        last_line=last_line,
        text=text,
    )
    table, log = read_table(path, options)
    for loss in log.losses():
        warn(loss)
    return table


class _Omission(NamedTuple):
    """A row of an Inspection's frame."""

    line: int
    column: str | None
    value: str | None
    reason: str
    could_be_data: bool


@dataclass(frozen=True, repr=False, eq=False)
class Inspection(Result):
    """How a file is read. A decision is None where the file does not call for it.

    Attributes:
        format: "text", "Excel", "ODS", "Parquet", "Arrow", "Arrow stream", "JSON", "JSON Lines", "SPSS",
            "SPSS portable", "Stata", "SAS", "SAS transport" or "SQLite".
        sheet: The sheet or the database's table that is read, or the text file within a zip.
        encoding: The text's encoding.
        separator: The character that parts the cells: " " for aligned text, and ASCII 31 for one column.
        decimal: The decimal mark.
        header: The line that holds the names, from 1.
        day_first: Whether dates such as 01/02/2024 put the day first.
        rows: The number of rows.
        types: The name of each column's Polars type.
        labels: The variable labels of an SPSS, Stata or SAS file, by column.
        left_out: The lines that are not rows, by reason.
        gaps: The values that are read as missing, by column and value.
        merges: The spellings of a level that are read as another.
    """

    format: str
    sheet: str | None
    encoding: str | None
    separator: str | None
    decimal: str | None
    header: int | None
    day_first: bool | None
    rows: int
    types: dict[str, str]
    labels: dict[str, str]
    left_out: list[LeftOutLines]
    gaps: list[MissingCells]
    merges: list[MergedLevel]

    def _blocks(self) -> Sequence[Block]:
        left_out = [
            (line_list(lines.lines, lines.count), lines.reason, lines.text) for lines in self.left_out
        ]
        missing = [(cells.column, cells.value, line_list(cells.lines, cells.count)) for cells in self.gaps]
        merges = [
            (merge.column, repr(merge.spelling), repr(merge.level), merge.count) for merge in self.merges
        ]
        return [
            f"{counted(self.rows, 'row')} and {counted(len(self.types), 'column')} ({self.format}).",
            *_section("Decisions", ["option", "value"], self._decisions()),
            *_section("Columns", ["column", "type"], list(self.types.items())),
            *_section("Labels", ["column", "label"], list(self.labels.items())),
            *_section("Lines left out", ["where", "why", "first"], left_out),
            *_section("Cells read as missing", ["column", "value", "where"], missing),
            *_section("Levels merged", ["column", "spelling", "read as", "cells"], merges),
        ]

    def _decisions(self) -> list[tuple[str, object]]:
        decisions = {
            "sheet": self.sheet,
            "encoding": self.encoding,
            "separator": self.separator and separator_name(self.separator),
            "decimal": self.decimal and _DECIMAL_NAMES[self.decimal],
            "header": self.header and f"line {self.header}",
            "day_first": self.day_first,
        }
        return [(keyword, value) for keyword, value in decisions.items() if value is not None]

    def _tidy(self) -> Mapping[str, Any]:
        """One row for each line or cell that is left out."""
        omissions = []
        for lines in self.left_out:
            for line in lines.lines:
                text = lines.text if line == lines.lines[0] else None
                omissions.append(_Omission(line, None, text, lines.reason, lines.could_be_data))
        for cells in self.gaps:
            reason = "not a value" if cells.could_be_data else "missing"
            for line in cells.lines:
                omissions.append(_Omission(line, cells.column, cells.value, reason, cells.could_be_data))

        omissions.sort(key=lambda omission: omission.line)
        return {name: [getattr(omission, name) for omission in omissions] for name in _Omission._fields}


def _section(title: str, header: list[str], rows: Sequence[Sequence[object]]) -> list[Block]:
    if not rows:
        return []
    return [Heading(title), Grid(header, shortened(rows, _MOST_ROWS_SHOWN))]


@public
def inspect(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: int | bool | None = None,
    day_first: bool | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    last_line: int | None = None,
    text: str | Sequence[str] | None = None,
) -> Inspection:
    """Show what `read` decides about a file, and every line or cell that it leaves out.

    Args:
        path: The file.
        sheet, encoding, separator, decimal, header, day_first, missing, last_line, text: As for `read`.

    Returns:
        An Inspection, with each decision and all that is left out, made missing or merged.

    Example:
        >>> import covary as cv, pathlib, tempfile
        >>> file = pathlib.Path(tempfile.mkdtemp(), "prices.csv")
        >>> _ = file.write_text("Prices in May\\n\\nitem;price\\ntea;0,75\\nurn;n/a\\n")
        >>> inspection = cv.inspect(file)
        >>> inspection.separator, inspection.decimal, inspection.header, inspection.gaps[0].lines
        (';', ',', 3, [5])
    """
    options = ReadOptions(
        sheet=sheet,
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        header=header,
        day_first=day_first,
        missing=missing,
        last_line=last_line,
        text=text,
    )
    table, log = read_table(path, options)
    return Inspection(
        format=log.format,
        sheet=log.sheet,
        encoding=log.encoding,
        separator=log.separator,
        decimal=log.decimal,
        header=log.header,
        day_first=log.day_first,
        rows=table.height,
        types={name: str(dtype) for name, dtype in table.schema.items()},
        labels=log.codebook.labels,
        left_out=log.left_out,
        gaps=log.missing_values,
        merges=log.merges,
        notes=[*log.warnings, *log.remarks],
    )
