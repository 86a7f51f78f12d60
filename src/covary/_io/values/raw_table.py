"""The rows below the header before they are typed, held in memory or streamed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from covary._data.table_types import PolarsTable
from covary._io.cells.row import Row

LINE = "line"
"""The first column: the line of the file on which each row starts."""
_BATCH_CELLS = 1_000_000
_FEWEST_BATCH_ROWS = 100


def column_key(index: int) -> str:
    """A column's name until it gets its own, which may be blank, repeated or a pattern to Polars."""
    return str(index)


def text_schema(width: int) -> pl.Schema:
    """The schema of a raw table whose columns are all text."""
    return pl.Schema({LINE: pl.UInt32(), **{column_key(index): pl.String() for index in range(width)}})


def as_row(values: Sequence[Any]) -> Row:
    """A Row from the values of a raw table's row."""
    return Row(values[0], ["" if value is None else str(value) for value in values[1:]])


@dataclass(frozen=True)
class RawTable:
    """`LINE`, and then columns of text, or of numbers where Polars could be trusted to parse them."""

    frame: PolarsTable

    @property
    def in_memory(self) -> bool:
        return isinstance(self.frame, pl.DataFrame)

    @cached_property
    def schema(self) -> dict[str, pl.DataType]:
        """Each column's type by its key, without `LINE`."""
        return {key: dtype for key, dtype in self.frame.collect_schema().items() if key != LINE}

    def batches(self, keys: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Frames that hold at least these columns and `LINE`. A table in memory is one batch."""
        if isinstance(self.frame, pl.DataFrame):
            yield self.frame
        else:
            size = max(_BATCH_CELLS // len(keys), _FEWEST_BATCH_ROWS)
            yield from self.frame.select(LINE, *keys).collect_batches(chunk_size=size)

    def where(self, condition: pl.Expr) -> RawTable:
        return RawTable(self.frame.filter(condition))

    def lines(self) -> pl.Series:
        """The line of every row. A stream is read through for them."""
        return self.frame.lazy().select(LINE).collect(engine="streaming")[LINE]

    def before(self, line: int) -> RawTable:
        if isinstance(self.frame, pl.DataFrame):  # A slice copies nothing.
            return RawTable(self.frame.head(int((self.frame[LINE] < line).sum())))
        return self.where(pl.col(LINE) < line)
