"""The one summary that mixed models rest on: weighted sums of a design's rows within each group."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covary._encode.design.rows import DesignRows
from covary._numeric.arrays import Array, Integers, Matrix, Vector, read_only
from covary._numeric.jit import kernel


class _Part(NamedTuple):
    groups: Integers | slice
    sums: Array


@dataclass(frozen=True, eq=False)
class SumsByGroup:
    """Σ m·x over each group's rows, for several multipliers m and every coordinate x.

    A batch with fewer rows than there are groups holds only the groups that it meets, and such parts are
    added up only once they outgrow the whole. So the work follows the rows, and the memory the groups.
    """

    n_groups: int
    parts: tuple[_Part, ...]

    @classmethod
    def of_design(
        cls, groups: Integers, n_groups: int, multipliers: Matrix, rows: DesignRows, size: int
    ) -> SumsByGroup:
        """`multipliers` is multipliers × rows, and `size` is the design's number of coordinates."""
        present: Integers | slice = slice(None)
        n_present = n_groups
        if n_groups > len(groups):
            present, groups = np.unique(groups, return_inverse=True)
            n_present = len(present)

        sums = np.zeros((n_present, len(multipliers), size))
        _add_by_group(
            groups=read_only(groups.astype(np.int32, copy=False)),
            multipliers=read_only(multipliers),
            values=read_only(rows.values),
            codes=read_only(rows.codes),
            terms=np.ones(1 + len(rows.values)),
            sums=sums,
        )
        return cls(n_groups, (_Part(present, sums),))

    @classmethod
    def of_values(
        cls, groups: Integers, n_groups: int, multipliers: Matrix, values: Matrix | None = None
    ) -> SumsByGroup:
        """The coordinates are a column of ones, and then any `values` × rows."""
        if values is None:
            values = np.empty((0, len(groups)))
        rows = DesignRows(values, np.empty((0, len(groups)), np.int32), len(values))
        return cls.of_design(groups, n_groups, multipliers, rows, 1 + len(values))

    def merge(self, other: SumsByGroup) -> SumsByGroup:
        merged = SumsByGroup(self.n_groups, (*self.parts, *other.parts))
        if sum(len(part.sums) for part in merged.parts) < 2 * self.n_groups:
            return merged
        return SumsByGroup(self.n_groups, (_Part(slice(None), merged.total()),))

    def total(self) -> Array:
        """Groups × multipliers × coordinates."""
        total = np.zeros((self.n_groups, *self.parts[0].sums.shape[1:]))
        for groups, sums in self.parts:
            total[groups] += sums
        return total


@kernel
def _add_by_group(
    groups: Integers, multipliers: Matrix, values: Matrix, codes: Integers, terms: Vector, sums: Array
) -> None:
    """`terms` is scratch space for one row, and starts with the intercept's 1."""
    for row in range(len(groups)):
        group = np.uint32(groups[row])
        for term in range(len(values)):
            terms[term + 1] = values[term, row]

        for index in range(len(multipliers)):
            multiplier = multipliers[index, row]
            for term in range(len(terms)):
                sums[group, index, term] += multiplier * terms[term]
            for category in range(len(codes)):
                sums[group, index, np.uint32(codes[category, row])] += multiplier
