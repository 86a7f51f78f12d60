"""The distinct rows of a design in a fixed order, with how many copies each has."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from covary._encode.design.matrix import Design, DesignRows
from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.memory import check_fits

_TALLIES = 2
_OTHERS = 2
_LEADING_KEYS = 3


@dataclass(frozen=True, eq=False)
class DistinctRows:
    table: Matrix
    """Weights, copies, offsets, clusters, and the values and codes as `_sorting` orders them, × rows."""
    distinct: int
    """How many rows there were when copies were last merged."""

    @classmethod
    def of(cls, design: Design, rows: DesignRows, repeats_rows: bool) -> DistinctRows:
        ones = np.ones(rows.count)
        weights = rows.weighted(ones)
        others = [0 * ones if values is None else values for values in (rows.offset, rows.clusters)]
        keys = np.vstack([rows.values, rows.codes])[_sorting(design)]
        return cls._collapsed(np.vstack([weights, weights if repeats_rows else ones, *others, keys]))

    @classmethod
    def _collapsed(cls, table: Matrix) -> DistinctRows:
        if table.shape[1]:
            # The leading few keys nearly always settle the order, and a wide table has thousands.
            for keys in (table[_TALLIES:][-_LEADING_KEYS:], table[_TALLIES:]):
                order = np.lexsort(keys)
                is_new = np.append(True, np.diff(keys.take(order, axis=1)).any(axis=0))
                if is_new.all():
                    return cls(table.take(order, axis=1), len(order))
            starts = np.flatnonzero(is_new)
            tallies = np.add.reduceat(table[:_TALLIES].take(order, axis=1), starts, axis=1)
            table = table.take(order[starts], axis=1)
            table[:_TALLIES] = tallies
        return cls(table, table.shape[1])

    def merge(self, other: DistinctRows) -> DistinctRows:
        check_fits(4 * (self.table.nbytes + other.table.nbytes), "Holding the rows", "Name fewer features.")
        table, distinct = np.hstack([self.table, other.table]), max(self.distinct, other.distinct)
        return self._collapsed(table) if table.shape[1] > 2 * distinct else DistinctRows(table, distinct)

    def rows(self, design: Design) -> tuple[DesignRows, Vector]:
        """The rows, each with its copies' total weight, and the numbers of copies."""
        table = (self if self.table.shape[1] == self.distinct else self._collapsed(self.table)).table
        weights, copies, offset, clusters = table[: _TALLIES + _OTHERS]
        keys = table[_TALLIES + _OTHERS :][np.argsort(_sorting(design))]
        values, codes = keys[: design.target], keys[design.target :].astype(np.int32)
        return DesignRows(values, codes, design.width, weights, offset, clusters.astype(np.intp)), copies


def _sorting(design: Design) -> Integers:
    """The keys by name with the target last, so that rows sort by the target whatever the columns' order."""
    names = [*design.names[1 : design.target + 1], *(category.name for category in design.categories)]
    return np.array(sorted(range(len(names)), key=lambda place: (place == design.width, names[place])))
