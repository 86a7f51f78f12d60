"""The one way of writing numbers, shares, levels and bins, for the terminal, the findings and the page.

Values that are read together are written together, because their spread decides how many digits they need.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from decimal import ROUND_FLOOR, Decimal
from itertools import pairwise

from covary._display.blocks import cell_text, minus, number

_FLOAT_DIGITS = 15
_STEPS_IN_SPREAD = 10
"""The last digit is worth at most this part of the spread."""
_NOISE = 1e-9
"""A value this small beside the spread is what rounding left of zero."""
_STEPS_IN_SHARES = 5
_MOST_PERCENT_DECIMALS = 7
_SMALLEST_GROUPED = 10_000


def numbers(values: Iterable[float], *, spread: float | None = None, digits: int = 3) -> list[str]:
    """At least `digits` significant digits, and more where the spread needs them: 51.507 and 51.532.

    The spread is the values' own range, unless one is given, such as the column's standard deviation.
    """
    values = [float(value) for value in values]
    spread = spread_of(values, spread)
    return [minus(_number(value, spread, digits)) for value in values]


def shares(values: Iterable[float]) -> list[str]:
    """Percentages, with the decimals that tell them from each other, and from 0% and 100%."""
    values = [float(value) for value in values]
    spread = spread_of(values)
    texts = []
    for value in values:
        decimals = max(_percent_decimals(distance) for distance in (spread, value, 1 - value))
        texts.append(minus(f"{value:z.{decimals}%}") if math.isfinite(value) else "NaN")
    return texts


def ratios(values: Iterable[float], *, digits: int = 3) -> list[str]:
    """Factors, with the digits that tell them from each other and from 1."""
    values = [float(value) for value in values]
    distances = [spread_of(values), max((abs(value - 1) for value in values), default=0.0)]
    spread = min((distance for distance in distances if distance > _NOISE), default=1.0)
    return [_number(value, min(spread, value), digits) for value in values]


def level_text(level: object) -> str:
    """A level as it was written. A year or a postcode has no comma."""
    if isinstance(level, float):
        return f"{level:.{_FLOAT_DIGITS}g}"
    return str(level) if isinstance(level, int) else cell_text(level)


def spread_of(values: Sequence[float], given: float | None = None) -> float:
    """The given spread, if it is usable, or else the range of the finite values."""
    if given is not None and 0 < given < math.inf:
        return given
    finite = [value for value in values if math.isfinite(value)]
    spread = max(finite, default=0.0) - min(finite, default=0.0)
    return spread if math.isfinite(spread) else 0.0


class Notation:
    """How one column's values are written. `Column.notation` gives it, and `times.py` has the subclasses."""

    below, between, above = "under {}", "{} to under {}", "{} or more"
    counts_in_ones = True
    """Whether, among whole numbers, the value before a cut can be named."""

    def texts(self, values: Iterable[float], *, spread: float | None = None, digits: int = 3) -> list[str]:
        """Values that were computed, such as means, rounded as their spread allows."""
        return numbers(values, spread=spread, digits=digits)

    def differences(self, values: Iterable[float], *, digits: int = 3) -> list[str]:
        """Distances between values, such as a standard deviation. Those of times have a unit."""
        return numbers(values, digits=digits)

    def round_step(self, difference: float) -> float:
        """The greatest power of ten, or round length of time, that is no greater."""
        return float(10.0 ** math.floor(math.log10(difference)))

    def exact(self, value: float) -> str:
        """Text that reads back as this very value."""
        grouping = "," if abs(value) >= _SMALLEST_GROUPED else ""
        return minus(f"{float(value):z{grouping}}".removesuffix(".0"))

    def roundest(self, low: float, high: float) -> float:
        """The value in (low, high] that is shortest to write."""
        if not math.isfinite(high):
            return high
        return next((value for value in self._floors(high) if low < value <= high), high)

    def ranges(self, cuts: Sequence[float], *, whole: bool = False) -> list[str]:
        """Words for the bins [a, b) that the cuts make: 'under 69', '69 to 71', '72 or more'."""
        if not cuts:
            return ["any value"]
        inner = [self.range(start, stop, whole=whole) for start, stop in pairwise(cuts)]
        return [self.below.format(self.exact(cuts[0])), *inner, self.above.format(self.exact(cuts[-1]))]

    def range(self, start: float, stop: float, *, whole: bool = False) -> str:
        """Words for [start, stop). `whole` says that every value is a whole number."""
        last = stop - 1
        if not (whole and self.counts_in_ones and start <= last < stop and float(stop).is_integer()):
            return self.between.format(self.exact(start), self.exact(stop))
        return self.exact(start) if start == last else f"{self.exact(start)} to {self.exact(last)}"

    def _floors(self, value: float) -> Iterator[float]:
        """The value rounded down to ever finer round steps."""
        yield 0.0
        written = Decimal(repr(float(value)))
        for exponent in range(written.adjusted() + 1, written.adjusted() - _FLOAT_DIGITS, -1):
            for size in (10, 5, 2):
                step = Decimal(size).scaleb(exponent - 1)
                yield float((written / step).to_integral_value(ROUND_FLOOR) * step)


def _number(value: float, spread: float, digits: int) -> str:
    if abs(value) < _NOISE * spread:
        return "0"
    if spread and value and math.isfinite(value):
        last_place = math.floor(math.log10(spread) - math.log10(_STEPS_IN_SPREAD))
        needed = math.floor(math.log10(abs(value))) - last_place + 1
        digits = min(max(digits, needed), _FLOAT_DIGITS)
    return number(value, digits)


def _percent_decimals(distance: float) -> int:
    """How many decimals a percentage needs to show a distance between shares."""
    if not _NOISE < abs(distance) < math.inf:
        return 0
    decimals = math.ceil(-math.log10(100 * abs(distance) / _STEPS_IN_SHARES))
    return min(max(decimals, 0), _MOST_PERCENT_DECIMALS)
