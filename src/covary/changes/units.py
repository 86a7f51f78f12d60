"""Recognise a change of unit: one conversion takes every old quantile to the new."""

import math
from dataclasses import dataclass, replace

import numpy as np

from covary._display.blocks import number
from covary._numeric.arrays import Vector
from covary._summaries.distribution import Distribution

_SHARES = np.linspace(0.05, 0.95, 19)
_KOLMOGOROV = 1.63
"""The 1% point of the scaled distance between two samples' distribution functions."""
_RANK_SLACK = 0.03
"""A table in a new unit may have drifted a little too."""
_VALUE_SLACK = 0.05
"""In standard deviations."""
_FACTOR_SLACK = 0.03
_MOST_FACTOR_ERROR = 0.15
_MOST_SPREAD_ERROR = 0.2
_HOTTEST = 300
"""On larger values the offset of a temperature's scale could not be told from none."""
_LEAST_UNKNOWN_FACTOR = 1.5
_LEAST_CENTRED_FACTOR = 8
"""Around zero, a smaller factor is only a wider spread."""
_MOST_GROWTH = 6
"""Prices and populations grow by factors up to this, and familiar ones lie so close that one always fits."""
_EXACT_FIT = 0.01


@dataclass(frozen=True)
class Conversion:
    factor: float
    before: str = ""
    after: str = ""
    offset: float = 0.0
    is_plain: bool = True
    """False where growth would look the same."""

    @property
    def stretch(self) -> float:
        return max(self.factor, 1 / self.factor)

    def inverse(self) -> "Conversion":
        return Conversion(1 / self.factor, self.after, self.before, -self.offset / self.factor)

    def apply(self, values: Vector) -> Vector:
        return self.factor * values + self.offset

    def in_words(self) -> str:
        """The end of a sentence on the new values."""
        if self.offset:
            return f"are the old ones converted from {self.before} to {self.after}"
        digits = 4 if self.before else 3
        if self.factor > 1:
            words = f"are the old ones multiplied by about {number(self.factor, digits)}"
        else:
            words = f"are the old ones divided by about {number(1 / self.factor, digits)}"
        return f"{words}, as from {self.before} to {self.after}" if self.before else words


_ONE_WAY = (
    Conversion(1.609344, "miles", "kilometres"),
    Conversion(2.204623, "kilograms", "pounds"),
    Conversion(2.54, "inches", "centimetres"),
    Conversion(3.28084, "metres", "feet"),
    Conversion(3.785412, "gallons", "litres"),
    Conversion(7, "weeks", "days"),
    Conversion(12, "years", "months"),
    Conversion(24, "days", "hours"),
    Conversion(60, "hours or minutes", "minutes or seconds"),
    Conversion(365.25, "years", "days"),
    Conversion(3600, "hours", "seconds"),
    Conversion(1.8, "Celsius", "Fahrenheit", offset=32),
    *(Conversion(10.0**power) for power in (1, 2, 3, 6, 9)),
)
_KNOWN = (*_ONE_WAY, *(conversion.inverse() for conversion in _ONE_WAY))


def find_conversion(old: Distribution, new: Distribution, effective_rows: Vector) -> Conversion | None:
    """The familiar conversion that fits best, or else a plain factor if one fits."""
    quantiles = _Quantiles(old, new, noise=math.sqrt(np.sum(1 / effective_rows)))
    if not (np.ptp(quantiles.before) and np.ptp(quantiles.after)):
        return None

    if fitting := list(filter(quantiles.agree_under, _KNOWN)):
        best = min(fitting, key=quantiles.size_error)
        if best.stretch > _MOST_GROWTH or quantiles.pin_down(best):
            return best

    estimated = Conversion(np.abs(quantiles.after).mean() / np.abs(quantiles.before).mean())
    if estimated.stretch < _LEAST_UNKNOWN_FACTOR or not quantiles.agree_under(estimated):
        return None
    return replace(estimated, is_plain=estimated.stretch > _MOST_GROWTH or quantiles.fit_exactly(estimated))


class _Quantiles:
    """Both tables' quantiles, and the band in which chance could have put the old ones."""

    def __init__(self, old: Distribution, new: Distribution, noise: float) -> None:
        rank_slack = _KOLMOGOROV * noise + _RANK_SLACK
        self.before = old.quantiles(_SHARES, sample=False)
        self.after = new.quantiles(_SHARES, sample=False)
        self.lowest = old.quantiles(np.maximum(_SHARES - rank_slack, 0), sample=False)
        self.highest = old.quantiles(np.minimum(_SHARES + rank_slack, 1), sample=False)
        self.noise = noise
        self.rounding = 0.5 if new.whole else 0.0

    def size_error(self, conversion: Conversion) -> float:
        """By what share the converted values miss the size of the new ones."""
        return float(abs(np.abs(conversion.apply(self.before)).mean() / np.abs(self.after).mean() - 1))

    @property
    def factor_error(self) -> float:
        """By what share chance could move the ratio of the tables' sizes."""
        return float(3 * self.noise * self.after.std() / np.abs(self.after).mean())

    def fit_exactly(self, conversion: Conversion) -> bool:
        """As where the same rows were converted."""
        return bool(np.abs(conversion.apply(self.before) - self.after).max() < _EXACT_FIT * self.after.std())

    def pin_down(self, conversion: Conversion) -> bool:
        """Whether there are rows enough to tell this conversion from its neighbours."""
        is_near = self.size_error(conversion) <= max(_FACTOR_SLACK, self.factor_error)
        return (is_near and self.factor_error <= _MOST_FACTOR_ERROR) or self.fit_exactly(conversion)

    def agree_under(self, conversion: Conversion) -> bool:
        if conversion.offset and np.abs(self.before).max() > _HOTTEST:
            return False
        is_centred = self.before[0] < 0 and abs(np.median(self.before)) < self.before.std() / 2
        if is_centred and not conversion.offset and conversion.stretch < _LEAST_CENTRED_FACTOR:
            return False

        spread = self.after.std()
        if self.size_error(conversion) > min(_FACTOR_SLACK + self.factor_error, _MOST_FACTOR_ERROR):
            return False
        if abs(conversion.apply(self.before).std() / spread - 1) > _MOST_SPREAD_ERROR + self.noise:
            return False

        slack = _VALUE_SLACK * spread + self.rounding
        is_high_enough = self.after >= conversion.apply(self.lowest) - slack
        is_low_enough = self.after <= conversion.apply(self.highest) + slack
        return bool(np.all(is_high_enough & is_low_enough))
