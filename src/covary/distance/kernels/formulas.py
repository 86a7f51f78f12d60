"""The distances that take more than one sum. Each is from a query to other records."""

import math

import numpy as np

from covary._numeric.arrays import Array, Matrix, Vector
from covary.distance.kernels import helper
from covary.distance.kernels.lane_access import load
from covary.distance.kernels.lanes import (
    Lanes,
    absolute,
    broadcast,
    floor_log2,
    multiply_add,
    power_of_two,
    rint,
    sqrt,
    where,
)
from covary.distance.kernels.rules import Rule

_MOST_WHOLE_POWER = 64
"""A whole power up to this is taken by multiplying, which is exact for small whole numbers."""
_LOG2_SERIES = tuple(2 / math.log(2) / odd for odd in range(21, 0, -2))
"""log2((1 + r) / (1 − r)) ÷ r as a polynomial in r², highest power first."""
_EXP2_SERIES = tuple(math.log(2) ** n / math.factorial(n) for n in range(13, -1, -1))

# These floors keep every exponent within the range of normal floats, which `power_of_two` needs.
_SMALLEST_BASE = 1e-300
_SMALLEST_LOG2 = -900.0
_SMALLEST_UNIT = 1e-307


@helper
def _power(base: Lanes, p: float) -> Lanes:
    """base ** p as exp2(p · log2(base)), to a few ulps. The C library's pow takes one number at a time."""
    base = where(base > _SMALLEST_BASE, base, _SMALLEST_BASE)
    exponent = floor_log2(base * math.sqrt(2))
    mantissa = base * power_of_two(0.0 - exponent)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    series = broadcast(0.0)
    for coefficient in _LOG2_SERIES:
        series = multiply_add(series, ratio * ratio, coefficient)
    logarithm = multiply_add(series, ratio, exponent) * p
    logarithm = where(logarithm > _SMALLEST_LOG2, logarithm, _SMALLEST_LOG2)

    whole = rint(logarithm)
    series = broadcast(0.0)
    for coefficient in _EXP2_SERIES:
        series = multiply_add(series, logarithm - whole, coefficient)
    return series * power_of_two(whole)


@helper
def minkowski(rule: Rule, is_chebyshev: bool, terms: Array, query: Vector, panel: Matrix) -> Lanes:
    """Minkowski's distance of any order, for values of any size, on the features that both records have."""
    largest = broadcast(-1.0)
    for feature in range(len(query)):
        difference = absolute(load(panel, feature) - query[feature])
        largest = where(difference > largest, difference, largest)
    largest = where(largest > -1.0, largest, np.nan)
    if is_chebyshev:
        return largest

    # Each pair is measured in its own unit, so that no power overflows. A power of two keeps ties exact.
    is_whole = rule.p <= _MOST_WHOLE_POWER and rule.p == int(rule.p)
    unit = where(largest > _SMALLEST_UNIT, largest, _SMALLEST_UNIT)
    if is_whole:
        unit = power_of_two(floor_log2(unit))
    scale = 1.0 / unit

    total = shared_weight = broadcast(0.0)
    for feature in range(len(query)):
        difference = raised = absolute(load(panel, feature) - query[feature]) * scale
        if is_whole:
            for _ in range(int(rule.p) - 1):
                raised = raised * difference
        else:
            raised = _power(difference, rule.p)
        is_shared = difference == difference
        weight = where(is_shared, terms[feature].weight, 0.0)
        total = multiply_add(where(is_shared, raised, 0.0), weight, total)
        shared_weight = shared_weight + weight

    reweighted = total * (rule.total_weight / shared_weight)
    return where(largest > 0.0, unit * _power(reweighted, 1 / rule.p), largest)


@helper
def pairwise_cosine(is_centred: bool, terms: Array, query: Vector, panel: Matrix) -> Lanes:
    """The cosine distance on the features that both records have. Centred, it is 1 − Pearson's r."""
    origin_a = origin_b = mean_a = mean_b = shared_weight = broadcast(0.0)
    if is_centred:
        # Means are measured from the first shared value, so that a constant record has no deviation at all.
        for feature in range(len(query)):
            a = query[feature]
            b = load(panel, feature)
            is_shared = a + b == a + b
            weight = terms[feature].weight
            origin_a = where(shared_weight > 0.0, origin_a, a)
            origin_b = where(shared_weight > 0.0, origin_b, b)
            mean_a = mean_a + where(is_shared, (a - origin_a) * weight, 0.0)
            mean_b = mean_b + where(is_shared, (b - origin_b) * weight, 0.0)
            shared_weight = shared_weight + where(is_shared, weight, 0.0)
        mean_a = mean_a / shared_weight
        mean_b = mean_b / shared_weight

    squares_a = squares_b = products = broadcast(0.0)
    for feature in range(len(query)):
        deviation_a = query[feature] - origin_a - mean_a
        deviation_b = load(panel, feature) - origin_b - mean_b
        is_shared = deviation_a + deviation_b == deviation_a + deviation_b
        weight = terms[feature].weight
        deviation_a = where(is_shared, deviation_a, 0.0)
        deviation_b = where(is_shared, deviation_b, 0.0)
        squares_a = squares_a + deviation_a * deviation_a * weight
        squares_b = squares_b + deviation_b * deviation_b * weight
        products = products + deviation_a * deviation_b * weight

    distance = 1.0 - products / sqrt(squares_a * squares_b)
    return where(distance > 2.0, 2.0, where(distance <= 0.0, 0.0, distance))


@helper
def marginal_mahalanobis(a: Vector, b: Vector, axes: Matrix) -> float:
    """Mahalanobis on the shared features: Gram-Schmidt takes the missing ones out of the whitened difference.

    A record is its whitened values, and then its values with NaN where they are missing. `axes` is each
    feature's whitened direction, followed by scratch space.
    """
    width = axes.shape[1]
    residual = axes[width]
    basis = axes[width + 1 :]
    for index in range(width):
        residual[index] = a[index] - b[index]

    n_missing = 0
    for feature in range(width):
        if np.isnan(a[width + feature] + b[width + feature]):
            for index in range(width):
                basis[n_missing, index] = axes[feature, index]
            for earlier in range(n_missing):
                _project_out(basis[n_missing], basis[earlier])
            _project_out(residual, basis[n_missing])
            n_missing += 1

    total = 0.0
    for index in range(width):
        total += residual[index] ** 2
    if n_missing < width:
        return math.sqrt(total * (width / (width - n_missing)))
    return np.nan


@helper
def _project_out(vector: Vector, direction: Vector) -> None:
    product = squared_length = 0.0
    for index in range(len(vector)):
        product += vector[index] * direction[index]
        squared_length += direction[index] ** 2
    for index in range(len(vector)):
        vector[index] -= product / squared_length * direction[index]
