"""Spectral lines: peaks of the Hann-windowed periodogram that the noise around them cannot explain."""

import math
from dataclasses import dataclass

import numpy as np

from covary._numeric.arrays import Mask, Vector

FEWEST_CYCLES = 2.5
FALSE_ALARM_RATE = 0.005

_MOST_LINES = 100
_LOBE = 2
"""The bins on each side into which the Hann window spreads a line."""
_INDEPENDENT_SHARE = 0.7
"""The window ties neighbouring bins together, so they are worth fewer independent values."""

# The noise at a frequency is judged from this many bins on each side: a part of the spectrum, within limits.
_NEIGHBOURHOODS = 40
_FEWEST_NEIGHBOURS = 16
_MOST_NEIGHBOURS = 256

_LEAST_PEAK_TO_NOISE = 8
_LEAST_PEAK = 1e-9
"""Below this share of the power, the far skirts of a line, and rounding, would pass for peaks."""
_LEAST_NOISE = 1e-12
"""Keeps a ratio to the noise finite."""

_LONGEST_SHORT_PERIOD = 24
_WHOLE_PERIOD_BINS = 0.3
"""How near a line must lie to the frequency of a whole period, to count as that period."""
_ECHO_MARGIN = 4
"""An echo may be this many times as strong as the pattern of missing values predicts."""
_LOUDEST_ECHO = 0.5


@dataclass(frozen=True)
class Line:
    frequency: float
    share: float
    """Of the variance about the trend."""


def find_lines(residuals: Vector, present: Mask | None) -> list[Line]:
    """The significant peaks after a Bonferroni correction, slowest first."""
    length = len(residuals)
    if present is not None:
        residuals = np.interp(np.arange(length), np.flatnonzero(present), residuals[present])
    power = _hann_periodogram(residuals)
    total = power.sum()
    if not total:
        return []
    power /= total

    neighbours = min(max(len(power) // _NEIGHBOURHOODS, _FEWEST_NEIGHBOURS), _MOST_NEIGHBOURS)
    lines = []
    for peak in _candidate_peaks(power, neighbours):
        frequency = min(_interpolate_peak(power, peak, length), length / 2)
        if frequency < FEWEST_CYCLES:
            continue
        if _p_value(power, peak, neighbours) * _comparisons(frequency, length) < FALSE_ALARM_RATE:
            lines.append(Line(frequency, share=power[peak - 1 : peak + 2].sum()))

    if present is not None and len(lines) > 1:
        lines = _without_echoes(lines, _hann_periodogram(present.astype(np.float64)))
    return sorted(lines, key=lambda line: line.frequency)


def _hann_periodogram(values: Vector) -> Vector:
    """Up to a constant factor. The window is applied after the FFT, where it mixes neighbouring bins."""
    spectrum = np.fft.rfft(values)
    before_first = spectrum[1:2].conj()
    after_last = spectrum[len(values) - len(spectrum)].conj()
    padded = np.concatenate([before_first, spectrum, [after_last]])
    return np.square(np.abs(2 * padded[1:-1] - padded[:-2] - padded[2:]))


def _candidate_peaks(power: Vector, neighbours: int) -> list[int]:
    """The tallest local maxima that are well above the median of their stretch of the spectrum."""
    width = 2 * neighbours
    stretches = np.resize(power, (math.ceil(len(power) / width), width))
    noise = np.partition(stretches, neighbours, axis=1)[:, neighbours]
    noise[:-1] = np.minimum(noise[:-1], noise[1:])

    thresholds = np.maximum(_LEAST_PEAK_TO_NOISE * noise, _LEAST_PEAK)
    peaks = np.flatnonzero(power > np.repeat(thresholds, width)[: len(power)])
    peaks = peaks[peaks > _LOBE]
    for shift in (-2, -1, 1, 2):
        peaks = peaks[power[peaks] >= power[np.minimum(peaks + shift, len(power) - 1)]]

    peak_to_noise = power[peaks] / np.maximum(noise[peaks // width], _LEAST_NOISE)
    return peaks[np.argsort(-peak_to_noise, kind="stable")[:_MOST_LINES]].tolist()


def _interpolate_peak(power: Vector, peak: int, length: int) -> float:
    """A line's frequency between the bins, from the three amplitudes at its peak."""
    if peak + 1 == len(power):
        return length / 2
    left, middle, right = np.sqrt(power[peak - 1 : peak + 2]).tolist()
    return peak + 2 * (right - left) / (left + 2 * middle + right)


def _p_value(power: Vector, peak: int, neighbours: int) -> float:
    """The chance that exponential noise exceeds its neighbours' median by as much (order-statistic CFAR)."""
    slower = power[max(peak - _LOBE - neighbours, 1) : max(peak - _LOBE, 2)]
    faster = power[peak + _LOBE + 1 : peak + _LOBE + 1 + neighbours]
    around = np.concatenate([slower, faster])
    noise = _upper_median(around)
    if len(slower) < neighbours:  # A trend is strongest at the slowest frequencies, of which there are few.
        noise = max(noise, _upper_median(slower) / 2)

    ratio = power[peak] / max(noise, power[peak] * _LEAST_NOISE)
    n = _INDEPENDENT_SHARE * len(around)
    log_p = (
        math.lgamma(n + 1)
        - math.lgamma(n / 2 + 1)
        + math.lgamma(n / 2 + 1 + ratio)
        - math.lgamma(n + 1 + ratio)
    )
    return math.exp(log_p)


def _upper_median(values: Vector) -> float:
    return np.sort(values)[len(values) // 2]


def _comparisons(frequency: float, length: int) -> int:
    """Among how many candidates a line is tested. Short whole periods are few, and are tested apart."""
    period = round(length / frequency)
    if period <= _LONGEST_SHORT_PERIOD and abs(frequency - length / period) < _WHOLE_PERIOD_BINS:
        return min(2 * _LONGEST_SHORT_PERIOD, length)
    return length


def _without_echoes(lines: list[Line], spectral_window: Vector) -> list[Line]:
    """Missing values that recur, such as weekends, alias a real line to other frequencies.

    `spectral_window` is the periodogram of which steps have a value.
    """

    def is_echo(line: Line, origin: Line) -> bool:
        shifts = (round(abs(line.frequency - origin.frequency)), round(line.frequency + origin.frequency))
        leaked = max(spectral_window[max(shift - 1, 0) : shift + 2].max(initial=0) for shift in shifts)
        return line.share < origin.share * min(_ECHO_MARGIN * leaked / spectral_window[0], _LOUDEST_ECHO)

    return [line for line in lines if not any(is_echo(line, other) for other in lines)]
