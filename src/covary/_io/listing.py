"""The files that a path, a folder or a pattern names."""

import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from covary._io.hive import partition_values
from covary._io.inputs import TABLE_SUFFIXES, record_input
from covary.errors import CovaryError

Locations: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
"""A file, a folder, a pattern, or a list of those."""

PARQUET_SUFFIXES = (".parquet", ".pq")
_TABLE_LOGS = {
    "_delta_log": ("Delta", "polars.scan_delta"),
    "metadata/*.metadata.json": ("Iceberg", "polars.scan_iceberg"),
    ".hoodie": ("Hudi", "Spark"),
}
"""What marks the folder of a table that keeps a log of its live files, with its name and a reader."""


@dataclass(frozen=True)
class FileListing:
    partitions: dict[str, dict[str, str]] = field(default_factory=dict)
    """Each table's path, with the column=value pairs that name its folders."""
    other_files: list[str] = field(default_factory=list)


def is_several(path: str | os.PathLike[str]) -> bool:
    """Whether this is a folder or a pattern. A file's own name is never read as a pattern."""
    name = os.path.expanduser(path)
    return os.path.isdir(name) or _is_pattern(name)


def list_files(locations: Locations) -> FileListing:
    names = _location_names(locations)
    listing = FileListing()
    for location in map(os.path.expanduser, names):
        record_input(location)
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
    if len(names) > 1 or is_several(names[0]):
        _refuse_logged_tables(list(first_paths))
    return FileListing({path: listing.partitions[path] for path in first_paths.values()}, listing.other_files)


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


def _add_folder(listing: FileListing, folder: Path, root: Path) -> None:
    for parent, _, names in sorted(os.walk(folder, followlinks=True)):
        for name in sorted(names):
            path = Path(parent, name)
            if _is_bookkeeping(path, root):
                continue
            if name.lower().endswith(TABLE_SUFFIXES):
                listing.partitions[str(path)] = partition_values(path, root)
            else:
                listing.other_files.append(str(path))


def _refuse_logged_tables(paths: Sequence[str]) -> None:
    """The files of such a table stay when its rows are deleted or updated, however they are reached."""
    parents = {Path(path).parent for path in paths if path.lower().endswith(PARQUET_SUFFIXES)}
    for folder in sorted(parents.union(*(parent.parents for parent in parents))):
        for marker, (table_format, reader) in _TABLE_LOGS.items():
            if glob.glob(marker, root_dir=folder):
                raise CovaryError(
                    "{path!r} holds a table in {format} format, whose files may hold deleted rows. "
                    "Open it with {reader}, and pass the result.",
                    code="delta_table",
                    path=str(folder),
                    format=table_format,
                    reader=reader,
                )
