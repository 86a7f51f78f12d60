"""Work on one chunk of a stream or a Spark table, which is a Polars frame."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import reduce
from typing import Any, Protocol, TypeAlias

import polars as pl

from covary._data.frames import as_table
from covary._data.table import Batch
from covary._data.transformation import Transformation
from covary._engine.batching import batch_rows
from covary._engine.filling import transform_table
from covary._engine.source import S
from covary._numeric import threads
from covary._numeric.arrays import Matrix

Chunk: TypeAlias = Callable[[pl.DataFrame, int | None], S]
"""Summarises a chunk, given the number of its first row where that is known."""


class Pass(Protocol):
    def __call__(self, summarise: Chunk[S], names: Iterable[str], label: str) -> S:
        """Read these columns of a whole table once, and merge the chunks' summaries."""


def merged(summaries: Iterable[S | None]) -> Any:
    """The summaries merged in order, passing over any None. It is None if there are no others."""
    present = (summary for summary in summaries if summary is not None)
    first = next(present, None)
    return None if first is None else reduce(_merge, present, first)


def _merge(total: S, part: S) -> S:
    return total.merge(part)


def fold_chunk(summarise: Callable[[Batch], S], size: int, chunk: pl.DataFrame, first_row: int | None) -> S:
    """Summarise a chunk in batches of `size` rows."""
    table = as_table(chunk.rechunk())
    batches = (
        Batch(table, start, stop, None if first_row is None else first_row + start)
        for start, stop in threads.spans(len(chunk), size)
    )
    return reduce(_merge, map(summarise, batches))


def transform_chunk(transformation: Transformation, chunk: pl.DataFrame) -> pl.DataFrame:
    def fill_unnumbered(batch: Batch, out: Matrix) -> None:
        transformation.fill(replace(batch, first_row=None), out)

    # The engine already has a chunk on each core. Parts of one batch each keep this in its own thread.
    size = batch_rows(max(len(transformation.columns), len(transformation.outputs)))
    parts = (chunk.slice(start, size).rechunk() for start in range(0, max(len(chunk), 1), size))
    in_one_batch = replace(transformation, fill=fill_unnumbered, reads="columns")
    return pl.concat([transform_table(as_table(part), in_one_batch) for part in parts])
