"""The Gram matrix XᵀWX of a design whose categories come as codes, so that no dummies are formed.

The values are measured from origins near their means that all batches share, so the sums simply add.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector, read_only
from covary._numeric.jit import kernel
from covary._numeric.linalg import double_double
from covary._numeric.linalg.products import weighted_products


@dataclass(frozen=True, eq=False)
class Gram:
    """The coordinates are a column of ones, the values, and then a dummy for every level."""

    table: Matrix
    """The lower triangle, without columns for the last category's levels, which never share a row."""

    @classmethod
    def of(
        cls,
        values: Matrix,
        codes: Integers,
        sizes: Sequence[int],
        weights: Vector | None = None,
        response: Vector | None = None,
    ) -> Gram:
        """The Gram matrix of one batch.

        Args:
            values: numeric terms × rows. The last is the target.
            codes: categories × rows. Each code is its level's coordinate.
            sizes: each category's number of levels.
            weights: a weight for each row.
            response: stands in for the target, and is already weighted, as IRLS's working response is.
        """
        table = _empty_table(len(values), sizes)
        target = len(values)
        row_weights = np.ones(values.shape[1]) if weights is None else weights

        numeric = table[: target + 1, : target + 1]
        numeric[0, 0] = row_weights.sum()
        numeric[1:, 0] = np.dot(values, row_weights)
        n_multiplied = target if response is None else target - 1
        multiplied = slice(1, 1 + n_multiplied)
        numeric[multiplied, multiplied] = weighted_products(values[:n_multiplied], weights)
        if response is not None:
            unweighted = np.divide(response, row_weights, out=0 * row_weights, where=row_weights > 0)
            numeric[target, 0] = response.sum()
            numeric[target, 1:] = np.dot(values, response)
            numeric[target, target] = response @ unweighted

        if len(codes):
            _add_levels(
                values=values,
                weights=read_only(row_weights),
                response=row_weights * values[-1] if response is None else response,
                codes=codes,
                terms=np.empty(len(values) + 1),
                table=table,
            )
        return cls(table)

    @classmethod
    def several(cls, values: Matrix, codes: Integers, sizes: Sequence[int], weightings: Matrix) -> list[Gram]:
        """One for each row of `weightings`, without the target, whose coordinate must not be read."""
        features = values[:-1]
        numeric = slice(1, len(values))
        sums = np.dot(weightings, features.T)
        totals = weightings.sum(axis=1)

        grams = []
        for weights, feature_sums, total in zip(weightings, sums, totals, strict=True):
            table = _empty_table(len(values), sizes)
            table[0, 0] = total
            table[numeric, 0] = feature_sums
            table[numeric, numeric] = weighted_products(features, weights)
            if len(codes):
                _add_levels(values, read_only(weights), weights, codes, np.empty(len(values) + 1), table)
            grams.append(cls(table))
        return grams

    def merge(self, other: Gram) -> Gram:
        return Gram(self.table + other.table)

    def squares(self) -> Vector:
        """The diagonal. A dummy's sum of squares is its sum."""
        n_stored = self.table.shape[1]
        return np.concatenate([self.table.diagonal(), self.table[n_stored:, 0]])

    def matrix(self, indices: Integers | None = None) -> Matrix:
        """The symmetric matrix of these coordinates, or of all."""
        size, n_stored = self.table.shape
        full = np.zeros((size, size))
        full[:, :n_stored] = self.table

        order = np.arange(size)
        full = np.where(order < order[:, None], full, full.T)
        np.fill_diagonal(full[n_stored:, n_stored:], self.table[n_stored:, 0])
        if indices is None:
            return full
        return full.take(indices, axis=0).take(indices, axis=1)


@dataclass(frozen=True, eq=False)
class PreciseGram:
    """A Gram matrix in double-double arithmetic: `high` + `low` holds about 32 digits."""

    high: Gram
    low: Gram

    @classmethod
    def of(cls, values: Matrix, codes: Integers, sizes: Sequence[int], weights: Vector | None) -> PreciseGram:
        with_ones = np.vstack([np.ones(values.shape[1]), values])
        if weights is not None:
            with_ones *= np.sqrt(weights)
        high = _empty_table(len(values), sizes)
        low = _empty_table(len(values), sizes)
        double_double.add_products(with_ones, codes, high, low)
        return cls(Gram(high), Gram(low))

    def merge(self, other: PreciseGram) -> PreciseGram:
        high, error = double_double.two_sum(self.high.table, other.high.table)
        return PreciseGram(Gram(high), Gram(self.low.table + other.low.table + error))


def _empty_table(n_values: int, sizes: Sequence[int]) -> Matrix:
    return np.zeros((1 + n_values + sum(sizes), 1 + n_values + sum(sizes[:-1])))


@kernel
def _add_levels(
    values: Matrix, weights: Vector, response: Vector, codes: Integers, terms: Vector, table: Matrix
) -> None:
    """Fill the dummies' rows: each level's sums, and the weight that it shares with earlier levels.

    `terms` is scratch space for one weighted row.
    """
    for row in range(len(weights)):
        weight = weights[row]
        terms[0] = weight
        for term in range(len(values) - 1):
            terms[term + 1] = weight * values[term, row]
        terms[-1] = response[row]

        for category in range(len(codes)):
            sums = table[codes[category, row]]
            for term in range(len(terms)):
                sums[term] += terms[term]
            for other in range(min(category + 1, len(codes) - 1)):
                sums[codes[other, row]] += weight
