"""The engine for a Polars LazyFrame, and so for files: each pass reads the rows in chunks."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from covary._data.column import names_of
from covary._data.kinds.declared import Kinds
from covary._data.stores.polars import storage_of
from covary._data.transformation import Transformation
from covary._engine.chunked import ChunkedSource, chunk_rows
from covary._engine.chunks import Chunk, merged, transform_chunk
from covary._engine.source import HEAD_ROWS, S
from covary._io.parts import FilePart, FileStamps, reading, stacked
from covary._numeric import progress, threads
from covary._numeric.forks import check_polars_usable
from covary.messages import counted

_MOST_RECOUNTED = 1 << 23


class StreamSource(ChunkedSource):
    """Lazy frames with the same columns, read one after another."""

    def __init__(
        self, parts: Sequence[FilePart], kinds: Kinds | None = None, stamps: FileStamps | None = None
    ) -> None:
        check_polars_usable()
        self._stamps = stamps or FileStamps()
        self._parts = parts
        self.frame = stacked(parts)
        with reading():
            schema = parts[0].frame.collect_schema()
        super().__init__({name: storage_of(dtype) for name, dtype in schema.items()}, "polars", kinds)

    def __repr__(self) -> str:
        return f"<A streamed table of {counted(len(self.names), 'column')}>"

    def check_current(self) -> None:
        self._stamps.check()

    def transform(self, transformation: Transformation) -> pl.LazyFrame:
        check_polars_usable()
        inputs = self._to_read([*names_of(transformation.columns), *transformation.passed_through])
        rows = self.frame.select(self._select(inputs))
        dtypes = dict(rows.collect_schema())
        dtypes |= {output.name: output.polars_type() for output in transformation.outputs}
        return rows.map_batches(
            partial(transform_chunk, transformation),
            schema={name: dtypes[name] for name in transformation.names},
            streamable=True,
            predicate_pushdown=False,
            projection_pushdown=False,
            slice_pushdown=True,
        )

    def _select(self, names: Sequence[str]) -> pl.Expr:
        """In the table's order, and by position, because Polars reads a name such as "^a$" as a pattern."""
        selected = set(names)
        return pl.nth([index for index, name in enumerate(self.names) if name in selected])

    def _read_head(self) -> pl.DataFrame:
        return _collect(self.frame.head(HEAD_ROWS))

    def _count_rows(self) -> int:
        return sum(_collect(part.frame.select(pl.len())).item() for part in self._parts)

    def _count_distinct(self, name: str) -> float:
        """Exact up to _MOST_RECOUNTED rows. Past that, repeats are counted among a share of the values."""
        buckets = math.ceil(self.rows / _MOST_RECOUNTED)
        values = pl.first()
        column = self.frame.select(self._select([name]))
        present = column.select(values.cast(pl.Float64).fill_nan(None)).drop_nulls()
        bucket = _collect(present.filter(values.hash(seed=0) % buckets == 0)).to_series()

        repeats = buckets * (len(bucket) - bucket.n_unique())
        return self._summaries.numbers[name].n - repeats

    def _reduce(self, summarise: Chunk[S], names: Sequence[str], label: str) -> S | None:
        check_polars_usable()
        self.check_current()
        size = chunk_rows(len(names))
        summaries = threads.each(lambda chunk: summarise(*chunk), self._chunks(names, size))

        is_quick_to_count = all(part.can_seek for part in self._parts)
        rows = self.rows if is_quick_to_count else self._summaries.rows
        total = merged(progress.track(summaries, label, math.ceil(rows / size) if rows else None))
        self.check_current()
        return total

    def _chunks(self, names: Sequence[str], size: int) -> Iterator[tuple[pl.DataFrame, int]]:
        """Chunks of `size` rows wherever the files end, each with the number of its first row."""
        pending: list[pl.DataFrame] = []
        pending_rows = 0
        first_row = 0
        for piece in (piece for part in self._parts for piece in part.pieces(self._select(names), size)):
            pending.append(piece)
            pending_rows += len(piece)
            while pending_rows >= size:
                joined = pl.concat(pending, rechunk=False)
                yield joined.head(size), first_row
                pending = [joined.slice(size)]
                pending_rows -= size
                first_row += size
        if pending_rows:
            yield pl.concat(pending, rechunk=False), first_row


def _collect(frame: pl.LazyFrame) -> pl.DataFrame:
    check_polars_usable()
    with reading():
        return frame.collect(engine="streaming")
