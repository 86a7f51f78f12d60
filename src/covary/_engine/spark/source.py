"""The engine for a Spark DataFrame: workers summarise their partitions, and only summaries travel."""

from __future__ import annotations

import math
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

import polars as pl
import pyarrow as pa
from pyspark import TaskContext, cloudpickle
from pyspark.sql import functions, types

from covary._data.kinds.rules import Kinds
from covary._data.outputs import OutputColumn
from covary._engine.chunked import Chunk, ChunkedSource, chunk_rows, merged, transform_chunk
from covary._engine.source import HEAD_ROWS, S
from covary._engine.spark.columns import SparkColumns, as_polars
from covary._engine.spark.errors import running
from covary._engine.transforming import Transformation
from covary._numeric import threads
from covary.errors import CovaryError

FAN_IN = 512
"""How many neighbouring partitions one task merges, before a last task merges what those made."""
_FEW_PARTITIONS = 8  # So few summaries are merged on the driver, in the same order, to spare two shuffles.
_SUMMARIES = "part long, summary binary"
_OUTPUT_TYPES = {
    "number": (types.DoubleType(), pa.float64()),
    "code": (types.IntegerType(), pa.int32()),
    "label": (types.StringType(), pa.string()),
    "datetime": (types.TimestampNTZType(), pa.timestamp("us")),
}


class SparkSource(ChunkedSource):
    def __init__(self, frame: Any, kinds: Kinds | None = None) -> None:
        if type(frame).__name__ != "DataFrame" or not hasattr(type(frame), "mapInArrow"):
            raise CovaryError(
                f"Cannot use this {type(frame).__name__} as a table. Pass a pyspark.sql.DataFrame; "
                "a pandas-on-Spark table gives one with .to_spark()."
            )
        if frame.isStreaming:
            raise CovaryError("This Spark DataFrame is a stream with no end. Pass one from spark.read.")
        self.columns = SparkColumns(frame)
        self._shape: dict[str, int] = {}
        super().__init__(self.columns.storages, "pyspark", kinds)

    def _read_head(self) -> pl.DataFrame:
        rows, layout = self.columns.packed(self.names)
        with running():
            return layout.unpack(rows.limit(HEAD_ROWS).toArrow())

    def _count_rows(self) -> int:
        with running():
            return self.columns.frame.count()

    def _count_distinct(self, name: str) -> float:
        values = functions.nanvl(self.columns.get(name).cast("double"), functions.lit(None).cast("double"))
        with running():
            return self.columns.frame.agg(functions.count_distinct(values)).first()[0]

    def _reduce(self, summarise: Chunk[S], names: Sequence[str], label: str) -> S | None:
        rows, layout = self.columns.packed(names)
        parts = rows.mapInArrow(partial(_summarise, summarise, layout), _SUMMARIES)
        if self._shape.get("partitions", math.inf) > _FEW_PARTITIONS:
            parts = parts.repartition(functions.floor(functions.col("part") / FAN_IN))
            parts = _merge_stage(_merge_stage(parts, FAN_IN).repartition(1), 1 << 62)
        with running():
            total = merged(pickle.loads(row.summary) for row in parts.collect())
        if total is None:
            return None
        if isinstance(total.summary, CovaryError):
            raise total.summary
        self._shape["partitions"] = total.last + 1
        return total.summary

    def transform(self, transformation: Transformation) -> Any:
        outputs = {output.name: output for output in transformation.outputs}
        kept = [name for name in transformation.names if name not in outputs]
        read = list(dict.fromkeys(column.name for column in transformation.columns)) or self.names[:1]
        rows = self.columns.frame.select([self.columns.get(name) for name in dict.fromkeys([*read, *kept])])
        if outputs:
            schema = [self.columns.arrow_field(name) for name in kept]
            schema += [
                types.StructField(f"new{place}", _OUTPUT_TYPES[output.type][0])
                for place, output in enumerate(outputs.values())
            ]
            fill = partial(_transform, transformation, read, [field.name for field in schema], len(kept))
            rows = rows.mapInArrow(fill, types.StructType(schema))
        aliases = self.columns.aliases | {name: f"new{place}" for place, name in enumerate(outputs)}
        return rows.select([functions.col(aliases[name]).alias(name) for name in transformation.names])


@dataclass(frozen=True)
class _Part:
    """The summary of some partitions, or their first error. An error that is returned is not retried."""

    last: int
    summary: Any

    def merge(self, other: _Part) -> _Part:
        errors = [part.summary for part in (self, other) if isinstance(part.summary, CovaryError)]
        try:
            return _Part(other.last, errors[0] if errors else self.summary.merge(other.summary))
        except CovaryError as error:
            return _Part(other.last, error)


def _summarise(summarise: Chunk[Any], layout: Any, batches: Iterator[Any]) -> Iterator[Any]:
    """A task's only effect is what it yields, so Spark counts a retried task once."""
    chunks = map(layout.unpack, _regrouped(batches, chunk_rows(len(layout.names))))
    try:
        with threads.serial_blas():
            summary = merged(summarise(chunk, None) for chunk in chunks)
    except CovaryError as error:
        summary = error
    if summary is not None:
        part = TaskContext.get().partitionId()
        yield _encoded(part, _Part(part, summary))


def _regrouped(batches: Iterator[Any], size: int) -> Iterator[Any]:
    """Tables of `size` rows, so that Spark's batch settings cannot change a result."""
    held, rows = [], 0
    for batch in batches:
        held.append(batch)
        rows += batch.num_rows
        while rows >= size:
            table = pa.Table.from_batches(held)
            yield table.slice(0, size)
            held, rows = table.slice(size).to_batches(), rows - size
    if rows:
        yield pa.Table.from_batches(held)


def _merge_stage(parts: Any, fan_in: int) -> Any:
    return parts.sortWithinPartitions("part").mapInArrow(partial(_merge_neighbours, fan_in), _SUMMARIES)


def _merge_neighbours(fan_in: int, batches: Iterator[Any]) -> Iterator[Any]:
    rows = (row for batch in batches for row in zip(*batch.columns, strict=True))
    for group, members in groupby(rows, lambda row: row[0].as_py() // fan_in):
        yield _encoded(group, merged(pickle.loads(summary.as_buffer()) for _, summary in members))


def _encoded(part: int, summary: _Part) -> Any:
    return pa.record_batch({"part": [part], "summary": [cloudpickle.dumps(summary)]})


def _transform(
    transformation: Transformation, read: list[str], aliases: list[str], kept: int, batches: Iterator[Any]
) -> Iterator[Any]:
    outputs: Sequence[OutputColumn] = transformation.outputs
    only_new = replace(transformation, names=[output.name for output in outputs])
    for batch in batches:
        chunk = pl.DataFrame([as_polars(name, batch.column(place)) for place, name in enumerate(read)])
        new = transform_chunk(only_new, chunk)
        arrays = [batch.column(alias) for alias in aliases[:kept]]
        arrays += [new[output.name].to_arrow().cast(_OUTPUT_TYPES[output.type][1]) for output in outputs]
        yield pa.record_batch(arrays, names=aliases)
