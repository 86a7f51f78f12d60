"""Harrell's concordance: how often the riskier row ends first, of the pairs whose order is known."""

import math
from functools import partial

import numpy as np

from covary._display.result import EXACT, Exactness
from covary._numeric.arrays import Integers, Mask, Vector
from covary._numeric.jit import inlined, kernel
from covary._numeric.sorting import dense_ranks
from covary._summaries.summary import Total
from covary.regression.cox.cohort import Cohort
from covary.regression.cox.risk_sets import Subjects
from covary.regression.fit.first_pass import SufficientStats

_MOST_STREAMED_ROWS = 2_000_000
_DECIMALS = 10
"""Rows that are alike must tie, however the product was rounded."""


def concordance(stats: SufficientStats, cohort: Cohort, coefficients: Vector) -> tuple[float, Exactness]:
    """Equal risks count as half. It needs four numbers from each row, so a long stream is sampled."""
    share = 1.0 if stats.source.in_memory else min(_MOST_STREAMED_ROWS / stats.n_used, 1.0)
    parts = cohort.fold(partial(_gather, coefficients, share), "Ordering risks").value
    slots, ended, linear, weights = (np.concatenate(column) for column in zip(*parts, strict=True))

    ranks = np.empty(len(linear), np.int32)
    n_ranks = len(dense_ranks(linear, ranks))
    order = np.argsort(slots, kind="stable")
    agreeing, pairs = _count_pairs(
        slots[order], ended[order], ranks[order], weights[order], np.zeros((2, n_ranks + 1))
    )

    value = agreeing / pairs if pairs else math.nan
    if share == 1:
        return value, EXACT
    bound = 1 / math.sqrt(max(int(ended.sum()), 1))  # Two standard errors of a share, at most.
    detail = f"The concordance is from a sample of {len(slots):,} rows, and within about {bound:.1g}."
    return value, Exactness("sampled", bound, detail)


def _gather(coefficients: Vector, share: float, rows: Subjects) -> Total:
    linear = rows.combine(coefficients).round(_DECIMALS)
    columns = [rows.slots, rows.ended, linear, rows.weighted(np.ones(rows.count))]
    if share < 1:
        is_drawn = np.random.default_rng(rows.slots.sum()).random(rows.count) < share
        columns = [column[is_drawn] for column in columns]
    return Total([columns])


@inlined
def _insert(tree: Vector, at_rank: Vector, rank: int, weight: float) -> None:
    at_rank[rank] += weight
    node = rank + 1
    while node < len(tree):
        tree[node] += weight
        node += node & -node


@kernel
def _count_pairs(
    slots: Integers, ended: Mask, ranks: Integers, weights: Vector, work: Vector
) -> tuple[float, float]:
    """From the last time back, with a Fenwick tree of the ranks of the rows that are known to last longer."""
    tree = work[0]
    at_rank = work[1]
    agreeing = pairs = longer = 0.0
    stop = len(slots)
    while stop:
        start = stop
        while start and slots[start - 1] == slots[stop - 1]:
            start -= 1
            if not ended[start]:
                _insert(tree, at_rank, ranks[start], weights[start])
                longer += weights[start]

        for row in range(start, stop):
            if ended[row]:
                safer = at_rank[ranks[row]] / 2
                node = np.int64(ranks[row])
                while node:
                    safer += tree[node]
                    node &= node - 1
                agreeing += weights[row] * safer
                pairs += weights[row] * longer

        for row in range(start, stop):
            if ended[row]:
                _insert(tree, at_rank, ranks[row], weights[row])
                longer += weights[row]
        stop = start
    return agreeing, pairs
