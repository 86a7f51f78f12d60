"""scan: files as a table that is read in batches."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TypeAlias

from covary._engine.stream.source import StreamSource
from covary._io.options import ReadOptions
from covary._io.parts import reading
from covary._numeric.forks import check_polars_usable
from covary.errors import public, warn

Paths: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@public
def scan(
    path_or_glob: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: int | bool | None = None,
    day_first: bool | None = None,
    missing: str | Sequence[str] | None = None,
    text: str | Sequence[str] | None = None,
) -> StreamedTable:
    """Open Parquet or CSV files as a table that is read in batches. Every function takes it as its data.

    Args:
        path_or_glob: a file, a folder, a pattern such as "visits/*.parquet", or a list of those.
        sheet, encoding, separator, decimal, header, day_first, missing, text: as for `read`, for every file.

    Returns:
        A StreamedTable, which holds none of the rows.

    Example:
        >>> import covary as cv
        >>> visits = cv.scan("examples/waiting_list.csv")
        >>> visits.rows == len(cv.read("examples/waiting_list.csv"))
        True
    """
    options = ReadOptions(
        sheet=sheet,
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        header=header,
        day_first=day_first,
        missing=missing,
        text=text,
    )
    return StreamedTable(path_or_glob, options, report=warn)


class StreamedTable(StreamSource):
    """Files that are read in batches, as `scan` opens them. Every function takes it as its data.

    What one function learns of the columns is kept, so that later ones need fewer passes. So a file
    that has changed since is refused.

    Attributes:
        names: the columns' names, in order.
        rows: the number of rows. The first use may read the files.
        notes: how the files were read, and anything that was left out.
    """

    def __init__(self, paths: Paths, options: ReadOptions, report: Callable[[str], None]) -> None:
        from covary._io.discovery import scan_files

        check_polars_usable()
        with reading():
            files = scan_files(paths, options)
        super().__init__(files.parts, stamps=files.stamps)
        self.adopt_codebook(files.codebook)

        for loss in files.losses:
            report(loss)
        self.notes = list(files.notes)
        self.origin = (paths, options)
