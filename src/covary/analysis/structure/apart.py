"""Which repeated values at the ends of a distribution lie apart from all the rest."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Vector
from covary._summaries.distribution import Distribution
from covary.analysis.thresholds.structure import SENTINEL

# Runs of nines, eights or sevens, −1, and the limits of integer types.
_USUAL_CODES = re.compile(r"-?9+[5-9]?(\.9+)?|-?(8888*|7777*)|-1|-32768|32767|65535|-?2147483647|-2147483648")
_FEWEST_FOR_STEP = 3
"""Distinct values that show how far apart a column's values usually lie."""


def spelling(value: float) -> str:
    return f"{value:.12g}"


def is_usual_code(value: float) -> bool:
    return bool(_USUAL_CODES.fullmatch(spelling(value)))


class _Rest(NamedTuple):
    """A column's other distinct values and their counts, from the nearest to the candidate onwards."""

    values: Vector
    counts: Vector


def values_apart(distribution: Distribution, fewest_rows: int = SENTINEL.fewest_rows) -> Iterator[float]:
    """Each repeated value at either end, alone or in a cluster, that lies apart."""
    distinct = len(distribution.values)
    if distinct < _FEWEST_FOR_STEP:
        return
    largest_cluster = max(min(SENTINEL.most_in_cluster, distinct - _FEWEST_FOR_STEP), 1)
    for direction in (1, -1):
        values = distribution.values[::direction]
        counts = distribution.counts[::direction]
        for size in range(largest_cluster, 0, -1):
            cluster = list(zip(values[:size].tolist(), counts[:size].tolist(), strict=True))
            rest = _Rest(values[size:], counts[size:])
            if all(
                _is_sentinel(value, count, rest, is_alone=size == 1, fewest_rows=fewest_rows)
                for value, count in cluster
            ):
                yield from values[:size].tolist()
                break


def _is_sentinel(value: float, count: float, rest: _Rest, *, is_alone: bool, fewest_rows: int) -> bool:
    if is_usual_code(value):
        return count >= fewest_rows and _code_stands_apart(value, count, rest)
    is_repeated = (
        is_alone
        and value.is_integer()
        and SENTINEL.many_rows <= count < SENTINEL.most_row_ratio * rest.counts.sum()
    )
    return is_repeated and len(rest.values) >= _FEWEST_FOR_STEP and _value_stands_apart(value, rest)


def _value_stands_apart(value: float, rest: _Rest) -> bool:
    distance = abs(float(rest.values[0]) - value)
    spread = _spread(rest)
    if value == 0:  # Such as a blood pressure: the rest are tight, and thin out far from it.
        is_fine = distance > SENTINEL.steps * np.median(np.abs(np.diff(rest.values)))
        is_far = (
            distance > SENTINEL.zero_iqrs * spread.iqr
            and abs(spread.start) > SENTINEL.zero_start_iqrs * spread.iqr
        )
        is_clear = distance > SENTINEL.zero_share * abs(spread.q1)
        is_heaped = rest.counts.max() > SENTINEL.most_heaped * rest.counts.sum()
        return bool(is_fine and is_far and is_clear and not is_heaped)
    return distance > max(SENTINEL.steps * spread.step, SENTINEL.spans * spread.span)


def _code_stands_apart(value: float, count: float, rest: _Rest) -> bool:
    distance = abs(float(rest.values[0]) - value)
    if len(rest.values) < _FEWEST_FOR_STEP:
        return abs(value) > 1 and distance > SENTINEL.flag_steps * abs(rest.values[1] - rest.values[0])

    spread = _spread(rest)
    is_out_of_step = distance > SENTINEL.code_steps * spread.step
    is_only_negative = value < 0 <= min(rest.values[0], rest.values[-1])
    is_spike = (
        distance > SENTINEL.code_iqrs * spread.iqr
        and count > rest.counts[0]
        and (count >= SENTINEL.many_rows or distance > SENTINEL.rare_code_spans * spread.span)
    )
    is_far = distance >= SENTINEL.far_code_spans * spread.span
    return is_far or (is_out_of_step and (is_only_negative or is_spike))


class _Spread(NamedTuple):
    step: float
    """The mean distance between the three nearest values."""
    start: float
    """The near end, once the tail is trimmed."""
    q1: float
    """The near quartile."""
    iqr: float
    span: float
    """From the nearest value to the trimmed far end."""


def _spread(rest: _Rest) -> _Spread:
    cumulative = np.cumsum(rest.counts)
    shares = np.array([SENTINEL.tail, 0.25, 0.75, 1 - SENTINEL.tail])
    start, q1, q3, end = rest.values[cumulative.searchsorted(cumulative[-1] * shares)].tolist()
    nearest = float(rest.values[0])
    step = abs(float(rest.values[2]) - nearest) / 2
    return _Spread(step=step, start=start, q1=q1, iqr=abs(q3 - q1), span=abs(end - nearest))
