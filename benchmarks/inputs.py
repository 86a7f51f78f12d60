"""Seeded tables, and the forms in which users bring them."""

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
