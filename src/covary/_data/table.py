"""A table in memory, and the batches of its rows that summaries are made from."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from covary._data.column import GAP, UNSEEN, Column, Columns, Storage
from covary._data.gather import ELSEWHERE, Gatherer, Location, can_gather, location
from covary._data.stores import ArrayStore, HeldStore, Store, count_taken, taken
from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary.errors import CovaryError


class Table:
    """Named stores of one length. A store is made when its column is first used."""

    def __init__(
        self, makers: Mapping[str, Callable[[], Store]], rows: int, library: str, native: Any
    ) -> None:
        self.names = list(makers)
        self.rows = rows
        self.library = library
        """pandas, polars, pyarrow, numpy or dict."""
        self.native = native
        """The caller's own object; None for a subset of its rows."""
        self._makers = makers
        self._stores: dict[str, Store] = {}
        self._recodings: dict[Column, Integers] = {}
        self._gatherers: dict[tuple[Column, ...], Gatherer] = {}
        self._locations: dict[str, Location] = {}

    def storage(self, name: str) -> Storage:
        return self.store(name).storage

    def store(self, name: str) -> Store:
        if name not in self._stores:
            # If two threads make it, the first is kept: a gatherer may already hold its address.
            self._stores.setdefault(name, self._makers[name]())
        return self._stores[name]

    def take(self, rows: Integers | slice) -> Table:
        makers = {name: partial(taken, partial(self.store, name), rows) for name in self.names}
        return Table(makers, count_taken(self.rows, rows), self.library, None)

    def converted(self) -> Table:
        """The same table, with numbers that cannot be read where they lie converted once and kept."""
        makers = {name: partial(self._held, name) for name in self.names}
        return Table(makers, self.rows, self.library, self.native)

    def _held(self, name: str) -> Store:
        store = self.store(name)
        if store.storage in ("text", "unsupported") or can_gather(store.view()):
            return store
        return HeldStore(store.storage, store.numbers(0, self.rows), partial(self.store, name))

    def batch(self, start: int = 0, stop: int | None = None) -> Batch:
        """Some rows, or all. Errors count rows from this table's first, unless it is itself a subset."""
        stop = self.rows if stop is None else min(stop, self.rows)
        return Batch(self, start, stop, None if self.native is None else start)

    def recoding(self, column: Column) -> Integers:
        """For each of the store's own labels, its place among the column's levels; GAP comes last."""
        if column not in self._recodings:
            places = column.places_of(self.store(column.name).labels[1])
            self._recodings[column] = np.append(places, GAP).astype(np.int32)
        return self._recodings[column]

    def gatherer(self, columns: Columns) -> Gatherer:
        """What copies those of the columns that can be read where they lie."""
        if (key := tuple(columns)) not in self._gatherers:
            self._gatherers[key] = Gatherer(self._locate(columns))
        return self._gatherers[key]

    def _locate(self, columns: Columns) -> Integers:
        known = self._locations
        for column in columns:
            if not column.labelled and column.name not in known:
                known[column.name] = location(self.store(column.name).view())
        rows = [ELSEWHERE if column.labelled else known[column.name] for column in columns]
        return np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, 3)

    def __getstate__(self) -> dict[str, Any]:
        """A copy has its own arrays, at other addresses."""
        return vars(self) | {"_locations": {}, "_gatherers": {}}


class ArrayTable(Table):
    """A plain 2-D array of numbers. Its columns lie alike, so the first speaks for all."""

    def __init__(self, array: Array, names: Sequence[str], library: str, native: Any) -> None:
        makers = {name: partial(_array_column, array, place) for place, name in enumerate(names)}
        super().__init__(makers, len(array), library, native)
        self._array, self._places = array, dict(zip(names, range(len(names)), strict=True))
        self._storage = self.store(names[0]).storage

    def storage(self, name: str) -> Storage:
        return self._storage

    def _locate(self, columns: Columns) -> Integers:
        address, step, code = location(self._array[:, 0])
        places = [-1 if column.labelled else self._places[column.name] for column in columns]
        if not step or -1 in places:
            return super()._locate(columns)
        locations = np.empty((len(places), 3), np.int64)
        locations[:] = address, step, code
        locations[:, 0] += np.array(places, np.int64) * self._array.strides[1]
        return locations


def _array_column(array: Array, place: int) -> Store:
    return ArrayStore(array[:, place])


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
        """Floats with NaN for gaps. This may be the caller's own memory: never write to it."""
        if column.labelled:
            codes = self.codes(column)
            return np.where(codes < 0, np.nan, codes + float(column.first_number))
        values = np.ascontiguousarray(self.table.store(column.name).numbers(self.start, self.stop))
        self._refuse_infinity(column, values)
        return values

    def codes(self, column: Column) -> Integers:
        """Each row's place among the column's levels, as int32, or else GAP or UNSEEN."""
        if column.labelled:
            own = self.table.store(column.name).labels[0][self.start : self.stop]
            return self.table.recoding(column).take(own)
        values = self.numbers(column)
        codes = np.isnan(values).astype(np.int32) + UNSEEN
        for place, level in enumerate(column.levels):
            codes += (values == level) * np.int32(place - UNSEEN)
        return codes

    def block(self, columns: Columns) -> Matrix:
        """A fresh array of numbers, with one contiguous row for each column."""
        gatherer = self.table.gatherer(columns)
        block = np.empty((len(columns), self.rows))
        for place in gatherer.others:
            block[place] = self.numbers(columns[place])
        if gatherer.fill(block, self.start):
            for column, values in zip(columns, block, strict=True):
                self._refuse_infinity(column, values)
        return block

    def view(self, columns: Columns) -> Array | None:
        """`block` in the caller's own memory and type, if it lies so. Infinities are not sought."""
        spacing = self.table.gatherer(columns).spacing
        if spacing is None or (first := self.table.store(columns[0].name).view()) is None:
            return None
        shape, strides = (len(columns), self.rows), (spacing, first.strides[0])
        return np.lib.stride_tricks.as_strided(first[self.start :], shape, strides, writeable=False)

    def place(self, row: int) -> str:
        """Words for an error, such as ' (first at row 212)'. Empty where the row's number is not known."""
        return "" if self.first_row is None else f" (first at row {self.first_row + row:,}, counting from 0)"

    def _refuse_infinity(self, column: Column, values: Vector) -> None:
        if self.table.storage(column.name) == "float" and (infinite := np.isinf(values)).any():
            raise CovaryError(
                f"Column {column.name!r} holds an infinity{self.place(int(infinite.argmax()))}. "
                "Replace it with a gap or a finite value, or leave the column out."
            )
