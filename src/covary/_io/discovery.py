"""A file, a folder or a pattern as one lazy table."""

from __future__ import annotations

import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from covary._data.stores.polars import storage_of
from covary._io.log import ReadLog
from covary._io.options import ReadOptions
from covary._io.parts import Part
from covary._io.read import scan_table
from covary.errors import CovaryError
from covary.messages import counted, listed

_PARQUET = (".parquet", ".pq")
_TABLES = (*_PARQUET, ".csv", ".tsv", ".csv.gz", ".tsv.gz")
_HIVE_GAP = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Files:
    parts: list[Part]
    notes: list[str]
    losses: list[str]
    """Sentences on what was left out."""


@dataclass(frozen=True)
class Found:
    paths: dict[str, dict[str, str]]
    """Each file, with the column=value pairs that name its folders."""
    left_out: list[str]


def is_several(path: str | os.PathLike[str]) -> bool:
    """Whether this is a folder or a pattern. A file's own name is never read as a pattern."""
    name = os.path.expanduser(path)
    return os.path.isdir(name) or (not os.path.exists(name) and glob.escape(name) != name)


def find_files(places: Any) -> Found:
    places = [places] if isinstance(places, str | os.PathLike) else places
    if not isinstance(places, Sequence) or {isinstance(p, str | os.PathLike) for p in places} != {True}:
        raise CovaryError(
            "scan takes a path, a pattern or a list of them. Pass a table straight to a function."
        )
    found = Found({}, [])
    for place in map(os.path.expanduser, places):
        matches = [place] if os.path.exists(place) or not is_several(place) else _matching(place)
        for match in matches:
            if os.path.isdir(match):
                _add_folder(found, Path(match), Path(_fixed_folder(place)))
            else:
                found.paths[match] = _partition_values(Path(match), Path(_fixed_folder(place)))
    if not found.paths:
        raise CovaryError(f"No Parquet or CSV file is in {listed(map(os.fspath, places))}. Check the path.")
    # A file that two patterns or a link both reach must not be counted twice.
    once = {os.path.realpath(path): path for path in reversed(found.paths)}
    kept = set(once.values())
    return Found({path: values for path, values in found.paths.items() if path in kept}, found.left_out)


def _matching(pattern: str) -> list[str]:
    matches = sorted(glob.glob(pattern, recursive=True))
    return [match for match in matches if not _is_bookkeeping(Path(match), Path(_fixed_folder(pattern)))]


def _fixed_folder(place: str) -> str:
    """The part of a path that comes before any wildcard."""
    while not os.path.exists(place) and glob.escape(place) != place:
        place = os.path.dirname(place)
    return place


def _is_bookkeeping(path: Path, root: Path) -> bool:
    """Spark and its kin leave _SUCCESS, .crc files and unfinished _temporary parts beside the data."""
    return any(part.startswith((".", "_")) and "=" not in part for part in path.relative_to(root).parts)


def _add_folder(found: Found, folder: Path, root: Path) -> None:
    if (folder / "_delta_log").is_dir():
        raise CovaryError(
            f"{str(folder)!r} is a Delta table, whose files may hold deleted rows. Use polars.scan_delta."
        )
    for parent, _, names in sorted(os.walk(folder, followlinks=True)):
        for path in (Path(parent, name) for name in sorted(names)):
            if _is_bookkeeping(path, root):
                continue
            if path.name.lower().endswith(_TABLES):
                found.paths[str(path)] = _partition_values(path, root)
            else:
                found.left_out.append(str(path))


def _partition_values(path: Path, root: Path) -> dict[str, str]:
    pairs = (part.partition("=") for part in path.relative_to(root).parts[:-1])
    return {unquote(name): unquote(value) for name, equals, value in pairs if name and equals}


def scan_files(places: Any, options: ReadOptions) -> Files:
    found = find_files(places)
    scans = {path: scan_table(path, options) for path in found.paths}
    if len(scans) == 1 and not found.left_out and not any(found.paths.values()):
        ((path, (frame, reading)),) = scans.items()
        return Files([Part(frame, path, reading.format == "Parquet")], reading.notes(), reading.losses())
    _check_read_alike({path: reading for path, (_, reading) in scans.items()})
    losses = [f"{path}: {loss}" for path, (_, reading) in scans.items() for loss in reading.losses()]
    if found.left_out:
        losses.append(f"Left out {listed(found.left_out, 3)}: a folder gives only its Parquet and CSV files.")
    notes = dict.fromkeys(note for _, reading in scans.values() for note in reading.notes())
    frames = _with_partition_columns({path: frame for path, (frame, _) in scans.items()}, found)
    opening = f"Read {counted(len(scans), 'file')} as one table."
    parts = [
        Part(frame, path, scans[path][1].format == "Parquet") for path, frame in _aligned(frames).items()
    ]
    return Files(parts, list(dict.fromkeys([opening, *losses, *list(notes)[:20]])), losses)


def _check_read_alike(readings: dict[str, ReadLog]) -> None:
    """One file may show that 01/02 is in February, while another gives no sign and is read the other way."""
    for option in ("day_first", "decimal"):
        choices = {getattr(reading, option): path for path, reading in reversed(readings.items())}
        choices.pop(None, None)
        if len(choices) > 1:
            ways = " but ".join(f"{path!r} with {option}={choice!r}" for choice, path in choices.items())
            raise CovaryError(
                f"The files seem to differ: covary would read {ways}. Set {option} for them all."
            )


def _with_partition_columns(frames: dict[str, pl.LazyFrame], found: Found) -> dict[str, pl.LazyFrame]:
    for name in dict.fromkeys(name for values in found.paths.values() for name in values):
        texts = {path: values[name] for path, values in found.paths.items() if name in values}
        typed = _typed(pl.Series(list(texts.values())).replace(_HIVE_GAP, None))
        for path, value in zip(texts, typed, strict=True):
            if name not in frames[path].collect_schema():
                frames[path] = frames[path].with_columns(pl.lit(value, typed.dtype).alias(name))
    return frames


def _typed(texts: pl.Series) -> pl.Series:
    """Numbers or dates, if they would be written the same again."""
    for typed in (
        texts.cast(pl.Int64, strict=False),
        texts.cast(pl.Float64, strict=False),
        texts.str.to_date("%Y-%m-%d", strict=False),
    ):
        if typed.cast(pl.String).equals(texts):
            return typed
    return texts


def _aligned(frames: dict[str, pl.LazyFrame]) -> dict[str, pl.LazyFrame]:
    """Each file with the same columns, in the same order and of the same types."""
    schemas = {path: frame.collect_schema() for path, frame in frames.items()}
    first, columns = next(iter(schemas.items()))
    for path, schema in schemas.items():
        lacking, extra = [n for n in columns if n not in schema], [n for n in schema if n not in columns]
        if lacking or extra:
            difference = f"lacks column {listed(lacking)}" if lacking else f"has column {listed(extra)}"
            raise CovaryError(
                f"File {path!r} {difference}, unlike {first!r}. Give every file the same columns."
            )
    places = {path: {name: place for place, name in enumerate(schema)} for path, schema in schemas.items()}
    common = {}
    for name in columns:
        common[name] = columns[name]
        if any(schema[name] != common[name] for schema in schemas.values()):
            versions = {path: frame.select(pl.nth(places[path][name])) for path, frame in frames.items()}
            common[name] = _common_type(name, versions)
    return {
        path: frame
        if schemas[path] == pl.Schema(common)
        else frame.select(pl.nth(places[path][name]).cast(dtype) for name, dtype in common.items())
        for path, frame in frames.items()
    }


def _common_type(name: str, versions: dict[str, pl.LazyFrame]) -> pl.DataType:
    """Whole numbers widen to fractions, and a file where the column is empty has no say."""
    filled = {path: column for path, column in versions.items() if _has_values(column)}
    dtypes = {path: column.collect_schema()[name] for path, column in (filled or versions).items()}
    first, dtype = next(iter(dtypes.items()))
    for path, other in dtypes.items():
        if filled and _family(other) != _family(dtype):
            raise CovaryError(
                f"Column {name!r} holds {other} in file {path!r} but {dtype} in {first!r}. "
                "Give it one type in every file; text= keeps a CSV column as text."
            )
    if not filled or len(set(dtypes.values())) == 1:
        return dtype
    if storage_of(dtype) == "text":
        return pl.String()
    return pl.concat(filled.values(), how="vertical_relaxed").collect_schema()[name]


def _has_values(column: pl.LazyFrame) -> bool:
    return column.collect_schema().dtypes() != [pl.Null] and len(column.drop_nulls().head(1).collect()) > 0


def _family(dtype: pl.DataType) -> object:
    storage = storage_of(dtype)
    if storage == "datetime":
        return storage, getattr(dtype, "time_zone", None)
    return "number" if dtype.is_numeric() else storage if storage == "text" else dtype


def estimated_bytes(places: Any) -> int:
    """Roughly the memory that these files would take as a table."""
    return sum(map(_estimated_bytes, find_files(places).paths))


def _estimated_bytes(path: str) -> int:
    if not os.path.isfile(path):
        return 0
    size, name = os.path.getsize(path), path.lower()
    if name.endswith(_PARQUET):
        frame = scan_table(path)[0]
        width = sum(8 if dtype.is_numeric() else 16 for dtype in frame.collect_schema().dtypes())
        return max(frame.select(pl.len()).collect().item() * width, size)
    return size * (8 if name.endswith((".gz", ".zst", ".bz2", ".xz", ".zip")) else 2)
