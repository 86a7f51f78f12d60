"""Turn whatever the user passed into a Source."""

import math
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from covary._data.frames import as_table, library_of
from covary._data.kinds.declared import Kinds
from covary._engine.memory import MemorySource
from covary._engine.source import NO_ROWS, Source
from covary._io.codebook import Codebook
from covary._numeric.forks import check_polars_usable
from covary._numeric.memory import memory_limit
from covary.errors import CovaryError, warn
from covary.messages import Message

if TYPE_CHECKING:
    from covary._io.arrow import ArrowStream
    from covary._io.options import ReadOptions

Data: TypeAlias = Any
"""A pandas, Polars, PyArrow or Spark table, an Arrow stream, a dict, a 2-D array, a path, or a scan."""

_MOST_OF_MEMORY = 1 / 4


def open_source(data: Data, kinds: Kinds | None = None) -> Source:
    """The engine that suits the data. Its library is imported only then."""
    if isinstance(data, Source):
        data.check_current()
        return data.with_kinds(kinds) if kinds else data
    if isinstance(data, str | os.PathLike):
        from covary._io.options import ReadOptions

        return open_source(open_files(data, ReadOptions(), report=warn), kinds)

    library = library_of(data)
    if library == "pyspark":
        from covary._engine.spark.source import SparkSource

        return SparkSource(data, kinds)
    if library == "polars" and _is_lazy_frame(data):
        from covary._engine.stream.source import StreamSource
        from covary._io.parts import FilePart

        return StreamSource([FilePart(data)], kinds)

    if hasattr(type(data), "__arrow_c_stream__") and (not library or hasattr(data, "read_next_batch")):
        return _open_arrow_stream(data, kinds)

    source = MemorySource(as_table(data), kinds)
    if source.rows == 0:
        raise CovaryError(NO_ROWS)
    if library == "polars":
        source.adopt_codebook(Codebook.of(data))
    return source


def _open_arrow_stream(stream: "ArrowStream", kinds: Kinds | None) -> Source:
    from covary._io.arrow import read_stream

    check_polars_usable()
    table = read_stream(stream, memory_limit() * _MOST_OF_MEMORY)
    if table.head(1).lazy().collect().is_empty() and hasattr(stream, "read_next_batch"):
        raise CovaryError(
            "The reader has no rows left: it can be read only once. "
            "To use its rows again, pass reader.read_all(), or make a new reader.",
            code="no_rows",
        )
    source = open_source(table, kinds)
    if not source.in_memory:
        source.notes.append(
            Message("Streamed in batches from a temporary copy, because it is large.", code="streamed")
        )
    return source


def _is_lazy_frame(data: object) -> bool:
    return hasattr(data, "collect_schema") and not hasattr(data, "get_columns")


def open_files(
    path: Any,
    options: "ReadOptions",
    *,
    stream: bool | None = None,
    most_bytes: float = math.inf,
    report: Callable[[str], None] = lambda loss: None,
) -> Source:
    """A file, a folder or a pattern. `report` is told of anything left out, which is in the notes too.

    Unless `stream` says, the table is streamed if it would take `most_bytes` or a quarter of the memory.
    """
    from covary._engine.stream.scan import StreamedTable
    from covary._io import discovery
    from covary._io.parts import reading

    check_polars_usable()
    if stream:
        return StreamedTable(path, options, report)
    if stream is not None:
        return _load_files(path, options, report)

    with reading():
        size = discovery.estimated_bytes(path)
    if size <= min(most_bytes, memory_limit() * _MOST_OF_MEMORY):
        return _load_files(path, options, report)

    table = StreamedTable(path, options, report)
    table.notes.append(
        Message(
            "Streamed in batches, because the table would take about {gigabytes:,.1f} GB.",
            code="streamed",
            gigabytes=size / 1e9,
        )
    )
    return table


def _load_files(path: Any, options: "ReadOptions", report: Callable[[str], None]) -> Source:
    from covary._io import discovery
    from covary._io.listing import is_several
    from covary._io.parts import reading, stacked
    from covary._io.read import read_table

    with reading():
        if is_several(path):
            files = discovery.scan_files(path, options)
            frame = stacked(files.parts).collect()
            files.codebook.attach(frame)
            notes = files.notes
            losses = files.losses
        else:
            frame, log = read_table(path, options)
            notes = log.notes()
            losses = log.losses()
        source = open_source(frame)

    for loss in losses:
        report(loss)
    source.notes = list(notes)
    source.origin = (path, options)
    return source


def need_memory(source: Source, job: str, alternative: str) -> MemorySource:
    """Refuse a job that needs all the rows at once, on a source that does not hold them."""
    if not isinstance(source, MemorySource):
        raise CovaryError(
            "{job} needs all the rows in memory, and this table is {where}. {alternative}",
            code="needs_memory",
            job=job,
            where="on Spark" if source.library == "pyspark" else "streamed",
            alternative=alternative,
        )
    return source
