"""A table in memory, and the batches of its rows that summaries are made from."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from covary._data.column import GAP, UNSEEN, Column, Columns
from covary._data.gather import Gatherer, can_gather
from covary._data.stores import HeldStore, Store, taken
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
        self._gatherers: dict[tuple[Column, ...], tuple[Gatherer, list[int]]] = {}

    def store(self, name: str) -> Store:
        if name not in self._stores:
            self._stores[name] = self._makers[name]()
        return self._stores[name]

    def take(self, rows: Integers) -> Table:
        makers = {name: partial(taken, partial(self.store, name), rows) for name in self.names}
        return Table(makers, len(rows), self.library, None)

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
            places, own = column.places, self.store(column.name).labels[1]
            self._recodings[column] = np.array([*(places.get(label, UNSEEN) for label in own), GAP], np.int32)
        return self._recodings[column]

    def gatherer(self, columns: tuple[Column, ...]) -> tuple[Gatherer, list[int]]:
        """What copies the columns that can be read where they lie, and the places of the others."""
        if columns not in self._gatherers:
            views: list[Any] = [
                None if column.labelled else self.store(column.name).view() for column in columns
            ]
            direct = [place for place, view in enumerate(views) if can_gather(view)]
            others = sorted(set(range(len(columns))).difference(direct))
            self._gatherers[columns] = Gatherer([views[place] for place in direct], direct), others
        return self._gatherers[columns]


@dataclass(frozen=True)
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
            return np.where(codes < 0, np.nan, codes + float(column.kind == "ordinal"))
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
        gatherer, others = self.table.gatherer(tuple(columns))
        block = np.empty((len(columns), self.rows))
        for place in others:
            block[place] = self.numbers(columns[place])
        if gatherer.fill(block, self.start):
            for column, values in zip(columns, block, strict=True):
                self._refuse_infinity(column, values)
        return block

    def view(self, columns: Columns) -> Array | None:
        """`block` in the caller's own memory and type, if it lies so. Infinities are not sought."""
        gatherer, others = self.table.gatherer(tuple(columns))
        return None if others or gatherer.matrix is None else gatherer.matrix[:, self.start : self.stop]

    def place(self, row: int) -> str:
        """Words for an error, such as ' (first at row 212)'. Empty where the row's number is not known."""
        return "" if self.first_row is None else f" (first at row {self.first_row + row:,}, counting from 0)"

    def _refuse_infinity(self, column: Column, values: Vector) -> None:
        if column.storage == "float" and (infinite := np.isinf(values)).any():
            raise CovaryError(
                f"Column {column.name!r} holds an infinity{self.place(int(infinite.argmax()))}. "
                "Replace it with a gap or a finite value, or leave the column out."
            )
