"""The distances that are more than one sum: each is from a record `x` to others."""

import math
from typing import Any

import numpy as np

from covary._numeric.arrays import Array, Matrix, Vector
from covary.distance.kernels import helper
from covary.distance.kernels.lanes import (
    exponent,
    load,
    magnitude,
    multiply_add,
    root,
    rounded,
    spread,
    two_to,
    where,
)

_MOST_WHOLE_POWER = 64
_LOG2_SERIES = tuple(2 / math.log(2) / odd for odd in range(21, 0, -2))
_EXP2_SERIES = tuple(math.log(2) ** n / math.factorial(n) for n in range(13, -1, -1))


@helper
def _power(base: Any, p: float) -> Any:
    """base ** p, to a few units in the last place. The C library's pow takes one number at a time."""
    base = where(base > 1e-300, base, 1e-300)
    octave = exponent(base * math.sqrt(2))
    near_one = base * two_to(0.0 - octave)
    ratio, series = (near_one - 1.0) / (near_one + 1.0), spread(0.0)
    for coefficient in _LOG2_SERIES:
        series = multiply_add(series, ratio * ratio, coefficient)
    logarithm = multiply_add(series, ratio, octave) * p
    logarithm = where(logarithm > -900.0, logarithm, -900.0)
    whole, series = rounded(logarithm), spread(0.0)
    for coefficient in _EXP2_SERIES:
        series = multiply_add(series, logarithm - whole, coefficient)
    return series * two_to(whole)


@helper
def minkowski(rule: Any, is_largest: bool, terms: Array, x: Vector, panel: Matrix) -> Any:
    largest = spread(-1.0)
    for feature in range(len(x)):
        apart = magnitude(load(panel, feature) - x[feature])
        largest = where(apart > largest, apart, largest)
    largest = where(largest > -1.0, largest, np.nan)
    if is_largest:
        return largest
    # Each pair is measured in its own unit, so that no power overflows. A power of two keeps ties exact.
    is_whole = rule.p <= _MOST_WHOLE_POWER and rule.p == int(rule.p)
    unit = where(largest > 1e-307, largest, 1e-307)
    unit = two_to(exponent(unit)) if is_whole else unit
    scale, total, shared = 1.0 / unit, spread(0.0), spread(0.0)
    for feature in range(len(x)):
        apart = raised = magnitude(load(panel, feature) - x[feature]) * scale
        if is_whole:
            for _ in range(int(rule.p) - 1):
                raised = raised * apart
        else:
            raised = _power(apart, rule.p)
        weight = where(apart == apart, terms[feature].weight, 0.0)
        total, shared = multiply_add(where(apart == apart, raised, 0.0), weight, total), shared + weight
    return where(largest > 0.0, unit * _power(total * (rule.total / shared), 1 / rule.p), largest)


@helper
def angle(is_centred: bool, terms: Array, x: Vector, panel: Matrix) -> Any:
    origin_a = origin_b = mean_a = mean_b = shared = aa = bb = ab = spread(0.0)
    if is_centred:
        # Means are measured from a shared value, so that a constant record has no deviation at all.
        for feature in range(len(x)):
            a, b = x[feature], load(panel, feature)
            both, weight = a + b == a + b, terms[feature].weight
            origin_a, origin_b = where(shared > 0.0, origin_a, a), where(shared > 0.0, origin_b, b)
            mean_a = mean_a + where(both, (a - origin_a) * weight, 0.0)
            mean_b = mean_b + where(both, (b - origin_b) * weight, 0.0)
            shared = shared + where(both, weight, 0.0)
        mean_a, mean_b = mean_a / shared, mean_b / shared
    for feature in range(len(x)):
        u, v = x[feature] - origin_a - mean_a, load(panel, feature) - origin_b - mean_b
        both, weight = u + v == u + v, terms[feature].weight
        u, v = where(both, u, 0.0), where(both, v, 0.0)
        aa, bb, ab = aa + u * u * weight, bb + v * v * weight, ab + u * v * weight
    distance = 1.0 - ab / root(aa * bb)
    return where(distance > 2.0, 2.0, where(distance <= 0.0, 0.0, distance))


@helper
def marginal(x: Vector, y: Vector, axes: Matrix) -> float:
    """Mahalanobis on the shared columns: the whitened difference, less what the other columns could explain.

    A record is its whitened values and then a NaN for each gap. `axes` is each column's whitened
    direction, followed by room to work.
    """
    width, lacking = axes.shape[1], 0
    rest, basis = axes[width], axes[width + 1 :]
    for place in range(width):
        rest[place] = x[place] - y[place]
    for column in range(width):
        if np.isnan(x[width + column] + y[width + column]):
            for place in range(width):
                basis[lacking, place] = axes[column, place]
            for earlier in range(lacking):
                _project_out(basis[lacking], basis[earlier])
            _project_out(rest, basis[lacking])
            lacking += 1
    total = 0.0
    for place in range(width):
        total += rest[place] ** 2
    return math.sqrt(total * (width / (width - lacking))) if lacking < width else np.nan


@helper
def _project_out(vector: Vector, direction: Vector) -> None:
    along = length = 0.0
    for place in range(len(vector)):
        along += vector[place] * direction[place]
        length += direction[place] ** 2
    for place in range(len(vector)):
        vector[place] -= along / length * direction[place]
