"""How a Spark DataFrame's columns are named, typed and sent to Python."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from zoneinfo import available_timezones

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark.sql import Column, DataFrame, functions, types

from covary._data.column import Storage
from covary._numeric.arrays import Matrix
from covary.errors import CovaryError

_STORAGES: dict[str, Storage] = {
    **dict.fromkeys(["Double", "Float", "Decimal", "Null", "DayTimeInterval", "Time"], "float"),
    **dict.fromkeys(["Byte", "Short", "Integer", "Long"], "integer"),
    **dict.fromkeys(["Date", "Timestamp", "TimestampNTZ"], "datetime"),
    **dict.fromkeys(["String", "Char", "Varchar"], "text"),
    "Boolean": "boolean",
}
# Year-month and calendar intervals, at any depth of a nested type.
_NOT_IN_ARROW = re.compile(r"(^|[<:,])interval( year| month|$|[>,])")
# A transpose in tiles stays in the processor's cache.
_TILE_ROWS = 512


class SparkColumns:
    """Columns go by position, because Spark parses dots and backticks in names, and ignores their case."""

    def __init__(self, frame: DataFrame) -> None:
        fields = frame.schema.fields
        names = [field.name for field in fields]
        repeated = [name for name, count in Counter(names).items() if count > 1]
        if repeated:
            raise CovaryError(
                "The Spark table has {columns:listed} twice. Give each column its own name.",
                code="repeated_columns",
                columns=repeated,
            )

        self._types = {field.name: type(field.dataType).__name__.removesuffix("Type") for field in fields}
        self.storages = {name: _STORAGES.get(kind, "unsupported") for name, kind in self._types.items()}
        for field in fields:
            if getattr(field.dataType, "scale", None) == 0:  # How a database holds a long key.
                self.storages[field.name] = "integer"
        self.aliases = {name: f"c{index}" for index, name in enumerate(names)}
        self.frame = frame.toDF(*self.aliases.values())

    def get(self, name: str) -> Column:
        return functions.col(self.aliases[name])

    def in_session_zone(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Spark's instants have no zone of their own. Its hours and weekdays are those of the session's."""
        zone = self.frame.sparkSession.conf.get("spark.sql.session.timeZone")
        if zone is None or zone not in available_timezones():  # Such as Java's GMT+05:30.
            return rows
        return rows.with_columns(pl.selectors.datetime(time_zone="UTC").dt.convert_time_zone(zone))

    def arrow_field(self, name: str) -> types.StructField:
        """The field of a column that must pass through Arrow and back."""
        field = self.frame.schema[self.aliases[name]]
        spark_type = field.dataType.simpleString()
        if _NOT_IN_ARROW.search(spark_type):
            raise CovaryError(
                "Spark cannot pass column {column!r} through Python: it is {type}. "
                "Cast it to another type, or drop it.",
                code="type_not_in_arrow",
                column=name,
                type=spark_type,
            )
        return field

    def pack(self, names: Sequence[str]) -> tuple[DataFrame, PackedLayout]:
        """These columns with the doubles in one array, which Spark writes to Arrow much faster."""
        doubles = [name for name in names if self._types[name] == "Double"]
        others = [name for name in names if self._types[name] != "Double"]

        # One string makes one call to the JVM, where Column objects would make several for each column.
        expressions = [
            "cast(null as binary)" if self.storages[name] == "unsupported" else self.aliases[name]
            for name in others
        ]
        if doubles:
            expressions.append(f"array({', '.join(self.aliases[name] for name in doubles)})")
        rows = self.frame.selectExpr(*(f"{sql} as v{index}" for index, sql in enumerate(expressions)))
        return rows, PackedLayout(names=list(names), others=others, doubles=doubles)


@dataclass(frozen=True)
class PackedLayout:
    """A packed table has a column for each of `others`, and then one array of the `doubles`."""

    names: list[str]
    others: list[str]
    doubles: list[str]

    def unpack(self, table: pa.Table) -> pl.DataFrame:
        series = {name: as_polars(name, table.column(index)) for index, name in enumerate(self.others)}
        if self.doubles:
            block = _transpose(table.column(len(self.others)), width=len(self.doubles))
            for name, values in zip(self.doubles, block, strict=True):
                series[name] = pl.Series(name, values)
        return pl.DataFrame([series[name] for name in self.names])


def _transpose(arrays: pa.ChunkedArray, width: int) -> Matrix:
    """One row for each column, with NaN for nulls."""
    block = np.empty((width, len(arrays)))
    filled = 0
    for chunk in arrays.chunks:
        rows = chunk.flatten().to_numpy(zero_copy_only=False).reshape(-1, width)
        for start in range(0, len(rows), _TILE_ROWS):
            tile = rows[start : start + _TILE_ROWS]
            block[:, filled : filled + len(tile)] = tile.T
            filled += len(tile)
    return block


def as_polars(name: str, array: pa.Array | pa.ChunkedArray) -> pl.Series:
    # The session's time zone only labels the instants, and may be an offset that Polars does not know.
    if pa.types.is_timestamp(array.type) and array.type.tz:
        array = array.cast(pa.timestamp(array.type.unit, "UTC"))
    return pl.Series(array).alias(name)
