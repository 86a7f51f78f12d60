"""Seeded tables of many shapes, and the doors through which users bring them."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from tests.reference import FOLDER


def normal(rows, columns, missing_share=0.0):
    """Correlated columns around different means, row by row in memory."""
    rng = np.random.default_rng(rows + columns)
    array = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1)) / 2 + np.arange(columns)
    if missing_share:
        array[rng.random(array.shape) < missing_share] = np.nan
    return array


def levels(rows, columns, count=10):
    return np.random.default_rng(rows + columns).integers(0, count, (rows, columns))


def many_levels():
    codes = levels(300_000, 6, 50_000)
    return pl.DataFrame(codes).select(pl.format("level {}", pl.nth(k)).alias(f"x{k}") for k in range(6))


def real_table(name):
    return pl.read_parquet(FOLDER / "tables" / f"{name}.parquet")


def names(array):
    return [f"x{place}" for place in range(array.shape[1])]


def as_polars(data):
    if isinstance(data, Path):
        return pl.read_parquet(data)
    if isinstance(data, np.ndarray):
        return pl.from_numpy(data, names(data), orient="row").fill_nan(None)
    return pl.from_pandas(data) if isinstance(data, pd.DataFrame) else data


def as_pandas(data):
    if isinstance(data, np.ndarray):
        return pd.DataFrame(data, columns=names(data), copy=False)
    return data if isinstance(data, pd.DataFrame) else as_polars(data).to_pandas()


def as_numpy(data):
    return np.asarray(as_polars(data) if isinstance(data, Path) else data)


_folder = tempfile.TemporaryDirectory()


def as_parquet(array):
    path = Path(_folder.name) / "table.parquet"
    as_polars(array).write_parquet(path)
    return path


DOORS = {
    "NumPy": np.asarray,
    "column-major NumPy": np.asfortranarray,
    "pandas": lambda array: as_pandas(np.asfortranarray(array)),
    "Polars": as_polars,
    "a Parquet path": as_parquet,
}

# Nothing was tuned to these. Each is its size, its door, and how to make it.
SHAPES = {
    "tiny": ("100 × 5", "pandas", lambda: normal(100, 5)),
    "tall": ("10M × 10", "Polars", lambda: normal(10_000_000, 10)),
    "wide": ("2,000 × 2,000", "NumPy", lambda: normal(2000, 2000)),
    "ties": ("300k × 16", "pandas", lambda: normal(300_000, 16).round()),
    "30% missing": ("100k × 16", "pandas", lambda: normal(100_000, 16, missing_share=0.3)),
    "float32": ("300k × 16", "NumPy", lambda: normal(300_000, 16).astype(np.float32)),
    "integers": ("300k × 16", "Polars", lambda: (normal(300_000, 16) * 300).astype(np.int64)),
    **{door: ("300k × 16", door, lambda: normal(300_000, 16)) for door in DOORS},
}
