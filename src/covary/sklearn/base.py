"""Take X and y as scikit-learn passes them, and make a table of them."""

from __future__ import annotations

from functools import partial
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from covary._data.frames import as_table, column_store, library_of
from covary._data.table import Table
from covary._data.table_types import AnyTable
from covary._engine.memory import MemorySource
from covary._engine.opening import Data
from covary.errors import CovaryError

_FRAME_LIBRARIES = ("pandas", "polars")


class Estimator(BaseEstimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _validate(self, X: Data, *, fitting: bool) -> AnyTable:
        """A frame with named columns stays as it is, so that its categories and dates are understood."""
        if not fitting:
            check_is_fitted(self)
        if _is_named_frame(X) and (fitting or hasattr(self, "feature_names_in_")):
            return validate_data(self, X, reset=fitting, skip_check_array=True)
        return validate_data(
            self,
            X,
            reset=fitting,
            ensure_all_finite=False,  # covary's own pass over the rows refuses an infinity.
            ensure_min_samples=2 if fitting else 1,
        )


def _is_named_frame(data: Data) -> bool:
    is_frame = library_of(data) in _FRAME_LIBRARIES and hasattr(data, "columns")
    return is_frame and all(isinstance(name, str) for name in data.columns)


def join_columns(features: AnyTable, **arguments: Any) -> tuple[MemorySource, dict[str, str]]:
    """The features and arguments such as `y` as one table, without a copy; and each argument's name in it."""
    table = as_table(features)
    stores = {name: partial(table.store, name) for name in table.names}
    names = {}
    for argument, values in arguments.items():
        if values is None:
            continue
        is_series = library_of(values) in _FRAME_LIBRARIES and not hasattr(values, "columns")
        column = values if is_series else column_or_1d(values, warn=True)
        if len(column) != table.rows:
            raise CovaryError(
                "X has {rows:,} rows and {argument} has {length:,}. Give them the same rows.",
                code="length_mismatch",
                rows=table.rows,
                argument=argument,
                length=len(column),
            )

        name = argument
        while name in stores:
            name += "_"
        names[argument] = name
        stores[name] = partial(column_store, column)
    return MemorySource(Table(stores, table.rows, table.library, None)), names
