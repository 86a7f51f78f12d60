"""Join new columns to a table's own, in the library that the table came from."""

from __future__ import annotations

import datetime
import decimal
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from covary._data.column import EXACT_INTEGERS
from covary._data.frames import library_of
from covary._data.outputs import NewColumn, NewColumns
from covary._data.stores.base import Store
from covary._data.stores.pandas import shares_edits
from covary._data.table import Table
from covary._numeric.arrays import Array

if TYPE_CHECKING:
    import polars

_POLARS_READS = {str, datetime.date, datetime.datetime, datetime.time, datetime.timedelta, decimal.Decimal}


def rebuilt(table: Table, names: Sequence[str], new_columns: NewColumns) -> Any:
    """A table of the named columns, each new or else the table's own, in the table's library."""
    if table.library in ("numpy", "pandas"):
        matrix = new_columns.as_matrix(names)
        if matrix is not None:
            return _from_matrix(table, names, matrix)
    return _BUILDERS[table.library](table, names, new_columns.by_name())


def _from_matrix(table: Table, names: Sequence[str], matrix: Array) -> Any:
    """An array or a pandas frame over a matrix with one row for each column, without a copy."""
    if table.library == "numpy":
        is_flat = table.native.ndim == 1 and len(names) == 1
        return matrix[0] if is_flat else matrix.T

    import pandas

    return pandas.DataFrame(matrix.T, table.native.index, _pandas_labels(table, names), copy=False)


def _pandas_labels(table: Table, names: Sequence[str]) -> Any:
    """The frame's own column labels, which need not be text."""
    import pandas

    labels = table.native.columns
    if list(names) == table.names:
        return labels

    indices = {name: index for index, name in enumerate(table.names)}
    if all(name in indices for name in names):
        return labels.take([indices[name] for name in names])

    label_of = dict(zip(table.names, labels.tolist(), strict=True))
    return pandas.Index([label_of.get(name, name) for name in names], tupleize_cols=False)


def _pandas_frame(table: Table, names: Sequence[str], new: Mapping[str, NewColumn]) -> Any:
    import pandas

    must_copy = shares_edits()
    old = dict(zip(table.names, (series for _, series in table.native.items()), strict=True))
    columns = {name: new[name].as_pandas() if name in new else old[name].copy(must_copy) for name in names}

    frame = pandas.DataFrame(columns, table.native.index, copy=False)
    frame.columns = _pandas_labels(table, names)
    return frame


def _arrow_table(table: Table, names: Sequence[str], new: Mapping[str, NewColumn]) -> Any:
    import pyarrow

    native = table.native
    arrays = [new[name].as_arrow() if name in new else native.column(name) for name in names]
    fields = [
        pyarrow.field(name, array.type) if name in new else native.schema.field(name)
        for name, array in zip(names, arrays, strict=True)
    ]
    return type(native).from_arrays(arrays, schema=pyarrow.schema(fields))


def _array(table: Table, names: Sequence[str], new: Mapping[str, NewColumn]) -> Array:
    if not names:
        return np.empty((table.rows, 0))

    old = dict(zip(table.names, np.atleast_2d(table.native.T), strict=True))
    columns = [new[name].as_array() if name in new else old[name] for name in names]
    if not _share_a_type(columns):
        columns = [column.astype(object) for column in columns]

    stack = np.ma.stack if np.ma.isMaskedArray(table.native) else np.stack
    return _from_matrix(table, names, stack(columns))


def _share_a_type(columns: Sequence[Array]) -> bool:
    """Whether NumPy's common type would neither round a value nor turn one into text."""
    dtype_kinds = {column.dtype.kind for column in columns}
    return len(dtype_kinds) == 1 or (dtype_kinds <= set("fiub") and all(map(_fits_float, columns)))


def _fits_float(values: Array) -> bool:
    is_wide = values.dtype.kind in "iu" and values.itemsize == 8 and len(values)
    return not is_wide or max(int(values.max()), -int(values.min())) <= EXACT_INTEGERS


def _polars_frame(table: Table, names: Sequence[str], new: Mapping[str, NewColumn]) -> polars.DataFrame:
    import polars

    old = table.native.get_column
    return polars.DataFrame({name: new[name].as_polars() if name in new else old(name) for name in names})


def _polars_frame_of_dict(
    table: Table, names: Sequence[str], new: Mapping[str, NewColumn]
) -> polars.DataFrame:
    import polars

    old = dict(zip(table.names, table.native.values(), strict=True))

    def series(name: str) -> polars.Series:
        if name in new:
            return new[name].as_polars()
        return _polars_series(name, old[name], table.store(name))

    return polars.DataFrame({name: series(name) for name in names})


def _polars_series(name: str, values: Any, store: Store) -> polars.Series:
    """A column of a dict. Python objects are read as the statistics read them, missing values included."""
    import polars

    if library_of(values) in ("polars", "pyarrow"):
        return polars.Series(values).alias(name)

    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "fiub" and not np.ma.isMaskedArray(values):
        return polars.Series(name, np.array(values), nan_to_null=True)
    if isinstance(dtype, np.dtype) and dtype.kind in "mM":
        return polars.Series(name, np.array(values, f"{dtype.kind}8[{_polars_time_unit(dtype)}]"))

    types = set(map(type, values)) - {type(None)}
    if store.storage == "unsupported" or (len(types) == 1 and types <= _POLARS_READS):
        return polars.Series(name, list(values), strict=False)
    if store.storage == "float":
        return polars.Series(name, store.numbers(0, len(store)), nan_to_null=True)

    codes, levels = store.labels
    if store.order:
        enum = polars.Enum([str(level) for level in store.order])
        return polars.Series([*map(str, levels), None], dtype=enum).gather(codes).alias(name)
    return polars.Series([*levels, None], strict=False).gather(codes).alias(name)


def _polars_time_unit(dtype: np.dtype[Any]) -> str:
    if "[ns]" in dtype.name:
        return "ns"
    return "D" if dtype == "M8[D]" else "us"


_BUILDERS = {
    "pandas": _pandas_frame,
    "pyarrow": _arrow_table,
    "numpy": _array,
    "polars": _polars_frame,
    "dict": _polars_frame_of_dict,
}
