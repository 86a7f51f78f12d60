"""The first fit of a number: whether its effects add or multiply, and whether it has wild values."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from covary._summaries.distribution import Distribution
from covary.gam.data.rows import AdditiveRows
from covary.gam.fit.irls import FitWithRows
from covary.gam.fit.response import LINEAR, POISSON, WorkingResponse

_SKEWED_COUNT = 0.75
_SKEWED_AMOUNT = 2.0
_TAIL = 0.05
_FENCE = 3.0  # In widths of the range between the tails: over 11 sd from the mean of a normal target.


def fit_number(
    fit_curves: Callable[[WorkingResponse], FitWithRows], rows: AdditiveRows, *, may_multiply: bool
) -> FitWithRows:
    """The log link is tried for skewed counts and very skewed amounts, and kept if it fits better."""
    state = fit_curves(WorkingResponse.of(LINEAR, rows))
    if limits := _winsorising_limits(state):
        rows = replace(rows, target=np.clip(rows.target, *limits))
        state = fit_curves(replace(WorkingResponse.of(LINEAR, rows), limits=limits))

    is_count = np.array_equal(rows.target, rows.target.round())
    is_skewed = _skewness(rows) > (_SKEWED_COUNT if is_count else _SKEWED_AMOUNT)
    is_flag = len(np.unique(rows.target)) <= 2
    if not (may_multiply and is_skewed and rows.target.min() >= 0) or is_flag:
        return state
    multiplied = fit_curves(replace(WorkingResponse.of(POISSON, rows), limits=state.fit.response.limits))
    return min(state, multiplied, key=_gcv)


def _winsorising_limits(state: FitWithRows) -> tuple[float, float] | None:
    """The range of the ordinary targets, if others lie far beyond it and no feature accounts for them.

    A long tail is left alone: its far values are much of its mean.
    """
    rows = state.rows
    low, middle, high = Distribution.of(rows.target, rows.count).quantiles([_TAIL, 0.5, 1 - _TAIL])
    reach = _FENCE * (high - low)
    is_wild = (rows.target < low - reach) | (rows.target > high + reach)
    if not reach or not is_wild.any():
        return None

    ordinary = rows.take(np.flatnonzero(~is_wild))
    predicted = state.fit.response.predicted(state.linear)
    shares_explained = (predicted[is_wild] - middle) / (rows.target[is_wild] - middle)
    is_explained = (
        rows.count[is_wild] @ (shares_explained > 0.5) > 1
    )  # A curve can bend to reach any one row.
    if is_explained or abs(_skewness(ordinary)) > _SKEWED_AMOUNT:
        return None

    least = float(ordinary.target.min()) if rows.target.min() < low - reach else -np.inf
    greatest = float(ordinary.target.max()) if rows.target.max() > high + reach else np.inf
    return least, greatest


def _skewness(rows: AdditiveRows) -> float:
    return float(np.average(WorkingResponse.of(LINEAR, rows).observed(rows) ** 3, weights=rows.mass))


def _gcv(state: FitWithRows) -> float:
    """Generalised cross-validation of the squared error, on the target's own scale."""
    response = state.fit.response
    errors = np.clip(state.rows.target, *response.limits) - response.predicted(state.linear)
    return float(state.rows.mass @ errors**2) / state.fit.posterior.df_residual**2
