"""A file, a folder or a pattern as one lazy table."""

import glob
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import polars as pl

from covary._io.hive import partition_values, with_partition_columns
from covary._io.log import ReadLog
from covary._io.options import ReadOptions
from covary._io.parts import Part
from covary._io.read import scan_table
from covary._io.schemas import with_common_schema
from covary.errors import CovaryError
from covary.messages import Cell, Message, Option, concatenated

Locations: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
"""A file, a folder, a pattern, or a list of those."""

_PARQUET_SUFFIXES = (".parquet", ".pq")
_TABLE_SUFFIXES = (*_PARQUET_SUFFIXES, ".csv", ".tsv", ".csv.gz", ".tsv.gz")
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

    parts: list[Part]
    notes: list[str]
    losses: list[str]
    """Those of the notes that tell of something left out."""


@dataclass(frozen=True)
class _FileListing:
    partitions: dict[str, dict[str, str]] = field(default_factory=dict)
    """Each table's path, with the column=value pairs that name its folders."""
    other_files: list[str] = field(default_factory=list)


def is_several(path: str | os.PathLike[str]) -> bool:
    """Whether this is a folder or a pattern. A file's own name is never read as a pattern."""
    name = os.path.expanduser(path)
    return os.path.isdir(name) or _is_pattern(name)


def scan_files(locations: Locations, options: ReadOptions) -> ScannedFiles:
    """Scan each file, and give them all the same columns."""
    listing = _list_files(locations)
    frames = {}
    logs = {}
    for path in listing.partitions:
        frames[path], logs[path] = scan_table(path, options)

    is_lone_file = len(frames) == 1 and not listing.other_files and not any(listing.partitions.values())
    if is_lone_file:
        (log,) = logs.values()
        notes = log.notes()
        losses = log.losses()
    else:
        _check_read_alike(logs)
        frames = with_common_schema(with_partition_columns(frames, listing.partitions))
        losses = _combined_losses(logs, listing.other_files)
        notes = _combined_notes(logs, losses)

    parts = [Part(frame, path, can_seek=logs[path].format == "Parquet") for path, frame in frames.items()]
    return ScannedFiles(parts, notes, losses)


def estimated_bytes(locations: Locations) -> int:
    """Roughly the memory that these files would take as a table."""
    return sum(map(_estimated_file_bytes, _list_files(locations).partitions))


def _estimated_file_bytes(path: str) -> int:
    if not os.path.isfile(path):
        return 0
    size = os.path.getsize(path)
    if path.lower().endswith(_COMPRESSED_SUFFIXES):
        return size * _COMPRESSED_GROWTH
    if not path.lower().endswith(_PARQUET_SUFFIXES):
        return size * _PLAIN_GROWTH

    frame, _ = scan_table(path)
    dtypes = frame.collect_schema().dtypes()
    row_bytes = sum(_NUMBER_BYTES if dtype.is_numeric() else _OTHER_CELL_BYTES for dtype in dtypes)
    return max(frame.select(pl.len()).collect().item() * row_bytes, size)


def _list_files(locations: Locations) -> _FileListing:
    names = _location_names(locations)
    listing = _FileListing()
    for location in map(os.path.expanduser, names):
        root = _fixed_folder(location)
        for match in _matches(location, root):
            if os.path.isdir(match):
                _add_folder(listing, Path(match), root)
            else:
                listing.partitions[match] = partition_values(Path(match), root)
    if not listing.partitions:
        raise CovaryError(
            "No Parquet or CSV file is in {paths:listed}. Check the path.", code="no_files", paths=names
        )

    # A file that two patterns or a link both reach must not be counted twice.
    first_paths: dict[str, str] = {}
    for path in listing.partitions:
        first_paths.setdefault(os.path.realpath(path), path)
    return _FileListing(
        {path: listing.partitions[path] for path in first_paths.values()}, listing.other_files
    )


def _location_names(locations: Locations) -> list[str]:
    if isinstance(locations, str | os.PathLike):
        return [os.fspath(locations)]
    is_list = isinstance(locations, Sequence) and len(locations) > 0
    if not is_list or not all(isinstance(location, str | os.PathLike) for location in locations):
        raise CovaryError(
            "scan takes a path, a pattern or a list of them. Pass a table straight to a function.",
            code="not_a_path",
        )
    return [os.fspath(location) for location in locations]


def _is_pattern(location: str) -> bool:
    return not os.path.exists(location) and glob.escape(location) != location


def _fixed_folder(location: str) -> Path:
    """The part of a path that comes before any wildcard."""
    while _is_pattern(location):
        location = os.path.dirname(location)
    return Path(location)


def _matches(location: str, root: Path) -> list[str]:
    if not _is_pattern(location):
        return [location]
    matches = sorted(glob.glob(location, recursive=True))
    return [match for match in matches if not _is_bookkeeping(Path(match), root)]


def _is_bookkeeping(path: Path, root: Path) -> bool:
    """Spark and its kin leave _SUCCESS, .crc files and unfinished _temporary parts beside the data."""
    return any(part.startswith((".", "_")) and "=" not in part for part in path.relative_to(root).parts)


def _add_folder(listing: _FileListing, folder: Path, root: Path) -> None:
    if (folder / "_delta_log").is_dir():
        raise CovaryError(
            "{path!r} is a Delta table, whose files may hold deleted rows. Use polars.scan_delta.",
            code="delta_table",
            path=str(folder),
        )
    for parent, _, names in sorted(os.walk(folder, followlinks=True)):
        for name in sorted(names):
            path = Path(parent, name)
            if _is_bookkeeping(path, root):
                continue
            if name.lower().endswith(_TABLE_SUFFIXES):
                listing.partitions[str(path)] = partition_values(path, root)
            else:
                listing.other_files.append(str(path))


def _check_read_alike(logs: dict[str, ReadLog]) -> None:
    """One file may show that 01/02 is in February, while another gives no sign and is read the other way."""
    for keyword in ("day_first", "decimal"):
        first_paths = {getattr(log, keyword): path for path, log in reversed(logs.items())}
        first_paths.pop(None, None)
        if len(first_paths) < 2:
            continue
        readings = [
            Message(
                "{path!r} with {option}", code="dialects_differ", path=path, option=Option(keyword, choice)
            )
            for choice, path in first_paths.items()
        ]
        raise CovaryError(
            "The files seem to differ: covary would read {readings}. Set {remedy} for them all.",
            code="dialects_differ",
            readings=concatenated(readings, " but "),
            remedy=Option(keyword, bare=True),
        )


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


def _combined_notes(logs: Mapping[str, ReadLog], losses: Sequence[str]) -> list[str]:
    opening = Message("Read {count:counted file} as one table.", code="files_combined", count=len(logs))
    distinct_notes = list(dict.fromkeys(note for log in logs.values() for note in log.notes()))
    return list(dict.fromkeys([opening, *losses, *distinct_notes[:_MOST_NOTES]]))
