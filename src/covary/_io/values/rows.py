"""The rows below the header, held in memory or streamed, and the line of the file that each starts on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import polars as pl

from covary._io.layout.cells import Row
from covary._io.layout.header import Header
from covary._io.log import MOST_LINES, LeftOut, ReadLog

Tests = dict[str, Callable[[], pl.Expr]]
"""By column, what a row must pass. Each is built only if needed, as a table may have many columns."""

LINE = "line"
_TAIL_ROWS = 200
_BATCH_CELLS = 1_000_000


def key(place: int) -> str:
    """A column's name until it gets its own."""
    return str(place)


@dataclass(frozen=True)
class Rows:
    """Columns of text, and of numbers where the parser could be trusted with them, beside their `LINE`."""

    table: pl.DataFrame | pl.LazyFrame

    @cached_property
    def schema(self) -> dict[str, pl.DataType]:
        return {name: dtype for name, dtype in self.table.collect_schema().items() if name != LINE}

    def batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Frames that hold at least these columns and `LINE`."""
        if isinstance(self.table, pl.DataFrame):
            yield self.table
        else:
            size = max(_BATCH_CELLS // len(columns), 100)
            yield from self.table.select(LINE, *columns).collect_batches(chunk_size=size)

    def where(self, keep: pl.Expr) -> "Rows":
        return replace(self, table=self.table.filter(keep))

    def before(self, line: int) -> "Rows":
        if isinstance(self.table, pl.DataFrame):
            return replace(self, table=self.table.head((self.table[LINE] < line).sum()))  # type: ignore[arg-type]
        return self.where(pl.col(LINE) < line)


def swept(rows: Rows, header: Header, reading: ReadLog) -> tuple[Rows, Iterator[Row]]:
    """The rows that are not empty, comments or copies of the header, and the last of them, from the end."""
    columns, tests = list(rows.schema), _tests(rows.schema, header)
    counts = dict.fromkeys(tests, 0)
    lines: dict[str, list[int]] = {reason: [] for reason in tests}
    tail = pl.DataFrame()
    for batch in rows.batches(columns):
        for reason, test in tests.items():
            found = _passing(batch, test)
            if len(found):
                counts[reason] += len(found)
                lines[reason] += found.head(MOST_LINES - len(lines[reason])).to_list()
                batch = batch.filter(~pl.col(LINE).is_in(found.implode()))
        tail = (pl.concat([tail, batch.tail(_TAIL_ROWS)]) if tail.width else batch).tail(_TAIL_ROWS)
    last = (row_of(tail.row(place)) for place in reversed(range(len(tail))))
    if len(header.names) == 1:  # An empty line is a gap.
        return rows.before(tail[LINE][-1] + 1 if len(tail) else 0), last
    reading.left_out.extend(LeftOut(why, counts[why], lines[why]) for why in tests if counts[why])
    if isinstance(rows.table, pl.DataFrame):
        return (Rows(batch) if any(counts.values()) else rows), last
    for reason in filter(counts.get, tests):
        rows = rows.where(~pl.all_horizontal(test() for test in tests[reason].values()))
    return rows, last


def row_of(values: Sequence[Any]) -> Row:
    """A row of a frame that starts with its line."""
    return Row(values[0], ["" if value is None else str(value) for value in values[1:]])


def _tests(schema: dict[str, pl.DataType], header: Header) -> dict[str, Tests]:
    tests: dict[str, Tests] = {"empty": {name: partial(_is_blank, name, schema[name]) for name in schema}}
    names = {key(p): header.row.cell(p) for p in header.row.filled if key(p) in schema} if header.row else {}
    if len(names) > 1 and all(schema[name] == pl.String for name in names):
        tests["the header again"] = {name: partial(_is_name, name, names[name]) for name in names}
    first, last = key(0), key(len(schema) - 1)
    if header.has_comments and schema[first] == pl.String:
        tests["comments"] = {last: tests["empty"][last], first: partial(_is_comment, first)}
    return tests


def _is_name(name: str, written: str) -> pl.Expr:
    return pl.col(name).str.strip_chars("\ufeff ").eq_missing(written)


def _is_comment(name: str) -> pl.Expr:
    return pl.col(name).str.starts_with("#").fill_null(False)


def _is_blank(name: str, dtype: pl.DataType) -> pl.Expr:
    cells = pl.col(name)
    return (cells.str.strip_chars() == "").fill_null(True) if dtype == pl.String else cells.is_null()


def _passing(batch: pl.DataFrame, tests: Tests) -> pl.Series:
    """The lines that pass every test. The fullest column goes first, and usually leaves none."""
    fullest = min(tests, key=lambda name: ((cells := batch[name]).null_count(), not cells.dtype.is_numeric()))
    candidates = batch.select(tests[fullest]()).to_series()
    if not candidates.any():
        return batch[LINE].clear()
    return batch.filter(candidates).filter(pl.all_horizontal(test() for test in tests.values()))[LINE]
