"""Exact p-values of rank correlations on very few rows, where the usual approximations fail."""

from __future__ import annotations

import math
from functools import cache, lru_cache
from itertools import permutations
from typing import TypeAlias

import numpy as np

from covary._engine.memory import MemorySource
from covary._numeric.arrays import Array, Integers, Vector
from covary.association.correlation.rank_bins import centred_mid_ranks
from covary.association.evidence import PairEvidence
from covary.association.pair_values import pair_indices

MOST_ROWS = 8
"""Every order of this many rows can be tried at once."""
_MOST_WITH_A_FLOOR = 20
_ROUNDING = 1e-9

Ties: TypeAlias = tuple[int, ...]
"""How many rows have each distinct value, from the least up."""


def with_exact_p(
    evidence: PairEvidence, method: str, one_against: bool, p: Vector, r: Vector, n: Integers
) -> Vector:
    """Each pair's p-value: exact on up to MOST_ROWS rows, and on more at least a perfect order's."""
    floors = np.array([min(2 / math.factorial(rows), 1) for rows in range(_MOST_WITH_A_FLOOR)] + [0.0])
    p = np.maximum(p, floors[np.minimum(n, _MOST_WITH_A_FLOOR)])

    small = np.flatnonzero((n <= MOST_ROWS) & np.isfinite(p))
    for ties, pairs in _by_ties(evidence, one_against, small, n).items():
        null = _null_sizes(method, *ties)
        p[pairs] = 1 - null.searchsorted(np.abs(r[pairs]) - _ROUNDING) / len(null)
    return p


def _by_ties(
    evidence: PairEvidence, one_against: bool, pairs: Integers, n: Integers
) -> dict[tuple[Ties, Ties], list[int]]:
    """A stream's ties are known only if its head is all of it. Otherwise there are taken to be none."""
    if not len(pairs):
        return {}
    source = evidence.source
    columns = evidence.columns
    batch = source.whole() if isinstance(source, MemorySource) else source.head()
    block = batch.block(columns)
    is_present = ~np.isnan(block)
    if evidence.missing == "complete":
        is_present &= is_present.all(axis=0)

    @cache
    def ties_of(column: int, rows: bytes) -> Ties:
        return tuple(np.unique(block[column, np.frombuffer(rows, np.intp)], return_counts=True)[1].tolist())

    first, second = pair_indices(len(columns) - one_against, one_against)
    groups: dict[tuple[Ties, Ties], list[int]] = {}
    for pair, a, b in zip(pairs.tolist(), first[pairs].tolist(), second[pairs].tolist(), strict=True):
        rows = np.flatnonzero(is_present[a] & is_present[b])
        untied = (1,) * n[pair]
        ties = (
            (ties_of(a, rows.tobytes()), ties_of(b, rows.tobytes()))
            if len(rows) == n[pair]
            else (untied, untied)
        )
        groups.setdefault(ties, []).append(pair)
    return groups


@lru_cache(maxsize=32)
def _null_sizes(method: str, x_ties: Ties, y_ties: Ties) -> Vector:
    """The absolute correlation under every order of the rows, sorted."""
    x, y = (np.repeat(centred_mid_ranks(np.array(ties)), ties) for ties in (x_ties, y_ties))
    shuffled = y[_orders(len(y))]
    if method == "kendall":
        first, second = np.triu_indices(len(x), 1)
        x = np.sign(x[first] - x[second])
        shuffled = np.sign(shuffled[:, first] - shuffled[:, second])
    return np.sort(np.abs(shuffled @ x)) / np.sqrt((x @ x) * (shuffled[0] @ shuffled[0]))


@cache
def _orders(count: int) -> Array:
    return np.array(list(permutations(range(count))), np.uint8)
