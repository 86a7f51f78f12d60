"""The engine for a Polars LazyFrame, and so for files: each pass reads the rows in chunks."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from covary._data.column import names_of
from covary._data.kinds.rules import Kinds
from covary._data.stores.polars import storage_of
from covary._engine.chunked import Chunk, ChunkedSource, chunk_rows, merged, transform_chunk
from covary._engine.opening import open_files
from covary._engine.source import HEAD_ROWS, S, Source
from covary._engine.transforming import Transformation
from covary._io.options import ReadOptions
from covary._io.parts import Part, reading, stacked
from covary._numeric import progress, threads
from covary._numeric.forks import check_polars_usable
from covary.errors import public, warn
from covary.messages import counted

_MOST_RECOUNTED = 1 << 23


@public
def scan(
    path_or_glob: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: int | bool | None = None,
    day_first: bool | None = None,
    missing: str | Sequence[str] | None = None,
    text: str | Sequence[str] | None = None,
) -> Source:
    """Open Parquet or CSV files as a table that is read in batches. Every function takes it as its data.

    Args:
        path_or_glob: a file, a folder, a pattern such as "visits/*.parquet", or a list of those.
        encoding, separator, decimal, header, day_first, missing, text: as for `read`, for every file.

    Example:
        >>> import covary as cv
        >>> visits = cv.scan("examples/waiting_list.csv")
        >>> visits.rows == len(cv.read("examples/waiting_list.csv"))
        True
    """
    options = ReadOptions(
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        header=header,
        day_first=day_first,
        missing=missing,
        text=text,
    )
    return open_files(path_or_glob, options, stream=True, report=warn)


class StreamSource(ChunkedSource):
    def __init__(self, parts: Sequence[Part], kinds: Kinds | None = None) -> None:
        check_polars_usable()
        self._parts = parts
        self.frame = stacked(parts)
        with reading():
            schema = parts[0].frame.collect_schema()
        super().__init__({name: storage_of(dtype) for name, dtype in schema.items()}, "polars", kinds)

    def __repr__(self) -> str:
        return f"<A streamed table of {counted(len(self.names), 'column')}>"

    def transform(self, transformation: Transformation) -> pl.LazyFrame:
        check_polars_usable()
        new = {output.name: output.polars_type() for output in transformation.outputs}
        kept = [name for name in transformation.names if name not in new]
        rows = self.frame.select(self._places([*names_of(transformation.columns), *kept] or self.names[:1]))
        dtypes = {**rows.collect_schema(), **new}
        return rows.map_batches(
            partial(transform_chunk, transformation),
            schema={name: dtypes[name] for name in transformation.names},
            streamable=True,
            predicate_pushdown=False,
            projection_pushdown=False,
            slice_pushdown=True,
        )

    def _places(self, names: Sequence[str]) -> pl.Expr:
        """By position, because Polars reads a name such as "^a$" as a pattern. Their order is kept."""
        wanted = set(names)
        return pl.nth([place for place, name in enumerate(self.names) if name in wanted])

    def _read_head(self) -> pl.DataFrame:
        return _collect(self.frame.head(HEAD_ROWS))

    def _count_rows(self) -> int:
        return sum(_collect(part.frame.select(pl.len())).item() for part in self._parts)

    def _count_distinct(self, name: str) -> float:
        """Exact up to _MOST_RECOUNTED rows. Past that, repeats are counted among a share of the values."""
        values, parts = pl.first(), math.ceil(self.rows / _MOST_RECOUNTED)
        column = (
            self.frame.select(self._places([name]))
            .select(values.cast(pl.Float64).fill_nan(None))
            .drop_nulls()
        )
        kept = _collect(column.filter(values.hash(seed=0) % parts == 0)).to_series()
        return self.survey.numbers[name].n - parts * (len(kept) - kept.n_unique())

    def _reduce(self, summarise: Chunk[S], names: Sequence[str], label: str) -> S | None:
        check_polars_usable()
        size = chunk_rows(len(names))
        summaries = threads.each(lambda chunk: summarise(*chunk), self._chunks(names, size))
        rows = self.rows if all(part.can_seek for part in self._parts) else self.survey.rows
        return merged(progress.track(summaries, label, rows and math.ceil(rows / size)))

    def _chunks(self, names: Sequence[str], size: int) -> Iterator[tuple[pl.DataFrame, int]]:
        """Chunks of `size` rows wherever the files end, each with the number of its first row."""
        held, rows, first_row = [], 0, 0
        for piece in (piece for part in self._parts for piece in part.pieces(self._places(names), size)):
            held.append(piece)
            rows += len(piece)
            while rows >= size:
                joined = pl.concat(held, rechunk=False)
                yield joined.head(size), first_row
                held, rows, first_row = [joined.slice(size)], rows - size, first_row + size
        if rows:
            yield pl.concat(held, rechunk=False), first_row


def _collect(frame: pl.LazyFrame) -> pl.DataFrame:
    check_polars_usable()
    with reading():
        return frame.collect(engine="streaming")
