"""The engine for a Spark DataFrame: workers summarise their partitions, and only summaries travel."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl
import pyspark
from pyspark.sql import DataFrame, functions, types

from covary._data.kinds.declared import Kinds
from covary._data.outputs import OutputColumn
from covary._data.transformation import Transformation
from covary._engine.chunked import ChunkedSource
from covary._engine.chunks import Chunk, merged
from covary._engine.source import HEAD_ROWS, S
from covary._engine.spark import tasks
from covary._engine.spark.columns import SparkColumns
from covary._engine.spark.errors import translating_errors
from covary.errors import CovaryError
from covary.messages import Call

FAN_IN = 512
"""How many neighbouring partitions one task merges, before a last task merges what those made."""

_FEW_PARTITIONS = 8
"""So few summaries are merged on the driver, in the same order, to spare two shuffles."""

_ALL_PARTS = 1 << 62


@dataclass
class _Partitioning:
    """What the passes have shown. The copies of a source share it."""

    count: int | None = None


class SparkSource(ChunkedSource):
    """A classic or a Spark Connect DataFrame."""

    def __init__(self, frame: DataFrame, kinds: Kinds | None = None) -> None:
        _check_is_supported(frame)
        self.columns = SparkColumns(frame)
        self._partitioning = _Partitioning()
        super().__init__(self.columns.storages, "pyspark", kinds)

    def _read_head(self) -> pl.DataFrame:
        rows, layout = self.columns.pack(self.names)
        with translating_errors():
            head = layout.unpack(rows.limit(HEAD_ROWS).toArrow())
        return self.columns.in_session_zone(head)

    def _count_rows(self) -> int:
        with translating_errors():
            return self.columns.frame.count()

    def _count_distinct(self, name: str) -> float:
        null = functions.lit(None).cast("double")
        values = functions.nanvl(self.columns.get(name).cast("double"), null)
        with translating_errors():
            return self.columns.frame.agg(functions.count_distinct(values)).first()[0]

    def _reduce(self, summarise: Chunk[S], names: Sequence[str], label: str) -> S | None:
        rows, layout = self.columns.pack(names)
        task = partial(tasks.summarise_partition, summarise, layout)
        summaries = rows.mapInArrow(task, tasks.SUMMARY_SCHEMA)
        partitions = self._partitioning.count
        if partitions is None or partitions > _FEW_PARTITIONS:
            summaries = _merge_on_workers(summaries)

        with translating_errors():
            total = merged(pickle.loads(row.summary) for row in summaries.collect())
        if total is None:
            return None
        if isinstance(total.summary, CovaryError):
            raise total.summary

        self._partitioning.count = total.last_partition + 1
        return total.summary

    def transform(self, transformation: Transformation) -> DataFrame:
        new_aliases = {output.name: f"new{index}" for index, output in enumerate(transformation.outputs)}
        kept = [name for name in transformation.names if name not in new_aliases]
        inputs = self._to_read(column.name for column in transformation.columns)
        rows = self.columns.frame.select([self.columns.get(name) for name in dict.fromkeys([*inputs, *kept])])

        if new_aliases:
            kept_fields = [self.columns.arrow_field(name) for name in kept]
            new_fields = [
                types.StructField(new_aliases[output.name], _spark_type(output))
                for output in transformation.outputs
            ]
            task = partial(
                tasks.transform_partition,
                transformation=transformation,
                input_names=inputs,
                kept_aliases=[field.name for field in kept_fields],
                output_aliases=[field.name for field in new_fields],
            )
            rows = rows.mapInArrow(task, types.StructType([*kept_fields, *new_fields]))

        aliases = self.columns.aliases | new_aliases
        return rows.select([functions.col(aliases[name]).alias(name) for name in transformation.names])


def _check_is_supported(frame: DataFrame) -> None:
    # The class is asked, because a DataFrame takes any unknown attribute for a column's name.
    kind = type(frame)
    if kind.__name__ != "DataFrame" or not hasattr(kind, "isStreaming"):
        raise CovaryError(
            "Cannot use this {type} as a table. Pass a pyspark.sql.DataFrame; "
            "a pandas-on-Spark table gives one with .to_spark().",
            code="not_a_table",
            type=kind.__name__,
        )
    if not hasattr(kind, "toArrow"):
        raise CovaryError(
            "covary needs Spark 4.0 or later, and this is PySpark {version}. "
            "Upgrade it, or write the table as Parquet and pass {remedy}.",
            code="spark_too_old",
            version=pyspark.__version__,
            remedy=Call("cv.scan(path)", "--stream"),
        )
    if frame.isStreaming:
        raise CovaryError(
            "This Spark DataFrame is a stream with no end. Pass one from spark.read.", code="endless_stream"
        )


def _merge_on_workers(summaries: DataFrame) -> DataFrame:
    """A tree of two levels, which leaves one summary for the driver."""
    neighbours = summaries.repartition(functions.floor(functions.col("part") / FAN_IN))
    groups = _merge_stage(neighbours, FAN_IN)
    return _merge_stage(groups.repartition(1), _ALL_PARTS)


def _merge_stage(summaries: DataFrame, fan_in: int) -> DataFrame:
    task = partial(tasks.merge_neighbours, fan_in)
    return summaries.sortWithinPartitions("part").mapInArrow(task, tasks.SUMMARY_SCHEMA)


def _spark_type(output: OutputColumn) -> types.DataType:
    return {
        "number": types.DoubleType(),
        "code": types.IntegerType(),
        "label": types.StringType(),
        "datetime": types.TimestampType() if output.zone else types.TimestampNTZType(),
    }[output.type]
