"""Columns that are too like another one."""

from __future__ import annotations

import numpy as np

from covary.selection.candidates import Candidates
from covary.selection.closeness import PERFECT, Closeness

_FEWEST_SHARED_ROWS = 3
_CLOSENESS_DECIMALS = 12
"""Closenesses that agree to this many decimals differ by rounding alone."""


def drop_redundant(
    candidates: Candidates, indices: list[int], max_correlation: float | None
) -> dict[int, str]:
    """Keep each column, best first, unless it is too close to one that is already kept, or else a copy."""
    closeness = candidates.closeness
    if max_correlation is None:
        is_close = closeness.are_copies()
    else:
        is_close = closeness.absolute >= min(max_correlation + 10.0**-_CLOSENESS_DECIMALS, PERFECT)
    involved = np.intersect1d(np.flatnonzero(is_close.any(axis=1)), indices).astype(int).tolist()
    if not involved:
        return {}

    reasons = {}
    kept_rank = np.zeros(len(is_close), int)  # From 1, and 0 for a column that is not kept.
    for rank, index in enumerate(candidates.best_first(involved), 1):
        close_and_kept = np.flatnonzero(is_close[index] & (kept_rank > 0)).tolist()
        substitutes = _covering(closeness, index, close_and_kept)
        if not substitutes:
            kept_rank[index] = rank
            continue
        values = closeness.absolute[index]
        closest = min(
            substitutes,
            key=lambda other: (-round(float(values[other]), _CLOSENESS_DECIMALS), kept_rank[other]),
        )
        reasons[index] = _redundancy_reason(closeness, index, closest)
    return reasons


def _covering(closeness: Closeness, index: int, others: list[int]) -> list[int]:
    """A column stands in for another only if it is present in half of that one's rows."""
    n_present = closeness.n_present
    enough = min(max(n_present[index] / 2, _FEWEST_SHARED_ROWS), n_present.max())
    return [other for other in others if closeness.n_shared[index, other] >= enough]


def _redundancy_reason(closeness: Closeness, index: int, substitute: int) -> str:
    name = closeness.columns[substitute].name
    value = closeness.signed[index, substitute]
    if not (closeness.is_numeric[index] and closeness.is_numeric[substitute]):
        return f"redundant with {name!r} (strength {value:.3f})"
    if abs(value) >= PERFECT:
        return f"a copy of {name!r}, up to its units (r = {value:+.0f})"
    return f"redundant with {name!r} (r = {value:+.3f})"
