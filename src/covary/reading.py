"""Read a table from a file as people save it, and show how it was read."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from covary._display.blocks import Block, Grid, Heading, shortened
from covary._display.result import Result
from covary._io.log import Gap, LeftOut, Merge, line_list, separator_name
from covary._io.options import ReadOptions
from covary._io.read import read_table
from covary.errors import public, warn
from covary.messages import counted

_MOST_SHOWN = 60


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
    """Read a table from text, Excel, ODS, Parquet, Arrow or JSON, and warn of any data left out.

    Args:
        path: The file, which may be compressed. "-" is standard input.
        sheet: A sheet's name or number from 1, or a file within a zip.
        encoding: Such as "cp1252".
        separator: One character, "tab", "space" for aligned text, or "none" for one column.
        decimal: "." or ",".
        header: The line that holds the names, from 1. False if there are none; True if there are.
        day_first: Whether 01/02/2024 is in February.
        missing: More spellings of a gap, for every column, such as ["-999", "unknown"].
        last_line: The table's last line. No line up to it is taken for a total or a footnote.
        text: Columns to keep as text, just as written.

    Example:
        >>> import covary as cv, pathlib, tempfile
        >>> file = pathlib.Path(tempfile.mkdtemp(), "prices.csv")
        >>> _ = file.write_text("Prices in May\\n\\nitem;price\\ntea;0,75\\nurn;1.250\\n")
        >>> cv.read(file).rows()
        [('tea', 0.75), ('urn', 1250.0)]
    """
    options = ReadOptions(sheet, encoding, separator, decimal, header, day_first, missing, last_line, text)
    table, reading = read_table(path, options)
    for loss in reading.losses():
        warn(loss)
    return table


@dataclass(frozen=True, repr=False, eq=False)
class Inspection(Result):
    """How a file is read. A decision is None where the file does not call for it."""

    format: str
    sheet: str | None
    encoding: str | None
    separator: str | None
    decimal: str | None
    header: int | None
    day_first: bool | None
    rows: int
    types: dict[str, str]
    left_out: list[LeftOut]
    gaps: list[Gap]
    merges: list[Merge]

    def _blocks(self) -> Sequence[Block]:
        decisions = {
            "sheet": self.sheet,
            "encoding": self.encoding,
            "separator": self.separator and separator_name(self.separator),
            "decimal": {".": "point", ",": "comma"}.get(self.decimal or ""),
            "header": self.header and f"line {self.header}",
            "day_first": self.day_first,
        }
        sections: dict[str, tuple[list[str], list[Any]]] = {
            "Decisions": (["option", "value"], [item for item in decisions.items() if item[1] is not None]),
            "Columns": (["column", "type"], list(self.types.items())),
            "Lines left out": (
                ["where", "why", "first"],
                [(line_list(out.lines, out.count), out.reason, out.text) for out in self.left_out],
            ),
            "Cells read as gaps": (
                ["column", "value", "where"],
                [(gap.column, gap.value, line_list(gap.lines, gap.count)) for gap in self.gaps],
            ),
            "Levels merged": (
                ["column", "spelling", "read as", "cells"],
                [
                    (merge.column, repr(merge.spelling), repr(merge.level), merge.count)
                    for merge in self.merges
                ],
            ),
        }
        blocks: list[Block] = [
            f"{counted(self.rows, 'row')} and {counted(len(self.types), 'column')} ({self.format})."
        ]
        for title, (header, rows) in sections.items():
            if rows:
                blocks += [Heading(title), Grid(header, shortened(rows, _MOST_SHOWN))]
        return blocks

    def _tidy(self) -> Mapping[str, Any]:
        """One row for each line or cell that is left out."""
        rows: list[tuple[int, str | None, str | None, str, bool]] = [
            (line, None, out.text if line == out.lines[0] else None, out.reason, out.could_be_data)
            for out in self.left_out
            for line in out.lines
        ]
        rows += [
            (
                line,
                gap.column,
                gap.value,
                "not a value" if gap.could_be_data else "missing",
                gap.could_be_data,
            )
            for gap in self.gaps
            for line in gap.lines
        ]
        rows.sort(key=lambda row: row[0])
        names = ("line", "column", "value", "reason", "could_be_data")
        return {name: [row[place] for row in rows] for place, name in enumerate(names)}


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
        path: The file. The options are those of `read`.

    Example:
        >>> import covary as cv, pathlib, tempfile
        >>> file = pathlib.Path(tempfile.mkdtemp(), "prices.csv")
        >>> _ = file.write_text("Prices in May\\n\\nitem;price\\ntea;0,75\\nurn;n/a\\n")
        >>> found = cv.inspect(file)
        >>> found.separator, found.decimal, found.header, found.gaps[0].lines
        (';', ',', 3, [5])
    """
    options = ReadOptions(sheet, encoding, separator, decimal, header, day_first, missing, last_line, text)
    table, reading = read_table(path, options)
    decided = {name: value for name, value in vars(reading).items() if name not in ("remarks", "doubts")}
    return Inspection(
        **decided,
        rows=table.height,
        types={name: str(dtype) for name, dtype in table.schema.items()},
        notes=[*reading.doubts, *reading.remarks],
    )
