"""Group a series' spectral lines and its hill into cycles, and report their periods."""

import math
from dataclasses import dataclass, field

import numpy as np

from covary._numeric.arrays import Vector
from covary.timeseries.periods.hills import find_hill
from covary.timeseries.periods.lines import Line, find_lines
from covary.timeseries.series import CenteredSeries

_FEWEST_VALUES = 6
_ROUNDING_ULPS = 1e3
"""Detrending a straight line leaves residuals of up to this many units in the last digit."""

# A harmonic may be off by half a bin, and by the fundamental's own error for each multiple.
_HARMONIC_TOLERANCE = 0.5
_TOLERANCE_PER_ORDER = 0.2
_MOST_SKIPPED_HARMONICS = 3

_HILL_SPREAD = 0.2
"""A line within this share of a hill's frequency is part of it."""
_SKIRT = 1.1
"""A faint line up to this multiple of a cycle's frequency is leakage from it."""
_FAINT = 1 / 4
_NEARLY_ALL = 0.9
_WHOLE_PERIOD_PARTS = 25
"""A period counts as a whole number of steps if it is one to a part in this many."""


@dataclass
class _Cycle:
    """A fundamental frequency with its harmonics, which only give it its shape."""

    frequency: float
    lines: list[Line] = field(default_factory=list)
    hill_height: float = 0.0
    """The autocorrelation at its period, if a hill showed it."""

    @property
    def strength(self) -> float:
        return max(_total_share(self.lines), self.hill_height)

    def harmonic_order(self, line: Line) -> int:
        """Which harmonic a line is, or 0 if it is none."""
        order = round(line.frequency / self.frequency)
        tolerance = min(_HARMONIC_TOLERANCE + _TOLERANCE_PER_ORDER * order, self.frequency / 4)
        return order if abs(line.frequency - order * self.frequency) <= tolerance else 0

    def accepts(self, line: Line) -> bool:
        """A line that is far above the cycle's others is a cycle of its own, as a day is within a week."""
        order = self.harmonic_order(line)
        if self.hill_height:
            return order > 0 or abs(line.frequency / self.frequency - 1) < _HILL_SPREAD

        highest_order = round(self.lines[-1].frequency / self.frequency)
        is_faint = line.share < _FAINT * max(member.share for member in self.lines)
        if is_faint and line.frequency < _SKIRT * self.frequency:
            return True
        if is_faint:
            highest_order *= 2
        return 0 < order <= highest_order + _MOST_SKIPPED_HARMONICS

    def add(self, line: Line) -> None:
        order = self.harmonic_order(line)
        if order and not self.hill_height:  # A higher harmonic measures the cycle more finely.
            self.frequency = line.frequency / order
        self.lines.append(line)


def detect_periods(series: CenteredSeries) -> list[int]:
    """The lengths of the series' cycles in steps, strongest first."""
    residuals = _detrend(series)
    if residuals is None:
        return []
    length = len(series)
    lines = find_lines(residuals, series.present)

    cycles = []
    if hill := find_hill(residuals, series):
        from_hill = _Cycle(length / hill.lag, hill_height=hill.height)
        if _is_genuine(from_hill, lines, length):
            cycles.append(from_hill)
    for line in lines:
        _assign(line, cycles)

    strengths: dict[int, float] = {}
    for cycle in cycles:
        separate = [line for line in cycle.lines if _is_separate_cycle(line, cycle, length)]
        strengths.setdefault(round(length / cycle.frequency), cycle.strength - _total_share(separate))
        for line in separate:
            strengths.setdefault(round(length / line.frequency), line.share)
    return sorted(strengths, key=lambda period: -strengths[period])


def _detrend(series: CenteredSeries) -> Vector | None:
    """The residuals from a least-squares line, with 0 for missing values. None if they are only rounding."""
    if series.n < _FEWEST_VALUES:
        return None
    present = True if series.present is None else series.present
    time = np.arange(len(series), dtype=np.float64)
    time -= time.mean(where=present)
    time *= present
    slope = np.einsum("i,i", time, series.deviations) / np.einsum("i,i", time, time)

    # In the memory of `time`, as a series may be long.
    residuals = np.multiply(time, -slope, out=time)
    residuals += series.deviations
    rounding = np.finfo(np.float64).eps * (1 + _ROUNDING_ULPS * np.abs(series.deviations).max())
    return residuals if np.abs(residuals).max() > rounding else None


def _is_genuine(from_hill: _Cycle, lines: list[Line], length: int) -> bool:
    """Whether a hill is more than separate lines that happen to meet, as 7 and 30 do near 28."""
    in_lines = _total_share(lines)
    if in_lines < from_hill.hill_height / 2:
        return True

    harmonics = [line for line in lines if from_hill.harmonic_order(line)]
    if len(harmonics) <= 1 and all(_has_whole_period(line, length) for line in harmonics):
        return False
    highest_order = (_MOST_SKIPPED_HARMONICS + 1) * len(harmonics)
    are_dense = all(from_hill.harmonic_order(line) <= highest_order for line in harmonics)
    return are_dense and _total_share(harmonics) >= _NEARLY_ALL * in_lines


def _assign(line: Line, cycles: list[_Cycle]) -> None:
    """Add a line to the latest cycle that accepts it, or else start a cycle with it."""
    for cycle in reversed(cycles):
        if cycle.accepts(line):
            cycle.add(line)
            return
    cycles.append(_Cycle(line.frequency, [line]))


def _is_separate_cycle(line: Line, cycle: _Cycle, length: int) -> bool:
    """Whether a harmonic is too strong to be only the shape of its cycle."""
    order = cycle.harmonic_order(line)
    if order < 2 or not _has_whole_period(line, length):
        return False
    strength = cycle.strength
    if len(cycle.lines) == 2 and _total_share(cycle.lines) > _NEARLY_ALL * strength:
        sawtooth_share = strength / order**2
        return line.share > 2 * sawtooth_share

    # The autocorrelation that the cycle's lines imply at this line's period.
    recurrence = sum(
        other.share * math.cos(2 * math.pi * (other.frequency / line.frequency)) for other in cycle.lines
    )
    return line.share > _FAINT * strength and recurrence > strength / 2


def _has_whole_period(line: Line, length: int) -> bool:
    period = length / line.frequency
    return abs(period - round(period)) <= period / _WHOLE_PERIOD_PARTS


def _total_share(lines: list[Line]) -> float:
    return sum(line.share for line in lines)
