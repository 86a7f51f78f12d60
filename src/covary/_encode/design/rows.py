"""Some rows of a design, and their products with coefficients, without forming dummies."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary._numeric.jit import summing_kernel


@dataclass(frozen=True, eq=False)
class DesignRows:
    values: Matrix
    """The numeric terms, and then the target if there is one, × rows."""
    codes: Integers
    """For each category and row, the coordinate of its level."""
    n_numeric: int
    weights: Vector | None = None
    offset: Vector | None = None
    clusters: Integers | None = None
    """The first cluster column's codes."""
    role_codes: Mapping[str, Integers] = field(default_factory=dict)
    """By name, the codes of each column that groups the rows: clusters, strata, absorbed or random."""
    role_numbers: Mapping[str, Vector] = field(default_factory=dict)
    """By name, the values of the columns that complete the target: trials, or an event."""
    trials: Vector | None = None
    """What a target of shares is out of. They are then a factor of the weights."""

    @property
    def count(self) -> int:
        return self.values.shape[1]

    @property
    def target(self) -> Vector:
        return self.values[self.n_numeric]

    @property
    def groups(self) -> Integers:
        """The clusters of rows that are known to have them."""
        assert self.clusters is not None
        return self.clusters

    def weighted(self, values: Array) -> Array:
        return values if self.weights is None else values * self.weights

    def take(self, indices: Integers) -> DesignRows:
        def taken(values: Array | None) -> Array | None:
            return None if values is None else values.take(indices)

        return DesignRows(
            values=self.values.take(indices, axis=1),
            codes=self.codes.take(indices, axis=1),
            n_numeric=self.n_numeric,
            weights=taken(self.weights),
            offset=taken(self.offset),
            clusters=taken(self.clusters),
            trials=taken(self.trials),
            role_codes={name: codes.take(indices) for name, codes in self.role_codes.items()},
            role_numbers={name: values.take(indices) for name, values in self.role_numbers.items()},
        )

    def shift(self, unit: Vector, origin: Vector) -> bool:
        """Divide the values by their units and subtract their origins, in place. Says if any is missing."""
        if _shift(self.values, unit, origin):
            return True
        return self.codes.size > 0 and bool(self.codes.min() < 0)

    def combine(self, coefficients: Array) -> Array:
        """xᵀb for each row x. Several models × coordinates give models × rows."""
        total = coefficients[..., 1 : 1 + self.n_numeric] @ self.values[: self.n_numeric]
        total += coefficients[..., :1]
        for codes in self.codes:
            total += coefficients.take(codes, axis=-1)
        return total

    def weighted_sum(self, weights: Vector, size: int) -> Vector:
        """Σ w x over the rows, by coordinate. The target's is 0."""
        total = np.zeros(size)
        for codes in self.codes:
            total += np.bincount(codes, weights, size)
        total[0] = weights.sum()
        total[1 : 1 + self.n_numeric] = self.values[: self.n_numeric] @ weights
        return total

    def with_offset(self, total: Array) -> Array:
        return total if self.offset is None else total + self.offset

    def linear_predictor(self, coefficients: Array) -> Array:
        return self.with_offset(self.combine(coefficients))

    def mixed(self, mix: Matrix | None) -> DesignRows:
        """With each numeric term replaced by a combination of all the terms."""
        if mix is None:
            return self
        return replace(self, values=np.vstack([self.combine(mix), self.values[self.n_numeric :]]))

    def quadratic_form(self, matrix: Matrix) -> Vector:
        """xᵀMx for each row x, where M is symmetric."""
        numeric = matrix[: 1 + self.n_numeric].copy()
        numeric[:, 2 + self.n_numeric :] *= 2  # Stands for the levels' rows of M too.
        across = self.combine(numeric)

        total = across[0] + np.einsum("ij,ij->j", across[1:], self.values[: self.n_numeric])
        for index, codes in enumerate(self.codes):
            total += matrix[codes, codes] + 2 * matrix[codes, self.codes[:index]].sum(axis=0)
        return total

    def dense(self, size: int) -> Matrix:
        """Coordinates × rows, with dummies. Only for a few rows."""
        matrix = np.zeros((size, self.count))
        matrix[0] = 1
        matrix[1 : 1 + len(self.values)] = self.values
        matrix[self.codes, np.arange(self.count)] = 1
        return matrix


@summing_kernel
def _shift(values: Matrix, unit: Vector, origin: Vector) -> bool:
    total = 0.0  # NaN if any value is.
    for term in range(len(values)):
        column = values[term]
        scale = 1 / unit[term]
        centre = origin[term]
        for row in range(len(column)):
            column[row] = column[row] * scale - centre
            total += column[row]
    return total != total
