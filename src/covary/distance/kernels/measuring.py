"""The distances between the records of two panels."""

import numpy as np

from covary._numeric.arrays import Array, Matrix, Vector
from covary._numeric.jit import inlined
from covary.distance.kernels import bare_kernel, helper
from covary.distance.kernels.formulas import marginal_mahalanobis, minkowski, pairwise_cosine
from covary.distance.kernels.lane_access import load, store, store_vector
from covary.distance.kernels.lanes import (
    ALL_LANES,
    LANES,
    Lanes,
    absolute,
    broadcast,
    first_lane,
    mask_of,
    multiply_add,
    popcount_or,
    popcount_xor,
    sqrt,
    where,
)
from covary.distance.kernels.rules import (
    CHORD,
    CORRELATION,
    COSINE,
    FLAGS,
    LARGEST,
    MARGINAL,
    MEAN,
    ROUNDING,
    SQUARES,
    Rule,
)

TILE_SHAPE = (LANES + 1, LANES)
"""The scratch space of `fill_rows`: the distances between two panels, and a row of limits."""
_LARGEST_FLOAT = float(np.finfo(np.float64).max)


@inlined
def _sum_parts(rule: Rule, terms: Array, query: Vector, panel: Matrix) -> tuple[Lanes, Lanes]:
    """The features' parts added up, and the weight of those that count."""
    total = shared_weight = broadcast(0.0)
    is_squared = rule.form >= SQUARES
    if rule.is_partial or rule.is_weighted:
        for feature in range(len(query)):
            term = terms[feature]
            difference = absolute(load(panel, feature) - query[feature])
            weight = broadcast(term.weight)
            if term.is_partial:
                # A missing value makes the difference NaN, which fails both comparisons.
                weight_if_equal = term.absent_weight if query[feature] == 0 else term.weight
                weight = where(difference > 0.0, weight, where(difference == 0.0, weight_if_equal, 0.0))
                difference = where(difference > 0.0, difference, 0.0)

            if term.is_nominal:
                total = where(difference > 0.0, total + term.factor, total)
            elif is_squared:
                total = multiply_add(difference, difference * term.factor, total)
            else:
                total = multiply_add(difference, term.factor, total)
            if rule.is_partial:
                shared_weight = shared_weight + weight
    elif is_squared:
        for feature in range(len(query)):
            difference = load(panel, feature) - query[feature]
            total = multiply_add(difference, difference, total)
    else:
        for feature in range(len(query)):
            total = total + absolute(load(panel, feature) - query[feature])
    return total, shared_weight if rule.is_partial else broadcast(rule.total_weight)


@inlined
def _largest_sum(rule: Rule, limit: float) -> float:
    """The sum of parts beyond which a distance is past the limit."""
    if rule.form == MEAN:
        return limit * rule.total_weight
    if rule.form == SQUARES:
        return limit * limit
    return limit * 2.0 if rule.form == CHORD else limit


@inlined
def _jaccard_of_bits(query: Vector, panel: Matrix) -> Lanes:
    differing = either = broadcast(0.0)
    for word in range(len(query)):
        differing = differing + popcount_xor(load(panel, word), query[word])
        either = either + popcount_or(load(panel, word), query[word])
    return differing / where(either > 0.0, either, 1.0)


@helper
def measure(
    rule: Rule,
    terms: Array,
    axes: Matrix,
    queries: Matrix,
    active: int,
    panel: Matrix,
    limits: Vector,
    out: Matrix,
) -> int:
    """Write a row of distances for each active lane of `queries`, and return the mask of those written.

    A row may be left out if every distance in it is beyond that lane's limit. `panel` is 1-D if it is a
    lone record.
    """
    form = rule.form
    written = active
    while active:
        lane = first_lane(active)
        active &= active - 1
        query = queries[:, lane]
        limit = limits[lane] * (1 + ROUNDING)
        if form < LARGEST:
            total, shared_weight = _sum_parts(rule, terms, query, panel)
            # Most panels are far away, and are dropped here before any root or division.
            largest_sum = _largest_sum(rule, limit)
            if not mask_of(total <= largest_sum) and largest_sum < np.inf:
                written ^= 1 << lane
            elif form == MEAN:
                store(out, lane, where(total > shared_weight, shared_weight, total) / shared_weight)
            elif form == CHORD:
                store(out, lane, where(total > 4.0, 2.0, total * 0.5))
            else:
                if rule.is_partial:
                    total = total * (rule.total_weight / shared_weight)
                store(out, lane, sqrt(total) if form == SQUARES else total)
        elif form < COSINE:
            store(out, lane, minkowski(rule, form == LARGEST, terms, query, panel))
        elif form < MARGINAL:
            store(out, lane, pairwise_cosine(form == CORRELATION, terms, query, panel))
        elif form == FLAGS:
            store(out, lane, _jaccard_of_bits(query, panel))
        else:
            for other in range(LANES):
                record = panel if panel.ndim == 1 else panel[:, other]
                out[lane, other] = marginal_mahalanobis(query, record, axes)
    return written


@bare_kernel
def fill_rows(
    rule: Rule,
    terms: Array,
    axes: Matrix,
    query_panels: Array,
    panels: Array,
    start: int,
    stop: int,
    tile: Matrix,
    out: Matrix,
) -> int:
    """Write rows `start` to `stop` of the matrix of distances, and count those that are not finite."""
    n_undefined = 0
    no_limits = tile[LANES]
    store_vector(no_limits, broadcast(np.inf))
    for top in range(start - start % LANES, stop, LANES):
        start_lane = max(start - top, 0)
        stop_lane = min(stop - top, LANES)
        queries = query_panels[top // LANES]
        active = (1 << stop_lane) - (1 << start_lane)
        for left in range(0, out.shape[1], LANES):
            width = min(LANES, out.shape[1] - left)
            measure(rule, terms, axes, queries, active, panels[left // LANES], no_limits, tile)
            for lane in range(start_lane, stop_lane):
                target = out[top + lane, left:]
                if width == LANES and mask_of(load(tile, lane) <= _LARGEST_FLOAT) == ALL_LANES:
                    store_vector(target, load(tile, lane))
                    continue
                for other in range(width):
                    target[other] = tile[lane, other]
                    n_undefined += not tile[lane, other] < np.inf
    return n_undefined
