"""New columns: their types, their values, and their form in each library."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from covary._data.column import MILLISECONDS_A_DAY, MISSING, Storage
from covary._data.stores.base import ArrayStore, LabelStore, Store
from covary._numeric.arrays import Array, Integers, Matrix, Vector

if TYPE_CHECKING:
    import polars

_STORAGES: dict[str, Storage] = {
    "number": "float",
    "code": "integer",
    "label": "text",
    "datetime": "datetime",
}


class OutputColumn(NamedTuple):
    """A new column. It is computed as floats with NaN where missing, and then stored as its type says."""

    name: str
    type: Literal["number", "code", "label", "datetime"] = "number"
    """A code is a whole number from 0, a label is an index into `levels`, and a datetime is in days."""
    levels: tuple[str, ...] = ()
    zone: str | None = None
    """The time zone that a datetime is given back in."""

    @property
    def is_coded(self) -> bool:
        return self.type in ("code", "label")

    @property
    def storage(self) -> Storage:
        return _STORAGES[self.type]

    def polars_type(self) -> polars.DataType:
        import polars

        if self.type == "label":
            return polars.Enum(self.levels)
        if self.type == "datetime":
            is_offset = self.zone is not None and self.zone.startswith(("+", "-"))  # Polars lacks these.
            return polars.Datetime("us", "UTC" if is_offset else self.zone)
        return polars.Int32() if self.type == "code" else polars.Float64()


class NewColumn(NamedTuple):
    """An output's values: int32 with MISSING if it is coded, and otherwise floats with NaN."""

    output: OutputColumn
    values: Array
    has_missing: bool
    """False only if no value is missing."""

    def as_floats(self) -> Vector:
        """The values as a transformation's `fill` writes them."""
        if self.output.is_coded:
            return np.where(self.values == MISSING, np.nan, self.values)
        return self.values

    def as_array(self) -> Array:
        if self.output.type == "label":
            return np.array([*self.output.levels, None], dtype=object)[self.values]
        if self.output.type == "datetime":
            return _as_datetimes(self.values)
        return self.as_floats() if self.has_missing else self.values

    def as_store(self) -> Store:
        if self.output.type == "label":
            return LabelStore(self.values, self.output.levels, order=self.output.levels)
        if self.output.type == "code":
            return ArrayStore(self.values, self._missing_codes())
        return ArrayStore(self.as_array())

    def as_pandas(self) -> Any:
        import pandas

        if self.output.type == "label":
            return pandas.Categorical.from_codes(self.values, self.output.levels, ordered=True)
        if self.output.type == "code" and self.has_missing:
            return pandas.arrays.IntegerArray(self.values, self._missing_codes())
        if self.output.zone:
            return pandas.DatetimeIndex(self.as_array(), tz="UTC").tz_convert(self.output.zone).array
        return self.as_array()

    def as_polars(self) -> polars.Series:
        import polars

        if not self.output.is_coded:
            series = polars.Series(self.as_array(), nan_to_null=self.has_missing)
            if self.output.zone:
                series = series.to_physical().cast(self.output.polars_type())
            return series.alias(self.output.name)

        series = polars.Series(self.values)
        if self.has_missing:
            series = series.set(series == MISSING, None)
        if self.output.type == "label":
            series = polars.Series(self.output.levels, dtype=self.output.polars_type()).gather(series)
        # Named last, because Polars reads a name such as "^a$" as a pattern.
        return series.alias(self.output.name)

    def as_arrow(self) -> Any:
        import pyarrow

        if not self.output.is_coded:
            array = pyarrow.array(self.as_array(), from_pandas=self.has_missing)
            return array.cast(pyarrow.timestamp("us", self.output.zone)) if self.output.zone else array

        codes = pyarrow.array(self.values, mask=self._missing_codes())
        if self.output.type == "code":
            return codes
        return pyarrow.DictionaryArray.from_arrays(codes, list(self.output.levels), ordered=True)

    def _missing_codes(self) -> Array | None:
        return self.values == MISSING if self.has_missing else None


def _as_datetimes(days: Vector) -> Array:
    """Days hold about a microsecond, and arithmetic on them blurs that, so milliseconds are kept."""
    return np.rint(days * MILLISECONDS_A_DAY).astype("datetime64[ms]").astype("datetime64[us]")


class NewColumns(NamedTuple):
    """The coded outputs have a row each in `codes`, and the others in `numbers`."""

    outputs: Sequence[OutputColumn]
    numbers: Matrix
    codes: Integers
    has_missing: Sequence[bool]

    def by_name(self) -> dict[str, NewColumn]:
        codes = iter(self.codes)
        numbers = iter(self.numbers)
        return {
            output.name: NewColumn(output, next(codes if output.is_coded else numbers), has_missing)
            for output, has_missing in zip(self.outputs, self.has_missing, strict=True)
        }

    def as_matrix(self, names: Sequence[str]) -> Array | None:
        """The matrix that already is these columns, if there is one."""
        if [output.name for output in self.outputs] != list(names):
            return None

        types = {output.type for output in self.outputs}
        if types == {"number"}:
            return self.numbers
        if types == {"code"} and not any(self.has_missing):
            return self.codes
        return None
