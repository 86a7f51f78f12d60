"""A table in memory, and the batches of its rows that summaries are made from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from covary._data.column import MISSING, UNSEEN, Column, Columns, Storage, names_of
from covary._data.copying import ColumnCopier, can_copy, copy_matrix, is_quickly_copied
from covary._data.stores.base import ArrayStore, ConvertedStore, Store, StoreMaker, count_taken, take_from
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary.errors import CovaryError


class Table:
    """Named stores of one length. A store is made when its column is first used."""

    def __init__(self, makers: Mapping[str, StoreMaker], rows: int, library: str, native: Any) -> None:
        self.names = list(makers)
        self.rows = rows
        self.library = library
        """pandas, polars, pyarrow, numpy or dict."""
        self.is_subset = native is None
        self.kinds: dict[str, str] = {}
        """Those that the table's metadata gives."""
        self._native = native
        self._makers = makers
        self._stores: dict[str, Store] = {}
        self._recodings: dict[Column, Integers] = {}
        self._is_strided: dict[tuple[Column, ...], bool] = {}
        self._copiers: dict[tuple[Column, ...], ColumnCopier] = {}
        self._last_matrix: tuple[tuple[Column, ...], Array | None] = ((), None)

    def __getstate__(self) -> dict[str, Any]:
        """Without the cached views, each of which would be pickled as another copy of the data."""
        return vars(self) | {"_copiers": {}, "_last_matrix": ((), None)}

    @property
    def native(self) -> Any:
        """The caller's own object; None for a subset of its rows."""
        return self._native

    def storage(self, name: str) -> Storage:
        return self.store(name).storage

    def store(self, name: str) -> Store:
        if name not in self._stores:
            # If two threads make it, both get the first, and so share what it caches.
            self._stores.setdefault(name, self._makers[name]())
        return self._stores[name]

    def take(self, rows: Integers | slice) -> Table:
        """A subset of the rows. Each column is gathered when it is first used."""
        makers = {name: partial(take_from, partial(self.store, name), rows) for name in self.names}
        return Table(makers, count_taken(self.rows, rows), self.library, None)

    def converted(self) -> Table:
        """The same table, with numbers that cannot be read where they lie converted once and kept."""
        makers = {name: partial(self._converted_store, name) for name in self.names}
        return Table(makers, self.rows, self.library, self.native)

    def _converted_store(self, name: str) -> Store:
        store = self.store(name)
        if store.storage in ("text", "unsupported") or store.view() is not None:
            return store
        converted = ConvertedStore(store.storage, store.numbers(0, self.rows), partial(self.store, name))
        converted.span = store.span
        converted.zone = store.zone
        return converted

    def batch(self, start: int = 0, stop: int | None = None) -> Batch:
        """Some rows, or all. Errors count rows from this table's first, unless it is itself a subset."""
        stop = self.rows if stop is None else min(stop, self.rows)
        return Batch(self, start, stop, None if self.is_subset else start)

    def recoding(self, column: Column) -> Integers:
        """For each of the store's own labels, its index among the column's levels. MISSING comes last."""
        if column not in self._recodings:
            indices = column.indices_of(self.store(column.name).labels.levels)
            self._recodings[column] = np.append(indices, MISSING).astype(np.int32)
        return self._recodings[column]

    def matrix(self, columns: Columns) -> Array | None:
        """Columns × rows in the caller's own memory and type, if they are a slice of one 2-D array."""
        return None

    def copier(self, columns: Columns) -> ColumnCopier:
        key = tuple(columns)
        if key not in self._copiers:
            is_small = is_quickly_copied(self.rows, len(columns))
            views = [None if is_small or each.labelled else self.store(each.name).view() for each in columns]
            self._copiers[key] = ColumnCopier(views)
        return self._copiers[key]

    def is_strided(self, columns: Columns) -> bool:
        """Whether any column's values lie apart in memory, as in a row-major array."""
        key = tuple(columns)
        if key not in self._is_strided:
            views = (self.store(column.name).view() for column in columns if not column.labelled)
            self._is_strided[key] = any(view is not None and not view.flags.c_contiguous for view in views)
        return self._is_strided[key]


class ArrayTable(Table):
    """A plain 2-D array of numbers. Its columns lie alike, so the first speaks for all."""

    def __init__(self, array: Array, names: Sequence[str], library: str, native: Any) -> None:
        makers = {name: partial(_array_column, array, index) for index, name in enumerate(names)}
        super().__init__(makers, len(array), library, native)
        self._array = array
        self._indices = dict(zip(names, range(len(names)), strict=True))
        self._storage = self.store(names[0]).storage

    def storage(self, name: str) -> Storage:
        return self._storage

    def matrix(self, columns: Columns) -> Array | None:
        """Every batch of a pass asks for the same columns, so the last answer is kept."""
        key = tuple(columns)
        last_key, matrix = self._last_matrix
        if key != last_key:
            matrix = self._slice(columns)
            self._last_matrix = (key, matrix)
        return matrix

    def _slice(self, columns: Columns) -> Array | None:
        if not columns or any(column.labelled for column in columns):
            return None
        first = self._indices[columns[0].name]
        span = slice(first, first + len(columns))
        return self._array[:, span].T if names_of(columns) == self.names[span] else None


def _array_column(array: Array, index: int) -> Store:
    return ArrayStore(array[:, index])


@dataclass(slots=True)
class Batch:
    """Consecutive rows of a table. An infinity among them is refused."""

    table: Table
    start: int
    stop: int
    first_row: int | None = None
    """The number of the first row in the user's table, from 0, where that is known."""

    @property
    def rows(self) -> int:
        return self.stop - self.start

    def numbers(self, column: Column) -> Vector:
        """Floats with NaN where missing. This may be the caller's own memory: never write to it."""
        if column.labelled:
            codes = self.codes(column)
            return np.where(codes < 0, np.nan, codes + float(column.first_number))
        values = np.ascontiguousarray(self.table.store(column.name).numbers(self.start, self.stop))
        self._refuse_infinity(column, values)
        return values

    def codes(self, column: Column) -> Integers:
        """Each row's index among the column's levels, as int32, or else MISSING or UNSEEN."""
        if column.labelled:
            stored_codes = self.table.store(column.name).labels.codes[self.start : self.stop]
            return self.table.recoding(column).take(stored_codes)

        # Without branches: every row starts as UNSEEN, and a NaN is one more, which is MISSING.
        values = self.numbers(column)
        codes = np.isnan(values).astype(np.int32) + UNSEEN
        for index, level in enumerate(column.levels):
            codes += (values == level) * np.int32(index - UNSEEN)
        return codes

    def block(self, columns: Columns) -> Matrix:
        """A fresh array of numbers, with one contiguous row for each column."""
        block = np.empty((len(columns), self.rows))
        view = self.view(columns)
        if view is not None and can_copy(view):
            has_infinity = copy_matrix(view, block)
        else:
            copier = self.table.copier(columns)
            has_infinity = copier.fill(block, self.start)
            for index in copier.left_out:
                block[index] = self.numbers(columns[index])

        if has_infinity:
            self.refuse_infinities(columns)
        return block

    def view(self, columns: Columns) -> Array | None:
        """`block` without a copy, if the table has one. Infinities are not sought."""
        matrix = self.table.matrix(columns)
        return None if matrix is None else matrix[:, self.start : self.stop]

    def row_hint(self, row: int) -> str:
        """Words for an error, such as ' (first at row 212)'. Empty where the row's number is not known."""
        return "" if self.first_row is None else f" (first at row {self.first_row + row:,}, counting from 0)"

    def refuse_infinities(self, columns: Columns) -> None:
        """Name the first column that holds an infinity, if any. For callers that read views or slabs."""
        for column in columns:
            if not column.labelled:
                values = self.table.store(column.name).numbers(self.start, self.stop)
                self._refuse_infinity(column, values)

    def _refuse_infinity(self, column: Column, values: Vector) -> None:
        if self.table.storage(column.name) != "float":
            return
        is_infinite = np.isinf(values)
        if is_infinite.any():
            raise CovaryError(
                "Column {column!r} holds an infinity{where}. "
                "Replace it with a missing value or a finite one, or leave the column out.",
                code="infinite_value",
                column=column.name,
                where=self.row_hint(int(is_infinite.argmax())),
            )
