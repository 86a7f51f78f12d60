"""New columns, and how they join a table's own in the library that the table came from."""

from __future__ import annotations

import datetime
import decimal
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from covary._data.column import MISSING
from covary._data.frames import library_of
from covary._data.table import Table
from covary._numeric.arrays import Array, Integers, Matrix, Vector

if TYPE_CHECKING:
    import polars

CODED = ("code", "label")
_MILLISECONDS_A_DAY = 86_400e3
_KEPT_TYPES = {str, datetime.date, datetime.datetime, datetime.time, datetime.timedelta, decimal.Decimal}


class OutputColumn(NamedTuple):
    """A new column. It is computed as floats with NaN for gaps, and then stored as its type says."""

    name: str
    type: Literal["number", "code", "label", "datetime"] = "number"
    """A code is a whole number from 0, a label is a place among `levels`, and a datetime is in days."""
    levels: tuple[str, ...] = ()

    def polars_type(self) -> polars.DataType:
        import polars

        if self.type == "label":
            return polars.Enum(self.levels)
        return {"number": polars.Float64(), "code": polars.Int32()}.get(self.type, polars.Datetime("us"))


class Filled(NamedTuple):
    """An output's values: int32 with GAP if it is coded, and otherwise floats with NaN."""

    output: OutputColumn
    values: Array
    has_missing: bool

    def as_array(self) -> Array:
        if self.output.type == "label":
            return np.array([*self.output.levels, None], dtype=object)[self.values]
        if self.output.type == "datetime":
            return _as_datetimes(self.values)
        if self.output.type == "code" and self.has_missing:
            return np.where(self.values == MISSING, np.nan, self.values)
        return self.values

    def as_pandas(self) -> Any:
        import pandas

        if self.output.type == "label":
            return pandas.Categorical.from_codes(self.values, self.output.levels, ordered=True)
        if self.output.type == "code" and self.has_missing:
            return pandas.arrays.IntegerArray(self.values, self.values == MISSING)
        return self.as_array()

    def as_polars(self) -> polars.Series:
        import polars

        if self.output.type not in CODED:
            return polars.Series(self.output.name, self.as_array(), nan_to_null=self.has_missing)
        # Named last, because Polars reads a name such as "^a$" as a pattern.
        codes = polars.Series(self.values)
        codes = codes.set(codes == MISSING, None) if self.has_missing else codes
        if self.output.type == "label":
            codes = polars.Series(self.output.levels, dtype=self.output.polars_type()).gather(codes)
        return codes.alias(self.output.name)

    def as_arrow(self) -> Any:
        import pyarrow

        if self.output.type not in CODED:
            return pyarrow.array(self.as_array(), from_pandas=self.has_missing)
        codes = pyarrow.array(self.values, mask=self.values == MISSING if self.has_missing else None)
        if self.output.type == "code":
            return codes
        return pyarrow.DictionaryArray.from_arrays(codes, list(self.output.levels), ordered=True)


def _as_datetimes(days: Vector) -> Array:
    """Days hold about a microsecond, and arithmetic on them blurs that, so milliseconds are kept."""
    return np.rint(days * _MILLISECONDS_A_DAY).astype("datetime64[ms]").astype("datetime64[us]")


class NewColumns(NamedTuple):
    """The coded outputs have a row each in `codes`, and the others in `numbers`."""

    outputs: Sequence[OutputColumn]
    numbers: Matrix
    codes: Integers
    has_missing: Sequence[bool]

    def by_name(self) -> dict[str, Filled]:
        rows = {True: iter(self.codes), False: iter(self.numbers)}
        return {
            output.name: Filled(output, next(rows[output.type in CODED]), has_missing)
            for output, has_missing in zip(self.outputs, self.has_missing, strict=True)
        }

    def as_matrix(self, names: Sequence[str]) -> Array | None:
        """The matrix that already is these columns, if there is one."""
        if [output.name for output in self.outputs] != list(names):
            return None
        types = {output.type for output in self.outputs}
        return (
            self.numbers
            if types == {"number"}
            else self.codes
            if types == {"code"} and not any(self.has_missing)
            else None
        )


def rebuilt(table: Table, names: Sequence[str], made: NewColumns) -> Any:
    """A table of the named columns, each new or else the table's own, in the table's library."""
    if table.library in ("numpy", "pandas") and (matrix := made.as_matrix(names)) is not None:
        return _from_matrix(table, names, matrix)
    new = made.by_name()
    if table.library == "pandas":
        return _pandas_frame(table, names, new)
    if table.library == "pyarrow":
        return _arrow_table(table, names, new)
    if table.library == "numpy":
        return _array(table, names, new)
    import polars

    own = dict(zip(table.names, table.native.values(), strict=True)) if table.library == "dict" else None

    def series(name: str) -> polars.Series:
        if name in new:
            return new[name].as_polars()
        return table.native.get_column(name) if own is None else _polars_series(table, name, own[name])

    return polars.DataFrame({name: series(name) for name in names})


def _from_matrix(table: Table, names: Sequence[str], matrix: Array) -> Any:
    """An array or a pandas frame over a matrix with one row for each column, without a copy."""
    if table.library == "numpy":
        return matrix[0] if table.native.ndim == 1 and len(names) == 1 else matrix.T
    import pandas

    return pandas.DataFrame(matrix.T, table.native.index, _pandas_labels(table, names), copy=False)


def _pandas_labels(table: Table, names: Sequence[str]) -> Any:
    """The frame's own labels, which need not be text."""
    import pandas

    labels = table.native.columns
    if list(names) == table.names:
        return labels
    places = {name: place for place, name in enumerate(table.names)}
    if all(name in places for name in names):
        return labels.take([places[name] for name in names])
    own = labels.tolist()
    return pandas.Index(
        [own[places[name]] if name in places else name for name in names], tupleize_cols=False
    )


def _pandas_frame(table: Table, names: Sequence[str], new: Mapping[str, Filled]) -> Any:
    import pandas

    # Before version 3, writing to a shared column would change the caller's frame.
    must_copy = int(pandas.__version__.partition(".")[0]) < 3
    own = dict(zip(table.names, (series for _, series in table.native.items()), strict=True))
    columns = {name: new[name].as_pandas() if name in new else own[name].copy(must_copy) for name in names}
    frame = pandas.DataFrame(columns, table.native.index, copy=False)
    frame.columns = _pandas_labels(table, names)
    return frame


def _arrow_table(table: Table, names: Sequence[str], new: Mapping[str, Filled]) -> Any:
    import pyarrow

    native = table.native
    arrays = [new[name].as_arrow() if name in new else native.column(name) for name in names]
    fields = [
        pyarrow.field(name, array.type) if name in new else native.schema.field(name)
        for name, array in zip(names, arrays, strict=True)
    ]
    return type(native).from_arrays(arrays, schema=pyarrow.schema(fields))


def _array(table: Table, names: Sequence[str], new: Mapping[str, Filled]) -> Array:
    own = dict(zip(table.names, np.atleast_2d(table.native.T), strict=True))
    columns = [new[name].as_array() if name in new else own[name] for name in names]
    kinds = {column.dtype.kind for column in columns}
    # One array has one type. Objects hold what a common type would round or turn into text.
    if len(kinds) > 1 and not (kinds <= set("fiub") and all(map(_fits_float, columns))):
        columns = [column.astype(object) for column in columns]
    if not columns:
        return np.empty((table.rows, 0))
    stack = np.ma.stack if np.ma.isMaskedArray(table.native) else np.stack
    return _from_matrix(table, names, stack(columns))


def _fits_float(values: Array) -> bool:
    is_wide = values.dtype.kind in "iu" and values.itemsize == 8 and len(values)
    return not is_wide or max(int(values.max()), -int(values.min())) <= 2**53


def _polars_series(table: Table, name: str, values: Any) -> polars.Series:
    """A column of a dict. Python objects are read as the statistics read them, so gaps stay gaps."""
    import polars

    if library_of(values) in ("polars", "pyarrow"):
        return polars.Series(values).alias(name)
    dtype, store = getattr(values, "dtype", None), table.store(name)
    if isinstance(dtype, np.dtype) and dtype.kind in "fiub" and not np.ma.isMaskedArray(values):
        return polars.Series(name, np.array(values), nan_to_null=True)
    if isinstance(dtype, np.dtype) and dtype.kind in "mM":
        unit = "ns" if "[ns]" in dtype.name else "D" if dtype == "M8[D]" else "us"
        return polars.Series(name, np.array(values, f"{dtype.kind}8[{unit}]"))
    types = set(map(type, values)) - {type(None)}
    if store.storage == "unsupported" or (len(types) == 1 and types <= _KEPT_TYPES):
        return polars.Series(name, list(values), strict=False)
    if store.storage == "float":
        return polars.Series(name, store.numbers(0, len(store)), nan_to_null=True)
    codes, levels = store.labels
    if store.order:
        dtype = polars.Enum([str(level) for level in store.order])
        return polars.Series([*map(str, levels), None], dtype=dtype).gather(codes).alias(name)
    return polars.Series([*levels, None], strict=False).gather(codes).alias(name)
