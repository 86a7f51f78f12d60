"""Quartiles for the robust and automatic scales. Long columns in memory are spared a sort."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from covary._data.column import Columns
from covary._engine.memory import MemorySource
from covary._engine.source import Source
from covary._numeric.arrays import Vector, read_only
from covary._numeric.jit import kernel
from covary._summaries.distribution import Distribution

_SHARES = (0.25, 0.5, 0.75)
_WORTH_SELECTING = 1 << 15
_PROBES = 4096
_MARGIN = 0.03  # Nearly four standard errors of a share among the probes.


@dataclass(frozen=True)
class Quartiles:
    q1: float
    median: float
    q3: float
    rank_error: float = 0.0

    @classmethod
    def of(cls, seen: Distribution) -> Quartiles:
        q1, median, q3 = seen.quantiles(_SHARES).tolist()
        return cls(q1, median, q3, seen.rank_error)


def selects(source: Source) -> bool:
    return isinstance(source, MemorySource) and source.rows >= _WORTH_SELECTING


def selected_quartiles(source: Source, columns: Columns) -> list[Quartiles]:
    assert isinstance(source, MemorySource)
    return source.each_column(
        columns, lambda _, values: _selected(read_only(values)), label="Finding quartiles"
    )


def _selected(values: Vector) -> Quartiles:
    """Probes bracket each quartile, and a pass collects the values between. A miss costs the sort."""
    probes = np.sort(values[:: len(values) // _PROBES | 1])
    probes, near, found = probes[probes == probes], np.empty(len(values)), []
    for share in _SHARES if len(probes) else ():
        low, high = (probes[int((share + step) * len(probes))] for step in (-_MARGIN, _MARGIN))
        n, below, count = _between(values, low, high, near)
        fraction, row = math.modf(share * (n - 1))
        if 0 <= (place := int(row) - below) < count - 1:
            near[:count].partition(place)
            lower, upper = near[place], near[place + 1 : count].min()
            found.append(float(lower + 2 * fraction * (upper / 2 - lower / 2)))
    return Quartiles(*found) if len(found) == len(_SHARES) else Quartiles.of(Distribution.of(values))


@kernel
def _between(values: Vector, low: float, high: float, near: Vector) -> tuple[int, int, int]:
    """Collect the values from low to high. Returns how many are present, below and collected."""
    n = below = count = 0
    for row in range(len(values)):
        n += values[row] == values[row]
        below += values[row] < low
    for row in range(len(values)):
        near[np.uint64(count)] = value = values[row]
        count += (value >= low) & (value <= high)
    return n, below, count
