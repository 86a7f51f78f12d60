"""What runs on Spark's workers. Each task maps Arrow batches to Arrow batches, for `mapInArrow`."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import polars as pl
import pyarrow as pa
from pyspark import TaskContext, cloudpickle

from covary._data.outputs import OutputColumn
from covary._data.transformation import Transformation
from covary._engine.chunked import chunk_rows
from covary._engine.chunks import Chunk, merged, transform_chunk
from covary._engine.spark.columns import PackedLayout, as_polars
from covary._numeric.blas import serial_blas
from covary.errors import CovaryError

SUMMARY_SCHEMA = "part long, summary binary"
"""A pickled PartitionSummary, and its position in the rows' order."""

_ARROW_TYPES = {
    "number": pa.float64(),
    "code": pa.int32(),
    "label": pa.string(),
    "datetime": pa.timestamp("us"),
}


@dataclass(frozen=True)
class PartitionSummary:
    """The summary of some partitions, or their first error. An error that is returned is not retried."""

    last_partition: int
    summary: Any

    def merge(self, other: PartitionSummary) -> PartitionSummary:
        for part in (self, other):
            if isinstance(part.summary, CovaryError):
                return PartitionSummary(other.last_partition, part.summary)
        try:
            return PartitionSummary(other.last_partition, self.summary.merge(other.summary))
        except CovaryError as error:
            return PartitionSummary(other.last_partition, error)


def summarise_partition(
    summarise: Chunk[Any], layout: PackedLayout, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """A task's only effect is what it yields, so Spark counts a retried task once."""
    chunks = map(layout.unpack, _rechunk(batches, chunk_rows(len(layout.names))))
    try:
        with serial_blas():
            summary = merged(summarise(chunk, None) for chunk in chunks)
    except CovaryError as error:
        summary = error

    if summary is not None:
        partition = TaskContext.get().partitionId()
        yield _summary_row(partition, PartitionSummary(partition, summary))


def merge_neighbours(fan_in: int, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Merge the summaries of each `fan_in` consecutive parts, which arrive in order."""
    rows = (row for batch in batches for row in zip(*batch.columns, strict=True))
    for group, members in groupby(rows, key=lambda row: row[0].as_py() // fan_in):
        summaries = (pickle.loads(summary.as_buffer()) for _, summary in members)
        yield _summary_row(group, merged(summaries))


def transform_partition(
    batches: Iterator[pa.RecordBatch],
    *,
    transformation: Transformation,
    input_names: list[str],
    kept_aliases: list[str],
    output_aliases: list[str],
) -> Iterator[pa.RecordBatch]:
    """The kept columns and then the new ones. Each batch begins with the inputs, in their order."""
    outputs = transformation.outputs
    outputs_only = replace(transformation, names=[output.name for output in outputs])
    for batch in batches:
        chunk = pl.DataFrame([as_polars(name, batch.column(index)) for index, name in enumerate(input_names)])
        transformed = transform_chunk(outputs_only, chunk)

        kept = [batch.column(alias) for alias in kept_aliases]
        new = [transformed[output.name].to_arrow().cast(_arrow_type(output)) for output in outputs]
        yield pa.record_batch([*kept, *new], names=[*kept_aliases, *output_aliases])


def _rechunk(batches: Iterator[pa.RecordBatch], size: int) -> Iterator[pa.Table]:
    """Tables of `size` rows, so that Spark's batch settings cannot change a result."""
    pending = []
    pending_rows = 0
    for batch in batches:
        pending.append(batch)
        pending_rows += batch.num_rows
        while pending_rows >= size:
            table = pa.Table.from_batches(pending)
            yield table.slice(0, size)
            pending = table.slice(size).to_batches()
            pending_rows -= size
    if pending_rows:
        yield pa.Table.from_batches(pending)


def _summary_row(part: int, summary: PartitionSummary) -> pa.RecordBatch:
    return pa.record_batch({"part": [part], "summary": [cloudpickle.dumps(summary)]})


def _arrow_type(output: OutputColumn) -> pa.DataType:
    return pa.timestamp("us", "UTC") if output.zone else _ARROW_TYPES[output.type]
