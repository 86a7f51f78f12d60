"""What has been read as data. The reader records it here, and `atomic.py` writes to none of it."""

import fnmatch
import glob
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from covary._io.byte_source import STANDARD_INPUT

TABLE_SUFFIXES = (".parquet", ".pq", ".csv", ".tsv", ".csv.gz", ".tsv.gz")
"""The files that a folder gives."""


@dataclass
class _Record:
    paths: set[str] = field(default_factory=set)
    """Files and folders, with their links resolved."""
    patterns: set[str] = field(default_factory=set)
    has_standard_input: bool = False
    outputs: dict[Path, int] = field(default_factory=dict)
    """When each output was written. Reading one back does not stop it from being saved again."""


_record = _Record()


def record_input(location: str | os.PathLike[str]) -> None:
    """Protect a file, a folder, a pattern or standard input for as long as the process runs."""
    name = os.path.expanduser(location)
    if location == STANDARD_INPUT:
        _record.has_standard_input = True
    elif os.path.exists(name):
        _record.paths.add(os.path.realpath(name))
    elif glob.escape(name) != name:
        _record.patterns.add(os.path.join(glob.escape(os.getcwd()), name))


def record_output(file: Path) -> None:
    _record.outputs[file] = file.stat().st_mtime_ns


@contextmanager
def own_inputs() -> Iterator[None]:
    """A command answers only for what it reads itself, even if it is called from a longer process."""
    global _record
    outer = _record
    _record = _Record()
    try:
        yield
    finally:
        _record = outer


def is_input(file: Path) -> bool:
    """Whether a file was read, by any name or link."""
    if not os.path.exists(file):
        return False
    status = file.stat()
    return _record.outputs.get(file) != status.st_mtime_ns and _is_read(status)


def is_redirected_to_input(stream: IO[str]) -> bool:
    status = _status_of(stream)
    return status is not None and _is_read(status)


def would_join_input(file: Path) -> bool:
    """Whether a folder or a pattern that was read would give this file the next time."""
    for folder_pattern, name_pattern in map(os.path.split, list(_record.patterns)):
        folders = map(os.path.realpath, glob.iglob(folder_pattern, recursive=True))
        if fnmatch.fnmatch(file.name, name_pattern) and str(file.parent) in folders:
            return True
    if not file.name.lower().endswith(TABLE_SUFFIXES):
        return False

    subfolders = (folder for path in _locations() for folder, _, _ in os.walk(path, followlinks=True))
    return str(file.parent) in map(os.path.realpath, subfolders)


def _is_read(status: os.stat_result) -> bool:
    piped = _status_of(sys.stdin) if _record.has_standard_input else None
    if piped is not None and os.path.samestat(status, piped):
        return True
    return any(os.path.samestat(status, os.stat(path)) for path in _locations())


def _locations() -> Iterator[str]:
    """The files and folders that still exist."""
    matches = [match for pattern in list(_record.patterns) for match in glob.iglob(pattern, recursive=True)]
    return filter(os.path.exists, [*_record.paths, *matches])


def _status_of(stream: IO[str] | None) -> os.stat_result | None:
    """None unless the stream is a plain file: a terminal or a socket serves both ways."""
    with suppress(OSError, ValueError):
        if stream is not None and os.path.isfile(stream.fileno()):
            return os.fstat(stream.fileno())
    return None
