"""Keep rows that can be read only once: in memory while they fit, and otherwise in temporary files."""

import itertools
import tempfile
from collections.abc import Iterable, Iterator

import polars as pl

from covary._data.table_types import PolarsTable
from covary._io.limits import check_memory

_FILE_BYTES = 1 << 28


def gathered(batches: Iterable[pl.DataFrame], most_bytes: float) -> PolarsTable:
    """One or more batches as a table, which is lazy if they take more than `most_bytes`."""
    batches = iter(batches)
    held = _take(batches, most_bytes)
    following = next(batches, None)
    if following is None:
        return pl.concat(held, how="vertical_relaxed")

    files = [_spilled(held)]
    batches = itertools.chain([following], batches)
    while held := _take(batches, _FILE_BYTES):
        files.append(_spilled(held))
    return pl.concat(files, how="vertical_relaxed")


def _take(batches: Iterator[pl.DataFrame], most_bytes: float) -> list[pl.DataFrame]:
    """The next batches, up to the one that passes `most_bytes`."""
    taken = []
    size = 0.0
    for batch in batches:
        taken.append(batch)
        size += batch.estimated_size()
        check_memory(size)
        if size > most_bytes:
            break
    return taken


def _spilled(batches: list[pl.DataFrame]) -> pl.LazyFrame:
    """Empties the list. The file has no name, and lasts while Polars holds it."""
    with tempfile.TemporaryFile() as file:
        pl.concat(batches, how="vertical_relaxed").write_parquet(file, compression="lz4", statistics=False)
        batches.clear()
        file.seek(0)
        return pl.scan_parquet(file)
