"""The distinct rows of a design in a fixed order, with how many copies each has."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covary._encode.design.matrix import Design
from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.memory import check_fits

_N_TALLIES = 2
"""Weights and copies, which add up when rows merge."""
_N_ROLES = 2
"""Offsets and clusters."""
_LEADING_KEYS = 3
_COPIES_TO_SORT = 4


class CountedRows(NamedTuple):
    rows: DesignRows
    """Each has its copies' total weight."""
    copies: Vector


@dataclass(frozen=True, eq=False)
class DistinctRows:
    table: Matrix
    """The tallies, the roles, and the values and codes in `_key_order`, × rows."""
    n_distinct: int
    """How many rows there were when copies were last merged."""

    @classmethod
    def of(cls, design: Design, rows: DesignRows, weights_are_counts: bool) -> DistinctRows:
        ones = np.ones(rows.count)
        weights = rows.weighted(ones)
        copies = weights if weights_are_counts else ones
        roles = [
            np.zeros(rows.count) if values is None else values for values in (rows.offset, rows.clusters)
        ]
        keys = np.vstack([rows.values, rows.codes])[_key_order(design)]
        return cls._collapsed(np.vstack([weights, copies, *roles, keys]))

    @classmethod
    def _collapsed(cls, table: Matrix) -> DistinctRows:
        """Sorted, with copies merged."""
        if not table.shape[1]:
            return cls(table, 0)

        # The leading few keys nearly always settle the order, and a wide table has thousands.
        all_keys = table[_N_TALLIES:]
        for keys in (all_keys[-_LEADING_KEYS:], all_keys):
            order = np.lexsort(keys)
            is_new = np.append(True, np.diff(keys.take(order, axis=1)).any(axis=0))
            if is_new.all():
                return cls(table.take(order, axis=1), len(order))

        starts = np.flatnonzero(is_new)
        merged = table.take(order[starts], axis=1)
        merged[:_N_TALLIES] = np.add.reduceat(table[:_N_TALLIES].take(order, axis=1), starts, axis=1)
        return cls(merged, len(starts))

    def merge(self, other: DistinctRows) -> DistinctRows:
        """Copies are merged only once the table has doubled, which keeps the total cost near one sort."""
        n_bytes = _COPIES_TO_SORT * (self.table.nbytes + other.table.nbytes)
        check_fits(n_bytes, "Holding the rows", "Name fewer features.")

        table = np.hstack([self.table, other.table])
        n_distinct = max(self.n_distinct, other.n_distinct)
        if table.shape[1] > 2 * n_distinct:
            return self._collapsed(table)
        return DistinctRows(table, n_distinct)

    def counted_rows(self, design: Design) -> CountedRows:
        table = self.table
        if table.shape[1] != self.n_distinct:
            table = self._collapsed(table).table

        weights, copies, offset, clusters = table[: _N_TALLIES + _N_ROLES]
        keys = table[_N_TALLIES + _N_ROLES :][np.argsort(_key_order(design))]
        rows = DesignRows(
            values=keys[: design.target],
            codes=keys[design.target :].astype(np.int32),
            n_numeric=design.n_numeric,
            weights=weights,
            offset=offset,
            clusters=clusters.astype(np.intp),
        )
        return CountedRows(rows, copies)


def _key_order(design: Design) -> Integers:
    """The keys by name with the target last, so that rows sort by the target whatever the columns' order."""
    names = [*design.names[1 : design.target + 1], *(category.name for category in design.categories)]
    return np.array(sorted(range(len(names)), key=lambda index: (index == design.n_numeric, names[index])))
