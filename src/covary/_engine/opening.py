"""Turn whatever the user passed into a Source."""

import os
from typing import Any, TypeAlias

from covary._data.frames import as_table
from covary._data.kinds import Kinds
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary.errors import CovaryError, warn

Data: TypeAlias = Any
"""A pandas, Polars, PyArrow or Spark table, a dict of columns, a 2-D array, a path, or a scan."""


def open_source(data: Data, kinds: Kinds | None = None) -> Source:
    if isinstance(data, Source):
        return data.with_kinds(kinds) if kinds else data
    if isinstance(data, str | os.PathLike):
        from covary._data.files import read_table

        frame, reading = read_table(data)
        for loss in reading.losses():
            warn(loss)
        source = open_source(frame, kinds)
        source.notes = reading.notes()
        return source
    source = MemorySource(as_table(data), kinds)
    if source.rows == 0:
        raise CovaryError("The table has no rows. Check the file or the filter that made it.")
    return source


def need_memory(source: Source, job: str, alternative: str) -> MemorySource:
    """Refuse a job that needs all the rows at once, on a source that does not hold them."""
    if not isinstance(source, MemorySource):
        raise CovaryError(f"{job} needs all the rows in memory, and this table is streamed. {alternative}")
    return source
