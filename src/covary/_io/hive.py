"""Hive partitioning: folders named column=value give their files that column."""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote

import polars as pl

_MISSING_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def partition_values(path: Path, root: Path) -> dict[str, str]:
    """The column=value pairs that name the folders between `root` and the file."""
    pairs = (folder.partition("=") for folder in path.relative_to(root).parts[:-1])
    return {unquote(name): unquote(value) for name, equals, value in pairs if name and equals}


def with_partition_columns(
    frames: Mapping[str, pl.LazyFrame], partitions: Mapping[str, Mapping[str, str]]
) -> dict[str, pl.LazyFrame]:
    """Each path's frame with a constant column for each of its pairs, unless it has a column of that name."""
    frames = dict(frames)
    for name in dict.fromkeys(name for pairs in partitions.values() for name in pairs):
        texts = {path: pairs[name] for path, pairs in partitions.items() if name in pairs}
        values = _cast_losslessly(pl.Series(list(texts.values())).replace(_MISSING_PARTITION, None))
        for path, value in zip(texts, values, strict=True):
            if path in frames and name not in frames[path].collect_schema():
                frames[path] = frames[path].with_columns(pl.lit(value, values.dtype).alias(name))
    return frames


def _cast_losslessly(texts: pl.Series) -> pl.Series:
    """Numbers or dates, if they would be written the same again."""
    for values in (
        texts.cast(pl.Int64, strict=False),
        texts.cast(pl.Float64, strict=False),
        texts.str.to_date("%Y-%m-%d", strict=False),
    ):
        if values.cast(pl.String).equals(texts):
            return values
    return texts
