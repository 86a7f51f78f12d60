"""The border: any in-memory table becomes a Table of stores."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np

from covary._data.stores.base import Store
from covary._data.stores.objects import array_store, object_store
from covary._data.stores.pandas import column_arrays, pandas_store
from covary._data.table import ArrayTable, Table
from covary._numeric.forks import check_polars_usable
from covary.errors import CovaryError
from covary.messages import listed


def library_of(data: Any) -> str:
    """The package that defines a value's class or one of its bases, found without importing it."""
    kind: Any = type(data)
    return _library_of_class(kind)


@lru_cache(maxsize=64)
def _library_of_class(kind: type) -> str:
    packages = [base.__module__.partition(".")[0] for base in kind.__mro__]
    return next(
        (name for name in packages if name in ("pandas", "polars", "pyarrow", "pyspark", "numpy")), ""
    )


def as_table(data: Any) -> Table:
    library = library_of(data)
    if library in ("polars", "pyarrow"):
        check_polars_usable()
    if library in ("pandas", "polars") and type(data).__name__ == "Series":
        data = data.to_frame(data.name if data.name not in (None, "") else "x0")
    if library == "pandas" and hasattr(data, "iloc"):
        # The shallow copy is what keeps the caller's later edits from reaching a result's rows.
        data = data.copy(deep=False)
        makers = [partial(pandas_store, values) for values in column_arrays(data)]
        return _table(data.columns.tolist(), makers, len(data), library, data)
    if library == "polars" and hasattr(data, "get_columns"):
        from covary._data.stores.polars import polars_store

        makers = [partial(polars_store, series) for series in data.get_columns()]
        return _table(data.columns, makers, len(data), library, data)
    if library == "pyarrow" and hasattr(data, "column_names"):
        makers = [partial(column_store, array) for array in data.columns]
        return _table(data.column_names, makers, data.num_rows, library, data)
    if isinstance(data, Mapping):
        return _dict_table(data)
    if isinstance(data, np.ndarray | list | tuple):
        return _array_table(data)
    raise CovaryError(
        f"A value of type {type(data).__name__} is not a table. "
        "Pass a pandas, Polars, PyArrow or Spark table, a dict of columns, a 2-D NumPy array or a path."
    )


def column_store(values: Any, name: object = "values") -> Store:
    """The store for one column from any library, or for a list."""
    library = library_of(values)
    if library == "pandas" and values.ndim == 1:
        return pandas_store(values)
    if library in ("polars", "pyarrow") and not hasattr(values, "columns"):
        from covary._data.stores.polars import arrow_store, polars_store

        return polars_store(values) if library == "polars" else arrow_store(values)
    if isinstance(values, np.ndarray) and values.ndim == 1:
        return array_store(values)
    if isinstance(values, list | tuple | range):
        return object_store(values)
    raise CovaryError(f"Column {name!r} is a {type(values).__name__}. Pass a list, a 1-D array or a Series.")


def _table(
    labels: Iterable[Any], makers: Iterable[Callable[[], Store]], rows: int, library: str, data: Any
) -> Table:
    names = [str(label) for label in labels]
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise CovaryError(f"More than one column is named {listed(repeated)}. Give each column its own name.")
    return Table(dict(zip(names, makers, strict=True)), rows, library, data)


def _dict_table(data: Mapping[Any, Any]) -> Table:
    stores = {name: column_store(values, name) for name, values in data.items()}
    first, rows = next(((name, len(store)) for name, store in stores.items()), (None, 0))
    for name, store in stores.items():
        if len(store) != rows:
            raise CovaryError(
                f"Column {name!r} has {len(store):,} values but {first!r} has {rows:,}. "
                "Give every column the same length, with None for gaps."
            )
    return _table(stores, [partial(stores.__getitem__, name) for name in stores], rows, "dict", data)


def _array_table(data: Any) -> Table:
    array = data if isinstance(data, np.ndarray) else _rows_as_array(data)
    if isinstance(array, np.matrix):
        array = np.asarray(array)
    if array.dtype.names:
        return _dict_table({name: array[name] for name in array.dtype.names})
    if array.ndim not in (1, 2):
        raise CovaryError(f"The array has {array.ndim} dimensions. Pass a 2-D array of rows by columns.")
    names = [f"x{place}" for place in range(array.shape[1] if array.ndim == 2 else 1)]
    if type(array) is np.ndarray and array.ndim == 2 and array.dtype.kind in "fiub" and names:
        return ArrayTable(array, names, "numpy", array)
    columns = list(array.T) if array.ndim == 2 else [array]
    return _table(names, [partial(array_store, values) for values in columns], len(array), "numpy", array)


def _rows_as_array(rows: Any) -> np.ndarray:
    if any(isinstance(row, Mapping) for row in rows):
        raise CovaryError("Cannot use a list of dicts as a table. Pass a dict of columns or a data frame.")
    if len({len(row) if isinstance(row, list | tuple | np.ndarray) else None for row in rows}) > 1:
        raise CovaryError("The rows differ in length. Give every row the same length, with None for gaps.")
    try:
        array = np.array(rows)
    except ValueError:
        raise CovaryError("Some cells hold lists. Pass rows of single values.") from None
    # NumPy would turn the numbers beside a word into text.
    return array if array.dtype.kind in "fiub" else np.array(rows, dtype=object)
