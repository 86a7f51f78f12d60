"""One file or query of a stream, and how its rows are read without holding many."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from covary.errors import CovaryError, cause_of

_CHUNKS_A_WINDOW = 8


@dataclass(frozen=True)
class Part:
    frame: pl.LazyFrame
    path: str | None = None
    can_seek: bool = False
    """Whether a span of rows can be read without reading those before it."""

    def pieces(self, columns: pl.Expr, size: int) -> Iterator[pl.DataFrame]:
        frame = self.frame.select(columns)
        with reading(self.path):
            if not self.can_seek:
                yield from frame.collect_batches(chunk_size=size)
                return
            # Polars' own streaming holds several whole row groups for each core. A window holds less.
            start, window = 0, _CHUNKS_A_WINDOW * size
            while len(piece := frame.slice(start, window).collect()) == window:
                yield piece
                start += window
            yield piece


def stacked(parts: Sequence[Part]) -> pl.LazyFrame:
    return pl.concat(part.frame for part in parts)


@contextmanager
def reading(path: str | None = None) -> Iterator[None]:
    """A lazy table's faults surface only once its rows are read."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = cause_of(error)
        if path is None:
            raise CovaryError(f"Cannot read the table: {cause}. Check its files and its query.") from error
        raise CovaryError(
            f"Cannot read {path!r}: {cause}. Check that it is whole, and has not changed."
        ) from error
