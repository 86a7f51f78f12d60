"""Distances between panels. A panel holds LANES records, as features × LANES."""

import math
from typing import Any

import numpy as np

from covary._numeric.arrays import Array, Integers, Matrix, Vector
from covary.distance.kernels import bare_kernel, helper
from covary.distance.kernels.lanes import (
    LANES,
    bits,
    count_differing,
    count_either,
    exponent,
    load,
    lowest,
    magnitude,
    multiply_add,
    root,
    rounded,
    spread,
    store,
    two_to,
    where,
)

MEAN, SUM, SQUARES, CHORD, LARGEST, POWERS, COSINE, CORRELATION, MARGINAL, FLAGS = range(10)
"""How differences become a distance. CHORD is half the squared distance of unit vectors. The next three
after POWERS are for records with gaps. FLAGS is Jaccard's distance of flags packed into whole numbers."""

RULE = np.dtype(
    [("form", "i8"), ("p", "f8"), ("total", "f8"), ("partial", "?"), ("weighted", "?")], align=True
)
"""`total` is the features' weight; `partial` says that some pairs leave features out."""
TERM = np.dtype([("weight", "f8"), ("factor", "f8"), ("absent", "f8"), ("nominal", "?")], align=True)
"""`factor` multiplies a feature's difference; `absent` is its weight in a pair of two zeros."""

ROUNDING = 1e-12
_LARGEST_FLOAT = float(np.finfo(np.float64).max)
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
def _minkowski(rule: Any, terms: Array, x: Vector, panel: Matrix) -> Any:
    largest = spread(-1.0)
    for feature in range(len(x)):
        apart = magnitude(load(panel, feature) - x[feature])
        largest = where(apart > largest, apart, largest)
    largest = where(largest > -1.0, largest, np.nan)
    if rule.form == LARGEST:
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
def _angle(rule: Any, terms: Array, x: Vector, panel: Matrix) -> Any:
    origin_a = origin_b = mean_a = mean_b = shared = aa = bb = ab = spread(0.0)
    if rule.form == CORRELATION:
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
def _marginal(x: Vector, y: Vector, axes: Matrix) -> float:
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


@helper
def measure(
    rule: Any,
    terms: Array,
    axes: Matrix,
    asked: Matrix,
    active: int,
    panel: Matrix,
    limits: Vector,
    out: Matrix,
) -> int:
    """Write a row of distances for each active lane of `asked`, and return the lanes that were written.

    A row may be left out if every distance in it is beyond that lane's limit.
    """
    form, written = rule.form, active
    while active:
        lane = lowest(active)
        active &= active - 1
        x, limit = asked[:, lane], limits[lane] * (1 + ROUNDING)
        if form == MARGINAL:
            for other in range(LANES):
                out[lane, other] = _marginal(x, panel[:, other], axes)
            continue
        if form == FLAGS:
            differing = either = spread(0.0)
            for word in range(len(x)):
                differing = differing + count_differing(load(panel, word), x[word])
                either = either + count_either(load(panel, word), x[word])
            store(out, lane, differing / where(either > 0.0, either, 1.0))
            continue
        if form >= LARGEST:
            store(
                out,
                lane,
                _angle(rule, terms, x, panel) if form >= COSINE else _minkowski(rule, terms, x, panel),
            )
            continue
        total, shared = spread(0.0), spread(0.0 if rule.partial else rule.total)
        if form >= SQUARES and not (rule.partial or rule.weighted):
            for feature in range(len(x)):
                apart = load(panel, feature) - x[feature]
                total = multiply_add(apart, apart, total)
        elif not (rule.partial or rule.weighted):
            for feature in range(len(x)):
                total = total + magnitude(load(panel, feature) - x[feature])
        elif form == MEAN and not rule.partial:
            for feature in range(len(x)):
                term, values = terms[feature], load(panel, feature)
                if term.nominal:
                    total = where(values == x[feature], total, total + term.factor)
                else:
                    total = multiply_add(magnitude(values - x[feature]), term.factor, total)
        else:
            for feature in range(len(x)):
                term, apart = terms[feature], magnitude(load(panel, feature) - x[feature])
                if rule.partial:
                    if_equal = term.absent if x[feature] == 0 else term.weight
                    shared = shared + where(apart > 0.0, term.weight, where(apart == 0.0, if_equal, 0.0))
                    apart = where(apart > 0.0, apart, 0.0)
                if term.nominal:
                    apart = where(apart > 0.0, 1.0, 0.0)
                total = multiply_add(
                    apart, apart * term.factor if form >= SQUARES else spread(term.factor), total
                )
        # Most panels are far away, and are dropped here before any root or division.
        reach = limit * (
            rule.total if form == MEAN else limit if form == SQUARES else 2.0 if form == CHORD else 1.0
        )
        if not bits(total <= reach) and reach < np.inf:
            written ^= 1 << lane
        elif form == MEAN:
            store(out, lane, where(total > shared, shared, total) / shared)
        elif form == CHORD:
            store(out, lane, where(total > 4.0, 2.0, total * 0.5))
        else:
            total = total * (rule.total / shared) if rule.partial else total
            store(out, lane, root(total) if form == SQUARES else total)
    return written


@bare_kernel
def fill(
    rule: Any, terms: Array, axes: Matrix, asked: Array, panels: Array, tile: Matrix, out: Matrix
) -> int:
    """Write the distances from the records of `asked` to those of `panels`, and count those not finite."""
    undefined = 0
    store(tile, LANES, spread(np.inf))
    for top in range(0, len(out), LANES):
        height = min(LANES, len(out) - top)
        for left in range(0, out.shape[1], LANES):
            width = min(LANES, out.shape[1] - left)
            measure(
                rule,
                terms,
                axes,
                asked[top // LANES],
                (1 << height) - 1,
                panels[left // LANES],
                tile[LANES],
                tile,
            )
            for lane in range(height):
                target = out[top + lane, left:]
                if width == LANES and bits(load(tile, lane) <= _LARGEST_FLOAT) == (1 << LANES) - 1:
                    store(target, 0, load(tile, lane))
                    continue
                for other in range(width):
                    target[other] = tile[lane, other]
                    undefined += not tile[lane, other] < np.inf
    return undefined


@bare_kernel
def pack(block: Matrix, order: Integers, panels: Array) -> None:
    """Copy a block of features × records into panels. The last record fills the spare lanes."""
    for panel in range(len(panels)):
        for feature in range(len(block)):
            for lane in range(LANES):
                record = order[np.uint64(min(panel * LANES + lane, len(order) - 1))]
                panels[panel, feature, lane] = block[feature, np.uint64(record)]


@bare_kernel
def to_unit_length(panels: Array, weights: Vector, centred: bool) -> None:
    """Give each record a weighted length of 1, about its own mean if `centred`. Zeros become NaN."""
    for panel in panels:
        origin = load(panel, 0) if centred else spread(0.0)
        largest = mean = squares = weight = spread(0.0)
        for feature in range(len(panel)):
            size = magnitude(load(panel, feature) - origin)
            largest = where(size > largest, size, largest)
        # Dividing by the largest value first gives records in exact proportion the same bits.
        for feature in range(len(panel)):
            store(panel, feature, (load(panel, feature) - origin) / largest)
            mean, weight = mean + load(panel, feature) * weights[feature], weight + weights[feature]
        mean = mean / weight if centred else spread(0.0)
        for feature in range(len(panel)):
            value = (load(panel, feature) - mean) * math.sqrt(weights[feature])
            squares = squares + value * value
            store(panel, feature, value)
        for feature in range(len(panel)):
            store(panel, feature, load(panel, feature) * (1.0 / root(squares)))
