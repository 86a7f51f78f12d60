"""Hold a number fixed by a curve: a quadratic spline that runs straight beyond its outer knots."""

import numpy as np

from covary._data.column import Column
from covary._data.table import Batch
from covary._encode.design.features import NumericFeature
from covary._numeric.arrays import Matrix, Vector
from covary._numeric.inference import normal_p
from covary._numeric.jit import kernel
from covary._summaries.distribution import Distribution

_MOST_PIECES = 12
_SHARED_PIECES = 28
_ASSURED_PIECES = 5
"""The numbers share a budget of pieces, as the time grows with its square, but each may have this many."""
_ROWS_PER_TERM = 10
_OUTER_SCORE = 2.5


class Spline(NumericFeature):
    """The column itself, and for each pair of neighbouring knots a term that bends only between them."""

    def __init__(self, column: Column, knots: Vector) -> None:
        self.name = column.name
        self.terms = [column.name, *(f"{column.name} bend {piece}" for piece in range(1, len(knots)))]
        self.columns = (column,)
        self.knots = knots

    def compute(self, batch: Batch) -> Matrix:
        terms = np.empty((len(self.terms), batch.rows))
        terms[0] = batch.numbers(self.columns[0])
        _fill_bends(self.knots, terms)
        return terms


def count_pieces(n: float, n_numbers: int) -> int:
    """They grow as the fourth root of the rows, while there are enough rows for each term."""
    n_numbers = max(n_numbers, 1)
    supported = n / (_ROWS_PER_TERM * n_numbers) - 1
    afforded = max(_SHARED_PIECES / n_numbers, _ASSURED_PIECES)
    return max(int(min(n**0.25, supported, afforded, _MOST_PIECES)), 0)


def choose_knots(distribution: Distribution, n_pieces: int) -> Vector:
    """Fewer than two mean a straight line. A column of few values gets enough to fit each one's mean."""
    if len(distribution.values) <= n_pieces + 2:
        return distribution.values[:-1].copy()

    # Halfway between even quantiles and even normal scores, so that a skewed column's tail gets its share.
    scores = np.linspace(-_OUTER_SCORE, _OUTER_SCORE, n_pieces + 1)
    tails = normal_p(scores) / 2
    shares = (np.linspace(0, 1, n_pieces + 1) + np.where(scores < 0, tails, 1 - tails)) / 2
    return np.unique(distribution.quantiles(shares, sample=False))


@kernel
def _fill_bends(knots: Vector, terms: Matrix) -> None:
    """From the first row's values. A bend is the integral of a ramp between knots, and has no units."""
    values = terms[0]
    for piece in range(1, len(knots)):
        bend = terms[piece]
        low = knots[piece - 1]
        width = knots[piece] - low
        for row in range(len(values)):
            position = (values[row] - low) / width
            half_ramp = min(max(position, 0.0), 1.0) / 2
            bend[row] = (position - half_ramp) * half_ramp
