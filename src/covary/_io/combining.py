"""Type the rows of several text files together, so that they are read as the same rows in one file are."""

import bisect
import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeAlias

import polars as pl

from covary._io.formats.named import read_named
from covary._io.hive import with_partition_columns
from covary._io.log import ReadLog
from covary._io.options import ReadOptions
from covary._io.read import scan_table
from covary._io.schemas import check_same_names
from covary._io.values.raw_table import LINE, column_key

RawFiles: TypeAlias = Mapping[str, tuple[pl.LazyFrame, ReadLog]]
"""By path, what `scan_table` gives for an untyped file."""

ALL_FILES = ""
"""In place of a path, for the log of the typing, whose lines count on from one file to the next."""
_LINE_NAME = ""
"""No column has this name."""


def type_together(
    files: RawFiles, partitions: Mapping[str, Mapping[str, str]], options: ReadOptions
) -> tuple[pl.LazyFrame, dict[str, ReadLog]]:
    """The rows of all the files, and a log for each file and for ALL_FILES."""
    frames = {path: _named(frame, log) for path, (frame, log) in files.items()}
    logs = {path: log for path, (_, log) in files.items()}
    decimals = {log.decimal for log in logs.values()} - {None}
    if not _have_same_types(frames):
        # Some columns were parsed as numbers in only some files. Listing text columns turns that off.
        as_text = replace(options, untyped=True, text=options.text or [])
        frames = {path: _named(*scan_table(path, as_text)) for path in files}
        decimals = set()

    frames = with_partition_columns(frames, partitions)
    check_same_names({path: frame.collect_schema() for path, frame in frames.items()})
    names = [name for name in next(iter(frames.values())).collect_schema() if name != _LINE_NAME]
    keys = {_LINE_NAME: LINE} | {name: column_key(index) for index, name in enumerate(names)}
    keyed = [frame.rename(keys).select(keys.values()) for frame in frames.values()]

    last_lines = pl.collect_all([frame.select(pl.col(LINE).max()) for frame in keyed], engine="streaming")
    offsets = [0, *itertools.accumulate(line.item() or 0 for line in last_lines)]
    shifted = [
        frame.with_columns(pl.col(LINE) + offset) for frame, offset in zip(keyed, offsets, strict=False)
    ]

    first_log = next(iter(logs.values()))
    decimal = decimals.pop() if len(decimals) == 1 else None
    log = ReadLog(first_log.format, separator=first_log.separator, decimal=decimal)
    cells = pl.concat(shifted, how="vertical_relaxed")
    table, log = read_named(cells, names, replace(options, last_line=None), log)
    _hand_back_missing_values(log, list(logs.values()), offsets)
    return table.lazy(), logs | {ALL_FILES: log}


def _named(raw: pl.LazyFrame, log: ReadLog) -> pl.LazyFrame:
    columns = (pl.col(key).alias(name) for key, name in log.names.items())
    return raw.select(pl.col(LINE).alias(_LINE_NAME), *columns)


def _have_same_types(frames: Mapping[str, pl.LazyFrame]) -> bool:
    first, *others = (dict(frame.collect_schema()) for frame in frames.values())
    return all(schema == first for schema in others)


def _hand_back_missing_values(log: ReadLog, file_logs: list[ReadLog], offsets: list[int]) -> None:
    """Log each value under the files that hold it, with their own lines, if all its lines are known."""
    for cells in [cells for cells in log.missing_values if cells.count == len(cells.lines)]:
        log.missing_values.remove(cells)
        by_file = itertools.groupby(sorted(cells.lines), lambda line: bisect.bisect_left(offsets, line) - 1)
        for index, lines in by_file:
            own_lines = [line - offsets[index] for line in lines]
            file_logs[index].missing_values.append(replace(cells, count=len(own_lines), lines=own_lines))
