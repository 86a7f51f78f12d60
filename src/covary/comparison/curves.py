"""Hold a number fixed by a curve: a quadratic spline that runs straight beyond its outer knots."""

from itertools import pairwise

import numpy as np

from covary._data.column import Column
from covary._data.table import Batch
from covary._encode.design.features import NumericFeature
from covary._numeric.arrays import Matrix, Vector
from covary._numeric.inference import normal_p
from covary._summaries.distribution import Distribution

_MOST_PIECES = 5
_ROWS_PER_TERM = 10
_OUTER_SCORE = 2.5
"""Knots lie at evenly spaced normal scores out to this, so that a skewed column's tail gets its share."""


class Spline(NumericFeature):
    """The column itself, and for each pair of neighbouring knots a term that bends only between them."""

    def __init__(self, column: Column, knots: Vector) -> None:
        self.name = column.name
        self.terms = [column.name, *(f"{column.name} bend {piece}" for piece in range(1, len(knots)))]
        self.columns = (column,)
        self.knots = knots

    def compute(self, batch: Batch) -> Matrix:
        return self.basis(batch.numbers(self.columns[0]))

    def basis(self, values: Vector) -> Matrix:
        """Terms × rows. A bend is the integral of a ramp, and has no units."""
        terms = np.empty((len(self.terms), len(values)))
        terms[0] = values
        for term, (low, high) in zip(terms[1:], pairwise(self.knots), strict=True):
            np.subtract(values, low, out=term)
            term /= high - low
            half_ramp = term.clip(0, 1)
            half_ramp *= 0.5
            term -= half_ramp
            term *= half_ramp
        return terms


def count_pieces(n: float, n_numbers: int) -> int:
    """They grow as the fifth root of the rows, while there are enough rows for each term."""
    affordable = n / (_ROWS_PER_TERM * max(n_numbers, 1)) - 1
    return max(int(min(round(n**0.2), affordable, _MOST_PIECES)), 0)


def choose_knots(distribution: Distribution, n_pieces: int) -> Vector:
    """Fewer than two mean a straight line. A column of few values gets enough to fit each one's mean."""
    if len(distribution.values) <= n_pieces + 2:
        return distribution.values[:-1]
    scores = np.linspace(-_OUTER_SCORE, _OUTER_SCORE, n_pieces + 1)
    tails = normal_p(scores) / 2
    return np.unique(distribution.quantiles(np.where(scores < 0, tails, 1 - tails), sample=False))
