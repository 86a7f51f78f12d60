"""Instants as the clocks of a time zone tell them. People's hours and weekdays follow those."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from covary._display.times import Dates
from covary._numeric.arrays import Matrix, Vector

_DAYS_A_STRETCH = 512
_QUARTER_HOURS = np.arange(1, 97) / 96


def on_clocks(days: Vector, zone: str | None) -> Vector:
    """From days since 1970 in UTC to the same on the zone's clocks."""
    if zone in (None, "UTC") or np.isnan(days).all():
        return days
    stretches = np.unique(np.floor(days[~np.isnan(days)] / _DAYS_A_STRETCH))
    starts, offsets = np.vstack([_offsets(zone, int(stretch)) for stretch in stretches]).T
    return days + offsets[starts.searchsorted(days, "right") - 1]


@lru_cache(maxsize=1024)
def _offsets(zone: str, stretch: int) -> Matrix:
    """Rows of an instant and the offset from then on: the stretch's start, and each change of the clocks."""
    offset_at = Dates(zone).offset
    first = stretch * _DAYS_A_STRETCH
    changes = [(float(first), offset_at(first))]
    for day in range(first, first + _DAYS_A_STRETCH):
        offset = offset_at(day + 1)
        if offset != changes[-1][1]:
            start = next(instant for instant in day + _QUARTER_HOURS if offset_at(instant) == offset)
            changes.append((start, offset))
    return np.array(changes)
