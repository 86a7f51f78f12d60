"""The mutual information that chance alone gives a contingency table with fixed margins.

The mean is the hypergeometric one, as in adjusted mutual information. The variance is that of Σ O ln O
over independent Poisson cells, less the part that the margins fix.
"""

import math

import numpy as np

from covary._numeric.arrays import Integers, Matrix, Vector
from covary._numeric.jit import kernel

_LEAST_FOR_SERIES = 8.0
"""From this expected count up, a series replaces the sum over a cell's possible counts."""
_K_LOG_K = np.append(0.0, np.arange(1, 64) * np.log(np.arange(1, 64)))


def chance_information(shapes: Integers, margins: Vector, n: Vector, levels: Matrix) -> Matrix:
    """2 × pairs: the mean and the variance of each table's information, in nats.

    Args:
        shapes: pairs × 2, as in PairCounts.
        margins: each table's row totals and then its column totals, end to end.
        n: each table's total.
        levels: 2 × pairs, the rows and the columns that are not empty.
    """
    moments = np.zeros((2, len(shapes)))
    totals, repeats, slope_sums = np.zeros((3, shapes.sum(axis=1).max()))
    _null_moments(shapes, margins, n, totals=totals, repeats=repeats, slope_sums=slope_sums, out=moments)
    with np.errstate(divide="ignore", invalid="ignore"):
        moments[1] *= (1 - 1 / levels[0]) * (1 - 1 / levels[1])
    return np.where((levels > 1).all(axis=0), moments, 0)


@kernel
def _null_moments(
    shapes: Integers,
    margins: Vector,
    table_totals: Vector,
    totals: Vector,
    repeats: Vector,
    slope_sums: Vector,
    out: Matrix,
) -> None:
    """`totals`, `repeats` and `slope_sums` are scratch space, for each distinct marginal total.

    Flat arrays, few loops and `math` halve the time to compile.
    """
    start = 0
    mean = variance = 0.0
    for pair in range(len(shapes)):
        n = table_totals[pair]
        height = shapes[pair, 0]
        length = height + shapes[pair, 1]
        # Equal-frequency bins give pair after pair the same margins, and so the same moments.
        is_repeat = pair > 0 and height == shapes[pair - 1, 0] and shapes[pair, 1] == shapes[pair - 1, 1]

        # Equal totals are worked out once: list the rows' distinct ones, and then the columns'.
        n_distinct = columns_start = 0
        for level in range(length):
            total = margins[start + level]
            is_repeat = is_repeat and total == margins[start + level - length]
            if level == height:
                columns_start = n_distinct
            index = columns_start
            while index < n_distinct and totals[index] != total:
                index += 1
            if total > 0:
                if index == n_distinct:
                    totals[index] = total
                    repeats[index] = 0.0
                    slope_sums[index] = 0.0
                    n_distinct += 1
                repeats[index] += 1
        start += length

        if not is_repeat:
            mean = variance = slope_total = 0.0
            for i in range(columns_start):
                for j in range(columns_start, n_distinct):
                    r = totals[i]
                    c = totals[j]
                    expected = r * c / n

                    # `bias` is the mean of O ln (O ÷ E). `slope` and `residual_variance` are those of
                    # the regression of O ln O on O.
                    if expected >= _LEAST_FOR_SERIES:
                        dispersion = (1 - r / n) * (1 - c / n) * n / (n - 1)
                        skew = (1 - 2 * r / n) * (1 - 2 * c / n)
                        bias = dispersion / 2 + dispersion * (dispersion / 4 - skew / 6) / expected
                        slope = math.log(expected) + 1
                        residual_variance = 0.5 + 1 / (6 * expected)
                    else:
                        hypergeometric = 1.0  # Up to a factor, which `mass` takes out.
                        poisson = math.exp(-expected)
                        mass = hypergeometric_sum = poisson_mean = poisson_square = covariance = 0.0
                        n_terms = int(8 + 4 * expected + 4 * math.sqrt(expected))  # The rest are negligible.
                        for k in range(n_terms):
                            if k >= int(r + c - n):
                                mass += hypergeometric
                                hypergeometric_sum += hypergeometric * _K_LOG_K[k]
                                hypergeometric *= (r - k) * (c - k) / ((k + 1) * (n - r - c + k + 1))
                            term = poisson * _K_LOG_K[k]
                            poisson_mean += term
                            poisson_square += term * _K_LOG_K[k]
                            covariance += term * (k - expected)
                            poisson *= expected / (k + 1)
                        bias = hypergeometric_sum / mass - expected * math.log(expected)
                        slope = covariance / expected
                        residual_variance = poisson_square - poisson_mean * poisson_mean - slope * covariance

                    n_cells = repeats[i] * repeats[j]
                    mean += n_cells * bias
                    variance += n_cells * (residual_variance + expected * slope * slope)
                    slope_sums[i] += repeats[j] * expected * slope
                    slope_sums[j] += repeats[i] * expected * slope
                    slope_total += n_cells * expected * slope

            for index in range(n_distinct):
                variance -= repeats[index] * (slope_sums[index] * slope_sums[index]) / totals[index]
            variance += slope_total * slope_total / n

        out[0, pair] = mean / n
        out[1, pair] = variance / n / n
