"""Turn a table in memory, from any library, into a Table of stores."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from covary._data.pandas_metadata import saved_frame
from covary._data.stores.base import Store, StoreMaker
from covary._data.stores.objects import array_store, object_store
from covary._data.stores.pandas import column_arrays, pandas_store, shares_edits
from covary._data.table import ArrayTable, Table
from covary._numeric.arrays import Array
from covary._numeric.forks import check_polars_usable
from covary.errors import CovaryError

_LIBRARIES = ("pandas", "polars", "pyarrow", "pyspark", "numpy")
_MOST_COPIED_CELLS = 1 << 20
"""A table up to this size is copied, so that a result is safe from later edits."""


def library_of(data: object) -> str:
    """The package that defines a value's class or one of its bases, found without importing it."""
    data_type: type = type(data)
    return _library_of_class(data_type)


@lru_cache(maxsize=64)
def _library_of_class(data_type: type) -> str:
    packages = (base.__module__.partition(".")[0] for base in data_type.__mro__)
    return next((package for package in packages if package in _LIBRARIES), "")


def as_table(data: Any) -> Table:
    """A Table over the caller's own memory, unless it is small. A Series or a flat array is one column."""
    library = library_of(data)
    if library in ("polars", "pyarrow"):
        check_polars_usable()
    if library in ("pandas", "polars") and type(data).__name__ == "Series":
        data = data.to_frame("x0" if data.name in (None, "") else data.name)

    if library == "pandas" and hasattr(data, "iloc"):
        return _pandas_table(data)
    if library == "polars" and hasattr(data, "get_columns"):
        return _polars_table(data)
    if library == "pyarrow" and hasattr(data, "column_names"):
        return _arrow_table(data)
    if isinstance(data, Mapping):
        return _dict_table(data)
    if isinstance(data, np.ndarray):
        return _array_table(_snapshot(data))
    if isinstance(data, list | tuple):
        return _array_table(_rows_as_array(data))
    raise CovaryError(
        "A value of type {type} is not a table. "
        "Pass a pandas, Polars, PyArrow or Spark table, a dict of columns, a 2-D NumPy array or a path.",
        code="not_a_table",
        type=type(data).__name__,
    )


def column_store(values: Any, name: object = "values") -> Store:
    """The store for one column from any library, or for a list."""
    library = library_of(values)
    if library == "pandas" and values.ndim == 1:
        return pandas_store(values)
    if library == "polars" and not hasattr(values, "columns"):
        from covary._data.stores.polars import polars_store

        return polars_store(values)
    if library == "pyarrow" and not hasattr(values, "columns"):
        from covary._data.stores.arrow import arrow_store

        return arrow_store(values)
    if isinstance(values, np.ndarray) and values.ndim == 1:
        return array_store(values)
    if isinstance(values, list | tuple | range):
        return object_store(values)
    raise CovaryError(
        "Column {column!r} is a {type}. Pass a list, a 1-D array or a Series.",
        code="not_a_column",
        column=name,
        type=type(values).__name__,
    )


def _by_name(labels: Iterable[object], makers: Iterable[StoreMaker]) -> dict[str, StoreMaker]:
    names = [str(label) for label in labels]
    by_name = dict(zip(names, makers, strict=True))
    if len(by_name) < len(names):
        raise CovaryError(
            "More than one column is named {columns:listed}. Give each column its own name.",
            code="repeated_column",
            columns=[name for name, count in Counter(names).items() if count > 1],
        )
    return by_name


def _pandas_table(frame: Any) -> Table:
    # From version 3, even a shallow copy keeps the caller's later edits from reaching a result's rows.
    frame = frame.copy(deep=shares_edits() and frame.size <= _MOST_COPIED_CELLS)
    makers = [partial(pandas_store, values) for values in column_arrays(frame)]
    return Table(_by_name(frame.columns.tolist(), makers), len(frame), "pandas", frame)


def _polars_table(frame: Any) -> Table:
    from covary._data.stores.polars import polars_store

    makers = [partial(polars_store, series) for series in frame.get_columns()]
    return Table(_by_name(frame.columns, makers), len(frame), "polars", frame)


def _arrow_table(table: Any) -> Table:
    saved = saved_frame((table.schema.metadata or {}).get(b"pandas"))
    if row_labels := [name for name in table.column_names if name in saved.row_labels]:
        table = table.drop_columns(row_labels)

    makers = [partial(column_store, array) for array in table.columns]
    result = Table(_by_name(table.column_names, makers), table.num_rows, "pyarrow", table)
    result.kinds = saved.kinds
    return result


def _dict_table(data: Mapping[Any, Any]) -> Table:
    data = {name: _snapshot(values, len(data)) for name, values in _aligned(data).items()}
    stores = {name: column_store(values, name) for name, values in data.items()}
    first = next(iter(stores), None)
    rows = len(stores[first]) if stores else 0
    for name, store in stores.items():
        if len(store) != rows:
            raise CovaryError(
                "Column {column!r} has {count:,} values but {first!r} has {rows:,}. "
                "Give every column the same length, with None for missing values.",
                code="unequal_lengths",
                column=name,
                count=len(store),
                first=first,
                rows=rows,
            )

    makers = [partial(stores.__getitem__, name) for name in stores]
    return Table(_by_name(stores, makers), rows, "dict", data)


def _aligned(data: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """Pair pandas Series by their indexes, as pandas does, in the order of the first."""
    series = {name: values for name, values in data.items() if _is_pandas_series(values)}
    if not series:
        return data

    first, index = next((name, values.index) for name, values in series.items())
    others = {name: values for name, values in series.items() if not values.index.equals(index)}
    for name, values in others.items():
        is_reordered = index.is_unique and len(values) == len(index) and index.isin(values.index).all()
        if not is_reordered or len(series) < len(data):
            raise CovaryError(
                "Columns {first!r} and {column!r} are Series with different indexes, so their rows cannot be "
                "paired. Join them with pandas.concat(axis=1), or pass .to_numpy() to pair them by position.",
                code="unequal_indexes",
                first=first,
                column=name,
            )
    return {**data, **{name: values.reindex(index) for name, values in others.items()}}


def _is_pandas_series(values: object) -> bool:
    return library_of(values) == "pandas" and hasattr(values, "iloc") and not hasattr(values, "columns")


def _snapshot(values: Any, columns: int = 1) -> Any:
    """A copy of an array or a Series of a small table, which the caller may go on to edit."""
    is_array = isinstance(values, np.ndarray)
    if not (is_array or _is_pandas_series(values)) or values.size * columns > _MOST_COPIED_CELLS:
        return values
    return values.copy(order="K") if is_array else values.copy()


def _array_table(array: Array) -> Table:
    if isinstance(array, np.matrix):
        array = np.asarray(array)
    if array.dtype.names:
        return _dict_table({name: array[name] for name in array.dtype.names})
    if array.ndim not in (1, 2):
        raise CovaryError(
            "The array has {dimensions} dimensions. Pass a 2-D array of rows by columns.",
            code="not_a_table",
            dimensions=array.ndim,
        )

    width = array.shape[1] if array.ndim == 2 else 1
    names = [f"x{index}" for index in range(width)]
    if type(array) is np.ndarray and array.ndim == 2 and array.dtype.kind in "fiub" and names:
        return ArrayTable(array, names, "numpy", array)

    columns = list(array.T) if array.ndim == 2 else [array]
    makers = [partial(array_store, values) for values in columns]
    return Table(_by_name(names, makers), len(array), "numpy", array)


def _rows_as_array(rows: Sequence[Any]) -> Array:
    if any(isinstance(row, Mapping) for row in rows):
        raise CovaryError(
            "Cannot use a list of dicts as a table. Pass a dict of columns or a data frame.",
            code="not_a_table",
        )
    lengths = {len(row) if isinstance(row, list | tuple | np.ndarray) else None for row in rows}
    if len(lengths) > 1:
        raise CovaryError(
            "The rows differ in length. Give every row the same length, with None for missing values.",
            code="unequal_lengths",
        )

    try:
        array = np.array(rows)
    except ValueError:
        raise CovaryError("Some cells hold lists. Pass rows of single values.", code="not_a_table") from None
    # NumPy would turn the numbers beside a word into text.
    return array if array.dtype.kind in "fiub" else np.array(rows, dtype=object)
