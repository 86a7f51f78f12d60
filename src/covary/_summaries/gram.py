"""Weighted cross-products of a design's terms, where categories come as codes.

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
    """Of the coordinates: a column of ones, the values, and then a dummy for every level."""

    table: Matrix
    """Every coordinate against the others, but for the last category's levels, which never share a row."""

    @classmethod
    def of(
        cls,
        values: Matrix,
        codes: Integers,
        sizes: Sequence[int],
        weights: Vector | None = None,
        response: Vector | None = None,
    ) -> Gram:
        """`response` is already weighted, and takes the place of the last of the values."""
        table, target = _empty_table(len(values), sizes), len(values)
        own = np.ones(values.shape[1]) if weights is None else weights
        products = table[: target + 1, : target + 1]
        products[0, 0], products[1:, 0] = own.sum(), np.dot(values, own)
        products[1:, 1:] = weighted_products(values, weights)
        if response is not None:
            products[target, 0], products[target, 1:] = response.sum(), np.dot(values, response)
            products[target, target] = response @ np.divide(response, own, out=0 * own, where=own > 0)
        if len(codes):
            last = own * values[-1] if response is None else response
            _add_levels(values, read_only(own), last, codes, np.empty(len(values) + 1), table)
        return cls(table)

    def merge(self, other: Gram) -> Gram:
        return Gram(self.table + other.table)

    def squares(self) -> Vector:
        return np.concatenate([self.table.diagonal(), self.table[self.table.shape[1] :, 0]])

    def matrix(self, places: Integers | None = None) -> Matrix:
        """The symmetric matrix of these coordinates, or of all."""
        size, known = self.table.shape
        full, order = np.zeros((size, size)), np.arange(size)
        full[:, :known] = self.table
        full = np.where(order < order[:, None], full, full.T)
        full.flat[known * (size + 1) :: size + 1] = self.table[known:, 0]
        return full if places is None else full.take(places, axis=0).take(places, axis=1)


@dataclass(frozen=True, eq=False)
class PreciseGram:
    """The same to about 32 digits, as the sum of two."""

    high: Gram
    low: Gram

    @classmethod
    def of(cls, values: Matrix, codes: Integers, sizes: Sequence[int], weights: Vector | None) -> PreciseGram:
        with_ones = np.vstack([np.ones(values.shape[1]), values])
        if weights is not None:
            with_ones *= np.sqrt(weights)
        high, low = _empty_table(len(values), sizes), _empty_table(len(values), sizes)
        double_double.add_products(with_ones, codes, high, low)
        return cls(Gram(high), Gram(low))

    def merge(self, other: PreciseGram) -> PreciseGram:
        high, error = double_double.two_sum(self.high.table, other.high.table)
        return PreciseGram(Gram(high), Gram(self.low.table + other.low.table + error))


def _empty_table(values: int, sizes: Sequence[int]) -> Matrix:
    return np.zeros((1 + values + sum(sizes), 1 + values + sum(sizes[:-1])))


@kernel
def _add_levels(
    values: Matrix, weights: Vector, last: Vector, codes: Integers, terms: Vector, table: Matrix
) -> None:
    for row in range(len(weights)):
        terms[0] = weight = weights[row]
        for term in range(len(values) - 1):
            terms[term + 1] = weight * values[term, row]
        terms[-1] = last[row]
        for category in range(len(codes)):
            sums = table[codes[category, row]]
            for term in range(len(terms)):
                sums[term] += terms[term]
            for other in range(min(category + 1, len(codes) - 1)):
                sums[codes[other, row]] += weight
