"""A file, a folder or a pattern as one lazy table."""

import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from covary._io.codebook import Codebook
from covary._io.hive import with_partition_columns
from covary._io.listing import PARQUET_SUFFIXES, FileListing, Locations, list_files
from covary._io.log import ReadLog
from covary._io.options import ReadOptions
from covary._io.parts import FilePart, FileStamps
from covary._io.read import scan_table
from covary._io.schemas import with_common_schema
from covary.messages import Cell, Message, concatenated

_COMPRESSED_SUFFIXES = (".gz", ".zst", ".bz2", ".xz", ".zip")
_MOST_NOTES = 20

# Rough sizes in memory: of one cell, and of a table for each byte of its file.
_NUMBER_BYTES = 8
_OTHER_CELL_BYTES = 16
_PLAIN_GROWTH = 2
_COMPRESSED_GROWTH = 8


@dataclass(frozen=True)
class ScannedFiles:
    """Lazy tables with one schema, and what the reader said of them."""

    parts: list[FilePart]
    notes: list[str]
    losses: list[str]
    """Those of the notes that tell of something left out."""
    codebook: Codebook
    stamps: FileStamps


def scan_files(locations: Locations, options: ReadOptions) -> ScannedFiles:
    """Scan each file, and give them all the same columns."""
    listing = list_files(locations)
    stamps = FileStamps(listing.partitions)
    (path, partition), *others = listing.partitions.items()
    if not (others or partition or listing.other_files):
        frame, log = scan_table(path, options)
        part = FilePart(frame, path, can_seek=log.format == "Parquet")
        return ScannedFiles([part], log.notes(), log.losses(), log.codebook, stamps)

    parts, logs = _scan_several(listing, options)
    losses = _combined_losses(logs, listing.other_files)
    opening = Message("Read {count:counted file} as one table.", code="files_combined", count=len(others) + 1)
    remarks = dict.fromkeys(note for log in logs.values() for note in _harmless_notes(log))
    notes = [opening, *losses, *itertools.islice(remarks, _MOST_NOTES)]
    return ScannedFiles(parts, notes, losses, logs[path].codebook, stamps)


def _scan_several(listing: FileListing, options: ReadOptions) -> tuple[list[FilePart], dict[str, ReadLog]]:
    """The files that hold text are typed as one table, which takes the place of the first of them."""
    frames = {}
    logs = {}
    for path in listing.partitions:
        frames[path], logs[path] = scan_table(path, replace(options, untyped=True))

    untyped = {path: (frame, logs[path]) for path, frame in frames.items() if logs[path].names}
    frames = with_partition_columns(
        {path: frames[path] for path in logs if path not in untyped}, listing.partitions
    )
    if untyped:
        from covary._io.combining import type_together

        frames[next(iter(untyped))], typing_logs = type_together(untyped, listing.partitions, options)
        logs |= typing_logs
    frames = {path: frames[path] for path in listing.partitions if path in frames}

    parts = [
        FilePart(frame, None if path in untyped else path, can_seek=logs[path].format == "Parquet")
        for path, frame in with_common_schema(frames).items()
    ]
    return parts, logs


def _harmless_notes(log: ReadLog) -> list[str]:
    losses = log.losses()
    return [note for note in log.notes() if note not in losses]


def _combined_losses(logs: Mapping[str, ReadLog], other_files: Sequence[str]) -> list[str]:
    losses: list[str] = [
        concatenated([path, loss], ": ") for path, log in logs.items() for loss in log.losses()
    ]
    if other_files:
        losses.append(
            Message(
                "Left out {files:listed 3}: a folder gives only its Parquet and CSV files.",
                code="files_left_out",
                files=[Cell(path) for path in other_files],  # They are no business of a report's readers.
            )
        )
    return losses


def estimated_bytes(locations: Locations) -> int:
    """Roughly the memory that these files would take as a table."""
    return sum(map(_estimated_file_bytes, list_files(locations).partitions))


def _estimated_file_bytes(path: str) -> int:
    if not os.path.isfile(path):
        return 0
    size = os.path.getsize(path)
    if path.lower().endswith(_COMPRESSED_SUFFIXES):
        return size * _COMPRESSED_GROWTH
    if not path.lower().endswith(PARQUET_SUFFIXES):
        return size * _PLAIN_GROWTH

    frame, _ = scan_table(path)
    dtypes = frame.collect_schema().dtypes()
    row_bytes = sum(_NUMBER_BYTES if dtype.is_numeric() else _OTHER_CELL_BYTES for dtype in dtypes)
    return max(frame.select(pl.len()).collect().item() * row_bytes, size)
