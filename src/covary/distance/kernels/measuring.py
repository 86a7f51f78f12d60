"""Distances between panels. A panel holds LANES records, as features × LANES."""

from typing import Any

import numpy as np

from covary._numeric.arrays import Array, Matrix, Vector
from covary._numeric.jit import inlined
from covary.distance.kernels import bare_kernel, helper
from covary.distance.kernels.formulas import angle, marginal, minkowski
from covary.distance.kernels.lanes import (
    LANES,
    bits,
    count_differing,
    count_either,
    load,
    lowest,
    magnitude,
    multiply_add,
    root,
    spread,
    store,
    where,
)

MEAN, SUM, SQUARES, CHORD, LARGEST, POWERS, COSINE, CORRELATION, MARGINAL, FLAGS = range(10)
"""How differences become a distance. CHORD is half the squared distance of unit vectors. The next three
after POWERS are for records with gaps. FLAGS is Jaccard's distance of flags packed into whole numbers."""

RULE = np.dtype(
    [("form", "i8"), ("p", "f8"), ("total", "f8"), ("partial", "?"), ("weighted", "?")], align=True
)
"""`total` is the features' weight; `partial` says that some pairs leave features out."""
TERM = np.dtype(
    [("weight", "f8"), ("factor", "f8"), ("absent", "f8"), ("nominal", "?"), ("partial", "?")], align=True
)
"""`factor` multiplies a feature's difference; `absent` is its weight in a pair of two zeros."""

ROUNDING = 1e-12
_LARGEST_FLOAT = float(np.finfo(np.float64).max)


@inlined
def _sums(rule: Any, terms: Array, x: Vector, panel: Matrix) -> tuple[Any, Any]:
    """The features' parts added up, and the weight of those that count."""
    total, shared, is_squared = spread(0.0), spread(0.0), rule.form >= SQUARES
    if rule.partial or rule.weighted:
        for feature in range(len(x)):
            term, values = terms[feature], load(panel, feature)
            apart, weight = magnitude(values - x[feature]), spread(term.weight)
            if term.partial:
                weight = where(
                    apart > 0.0,
                    weight,
                    where(apart == 0.0, term.absent if x[feature] == 0 else term.weight, 0.0),
                )
                apart = where(apart > 0.0, apart, 0.0)
            if term.nominal:
                total = where(apart > 0.0, total + term.factor, total)
            elif is_squared:
                total = multiply_add(apart, apart * term.factor, total)
            else:
                total = multiply_add(apart, term.factor, total)
            if rule.partial:
                shared = shared + weight
    elif is_squared:
        for feature in range(len(x)):
            apart = load(panel, feature) - x[feature]
            total = multiply_add(apart, apart, total)
    else:
        for feature in range(len(x)):
            total = total + magnitude(load(panel, feature) - x[feature])
    return total, shared if rule.partial else spread(rule.total)


@inlined
def _unshared_flags(x: Vector, panel: Matrix) -> Any:
    differing = either = spread(0.0)
    for word in range(len(x)):
        differing = differing + count_differing(load(panel, word), x[word])
        either = either + count_either(load(panel, word), x[word])
    return differing / where(either > 0.0, either, 1.0)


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
        if form < LARGEST:
            total, shared = _sums(rule, terms, x, panel)
            # Most panels are far away, and are dropped here before any root or division.
            reach = limit * (
                rule.total if form == MEAN else limit if form == SQUARES else 1.0 + (form == CHORD)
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
        elif form < COSINE:
            store(out, lane, minkowski(rule, form == LARGEST, terms, x, panel))
        elif form < MARGINAL:
            store(out, lane, angle(form == CORRELATION, terms, x, panel))
        elif form == FLAGS:
            store(out, lane, _unshared_flags(x, panel))
        else:
            for other in range(LANES):
                out[lane, other] = marginal(x, panel[:, other], axes)
    return written


@bare_kernel
def fill(
    rule: Any,
    terms: Array,
    axes: Matrix,
    asked: Array,
    panels: Array,
    start: int,
    stop: int,
    tile: Matrix,
    out: Matrix,
) -> int:
    """Write these rows of the distances from `asked` to `panels`, and count those that are not finite."""
    undefined = 0
    store(tile, LANES, spread(np.inf))
    for top in range(start - start % LANES, stop, LANES):
        first, last = max(start - top, 0), min(stop - top, LANES)
        own, active = asked[top // LANES], (1 << last) - (1 << first)
        for left in range(0, out.shape[1], LANES):
            width = min(LANES, out.shape[1] - left)
            measure(rule, terms, axes, own, active, panels[left // LANES], tile[LANES], tile)
            for lane in range(first, last):
                target = out[top + lane, left:]
                if width == LANES and bits(load(tile, lane) <= _LARGEST_FLOAT) == (1 << LANES) - 1:
                    store(target, 0, load(tile, lane))
                    continue
                for other in range(width):
                    target[other] = tile[lane, other]
                    undefined += not tile[lane, other] < np.inf
    return undefined
