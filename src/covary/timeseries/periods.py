"""The periods of a series: sharp lines in its spectrum, and hills in its autocorrelation.

Lines separate cycles that overlap, and show through any trend. A hill finds what is spread over many
frequencies: a cycle whose length wanders, or a brief event that recurs.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from covary._numeric.arrays import Mask, Vector
from covary.timeseries.series import Series, autocorrelations, bartlett_errors

FEWEST_CYCLES = 2.5
LONGEST_HILL = 2000
_FALSE_ALARM = 0.005
_MOST_LINES = 100
_LOBE = 2  # The bins on each side into which the Hann window spreads a line.
_HARMONIC_GAP = 3
_LONGEST_SHORT = 24


@dataclass(frozen=True)
class _Line:
    cycles: float
    """How many times it repeats in the series."""
    share: float
    """Of the variance about the trend."""


@dataclass
class _Family:
    """A cycle with its harmonics, which only give it its shape."""

    cycles: float
    lines: list[_Line] = field(default_factory=list)
    hill: float = 0.0

    def order(self, line: _Line) -> int:
        """Which harmonic a line is, or 0 if it is none."""
        order = round(line.cycles / self.cycles)
        return (
            order if abs(line.cycles - order * self.cycles) <= min(0.5 + 0.2 * order, self.cycles / 4) else 0
        )


def periods_of(series: Series) -> list[int]:
    """In steps, strongest first."""
    length, rest = len(series), _about_trend(series)
    if rest is None:
        return []
    lines = _lines(rest, series.present)
    comb = _hill(rest, series)
    families = _families(lines, comb if comb and _is_own_cycle(comb, lines, length) else None)
    strengths: dict[int, float] = {}
    for family in families:
        for cycles, strength in _reported(family, length):
            strengths.setdefault(round(length / cycles), strength)
    return sorted(strengths, key=lambda period: -strengths[period])


def _about_trend(series: Series) -> Vector | None:
    """What a straight line leaves, with zeros in the gaps. None if that is only rounding."""
    if series.n < 6:
        return None
    time, kept = np.arange(len(series), dtype=np.float64), True if series.present is None else series.present
    time -= time.mean(where=kept)
    time *= kept
    time *= -np.einsum("i,i", time, series.deviations) / np.einsum("i,i", time, time)
    rest = np.add(time, series.deviations, out=time)
    rounding = np.finfo(np.float64).eps * (1 + 1e3 * np.abs(series.deviations).max())
    return rest if np.abs(rest).max() > rounding else None


def _tapered_power(values: Vector) -> Vector:
    """The periodogram under a Hann window, which is a mix of neighbouring frequencies."""
    waves = np.fft.rfft(values)
    beyond = waves[len(values) - len(waves)].conj()
    waves = np.concatenate([waves[1:2].conj(), waves, [beyond]])
    return np.square(np.abs(2 * waves[1:-1] - waves[:-2] - waves[2:]))


def _lines(rest: Vector, present: Mask | None) -> list[_Line]:
    """The peaks that stand out from their neighbours by more than chance allows, slowest first."""
    if present is not None:
        rest = np.interp(np.arange(len(rest)), np.flatnonzero(present), rest[present])
    power = _tapered_power(rest)
    if not (total := power.sum()):
        return []
    power /= total
    reach = min(max(len(power) // 40, 16), 256)
    lines = []
    for peak in _peaks(power, reach):
        cycles = min(_centre(power, peak, len(rest)), len(rest) / 2)
        if (
            cycles >= FEWEST_CYCLES
            and _chance(power, peak, reach) * _rivals(cycles, len(rest)) < _FALSE_ALARM
        ):
            lines.append(_Line(cycles, power[peak - 1 : peak + 2].sum()))
    if present is not None and len(lines) > 1:
        lines = _without_echoes(lines, _tapered_power(present.astype(np.float64)))
    return sorted(lines, key=lambda line: line.cycles)


def _rivals(cycles: float, length: int) -> int:
    """Among how many candidates a line is tested. Short whole periods are few, and are tested apart."""
    period = round(length / cycles)
    is_short_and_whole = period <= _LONGEST_SHORT and abs(cycles - length / period) < 0.3
    return min(2 * _LONGEST_SHORT, length) if is_short_and_whole else length


def _peaks(power: Vector, reach: int) -> list[int]:
    """The tallest local maxima that are well above the median of their stretch of the spectrum."""
    stretches = np.resize(power, (-(-len(power) // (2 * reach)), 2 * reach))
    levels = np.partition(stretches, reach, axis=1)[:, reach]
    levels[:-1] = np.minimum(levels[:-1], levels[1:])
    # The floor is where the far skirts of a line, and rounding, would pass for peaks.
    tall = np.flatnonzero(power > np.repeat(np.maximum(8 * levels, 1e-9), 2 * reach)[: len(power)])
    tall = tall[tall > _LOBE]
    for shift in (-2, -1, 1, 2):
        tall = tall[power[tall] >= power[np.minimum(tall + shift, len(power) - 1)]]
    excess = power[tall] / np.maximum(levels[tall // (2 * reach)], 1e-12)
    return tall[np.argsort(-excess, kind="stable")[:_MOST_LINES]].tolist()


def _chance(power: Vector, peak: int, reach: int) -> float:
    """The chance that noise at the level of the neighbouring frequencies gives so tall a peak."""
    slower = power[max(peak - _LOBE - reach, 1) : max(peak - _LOBE, 2)]
    around = np.sort(np.concatenate([slower, power[peak + _LOBE + 1 : peak + _LOBE + 1 + reach]]))
    level = around[len(around) // 2]
    if len(slower) < reach:  # A trend is strongest at the slowest frequencies, of which there are few.
        level = max(level, np.sort(slower)[len(slower) // 2] / 2)
    # The window ties neighbours together, so they are worth fewer independent values.
    worth, ratio = 0.7 * len(around), power[peak] / max(level, power[peak] * 1e-12)
    gamma = math.lgamma
    return math.exp(
        gamma(worth + 1) - gamma(worth / 2 + 1) + gamma(worth / 2 + 1 + ratio) - gamma(worth + 1 + ratio)
    )


def _centre(power: Vector, peak: int, length: int) -> float:
    """Where between the bins a line lies."""
    if peak + 1 == len(power):
        return length / 2
    left, middle, right = np.sqrt(power[peak - 1 : peak + 2]).tolist()
    return peak + 2 * (right - left) / (left + 2 * middle + right)


def _without_echoes(lines: list[_Line], gap_power: Vector) -> list[_Line]:
    """Gaps that recur, such as weekends, echo a real line at other frequencies."""

    def is_echo(line: _Line, of: _Line) -> bool:
        shifts = (round(abs(line.cycles - of.cycles)), round(line.cycles + of.cycles))
        passed = max(gap_power[max(shift - 1, 0) : shift + 2].max(initial=0) for shift in shifts)
        return line.share < of.share * min(4 * passed / gap_power[0], 0.5)

    return [line for line in lines if not any(is_echo(line, other) for other in lines)]


def _hill(rest: Vector, series: Series) -> _Family | None:
    """The cycle that the first tall hill of the autocorrelation shows."""
    pairs = series.pairs(min(int(len(rest) / FEWEST_CYCLES), LONGEST_HILL) + 1)
    acf = autocorrelations(rest, pairs)
    lags = np.flatnonzero(pairs > 0)
    errors, acf = np.append(1, bartlett_errors(acf, pairs))[lags], acf[lags]
    # Undo the shrinking with the lag, so that an exact repeat scores near 1 even in a short series.
    heights = np.arctanh(np.clip(acf * (1 + lags / pairs[lags]), -0.999, 0.999))
    rise = heights - np.maximum(np.minimum.accumulate(heights), 0)
    # A wave also dips below zero halfway, which is further evidence.
    rise = np.maximum(rise, math.sqrt(2) * np.minimum(rise, -heights[lags.searchsorted(lags // 2)]))
    # Later lags are more numerous, and each gets a smaller part of the chance of a false alarm.
    is_tall = rise > errors * np.sqrt(2 * np.log(np.maximum(lags, 1) ** 1.25 / (4 * _FALSE_ALARM)))
    is_tall &= (acf >= 0.6 * acf.max(where=is_tall, initial=0)) & (np.minimum.accumulate(acf) < 0.7 * acf)
    if not is_tall.any():
        return None
    first = int(is_tall.argmax())
    top = first + int(acf[first : lags.searchsorted(1.3 * lags[first], "right")].argmax())
    if not 1 < top < len(lags) - 1 or acf[top] < acf[top + 1] or acf[top] < acf[top - 1]:
        return None
    products = rest[: -lags[top]] * rest[lags[top] :]
    is_coincidence = acf[top] < 0.6 and products.sum() < 3 * math.sqrt(np.square(products).sum())
    return None if is_coincidence else _Family(len(rest) / lags[top], hill=acf[top])


def _is_own_cycle(comb: _Family, lines: list[_Line], length: int) -> bool:
    """Whether a hill is more than separate lines that happen to meet, as 7 and 30 do near 28."""
    teeth, in_lines = [line for line in lines if comb.order(line)], sum(line.share for line in lines)
    is_shape = len(teeth) > 1 or not all(_is_whole(length / line.cycles) for line in teeth)
    is_shape &= all(comb.order(line) <= (_HARMONIC_GAP + 1) * len(teeth) for line in teeth)
    return in_lines < comb.hill / 2 or (is_shape and sum(line.share for line in teeth) >= 0.9 * in_lines)


def _is_whole(period: float) -> bool:
    return abs(period - round(period)) <= period / 25


def _families(lines: list[_Line], comb: _Family | None) -> list[_Family]:
    families = [comb] if comb else []
    for line in lines:
        family = next((family for family in reversed(families) if _belongs(line, family)), None)
        if family is None:
            families.append(_Family(line.cycles, [line]))
            continue
        if not family.hill and family.order(line):  # A higher harmonic measures the cycle more finely.
            family.cycles = line.cycles / family.order(line)
        family.lines.append(line)
    return families


def _belongs(line: _Line, family: _Family) -> bool:
    """A line that is far up from a family's others is a cycle of its own, as a day is within a week."""
    order = family.order(line)
    if family.hill:
        return order > 0 or abs(line.cycles / family.cycles - 1) < 0.2
    reached = round(family.lines[-1].cycles / family.cycles)
    is_faint = line.share < max(member.share for member in family.lines) / 4
    is_skirt = is_faint and line.cycles < 1.1 * family.cycles
    return is_skirt or 0 < order <= reached * (1 + is_faint) + _HARMONIC_GAP


def _reported(family: _Family, length: int) -> list[tuple[float, float]]:
    """The cycle with its strength, and any harmonic that is a cycle in its own right."""
    total = max(sum(line.share for line in family.lines), family.hill)

    def stands_alone(line: _Line) -> bool:
        order = family.order(line)
        if order < 2 or not _is_whole(length / line.cycles):
            return False
        if len(family.lines) == 2 and sum(other.share for other in family.lines) > 0.9 * total:
            # Twice what a sawtooth would put in this harmonic is more than shape.
            return line.share > 2 * total / order**2
        turns = [(other.share, other.cycles / line.cycles) for other in family.lines]
        recurrence = sum(share * math.cos(2 * math.pi * turn) for share, turn in turns)
        return line.share > total / 4 and recurrence > total / 2

    own = [(line.cycles, line.share) for line in family.lines if stands_alone(line)]
    return [(family.cycles, total - sum(share for _, share in own)), *own]
