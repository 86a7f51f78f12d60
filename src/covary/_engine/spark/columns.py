"""How a Spark DataFrame's columns are named, typed and sent to Python."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark.sql import functions

from covary._data.column import Storage
from covary.errors import CovaryError
from covary.messages import listed

_STORAGES: dict[str, Storage] = {
    **dict.fromkeys(["Double", "Float", "Decimal", "Null", "DayTimeInterval", "Time"], "float"),
    **dict.fromkeys(["Byte", "Short", "Integer", "Long"], "integer"),
    **dict.fromkeys(["Date", "Timestamp", "TimestampNTZ"], "datetime"),
    **dict.fromkeys(["String", "Char", "Varchar"], "text"),
    "Boolean": "boolean",
}
_NOT_IN_ARROW = re.compile(r"(^|[<:,])interval( year| month|$|[>,])")
_TILE_ROWS = 512


class SparkColumns:
    """Columns go by position, because Spark parses dots and backticks in names, and ignores their case."""

    def __init__(self, frame: Any) -> None:
        fields = frame.schema.fields
        names = [field.name for field in fields]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise CovaryError(f"The Spark table has {listed(repeated)} twice. Give each column its own name.")
        self._types = {field.name: type(field.dataType).__name__.removesuffix("Type") for field in fields}
        self.storages = {name: _STORAGES.get(kind, "unsupported") for name, kind in self._types.items()}
        self.aliases = {name: f"c{place}" for place, name in enumerate(names)}
        self.frame = frame.toDF(*self.aliases.values())

    def get(self, name: str) -> Any:
        return functions.col(self.aliases[name])

    def arrow_field(self, name: str) -> Any:
        """The field of a column that must pass through Arrow and back."""
        field = self.frame.schema[self.aliases[name]]
        if _NOT_IN_ARROW.search(field.dataType.simpleString()):
            raise CovaryError(
                f"Spark cannot pass column {name!r} through Python: it is {field.dataType.simpleString()}. "
                "Cast it to another type, or drop it."
            )
        return field

    def packed(self, names: Sequence[str]) -> tuple[Any, Layout]:
        """These columns with the doubles in one array, which Spark writes to Arrow much faster."""
        doubles = [name for name in names if self._types[name] == "Double"]
        others = [name for name in names if self._types[name] != "Double"]
        # One string makes one call to the JVM, where Column objects would make several for each column.
        selected = [
            "cast(null as binary)" if self.storages[name] == "unsupported" else self.aliases[name]
            for name in others
        ]
        if doubles:
            selected.append(f"array({', '.join(self.aliases[name] for name in doubles)})")
        rows = self.frame.selectExpr(*(f"{value} as v{place}" for place, value in enumerate(selected)))
        return rows, Layout(list(names), others, doubles)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    others: list[str]
    doubles: list[str]

    def unpack(self, table: Any) -> pl.DataFrame:
        series = {name: as_polars(name, table.column(place)) for place, name in enumerate(self.others)}
        if self.doubles:
            block = _transposed(table.column(len(self.others)), len(self.doubles))
            series |= {
                name: pl.Series(name, values) for name, values in zip(self.doubles, block, strict=True)
            }
        return pl.DataFrame([series[name] for name in self.names])


def _transposed(arrays: Any, width: int) -> Any:
    """One row for each column, with NaN for nulls."""
    block, done = np.empty((width, len(arrays))), 0
    for chunk in arrays.chunks:
        rows = chunk.flatten().to_numpy(zero_copy_only=False).reshape(-1, width)
        for start in range(0, len(rows), _TILE_ROWS):
            tile = rows[start : start + _TILE_ROWS]
            block[:, done : done + len(tile)] = tile.T
            done += len(tile)
    return block


def as_polars(name: str, array: Any) -> pl.Series:
    # The session's time zone only labels the instants, and may be an offset that Polars does not know.
    if pa.types.is_timestamp(array.type) and array.type.tz:
        array = array.cast(pa.timestamp(array.type.unit, "UTC"))
    return pl.Series(array).alias(name)
