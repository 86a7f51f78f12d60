"""One file or query of a stream, and how its rows are read without holding many."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from covary.errors import CovaryError, cause_of

_CHUNKS_PER_WINDOW = 8


@dataclass(frozen=True)
class FilePart:
    """A lazy table, with the path of its file if it has one."""

    frame: pl.LazyFrame
    path: str | None = None
    can_seek: bool = False
    """Whether a span of rows can be read without reading those before it."""

    def pieces(self, columns: pl.Expr, size: int) -> Iterator[pl.DataFrame]:
        """The rows in order, in frames of about `size` rows, or of a few times that if the part can seek."""
        frame = self.frame.select(columns)
        with reading(self.path):
            if self.can_seek:
                yield from _windows(frame, _CHUNKS_PER_WINDOW * size)
            else:
                yield from frame.collect_batches(chunk_size=size)


def _windows(frame: pl.LazyFrame, length: int) -> Iterator[pl.DataFrame]:
    """Polars' own streaming holds several whole row groups for each core. A window holds less."""
    start = 0
    while True:
        window = frame.slice(start, length).collect()
        yield window
        if len(window) < length:
            return
        start += length


class FileStamps:
    """Each file's identity, size and time of writing, as they were when it was opened."""

    def __init__(self, paths: Iterable[str] = ()) -> None:
        self._stamps = {os.path.abspath(path): _stamp(path) for path in paths if os.path.isfile(path)}

    def check(self) -> None:
        for path, stamp in self._stamps.items():
            if not os.path.isfile(path) or _stamp(path) != stamp:
                raise CovaryError(
                    "The file {path!r} has changed since it was opened, so what was learnt of its columns "
                    "may not hold. Open it again.",
                    code="table_changed",
                    path=path,
                )


def _stamp(path: str) -> tuple[int, ...]:
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns


def stacked(parts: Sequence[FilePart]) -> pl.LazyFrame:
    return pl.concat(part.frame for part in parts)


@contextmanager
def reading(path: str | None = None) -> Iterator[None]:
    """Raise a CovaryError for the faults of a lazy table, which surface only once its rows are read."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        if path is None:
            raise CovaryError(
                "Cannot read the table: {cause}. Check its files and its query.",
                code="unreadable_table",
                cause=cause_of(error),
            ) from error
        raise CovaryError(
            "Cannot read {path!r}: {cause}. Check that it is whole, and has not changed.",
            code="unreadable_file",
            path=path,
            cause=cause_of(error),
        ) from error
